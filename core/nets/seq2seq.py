"""The chat network: a GRU encoder-decoder with attention."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from core.nets.attention import MultiHeadAttention, split_heads
from core.nets.lexicon import Lexicon
from core.nets.matcher import Matcher
from core.nets.recurrent import SequenceDropout, gru_states, gru_step
from core.shapes import Seq2SeqShape
from core.vocabulary import PAD


class Memory(NamedTuple):
    """What the decoder may look at."""

    keys: Tensor  # (B, heads, S, E / heads)
    values: Tensor  # likewise
    visible: Tensor  # (B, T or 1, S)


class Encoder(nn.Module):
    def __init__(self, shape: Seq2SeqShape) -> None:
        super().__init__()
        self.shape = shape
        self.ages = nn.Embedding(shape.context_turns, shape.embedding)
        nn.init.normal_(self.ages.weight, std=0.3)
        self.onward = nn.GRU(shape.embedding, shape.encoder, batch_first=True)
        self.backward = nn.GRU(shape.embedding, shape.encoder, batch_first=True)
        self.bridge = nn.Linear(2 * shape.encoder, shape.layers * shape.hidden)
        self.project = nn.Linear(2 * shape.encoder, 2 * shape.embedding)

    def forward(self, words: Tensor, ages: Tensor, is_real: Tensor) -> tuple[Tensor, Memory]:
        """Read words (B, S, E), padded at the end, into first states (B, L, H) and a memory."""
        inputs = words + self.ages(ages).to(words.dtype)
        last = is_real.sum(dim=1, keepdim=True) - 1  # (B, 1)
        # Mirroring each row within its own length keeps the padding out of both directions.
        mirror = (last - torch.arange(words.shape[1], device=words.device)).clamp(min=0)
        onward = gru_states(self.onward, inputs)
        backward = _take(gru_states(self.backward, _take(inputs, mirror)), mirror)
        states = torch.cat([onward, backward], dim=-1)

        summary = _take(states, last).squeeze(1)
        first = self.bridge(summary).tanh().unflatten(-1, (self.shape.layers, self.shape.hidden))
        # With the words themselves in the values, copying one is a single hop to the output.
        keys, values = (
            split_heads(part + words, self.shape.heads or 1)
            for part in self.project(states).split(self.shape.embedding, dim=-1)
        )
        return first, Memory(keys, values, is_real.unsqueeze(1))


class DecoderLayer(nn.Module):
    """Attention follows the GRU instead of feeding it, so training needs no loop over time."""

    def __init__(self, shape: Seq2SeqShape) -> None:
        super().__init__()
        self.gru = nn.GRU(shape.embedding, shape.hidden, batch_first=True)
        self.attention = (
            MultiHeadAttention(shape.hidden, shape.embedding, shape.heads) if shape.heads else None
        )
        self.mix = nn.Linear(shape.hidden + shape.embedding, 2 * shape.embedding)
        self.output = nn.Linear(2 * shape.embedding, shape.embedding)
        self.norm = nn.LayerNorm(shape.embedding)

    def forward(self, inputs: Tensor, states: Tensor, memory: Memory) -> tuple[Tensor, Tensor]:
        """Turn the GRU's inputs and states (B, T, H) into features and attention (B, T, S)."""
        if self.attention is None:
            context, weights = torch.zeros_like(inputs), memory.visible * 0.0
        else:
            context, weights = self.attention(states, *memory)
        mixed = self.mix(torch.cat([states.to(context.dtype), context], dim=-1)).relu()
        return self.norm(0.3 * (inputs + context) + self.output(mixed)), weights


class Seq2Seq(nn.Module):
    def __init__(self, shape: Seq2SeqShape) -> None:
        super().__init__()
        self.shape = shape
        self.lexicon = Lexicon(shape.vocabulary, shape.embedding)
        self.encoder = Encoder(shape)
        self.layers: Any = nn.ModuleList(DecoderLayer(shape) for _ in range(shape.layers))
        self.matcher = Matcher(shape.vocabulary, shape.matcher, shape.context_turns)
        self.dropout = SequenceDropout()

    def forward(self, source: Tensor, ages: Tensor, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Features (B, T, E) that predict what follows each of inputs, and attention (B, T, S)."""
        first, memory = self.encoder(self.dropout(self.lexicon(source)), ages, source != PAD)
        features = self.dropout(self.lexicon(inputs))
        for layer, hidden in zip(self.layers, first.unbind(dim=1), strict=True):
            features, weights = layer(features, gru_states(layer.gru, features, hidden), memory)
            features = self.dropout(features)
        return features, weights

    def encode(self, source: Tensor, ages: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """First states (B, L, H), matcher vectors (B, M), and keys and values.

        All sources lie end to end in one memory (1, heads, B * S, E / heads), so that any number
        of candidates can share a source without a copy of it each.
        """
        first, (keys, values, _) = self.encoder(self.lexicon(source), ages, source != PAD)
        vectors = self.matcher.embed_messages(source, ages)
        keys, values = (part.transpose(0, 1).flatten(1, 2).unsqueeze(0) for part in (keys, values))
        return first, vectors, keys, values

    def match(self, replies: Tensor) -> tuple[Tensor]:
        return (self.matcher.embed_replies(replies),)

    def step(
        self,
        tokens: Tensor,
        hidden: Tensor,
        visible: Tensor,
        attended: Tensor,
        keys: Tensor,
        values: Tensor,
    ) -> tuple[Tensor, ...]:
        """Read tokens (B,), and give the log-probabilities (B, V) of those that follow.

        The state, which is returned too, is hidden (B, L, H), each row's part of the memory
        (B, S), and the attention that it has paid so far (B, S).
        """
        memory = Memory(keys, values, visible.unsqueeze(0))
        features = self.lexicon(tokens.unsqueeze(0))  # as one text of B places, over one memory
        states = []
        for index, layer in enumerate(self.layers):
            states.append(gru_step(layer.gru, features, hidden[:, index]))
            features, weights = layer(features, states[-1], memory)
        log_probs = self.lexicon.logits(features.squeeze(0)).log_softmax(dim=-1)
        hidden = torch.cat(states, dim=-1).view_as(hidden)
        return log_probs, hidden, visible.clone(), attended + weights.squeeze(0)


def _take(vectors: Tensor, positions: Tensor) -> Tensor:
    """The vectors (B, S, H) at each row's positions (B, N)."""
    offsets = torch.arange(vectors.shape[0], device=vectors.device).unsqueeze(1) * vectors.shape[1]
    return nn.functional.embedding(offsets + positions, vectors.flatten(0, 1))
