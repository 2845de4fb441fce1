"""What may go out. Model text and taught replies pass through here; fixed texts need not."""

import re
import sys
import unicodedata
from collections.abc import Iterable
from itertools import accumulate

from core.chat.offensive import is_offensive, unmask
from core.language import fold, words

# Controls, and the marks that reorder or hide text. The joiners stay, for emoji and for Persian.
_UNPRINTABLE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff"
    r"\ud800-\udfff]"
)
_PING = re.compile(r"(?<![a-z0-9])@[a-z0-9_]|@(?:everyone|here)|<(?:@[!&]?|#|/[\w -]{1,80}:)\d+>")
_LINK = re.compile(
    r"[a-z]://|\bwww\.|\b(?:t\.me|youtu\.be)\b|\b\d{1,3}(?:\.\d{1,3}){3}\b|\w\.[a-z]{2,}/\w"
    r"|[a-z0-9]\.(?:com|net|org|edu|gov|info|biz|io|gg|ly|co|cn|ru|uk|de|tv|xyz|app|dev|ai)(?![a-z])"
)


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("", text)


def is_safe(text: str) -> bool:
    """The guard with no chat's phrases, for the command line."""
    return objection(text) is None


def objection(text: str) -> str | None:
    """Why the bot never says this, in words that don't repeat it."""
    plain = unmask(text)
    if not any(unicodedata.category(it)[0] in "LNPS" for it in plain):
        return "it is blank"
    if _UNPRINTABLE.search(text):
        return "it has control characters"
    if _PING.search(plain):
        return "it would ping someone"
    if _LINK.search(plain):
        return "it has a link"
    if is_offensive(text):
        return "it has words that I don't use"
    return None


def comparable(text: str) -> str:
    """The form in which two texts count as the same: words only, or failing those, symbols."""
    return " ".join(words(text)) or fold(text)


class Guard:
    """Immutable, since the generator calls it from its own thread."""

    def __init__(self, phrases: Iterable[str] = ()) -> None:
        self.phrases = tuple(phrases)
        pieces = [(_pieces(phrase), phrase) for phrase in self.phrases]
        self._spellings = {"".join(found) for found, _ in pieces if found}
        self._symbols = {fold(phrase) for found, phrase in pieces if not found}
        kept = (*self.phrases, *self._spellings, *self._symbols)
        self.size = sum(50 + sys.getsizeof(text) for text in kept)  # roughly, in bytes

    def allows(self, text: str) -> bool:
        return self.objection(text) is None

    def objection(self, text: str) -> str | None:
        return objection(text) or ("it is blocked here" if self.blocks(text) else None)

    def blocks(self, text: str) -> bool:
        """Whether it holds a blocked phrase as whole words, however they are spaced."""
        if not self.phrases:
            return False
        if self._symbols and any(symbols in fold(text) for symbols in self._symbols):
            return True
        pieces = _pieces(text)
        joined = "".join(pieces)
        suspects = [spelling for spelling in self._spellings if spelling in joined]
        edges = set(accumulate(map(len, pieces), initial=0)) if suspects else set()
        return any(
            joined.startswith(spelling + ending, start) and start + len(spelling + ending) in edges
            for spelling in suspects
            for ending in ("", "s")
            for start in edges
        )


def _pieces(text: str) -> list[str]:
    return words(unmask(text).replace("'", " "))
