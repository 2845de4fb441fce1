"""What training minimises, for either network."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from core.nets.network import Network
from core.nets.seq2seq import Seq2Seq
from core.source import turn_ages
from core.vocabulary import END, PAD
from training.batches import Batch

CPU_CHUNK = 256  # rows of logits that fit in the cache
MATCHER_WEIGHT = 2.0  # a reply's matching loss counts as this many tokens


def batch_loss(
    network: Network, batch: Batch, teacher_forcing: float = 1.0
) -> tuple[Tensor, Tensor]:
    """The sum to minimise, and the part of it that is the targets' negative log-likelihood."""
    table, bias = network.lexicon.table, network.lexicon.bias

    def tensor(array: Any) -> Tensor:
        return torch.as_tensor(array, device=table.device)

    inputs, targets = tensor(batch.inputs), tensor(batch.targets)
    matching: Tensor | float = 0.0
    if isinstance(network, Seq2Seq):
        assert batch.source is not None
        source, ages = tensor(batch.source), tensor(turn_ages(batch.source))
        if teacher_forcing < 1:
            inputs = _mix_in_own_guesses(network, source, ages, inputs, teacher_forcing)
        features, _ = network(source, ages, inputs)
        matching = _matching_loss(network, source, ages, tensor(batch.replies))
    else:
        features, _ = network(inputs)
    real = (targets != PAD).flatten().nonzero().squeeze(1)
    features = features.flatten(0, 1).index_select(0, real)
    nats = _OutputLoss.apply(features, table, bias, targets.flatten()[real])
    return nats + MATCHER_WEIGHT * matching, nats.detach()


def _matching_loss(network: Seq2Seq, source: Tensor, ages: Tensor, replies: Tensor) -> Tensor:
    """Each message must pick its own reply out of the batch's."""
    messages = network.matcher.embed_messages(source, ages)
    logits = messages @ network.matcher.embed_replies(replies).T  # (B, B)
    losses = cross_entropy(
        logits, torch.arange(len(logits), device=logits.device), reduction="none"
    )
    return (losses * (source[:, 0] != END)).sum()


@torch.no_grad()
def _mix_in_own_guesses(
    network: Seq2Seq, source: Tensor, ages: Tensor, inputs: Tensor, teacher_forcing: float
) -> Tensor:
    """Scheduled sampling: keep each true input by chance, else feed back the best guess."""
    hidden, _, keys, values = network.encode(source, ages)
    visible = torch.block_diag(*(source != PAD).unsqueeze(1))
    attended = visible.float()
    mixed = inputs.clone()
    for position in range(1, inputs.shape[1]):
        tokens = mixed[:, position - 1]
        log_probs, hidden, *_ = network.step(tokens, hidden, visible, attended, keys, values)
        is_forced = torch.rand(len(tokens), device=tokens.device) < teacher_forcing
        mixed[:, position] = inputs[:, position].where(is_forced, log_probs.argmax(dim=1))
    return mixed


class _OutputLoss(torch.autograd.Function):
    """The output layer and its summed cross-entropy, in one tensor of the logits' size.

    The logits are by far the largest thing in training, and torch's own loss makes four of them.
    """

    @staticmethod
    def forward(ctx: Any, features: Tensor, table: Tensor, bias: Tensor, targets: Tensor) -> Tensor:
        device = features.device.type
        dtype = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else None
        weights, offsets = table.to(dtype=dtype), bias.to(dtype=dtype)
        inputs = features.to(dtype=dtype)
        errors = inputs.new_empty(len(inputs), len(table))  # probabilities, less one at the target
        nats = table.new_zeros(())
        size = CPU_CHUNK if device == "cpu" else len(inputs)
        with torch.autocast(device, enabled=False):
            for rows, wanted, error in zip(
                inputs.split(size),
                targets.unsqueeze(1).split(size),
                errors.split(size),
                strict=True,
            ):
                torch.softmax(torch.addmm(offsets, rows, weights.T), dim=1, out=error)
                chances = error.gather(1, wanted)
                nats -= chances.float().clamp(min=1e-30).log().sum()
                error.scatter_(1, wanted, chances - 1)
        ctx.save_for_backward(inputs, weights, errors)
        return nats

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        inputs, weights, errors = ctx.saved_tensors
        (scale,) = grad_outputs
        return (errors @ weights) * scale, (errors.T @ inputs) * scale, errors.sum(0) * scale, None
