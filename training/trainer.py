"""The one training loop, for chat, headlines and text."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor

from core.nets.network import Network
from training.batches import Batch, Examples
from training.checkpoint import Checkpoint
from training.loss import batch_loss
from training.machine import fast_dtype, mixed_precision
from training.muon import Muon

WARM_UP = 0.03
DECAY = 0.7  # the closing share of a run, over which the rate falls to zero
VALIDATIONS = 12
# A run is given up once this many validations in a row are this much worse than its best. Mere
# stalling is no reason: the loss drops again when the rate decays.
PATIENCE = 3
OVERFITTING = 1.05
CHECKPOINT_SECONDS = 20


@dataclass(frozen=True)
class Plan:
    """A run ends after its steps or its minutes. Without minutes, it repeats exactly."""

    steps: int
    minutes: float | None = None
    batch_tokens: int = 2048
    learning_rate: float = 4e-3
    weight_decay: float = 0.1
    dropout: float = 0.0
    teacher_forcing: float = 1.0
    seed: int = 0


@dataclass
class History:
    """How far a run has come. Losses are (step, nats a token)."""

    steps: int = 0
    tokens: int = 0
    seconds: float = 0.0
    progress: float = 0.0
    training: list[tuple[int, float]] = field(default_factory=list)
    validation: list[tuple[int, float]] = field(default_factory=list)

    @property
    def best_loss(self) -> float:
        return min((loss for _, loss in self.validation), default=math.inf)

    @property
    def is_overfitting(self) -> bool:
        recent = [loss for _, loss in self.validation[-PATIENCE:]]
        return min(recent, default=0) > OVERFITTING * self.best_loss


def fit(
    network: Network,
    training: Examples,
    validation: Examples | None,
    plan: Plan,
    checkpoint: Checkpoint | None = None,
    on_step: Callable[[History], None] = lambda _: None,
) -> History:
    """Train in place, leaving the weights that did best on `validation`, or else the last ones."""
    optimisers = _optimisers(network, plan)
    best: dict[str, Tensor] = {}
    history = History()
    if checkpoint and (saved := checkpoint.restore(network, optimisers)):
        best, history = saved[0], History(**saved[1])

    torch.manual_seed(plan.seed + history.steps)
    network.dropout.p = plan.dropout
    rng = np.random.default_rng([plan.seed, history.steps])
    batches = _endless(training, plan.batch_tokens, rng)
    started, saved_at = time.monotonic() - history.seconds, history.seconds
    try:
        while history.progress < 1 and not history.is_overfitting:
            batch = next(batches)
            rate = plan.learning_rate * _schedule(max(history.progress, 0.5 / plan.steps))
            nats = _step(network, optimisers, batch, rate, plan)

            tokens = int(np.count_nonzero(batch.targets))
            history.steps += 1
            history.tokens += tokens
            history.seconds = time.monotonic() - started
            history.training.append((history.steps, nats / tokens))
            time_spent = history.seconds / 60 / plan.minutes if plan.minutes else 0.0
            history.progress = min(1.0, max(history.steps / plan.steps, time_spent))

            if validation and history.progress * VALIDATIONS >= len(history.validation) + 1:
                history.validation.append((history.steps, mean_loss(network, validation)))
                if history.validation[-1][1] == history.best_loss:
                    best = {name: tensor.clone() for name, tensor in network.state_dict().items()}
            if checkpoint and history.seconds - saved_at >= CHECKPOINT_SECONDS:
                checkpoint.save(network, optimisers, best, asdict(history))
                saved_at = history.seconds
            on_step(history)
    except KeyboardInterrupt:
        # A step cut short does no harm, unless it is the first, which sets up the optimisers.
        if checkpoint and history.steps:
            checkpoint.save(network, optimisers, best, asdict(history))
        raise

    if best:
        network.load_state_dict(best)
    network.eval()
    return history


@torch.no_grad()
def mean_loss(network: Network, examples: Examples) -> float:
    """Nats a target token."""
    network.eval()
    nats = tokens = 0.0
    for batch in examples.batches(2048, None):
        with mixed_precision(network.lexicon.table.device):
            nats += batch_loss(network, batch)[1].item()
        tokens += int(np.count_nonzero(batch.targets))
    return nats / tokens


def steps_for(examples: Examples, epochs: float, batch_tokens: int) -> int:
    return math.ceil(epochs * max(1.0, examples.tokens / batch_tokens))


def _step(
    network: Network, optimisers: list[torch.optim.Optimizer], batch: Batch, rate: float, plan: Plan
) -> float:
    network.train()
    with mixed_precision(network.lexicon.table.device):
        loss, nats = batch_loss(network, batch, plan.teacher_forcing)
    (loss / plan.batch_tokens).backward()
    torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
    for optimiser in optimisers:
        for group in optimiser.param_groups:
            group["lr"] = rate
        optimiser.step()
    network.zero_grad()
    return nats.item()


def _optimisers(network: Network, plan: Plan) -> list[torch.optim.Optimizer]:
    """Muon for the hidden matrices, and AdamW for tables, biases and norms."""
    matrices, tables, vectors = [], [], []
    for name, parameter in network.named_parameters():
        if parameter.ndim < 2:
            vectors.append(parameter)
        elif "table" in name or "ages" in name:
            tables.append(parameter)
        else:
            matrices.append(parameter)
    groups: list[dict[str, Any]] = [{"params": tables}, {"params": vectors, "weight_decay": 0.0}]
    return [
        Muon(matrices, plan.learning_rate, plan.weight_decay, fast_dtype(matrices[0].device)),
        torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=plan.weight_decay, fused=True),
    ]


def _schedule(progress: float) -> float:
    return min(1.0, progress / WARM_UP, (1 - progress) / DECAY)


def _endless(examples: Examples, size: int, rng: np.random.Generator) -> Iterator[Batch]:
    while True:
        yield from examples.batches(size, rng)
