"""Raw turns into conversations: one spelling for text, and no pair made across a missing turn."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace

from training.conversation import Conversation

# Colour codes, controls, direction marks, zero-width spaces, byte-order marks, lone surrogates.
_INVISIBLE = re.compile(
    r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069"
    r"\ufeff\ud800-\udfff]"
)


def tidy(text: str) -> str:
    """The text on one line, with single spaces, composed accents and nothing invisible."""
    if not text.isprintable():
        text = _INVISIBLE.sub("", text)
    return unicodedata.normalize("NFC", " ".join(text.split()))


def split_at_blanks(conversation: Conversation) -> Iterator[Conversation]:
    """The parts between blank turns that still have something to learn."""
    turns, targets = conversation.turns, conversation.targets
    if all(turns):
        if conversation.target_indices:
            yield conversation
        return
    start = 0
    for end in [*(index for index, turn in enumerate(turns) if not turn), len(turns)]:
        kept = None if targets is None else tuple(i - start for i in targets if start < i < end)
        part = replace(conversation, turns=turns[start:end], targets=kept)
        if part.target_indices:
            yield part
        start = end + 1
