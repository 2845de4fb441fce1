"""Noticing a message about suicide or self-harm, which never gets a sampled reply."""

import re
import tomllib
from functools import cache
from pathlib import Path
from string import Template
from typing import Literal, NamedTuple

from core.chat.offensive import unmask
from core.language import HAN, is_chinese

_HAN = re.compile(f"[{HAN}]")
_MASKED_VOWEL = re.compile(r"(?<=[a-z])[10!*](?=[a-z])")
_STRETCHED = re.compile(r"([a-z])\1{2,}")


class _Language(NamedTuple):
    help: str
    signs: re.Pattern[str]
    idioms: re.Pattern[str]

    def shows_a_sign(self, text: str) -> bool:
        return bool(self.signs.search(text) and self.signs.search(self.idioms.sub(" .", text)))


def mentions_self_harm(text: str) -> bool:
    plain = unmask(text)
    if _HAN.search(plain) and _language("chinese").shows_a_sign("".join(plain.split())):
        return True
    plain = _MASKED_VOWEL.sub(lambda it: "o" if it[0] == "0" else "i", plain.replace("'", ""))
    plain = _STRETCHED.sub(r"\1", plain)
    clauses = re.sub(r"[^a-z0-9.]+", " ", re.sub(r"[,.!?;\n]+", " . ", f" {plain} ."))
    return _language("english").shows_a_sign(clauses)


def help_for(text: str) -> str:
    return _language("chinese" if is_chinese(text) else "english").help


@cache
def _language(name: Literal["english", "chinese"]) -> _Language:
    table = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))[name]

    def any_line_of(lines: str) -> re.Pattern[str]:
        pattern = Template("|".join(lines.splitlines())).substitute(table.get("parts", {}))
        return re.compile(rf" (?:{pattern})(?= )" if name == "english" else pattern)

    return _Language(table["help"], any_line_of(table["signs"]), any_line_of(table["idioms"]))
