"""Reading and fitting text, in the ways that both platforms share."""

import re
from typing import NamedTuple

_COMMAND = re.compile(r"/(\w{1,32})(?:@(\w+))?(?![\w/@])", re.ASCII)


class Said(NamedTuple):
    text: str
    command: str | None = None
    meant_for: str | None = None  # the bot named in /command@bot, in lower case


def split_command(text: str) -> Said:
    if not (match := _COMMAND.match(text)):
        return Said(text)
    return Said(text[match.end() :].strip(), match[1].lower(), match[2] and match[2].lower())


def remove_mention(text: str, mention: str) -> str:
    """Take out what the pattern `mention` matches, with the comma or colon of `@bot, hello`."""
    text = re.sub(rf"^\s*{mention}[,:，：]?", "", text, flags=re.ASCII | re.IGNORECASE)
    return re.sub(rf" ?{mention}", "", text, flags=re.ASCII | re.IGNORECASE).strip()


def utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def shorten(text: str, limit: int) -> str:
    """Fit `limit` UTF-16 units, which is within the limit however a platform counts."""
    if utf16_length(text) <= limit:
        return text
    return text.encode("utf-16-le")[: 2 * (limit - 1)].decode("utf-16-le", "ignore") + "…"
