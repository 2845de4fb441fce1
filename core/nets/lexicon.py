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

    def predict(
        self, features: Tensor, targets: Tensor, keep: int
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Log-probabilities (B, K) and ids (B, K) of the likeliest tokens, and those of targets."""
        log_probs = self.logits(features).log_softmax(dim=-1)  # (B, V)
        top_log_probs, top_tokens = log_probs.topk(keep)
        return top_log_probs, top_tokens, log_probs.gather(1, targets.unsqueeze(1)).squeeze(1)
