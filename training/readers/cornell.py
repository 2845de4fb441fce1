"""The Cornell Movie-Dialogs Corpus: a file of lines, and one that orders them."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from core.errors import ChinwagError
from training.conversation import Conversation
from training.readers.records import from_turns
from training.readers.source import Place, Source, UnknownFormat
from training.readers.speakers import Speakers
from training.tally import Tally

_SEPARATOR = "+++$+++"
_LINES = re.compile(r"^L\d+\s*\+\+\+\$\+\+\+", re.MULTILINE)
_ORDER = re.compile(r"""\+\+\+\$\+\+\+\s*\[\W?L\d+""")
_LINE_ID = re.compile(r"L\d+")
_MARKUP = re.compile(r"</?[ubi]>", re.IGNORECASE)


def is_cornell(source: Source) -> bool:
    return _SEPARATOR in source.head[:2000]


def read_cornell(
    source: Source, given: Sequence[Source], tally: Tally, speakers: Speakers
) -> Iterator[Conversation]:
    """Either file stands for both, and giving both reads them once."""
    neighbours = [other for other in given if str(other.folder) == str(source.folder)]
    if _ORDER.search(source.head):
        lines = _partner(source, _LINES, "movie_lines.txt", [*neighbours, *given])
        yield from _conversations(source, _read_lines(lines, tally), tally, speakers)
    elif not _LINES.search(source.head):
        tally.skip("file of metadata", source)
    elif _first(_ORDER, given) is None:
        order = _partner(source, _ORDER, "movie_conversations.txt", [])
        yield from _conversations(order, _read_lines(source, tally), tally, speakers)


def _partner(source: Source, mark: re.Pattern[str], name: str, given: list[Source]) -> Source:
    beside = (Source(path) for path in source.folder.iterdir() if path.is_file())
    if partner := _first(mark, given) or _first(mark, sorted(beside, key=str)):
        return partner
    raise ChinwagError(f"{source} is half of the Cornell corpus. Put {name} beside it.")


def _first(mark: re.Pattern[str], sources: Sequence[Source]) -> Source | None:
    for source in sources:
        with suppress(UnknownFormat):
            if mark.search(source.head):
                return source
    return None


def _read_lines(source: Source, tally: Tally) -> dict[str, tuple[str, str]]:
    """The character and text of each line, by its id."""
    lines = {}
    for number, line in source.lines():
        fields = line.split(_SEPARATOR, 4)
        if len(fields) == 5:
            lines[fields[0].strip()] = fields[3].strip(), _MARKUP.sub("", fields[4])
        elif line.strip():
            tally.skip("line without the corpus's five fields", Place(source, number))
    tally.read["lines"] += len(lines)
    return lines


def _conversations(
    source: Source, lines: dict[str, tuple[str, str]], tally: Tally, speakers: Speakers
) -> Iterator[Conversation]:
    unused = set(lines)
    for number, row in source.lines():
        if not row.strip():
            continue
        place, ids = Place(source, number), _LINE_ID.findall(row.rpartition(_SEPARATOR)[2])
        tally.read["conversations"] += 1
        unused.difference_update(ids)
        said = [lines.get(id, ("", "")) for id in ids]
        targets = [i for i, (name, _) in enumerate(said) if speakers.is_wanted(name) and i]
        yield from from_turns([text for _, text in said], place, tally, targets)
    if unused:
        tally.skip("line in no conversation", count=len(unused))
