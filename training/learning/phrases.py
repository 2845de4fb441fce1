"""Which words are a group's, and which are one member's own."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence

from core.language import HAN, fold
from training.learning.curate import Pair

LONGEST_RUN = 5  # words; one member's run of this many is never learned whole
COMMON_IN_GENERAL = 500
COMMON_IN_CHAT = 150
SAYING_WRITERS = 3
SAYING_SHARE = 0.015  # of the replies

_WORD = re.compile(rf"[{HAN}]|[^\W_{HAN}]+")

Words = tuple[str, ...]


class SharedPhrases:
    """What regular members have written. A newcomer's words vouch for nothing."""

    def __init__(
        self, pairs: Sequence[Pair], regulars: Collection[str], general: Iterable[str]
    ) -> None:
        writers: dict[Words, set[str]] = defaultdict(set)
        counts = Counter[Words]()
        for pair in pairs:
            if pair.origin == "written" and pair.author in regulars:
                for phrase in _phrases(_words(pair.reply), 1, 2, LONGEST_RUN):
                    writers[phrase].add(pair.author)
                    counts[phrase] += 1
        self._shared = {phrase for phrase, people in writers.items() if len(people) > 1}

        everyday = _words(" ".join(general))
        in_chat = Counter({it[0]: counts[it] for it in self._shared if len(it) == 1})
        self._common = {word for word, _ in Counter(everyday).most_common(COMMON_IN_GENERAL)}
        self._common |= set(sorted(in_chat, key=lambda it: (-in_chat[it], it))[:COMMON_IN_CHAT])
        self._sayings = {
            phrase
            for phrase in self._shared
            if len(phrase) <= 2
            and len(writers[phrase]) >= SAYING_WRITERS
            and counts[phrase] >= SAYING_SHARE * len(pairs)
        }.difference(_phrases(everyday, 1, 2))

    def has_saying(self, text: str) -> bool:
        """Whether it holds something that several members keep saying, and nobody else does."""
        return not self._sayings.isdisjoint(_phrases(_words(text), 1, 2))

    def withheld(self, text: str) -> list[range]:
        """The places of the words that must not be learned, as only one member wrote them.

        Those are an uncommon word, the second of two uncommon words, and the last of a long run.
        """
        found, places, run = _words(text), [], 0
        for end, match in enumerate(_WORD.finditer(text), start=1):
            run += 1
            endings = [found[end - size : end] for size in (1, 2) if size <= end]
            telling = [phrase for phrase in endings if self._common.isdisjoint(phrase)]
            if run >= LONGEST_RUN:
                telling.append(found[end - LONGEST_RUN : end])
            if not self._shared.issuperset(telling):
                places.append(range(*match.span()))
                run = 0
        return places


def _words(text: str) -> Words:
    return tuple(map(fold, _WORD.findall(text)))


def _phrases(found: Words, *sizes: int) -> set[Words]:
    return {found[end - size : end] for size in sizes for end in range(size, len(found) + 1)}
