"""The score that picks a reply.

The weights were fitted to model-labelled candidates; docs/quality.md says how.
"""

import math
from dataclasses import dataclass

from core.generation.decoding import Hypothesis

USUAL_RELEVANCE = 0.9  # of a generated reply


@dataclass(slots=True, eq=False)
class Proposal:
    """A reply, and what is known of it so far."""

    group: int  # which conversation it answers
    text: str
    tokens: list[int]
    match: float  # the matcher's logit
    is_recalled: bool = False
    familiarity: float | None = None  # if it is judged as a starter's own written reply
    hypothesis: Hypothesis | None = None  # how it reads after the conversation
    log_prior: float | None = None  # and its log-probability after none

    @property
    def promise(self) -> float:
        """The part of the score that needs no prior: mostly, a token's mean chance."""
        if self.familiarity is not None:
            return self.familiarity + 0.25 * self.match
        assert self.hypothesis is not None
        return 7.0 * math.exp(self.hypothesis.log_prob / len(self.tokens)) + 0.25 * self.match

    @property
    def relevance(self) -> float:
        """How much the conversation raised the log-probability of a token."""
        if self.hypothesis is None or self.log_prior is None:
            return USUAL_RELEVANCE
        return (self.hypothesis.log_prob - self.log_prior) / len(self.tokens)

    @property
    def score(self) -> float:
        return self.promise + (0.5 if self.familiarity is None else 2.3) * self.relevance


def familiarity(closeness: float, likeness: float) -> float:
    """A written reply is always fluent, so what counts is the message that it was written for:
    how close that is to this one in spelling, and how like it in the matcher's eyes."""
    return 6.0 * closeness + 4.9 * likeness
