"""A two-tower ranker: how well a reply's words go with a message's, whatever their order."""

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, normalize

from core.vocabulary import PAD

SHARPNESS = 12.0  # turns a cosine into a logit


class Matcher(nn.Module):
    """The towers share their table, so a word matches itself before anything is learned."""

    def __init__(self, vocabulary: int, width: int, turns: int) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.randn(vocabulary, width) * 0.1)
        self.log_turn_weights = nn.Parameter(torch.arange(turns) * -0.5)
        self.message_tower = _tower(width)
        self.reply_tower = _tower(width)

    def embed_messages(self, source: Tensor, ages: Tensor) -> Tensor:
        """Vectors (B, M) whose dot product with a reply's is the logit that they go together."""
        weights = (source != PAD) * self.log_turn_weights.exp()[ages]
        return SHARPNESS * self._pool(source, weights, self.message_tower)

    def embed_replies(self, replies: Tensor) -> Tensor:
        return self._pool(replies, (replies != PAD).float(), self.reply_tower)

    def _pool(self, tokens: Tensor, weights: Tensor, tower: nn.Module) -> Tensor:
        bag = normalize((embedding(tokens, self.table) * weights.unsqueeze(-1)).sum(dim=1))
        return normalize(bag + 0.1 * tower(bag))


def _tower(width: int) -> nn.Module:
    return nn.Sequential(
        nn.LayerNorm(width), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width)
    )
