"""A version's weights, which follow from the base, the pairs and the seed alone."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path

import torch

from core.generation.hardware import resolve_device
from core.generation.options import Device
from core.model_folder import ModelInfo, StoredModel, staged
from core.nets.network import build_network
from training.batches import Examples
from training.conversation import Conversation
from training.learning.curate import Pair
from training.learning.mixture import Mixture
from training.learning.phrases import SharedPhrases
from training.learning.withholding import WithheldExamples
from training.machine import prepare_process
from training.saving import write_model
from training.trainer import History, Plan, fit, steps_for

LEARNING_RATE = 5e-4
FEW_PAIRS = 60  # too few to generalise from, so they are learned by heart
BY_HEART_RATE = 3e-3
DROPOUT = 0.1


def fine_tune(
    base: StoredModel,
    pairs: Sequence[Pair],
    general: Sequence[Conversation],
    shared: SharedPhrases | None,
    out: Path,
    *,
    seed: int,
    device: Device,
    on_step: Callable[[History], None] = lambda _: None,
) -> ModelInfo:
    """With `shared`, a member's words are learned only as far as others have written them too."""
    prepare_process()
    examples: Examples = Mixture(base, pairs, general, shared.has_saying if shared else None)
    if shared is not None:
        replies = (pair.reply for pair in pairs if pair.origin != "taught")
        examples = WithheldExamples(examples, replies, shared, base.vocabulary)
    batch = min(768, max(256, examples.tokens // 80))
    plan = Plan(
        steps_for(examples, 1, batch),
        batch_tokens=batch,
        learning_rate=BY_HEART_RATE if len(pairs) < FEW_PAIRS else LEARNING_RATE,
        weight_decay=0.0,
        dropout=DROPOUT,
        seed=seed,
    )
    torch.manual_seed(seed)
    network = build_network(base.info.shape, base.weights).to(resolve_device(device))
    history = fit(network, examples, None, plan, on_step=on_step)

    fingerprint = hashlib.sha256(repr([(it.context, it.reply) for it in pairs]).encode())
    facts = {"examples": len(pairs), "steps": history.steps, "tokens": history.tokens}
    info = ModelInfo(
        "chat", base.info.shape, "", None, fingerprint.hexdigest()[:16], True, training={**facts}
    )
    with staged(out) as folder:
        return write_model(folder, network.cpu(), base.vocabulary, info, base)
