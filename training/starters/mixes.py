"""The starters' data: the project's own everyday talk, and public talk as a background to it."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from training.conversation import Conversation
from training.corpus import is_held_out
from training.readers import Tally, read_conversations

EVERYDAY_HELD_OUT = 0.02
LONGEST_TARGET = 150  # characters

# Public turns that the bot must not learn to say. They still serve as context.
_UNFIT = re.compile(
    r"""
      [\[\]{}<>\\@]                                     # placeholders and stray markup
    | \d[\d -]{5,}\d | 电话 | 热线 | 地址                 # phone numbers and addresses
    | (?i: www\. | \.(?:com|org|net)\b | reddit | mturk | \bbyu\b )
    | (?i: my\ name(?:\ is|'s) | call\ me\b ) | 我叫      # people's names
    | \b(?i: hi | hey | hello | bye | thanks | i'm | i\ am | meet\ you | morning ),?\ [A-Z][a-z]+
    | ,\ [A-Z][a-z]+[.!?]*$
    """,
    re.VERBOSE,
)


def everyday(paths: list[Path], held_out: bool | None = None) -> Iterator[Conversation]:
    """The bot speaks every second turn. `held_out` picks one side of a fixed split, or both."""
    for conversation in read_conversations(paths, Tally()):
        if held_out in (None, is_held_out(conversation, EVERYDAY_HELD_OUT)):
            yield Conversation(conversation.turns, tuple(range(1, len(conversation.turns), 2)))


def background(data: Path, shares: Mapping[str, float]) -> Iterator[Conversation]:
    """A share of each named public corpus."""
    for name, share in shares.items():
        for conversation in read_conversations([data / name], Tally()):
            turns = conversation.turns
            targets = tuple(
                index
                for index in conversation.target_indices
                if len(turns[index]) <= LONGEST_TARGET and not _UNFIT.search(turns[index])
            )
            if targets and is_held_out(conversation, share):
                yield Conversation(turns, targets, is_background=True)
