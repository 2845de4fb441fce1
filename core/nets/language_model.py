"""The LSTM that writes headlines and free text."""

import torch
from torch import Tensor, nn

from core.nets.attention import AdditiveAttention
from core.nets.lexicon import Lexicon
from core.nets.recurrent import SequenceDropout, lstm_step
from core.shapes import LanguageModelShape


class LanguageModel(nn.Module):
    def __init__(self, shape: LanguageModelShape) -> None:
        super().__init__()
        self.shape = shape
        self.lexicon = Lexicon(shape.vocabulary, shape.embedding)
        self.lstm = nn.LSTM(shape.embedding, shape.hidden, batch_first=True)
        self.attention = (
            AdditiveAttention(shape.hidden, shape.attention) if shape.attention else None
        )
        self.output = nn.Linear(shape.hidden * (2 if shape.attention else 1), shape.embedding)
        self.norm = nn.LayerNorm(shape.embedding)
        self.dropout = SequenceDropout()

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor | None]:
        """Features (B, T, E) that predict what follows each of inputs, and attention (B, T, T)."""
        states, _ = self.lstm(self.dropout(self.lexicon(inputs)))
        weights = None
        if self.attention is not None:
            positions = torch.arange(inputs.shape[1], device=inputs.device)
            back = positions.unsqueeze(1) - positions  # (T, T), negative for the future
            visible = (back >= 0) & (back < self.shape.window)
            context, weights = self.attention(states, self.attention.key(states), states, visible)
            states = torch.cat([states, context], dim=-1)
        return self.norm(self.output(self.dropout(states))), weights

    def step(
        self, tokens: Tensor, hidden: Tensor, cell: Tensor, *past: Tensor
    ) -> tuple[Tensor, ...]:
        """Read tokens (B,), and give the log-probabilities (B, V) of those that follow.

        The state, which is returned too, starts as zeros. It is hidden and cell (B, H) and, with
        attention, the window's keys (B, W, A), states (B, W, H) and ones where it is filled (B, W).
        """
        hidden, cell = lstm_step(self.lstm, self.lexicon(tokens), hidden, cell)
        states = hidden
        if self.attention is not None:
            newest = (self.attention.key(hidden), hidden, torch.ones_like(hidden[:, 0]))
            keys, values, filled = past = tuple(map(_slide, past, newest))
            context, _ = self.attention(hidden.unsqueeze(1), keys, values, filled.unsqueeze(1) > 0)
            states = torch.cat([hidden, context.squeeze(1)], dim=-1)
        features = self.norm(self.output(states))
        return self.lexicon.logits(features).log_softmax(dim=-1), hidden, cell, *past


def _slide(window: Tensor, newest: Tensor) -> Tensor:
    return torch.cat([window[:, 1:], newest.unsqueeze(1)], dim=1)
