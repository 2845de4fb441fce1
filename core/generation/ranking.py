"""The score that picks a reply, and the replies that no score can save."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.generation.runtime import Floats
from core.language import words

FLUENCY = 6.0
RELEVANCE = 1.0
MATCH = 0.25
RECALL = 6.0
CLOSE = 0.45  # the least closeness at which a starter recalls
VERY_CLOSE = 0.8  # and at which a model with a voice of its own does
SAME_REPLY = 0.8  # the share of words in common that makes one reply a repeat of another


@dataclass(frozen=True, slots=True)
class Evidence:
    """What the network makes of some replies, an entry for each."""

    log_prob: Floats  # given the conversation
    log_prior: Floats  # given no conversation
    length: Floats  # in tokens
    match: Floats  # the matcher's logit


def reply_scores(evidence: Evidence) -> Floats:
    """Fluency is the mean chance of a token; relevance, how much the message raised the chance."""
    fluency = np.exp(evidence.log_prob / evidence.length)
    relevance = (evidence.log_prob - evidence.log_prior) / evidence.length
    return FLUENCY * fluency + RELEVANCE * relevance + MATCH * evidence.match


def recall_bonus(closeness: float | None) -> float:
    return 0.0 if closeness is None else RECALL * (closeness - CLOSE)


class Staleness:
    """Tells a reply that echoes the message, or repeats what the bot has just said."""

    def __init__(self, message: str, said: Sequence[str]) -> None:
        self._heard = [set(words(text)) or {text} for text in (message, *said)]

    def __call__(self, reply: str) -> bool:
        own = set(words(reply)) or {reply}
        return any(len(own & other) >= SAME_REPLY * len(own | other) for other in self._heard)
