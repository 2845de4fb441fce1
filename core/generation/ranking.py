"""The score that picks a reply, and the replies that no score can save.

The weights were fitted to model-labelled candidates; docs/quality.md says how.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.generation.runtime import Floats
from core.language import words

SAME_REPLY = 0.8  # the share of words in common that makes one reply a repeat of another


@dataclass(frozen=True, slots=True)
class Evidence:
    """What the network makes of some replies, an entry for each."""

    log_prob: Floats  # given the conversation
    log_prior: Floats  # given no conversation
    length: Floats  # in tokens
    match: Floats  # the matcher's logit

    @property
    def relevance(self) -> Floats:
        """How much the conversation raised the log-probability of a token."""
        return (self.log_prob - self.log_prior) / self.length


def promise(log_prob: Floats, length: Floats, match: Floats) -> Floats:
    """The part of a reply's score that is known before its prior: mostly, a token's mean chance."""
    return 7.0 * np.exp(log_prob / length) + 0.25 * match


def reply_scores(evidence: Evidence) -> Floats:
    return promise(evidence.log_prob, evidence.length, evidence.match) + 0.5 * evidence.relevance


def recall_promise(closeness: float, likeness: float) -> float:
    """A written reply is always fluent, so what counts is the message that it was written for:
    how close that is to this one in spelling, and how like it in the matcher's eyes."""
    return 6.0 * closeness + 4.9 * likeness


def recalled_scores(evidence: Evidence, promises: Floats) -> Floats:
    return promises + 0.25 * evidence.match + 2.3 * evidence.relevance


class Staleness:
    """Tells a reply that echoes the message, or repeats what the bot has just said."""

    def __init__(self, message: str, said: Sequence[str]) -> None:
        self._heard = [set(words(text)) or {text} for text in (message, *said)]

    def __call__(self, reply: str) -> bool:
        own = set(words(reply)) or {reply}
        return any(len(own & other) >= SAME_REPLY * len(own | other) for other in self._heard)
