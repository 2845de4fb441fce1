"""Corpora with a small format of their own: DailyDialog, Chinese .conv and ChatterBot's YAML."""

import re
from collections.abc import Iterator
from typing import Any

from core.errors import ChinwagError
from training.conversation import Conversation
from training.readers.json_stream import MAX_DEPTH, too_deep
from training.readers.records import from_turns
from training.readers.source import Place, Source
from training.tally import Tally

_END_OF_TURN = "__eou__"
_TOKENISED_SPACE = re.compile(r" (?=[,.?!;:%)])|(?<=[($]) | (?=’ [a-z])|(?<= ’) (?=[a-z])")
_CONV = re.compile(r"^E[ \t]*\n\s*M\s", re.MULTILINE)
_SLASHED = re.compile(r"(?:./)+.?")  # one edition has a slash after every character
_CHATTERBOT = re.compile(r"""^["']?(?:conversations|categories)["']?\s*:\s*(?:$|[\[#])""", re.M)


def is_dailydialog(source: Source) -> bool:
    return _END_OF_TURN in source.head


def read_dailydialog(source: Source, tally: Tally) -> Iterator[Conversation]:
    for number, line in source.lines():
        if line := " ".join(line.split()):
            tally.read["conversations"] += 1
            turns = _TOKENISED_SPACE.sub("", line).removesuffix(_END_OF_TURN).split(_END_OF_TURN)
            yield from from_turns(turns, Place(source, number), tally)


def is_conv(source: Source) -> bool:
    return bool(_CONV.search(source.head))


def read_conv(source: Source, tally: Tally) -> Iterator[Conversation]:
    """`E` parts conversations, and `M` begins each turn."""
    start = 1
    turns: list[str] = []
    for number, line in source.lines():
        mark, text = [*line.split(maxsplit=1), "", ""][:2]
        if mark == "M":
            tally.read["turns"] += 1
            text = text.strip()
            turns.append(text[::2] if len(text) > 3 and _SLASHED.fullmatch(text) else text)
        elif mark == "E" and not text:
            yield from from_turns(turns, Place(source, start), tally) if turns else ()
            start, turns = number, []
        elif mark:
            tally.skip("line that begins with neither E nor M", Place(source, number))
    yield from from_turns(turns, Place(source, start), tally) if turns else ()


def is_chatterbot(source: Source) -> bool:
    return bool(_CHATTERBOT.search(source.head))


def read_chatterbot(source: Source, tally: Tally) -> Iterator[Conversation]:
    for place, turns in _yaml_conversations(source):
        tally.read["conversations"] += 1
        yield from from_turns(turns, place, tally)


def _yaml_conversations(source: Source) -> Iterator[tuple[Place, list[str]]]:
    """Follows the parser's events, so that `yes` and `1.0` stay text and no alias expands."""
    import yaml

    depth, section, place = 0, "", Place(source, 1)
    turns: list[list[str]] = []  # an unquoted "Note: this" comes in parts, as a mapping
    anchors: dict[str | None, str] = {}
    try:
        for event in yaml.parse(_Lines(source), getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
            is_wanted = section == "conversations"
            if isinstance(event, yaml.NodeEvent) and depth == 2:
                place, turns = _place(source, event.start_mark), []
            elif isinstance(event, yaml.NodeEvent) and depth == 3:
                turns.append([])
            if isinstance(event, yaml.ScalarEvent | yaml.AliasEvent):
                text = anchors[event.anchor] = getattr(
                    event, "value", anchors.get(event.anchor, "")
                )
                if depth == 1:
                    section = text
                elif depth > 2:
                    turns[-1].append(text)
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH:
                raise too_deep(place)
            if is_wanted and depth == 2 and not isinstance(event, yaml.CollectionStartEvent):
                yield place, [": ".join(parts) for parts in turns]
    except yaml.YAMLError as error:
        place = _place(source, getattr(error, "problem_mark", None))
        problem = getattr(error, "problem", "a control character")
        raise ChinwagError(
            f"{place}: not valid YAML ({problem}). Mend it; text with punctuation needs quotes."
        ) from None


def _place(source: Source, mark: Any) -> Place:
    return Place(source, mark.line + 1 if mark else 1)


class _Lines:
    """A file for the YAML parser that keeps to the limit on a line's length."""

    def __init__(self, source: Source) -> None:
        self._lines = source.lines()

    def read(self, size: int = -1) -> str:
        _, line = next(self._lines, (0, ""))
        return "\n" if line.startswith("```") else line
