"""One table that both reads tokens and predicts them."""

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, linear


class Lexicon(nn.Module):
    def __init__(self, vocabulary: int, width: int) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.randn(vocabulary, width) * 0.03)
        self.bias = nn.Parameter(torch.zeros(vocabulary))
        self.norm = nn.LayerNorm(width)

    def forward(self, tokens: Tensor) -> Tensor:
        vectors = self.norm(embedding(tokens, self.table))
        if torch.is_autocast_enabled(device := tokens.device.type):
            return vectors.to(torch.get_autocast_dtype(device))  # all that follows stays narrow
        return vectors

    def logits(self, features: Tensor) -> Tensor:
        return linear(features, self.table, self.bias)
