"""The proposals for one message that are fit to send, and which of them are worth more work.

Work that would seldom change the reply is left out. docs/speed.md says what that costs.
"""

from collections.abc import Callable, Iterable, Sequence

from core.generation.ranking import Proposal
from core.language import words
from core.vocabulary import END

FROM_EACH_SOURCE = 5
SAME_REPLY = 0.8  # the share of words in common that makes one reply a repeat of another
FAMILIAR = 7.5  # with a written reply as familiar as this, none is generated
RECALL_LAG = 1.1  # a written reply whose promise is this far behind the best is dropped unread
CLOSE_CALL = 0.2  # a generated reply needs its prior only if it is within this of the best


class Shortlist:
    def __init__(self, allow: Callable[[str], bool], heard: Sequence[str]) -> None:
        """`heard` is what not to echo: the message, and what the bot has just said."""
        self.fresh: list[Proposal] = []
        self._last_resorts: list[Proposal] = []
        self._allow = allow
        self._heard = [_word_set(text) for text in heard]
        self._seen = {""}

    @property
    def proposals(self) -> list[Proposal]:
        """A model that knows only one answer should give it again, rather than none."""
        return self.fresh or self._last_resorts

    @property
    def is_settled(self) -> bool:
        return any(it.familiarity is not None and it.familiarity >= FAMILIAR for it in self.fresh)

    def add(self, proposals: Iterable[Proposal]) -> None:
        """Take the first few that will do."""
        full = len(self.fresh) + FROM_EACH_SOURCE
        for proposal in proposals:
            text = proposal.text
            if text in self._seen or "\ufffd" in text or not self._allow(text):
                continue
            self._seen.add(text)
            is_fresh = proposal.tokens[-1] == END and not self._is_stale(text)
            (self.fresh if is_fresh else self._last_resorts).append(proposal)
            if len(self.fresh) == full:
                break

    def drop_laggards(self) -> None:
        promises = {it: it.promise for it in self.fresh if it.familiarity is not None}
        least = max(promises.values(), default=0.0) - RECALL_LAG
        self.fresh = [it for it in self.fresh if promises.get(it, least) >= least]

    def contenders(self) -> list[Proposal]:
        """Those that must be weighed to find the best: none, if one is clearly ahead."""
        if any(it.hypothesis is None for it in self.proposals):
            return self.proposals
        least = max((it.score for it in self.proposals), default=0.0) - CLOSE_CALL
        close = [it for it in self.proposals if it.score >= least]
        return close if len(close) > 1 else []

    def _is_stale(self, reply: str) -> bool:
        own = _word_set(reply)
        return any(len(own & other) >= SAME_REPLY * len(own | other) for other in self._heard)


def _word_set(text: str) -> set[str]:
    return set(words(text)) or {text}
