"""What can be told about a text without a model: its script, its words and its plain form."""

import re
import unicodedata

HAN = "\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U0002ffff"

_HAN = re.compile(f"[{HAN}]")
_WORD = re.compile(rf"[{HAN}]|[^\W_{HAN}]+(?:'[^\W_{HAN}]+)?")
_SPACE_BEFORE_PUNCTUATION = re.compile(r" (?=[,.!?;:])")


def fold(text: str) -> str:
    """The text without the habits of its typist: case, spacing, curly and full-width marks."""
    plain = unicodedata.normalize("NFKC", text).lower().replace("’", "'")
    return _SPACE_BEFORE_PUNCTUATION.sub("", " ".join(plain.split()))


def words(text: str) -> list[str]:
    """The folded words, without punctuation. Each Chinese character counts as a word."""
    return _WORD.findall(fold(text))


def is_chinese(text: str) -> bool:
    """Whether Chinese characters are at least half of the words."""
    han = len(_HAN.findall(text))
    return han > 0 and 2 * han >= len(words(text))
