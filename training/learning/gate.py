"""Whether a candidate is fit to replace the live model, measured as it would be served."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from core.generation.loading import load_model
from core.generation.options import Decoding
from core.generation.replier import Replier
from training.conversation import Conversation
from training.evaluate import chat_bits_per_byte, default_replies, exchanges, top10_share
from training.learning.curate import Pair

JUDGED_PAIRS = 400  # the newest that are held out
VARIETY_MESSAGES = 80
GENERAL_ALLOWANCE = 1.25  # the base knows its general talk by heart, so some rise is no loss
COLLAPSED = 0.6  # the share of all replies that the ten most frequent take


@dataclass(frozen=True, slots=True)
class Figures:
    """Bits per byte, but for the shares. Those on general talk are 0 if the base has none."""

    held_out_pairs: int
    held_out_before: float  # the live model's
    held_out_after: float
    general_before: float  # the base's, so that small losses can't add up over versions
    general_after: float
    top10_share: float

    @property
    def objection(self) -> str | None:
        if not self.held_out_after < self.held_out_before:
            return "it was no better on this chat's held-out talk"
        if self.general_after > GENERAL_ALLOWANCE * self.general_before:
            return "it had lost too much of its general ability"
        if self.top10_share > COLLAPSED:
            return "it kept giving the same few replies"
        return None


def measure(
    candidate: Path, live: Path, base: Path, pairs: Sequence[Pair], general: Sequence[Conversation]
) -> Figures:
    """Neither the held-out pairs nor `general` may have been among those that trained it."""
    held_out = [pair.conversation() for pair in pairs if pair.is_held_out][-JUDGED_PAIRS:]
    asked = {pair.context[-1]: pair.conversation() for pair in pairs}
    messages = exchanges([*general, *asked.values()][-VARIETY_MESSAGES:])
    model = load_replier(candidate)  # first, so that the others share its recall index
    before = _bits_per_byte(load_replier(live), held_out)
    general_before = _bits_per_byte(load_replier(base), general)
    replies = default_replies(model, messages, Decoding(recall=False), np.random.default_rng(0))
    return Figures(
        len(held_out),
        before,
        _bits_per_byte(model, held_out),
        general_before,
        _bits_per_byte(model, general),
        top10_share(replies),
    )


def load_replier(folder: Path) -> Replier:
    return load_model(folder, "cpu", "chat")


def _bits_per_byte(model: Replier, talk: Sequence[Conversation]) -> float:
    return chat_bits_per_byte(model, exchanges(talk)) if talk else 0.0
