"""Looking up a taught reply for a message that is the same but for wording or typos."""

import re
import sys
from collections.abc import Iterable

from rapidfuzz import fuzz, process
from rapidfuzz.distance import OSA

from core.chat.guard import comparable
from core.language import is_chinese

MAX_LESSONS = 10_000
MAX_MESSAGE_CHARS = 300
MAX_REPLY_CHARS = 1_000


def _set_of(words: str) -> frozenset[str]:
    return frozenset(words.split())


_REWORDINGS = {
    r"\b(?:(?:can|could|would) (?:you|u|someone|anyone) (?:please )?)?(?:tell|remind) me\b": "",
    r"\b(?:do you|does anyone|anyone|anybody|i want to|i need to) know\b|\bthank you\b": "",
    r"\b(?:can't|cant|cannot|won't)\b|n't\b|(?<=\bdo)nt\b|(?<=\bdoes)nt\b|(?<=\bis)nt\b": " not",
    r"'(?:s|re|m|ve|ll|d)\b|(?<=\bwhat)s\b|(?<=\bwhere)s\b|(?<=\bwho)s\b|(?<=\bhow)s\b": "",
    r"\bwhat time\b|什 么 时 候|几 点": "when",
    r"\b(?:which|wat|wut)\b|什 么|啥|多 少": "what",
    r"哪 里|哪 儿|哪": "where",
    r"怎 么 样|怎 么|怎 样|如 何": "how",
    r"\b(?:u|ya)\b|您": "you",
    r"\bur\b": "your",
    r"\bfav(?:e|ourite)?\b": "favorite",
    "你": "you",
    "我": "i",
    "请 问|一 下": "",
}
_MAY_BEGIN = r"(?:\b|(?=n'?t\b|s\b))"  # which spares trying every pattern at every letter
_REWORDED = re.compile(_MAY_BEGIN + f"(?:{'|'.join(f'({it})' for it in _REWORDINGS)})")
_REPLACEMENTS = tuple(_REWORDINGS.values())
_FILLER = _set_of(
    "a an the is are am r be do does can could would will to of for at on in it this that our "
    "please pls plz hey hi hello bot so just again exactly really actually here thanks ok okay um "
    "的 了 吗 呢 吧 啊 呀 嘛 哦 是 请 在"
)
_PRONOUNS = _set_of("i me my you your we he she they his her their 他 她")
_ASKING = _set_of("what when where who why how")
_NEGATIONS = _set_of("not no never least without 不 没 别")
_SMALL_WORDS = _PRONOUNS | _ASKING | _NEGATIONS

Gist = tuple[str, ...]


class TaughtReplies:
    def __init__(self, lessons: Iterable[tuple[str, str]] = ()) -> None:
        self.lessons: dict[str, tuple[str, str]] = {}  # (message, reply), by comparable(message)
        self._gists: dict[str, str] = {}  # the words that matter, sorted, by the same key
        self.size = 0  # roughly, in bytes
        for message, reply in lessons:
            self.add(message, reply)

    def add(self, message: str, reply: str) -> None:
        key = comparable(message)
        self.remove(key)
        self.lessons[key] = (message, reply)
        self._gists[key] = " ".join(sorted(_gist(key)))
        self.size += self._size_of(key)

    def remove(self, key: str) -> None:
        if key in self.lessons:
            self.size -= self._size_of(key)
            del self.lessons[key], self._gists[key]

    def key_for(self, message: str) -> str | None:
        if not self.lessons or len(message) > 2 * MAX_MESSAGE_CHARS:
            return None
        key = comparable(message)
        if key in self.lessons:
            return key
        gist = _gist(key)
        nearest = process.extract(
            " ".join(sorted(gist)), self._gists, scorer=fuzz.ratio, limit=8, score_cutoff=55
        )
        return next((near for _, _, near in nearest if _mean_the_same(_gist(near), gist)), None)

    def _size_of(self, key: str) -> int:
        return 200 + sum(map(sys.getsizeof, (key, self._gists[key], *self.lessons[key])))


def _gist(key: str) -> Gist:
    """The words that carry a message's meaning. One made only of filler keeps them all."""
    text = _REWORDED.sub(lambda found: _REPLACEMENTS[(found.lastindex or 1) - 1], key)
    return tuple(word for word in text.split() if word not in _FILLER) or tuple(key.split())


def _mean_the_same(taught: Gist, heard: Gist) -> bool:
    """Words may move, be mistyped, or be one more or fewer. None may be swapped for another."""
    if "".join(taught) == "".join(heard):
        return True
    if _exact_words(taught) != _exact_words(heard):
        return False
    missing = [word for word in taught if word not in heard]
    extra = [word for word in heard if word not in taught]
    for word in list(missing):
        if typo := next((other for other in extra if _is_typo(word, other)), None):
            missing.remove(word)
            extra.remove(typo)
    extra = [word for word in extra if not any(_is_slip(word, filler) for filler in _FILLER)]
    if (missing and extra) or len(missing + extra) > 1:
        return False
    if not missing and not extra:
        return _pronouns(taught) == _pronouns(heard)
    shared = [word for word in taught if word not in {*missing, *_SMALL_WORDS}]
    weight = sum(0.5 if is_chinese(word) else 1 for word in shared)
    if (missing + extra)[0] in _ASKING:
        return weight >= 2 or (weight >= 1 and (missing + extra)[0] == "what" and not extra)
    return weight >= (3 if missing else 2)


def _exact_words(gist: Gist) -> list[str]:
    """Numbers and negations, where the smallest change is another message."""
    return [it for it in gist if it in _NEGATIONS or any(letter.isnumeric() for letter in it)]


def _pronouns(gist: Gist) -> list[str]:
    return [word for word in gist if word in _PRONOUNS]


def _is_typo(word: str, other: str) -> bool:
    """Or another form of the same word. Short words are too alike for much leeway: cat, car."""
    short, long = sorted((word, other), key=len)
    if _is_slip(short, long) or long in (short + "s", short + "ing", short + "ed"):
        return True
    is_risky = len(short) == len(long) or long.startswith(short)
    if short[0] != long[0] or len(short) < (5 if is_risky else 3):
        return False
    return OSA.distance(short, long) <= (2 if len(short) >= 8 else 1)


def _is_slip(word: str, other: str) -> bool:
    """Two neighbouring letters typed in the wrong order."""
    return sorted(word) == sorted(other) and OSA.distance(word, other) == 1
