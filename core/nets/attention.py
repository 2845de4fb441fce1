"""Two ways to look back: at the message being answered, and at one's own earlier states."""

import torch
from torch import Tensor, nn


def masked_softmax(scores: Tensor, visible: Tensor) -> Tensor:
    return scores.masked_fill(~visible, -1e9).softmax(dim=-1)


def split_heads(vectors: Tensor, heads: int) -> Tensor:
    """(B, N, E) to (B, heads, N, E / heads)."""
    return vectors.unflatten(-1, (heads, -1)).transpose(1, 2)


class MultiHeadAttention(nn.Module):
    """Scaled dot-product attention, over keys and values that are projected and split already."""

    def __init__(self, hidden: int, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.scale = (width // heads) ** -0.5
        self.query = nn.Linear(hidden, width)

    def forward(
        self, states: Tensor, keys: Tensor, values: Tensor, visible: Tensor
    ) -> tuple[Tensor, Tensor]:
        """For states (B, T, H) and visible (B, T or 1, S): context (B, T, E), weights (B, T, S)."""
        queries = split_heads(self.query(states) * self.scale, self.heads)
        scores = queries @ keys.transpose(2, 3)  # (B, heads, T, S)
        weights = masked_softmax(scores, visible.unsqueeze(1))
        context = (weights @ values).transpose(1, 2).flatten(2)
        return context, weights.mean(dim=1)


class AdditiveAttention(nn.Module):
    """Bahdanau attention: a small network scores each pair of query and key."""

    def __init__(self, hidden: int, width: int) -> None:
        super().__init__()
        self.query = nn.Linear(hidden, width)
        self.key = nn.Linear(hidden, width, bias=False)
        self.energy = nn.Parameter(torch.randn(width) * width**-0.5)

    def forward(
        self, states: Tensor, keys: Tensor, values: Tensor, visible: Tensor
    ) -> tuple[Tensor, Tensor]:
        """For states (B, T, H) and keys (B, W, A): context (B, T, H) and weights (B, T, W)."""
        pairs = torch.tanh(self.query(states).unsqueeze(2) + keys.unsqueeze(1))  # (B, T, W, A)
        weights = masked_softmax((pairs * self.energy.to(pairs.dtype)).sum(dim=-1), visible)
        return weights @ values, weights
