"""Finding slurs and sexual terms, however they are spelled, spaced or disguised."""

import re
import tomllib
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from pathlib import Path

from core.language import HAN

_LOOK_ALIKES = str.maketrans(
    "авекмнорстухіјѕԁɡпгαβεηικνορτυχıłøđᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘʀꜱᴛᴜᴠᴡʏ’"
    "盡輕傷斷尋見燒臥軌厭遺書樓橋農藥該繼續夠膩著沒麼義結棄這離開個從遠愛姦亂"
    "倫陰莖龜頭雞騷貨賤蕩婦腦殘約黃媽殺賣顏輪幹麗韓豬",
    "abekmhopctyxijsdgnrabenikvoptuxilodabcdefghijklmnoprstuvwy'"
    "尽轻伤断寻见烧卧轨厌遗书楼桥农药该继续够腻着没么义结弃这离开个从远爱奸乱"
    "伦阴茎龟头鸡骚货贱荡妇脑残约黄妈杀卖颜轮干丽韩猪",
) | {first + n: ord("a") + n for first in (0x1F150, 0x1F170, 0x1F1E6) for n in range(26)}
_LEET = (
    str.maketrans("0134569@$!|+7", "oieasggasiitt"),
    str.maketrans("0134569@$!|+7v", "oleasggasllttu"),
)
_EDGES = re.compile(r"(?<!\S)[^\w$@ ]+|(?<![^\w$*])[^\w$* ]+(?!\S)")
_LETTERS = re.compile(r"[a-z]+")
_NOT_LETTERS = re.compile(r"[^a-z ]+")
_NOT_SPELLING = re.compile(r"[^a-z0-9@$!|+* ]+")
_DOUBLED = re.compile(r"(\S)(?=\1)")
_AMOUNT = re.compile(r"[^\w,.]*[\d,.]+k\W*")
_HAN = re.compile(f"[{HAN}]")
_CLAUSE_END = re.compile(r"[,.!?;:。、\n]")
_NOT_WRITING = re.compile(r"[\W_]+")


@dataclass(frozen=True, slots=True)
class _Lists:
    words: dict[str, str]  # by their spelling without doubled letters
    stems: dict[str, str]  # likewise
    any_stem: re.Pattern[str]  # likewise
    phrases: re.Pattern[str]
    chinese: re.Pattern[str]
    innocent: re.Pattern[str]


def unmask(text: str) -> str:
    """Lower case and simplified, without accents, invisible marks or look-alike letters."""
    if text.isascii():
        return text.lower()
    bare = unicodedata.normalize("NFKD", text).lower().translate(_LOOK_ALIKES)
    return "".join(it for it in bare if unicodedata.category(it) not in ("Mn", "Me", "Cf"))


def is_offensive(text: str) -> bool:
    lists = _lists()
    plain = unmask(text)
    if _HAN.search(plain):
        if any(lists.chinese.search(lists.innocent.sub("/", it)) for it in _clauses(plain)):
            return True
        plain = _HAN.sub(" ", plain)
    plain = lists.innocent.sub("/", plain)
    if any(map(lists.phrases.search, {plain, plain.translate(_LEET[0])})):
        return True
    chunks = plain.split()
    return _has_listed(_readings([*chunks, *_spelled_out(chunks)]))


def _clauses(text: str) -> list[str]:
    """Chinese has no spaces, so whatever stands between characters in a clause is a disguise."""
    clauses = [_NOT_WRITING.sub("", clause) for clause in _CLAUSE_END.split(text)]
    runs = ["".join(run) for is_one, run in groupby(clauses, lambda it: len(it) == 1) if is_one]
    return clauses + runs


def _spelled_out(chunks: list[str]) -> Iterator[str]:
    """Runs of single characters, as in `s p a c e d`, joined up."""
    bare = (it if len(it) == 1 or it.isalnum() else _NOT_WRITING.sub("", it) for it in chunks)
    for is_single, letters in groupby(bare, lambda it: len(it) <= 1):
        if is_single and len(run := "".join(letters)) >= 3:
            yield from (run, run[1:], run[:-1], run[2:])  # a real word of one letter may adjoin it


def _readings(chunks: list[str]) -> set[str]:
    """Each way of reading what stands between two spaces."""
    text = " ".join(
        it for it in chunks if it.isalpha() or (_LETTERS.search(it) and not _AMOUNT.fullmatch(it))
    ).replace("'", " ")  # "who're" is two words
    spelling = _NOT_SPELLING.sub("", _EDGES.sub("", text))
    forms = [_NOT_LETTERS.sub("", text), *(spelling.translate(leet) for leet in _LEET)]
    return {*_LETTERS.findall(text), *" ".join(forms).split()}


def _has_listed(readings: set[str]) -> bool:
    """One look at them all clears most texts, so no cache need keep anyone's words."""
    lists, squeezed = _lists(), _squeeze(" ".join(readings))
    is_suspect = lists.words.keys() & squeezed.split() or lists.any_stem.search(squeezed)
    return bool(is_suspect or "*" in squeezed) and any(map(_is_listed, readings))


def _is_listed(word: str) -> bool:
    lists = _lists()
    if "*" in word.rstrip("*") or word.endswith("**"):
        return any(_fits_mask(word, it) for it in (*lists.words.values(), *lists.stems.values()))
    squeezed = _squeeze(word)
    listed = lists.words.get(squeezed)
    if listed is not None and _has_all_letters(word, listed):
        return True
    return any(key in squeezed and _has_all_letters(word, it) for key, it in lists.stems.items())


def _squeeze(word: str) -> str:
    return _DOUBLED.sub("", word)


def _has_all_letters(word: str, listed: str) -> bool:
    """Stretching a word disguises it, but dropping a doubled letter makes another: Niger."""
    return all(word.count(letter) >= listed.count(letter) for letter in listed)


def _fits_mask(masked: str, listed: str) -> bool:
    return masked[len(listed) :] in ("", "s", "ed", "er", "ing") and (
        len(masked) >= len(listed)
        and all(ours in ("*", theirs) for ours, theirs in zip(masked, listed, strict=False))
    )


@cache
def _lists() -> _Lists:
    text = Path(__file__).with_suffix(".toml").read_text(encoding="utf-8")
    section = {name: body.split() for name, body in tomllib.loads(text).items()}

    def any_of(entries: list[str]) -> re.Pattern[str]:
        latin = "|".join(it.replace("_", r"[\W_]+") for it in entries if it.isascii())
        chinese = [it for it in entries if not it.isascii()]
        return re.compile("|".join([rf"(?<![a-z])(?:{latin})(?![a-z])", *chinese]))

    plurals = [it + ("es" if it[-1] in "sx" else "s") for it in section["words"]]
    broken_up = [r"\W*".join(stem) + "(?:s|ed)?" for stem in section["stems"]]
    return _Lists(
        words={_squeeze(it): it for it in plurals + section["words"]},
        stems={_squeeze(it): it for it in section["stems"]},
        any_stem=re.compile("|".join(map(_squeeze, section["stems"]))),
        phrases=any_of(section["phrases"] + broken_up),
        chinese=any_of(section["chinese"]),
        innocent=any_of(section["innocent"]),
    )
