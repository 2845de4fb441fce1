"""What every chat export counts as something a person said."""

import re

from training.tally import Tally
from training.turns import tidy

SERVICE = "service message"
MEDIA = "media or other message without text"
FORWARDED = "forwarded or quoted message"
UNDATED = "message without a readable date"

_COMMAND = re.compile(r"/[a-zA-Z]\w+(?:@\w+)?(?: |$)")


def spoken(text: str, tally: Tally) -> str:
    """The tidied text, or "" once the reason that it is not speech has been counted."""
    text = tidy(text)
    if not text:
        tally.skip(MEDIA)
    elif text[0] == "/" and _COMMAND.match(text):
        tally.skip("command for a bot")
        return ""
    return text
