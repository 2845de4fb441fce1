"""Tables of messages and replies, with or without a header."""

import re
from collections.abc import Iterator

from core.errors import ChinwagError
from training.conversation import Conversation
from training.readers.columns import Columns, is_transcript, pair_columns
from training.readers.rows import (
    ARROWS,
    SPACES,
    TOO_WIDE,
    Row,
    body_rows,
    find_header,
    read_rows,
    sample_rows,
    separators_in,
    usual_width,
)
from training.readers.source import Place, Source, UnknownFormat
from training.tally import Tally
from training.turns import tidy

_SEPARATOR_NAMES = {SPACES: "runs of spaces", ";": "semicolons", ",": "commas", "|": "bars"}
_MEND = "Write each pair on a line, with a tab between the message and the reply."
_RULE = re.compile(r":?-{2,}:?|:-:?|-:")  # under the header of a Markdown table
_LEAST_SCORE = 0.39  # prose has a comma in many of its lines, but not one in nearly each


def read_pair_table(source: Source, tally: Tally) -> Iterator[Conversation]:
    if header := find_header(source, lambda names: pair_columns(tuple(names)) is not None):
        rows = body_rows(source, header, tally)
        columns = pair_columns(tuple(header.names))
    else:
        separator, columns = _unnamed_layout(source)
        rows = _filled_rows(source, separator, tally)
    for number, cells in rows:
        if columns:
            cell = dict(enumerate(cells))
            cells = [" ".join(cell.get(i, "") for i in columns[0]), cell.get(columns[1], "")]
        turns = tuple(filter(None, map(tidy, cells)))
        if turns and all(map(_RULE.fullmatch, turns)):
            tally.skip("ruled line", Place(source, number))
        elif len(turns) == 2:
            yield Conversation(turns)
        else:
            reason = TOO_WIDE if len(turns) > 2 else "row without both a message and a reply"
            tally.skip(reason, Place(source, number))


def _is_comment(row: Row) -> bool:
    return row[1][0].startswith("# ")


def _filled_rows(source: Source, separator: str, tally: Tally) -> Iterator[Row]:
    for row in read_rows(source, separator):
        tally.read["rows"] += 1
        if not any(map(str.strip, row[1])):
            tally.skip("blank row")
        elif _is_comment(row):
            tally.skip("comment", Place(source, row[0]))
        else:
            yield row


def _unnamed_layout(source: Source) -> tuple[str, Columns | None]:
    """The separator, and the two columns; None stands for whichever two cells are filled."""
    samples = {
        separator: [row for row in sample_rows(source, separator) if not _is_comment(row)]
        for separator in separators_in(source)
    }
    separator = _best_separator(source, samples)
    line, first = samples[separator][0]
    if is_transcript(first):
        raise UnknownFormat(
            f"{Place(source, line)} heads a table of speakers and what they said. "
            "Put each message and its reply on one row, under the header 'message,reply'."
        )
    width, _ = usual_width(samples[separator])
    if width <= 2:
        return separator, None
    full = [row for row in samples[separator] if sum(1 for c in row[1] if c.strip()) == width]
    columns = [
        index
        for index, cells in enumerate(zip(*(cells for _, cells in full), strict=False))
        if any(character.isalpha() for cell in cells for character in cell)
    ]
    if len(columns) == 2:  # the others hold row numbers, dates or scores
        return separator, ((columns[0],), columns[1])
    raise UnknownFormat(
        f"{Place(source, full[0][0])} has {width} columns, so it is unclear which two to learn. "
        "Add a header that names them 'message' and 'reply'."
    )


def _best_separator(source: Source, samples: dict[str, list[Row]]) -> str:
    scores = {s: _score(s, rows) for s, rows in samples.items() if usual_width(rows)[1] >= 0.5}
    tabbed = [len(cells) > 1 for _, cells in samples.get("\t", [])]
    is_regular = max((scores[s] for s in scores if s != SPACES), default=0) >= 0.75
    if tabbed and sum(tabbed) / len(tabbed) >= (0.6 if is_regular else 0.3):
        return "\t"  # nobody types one by accident
    if ARROWS in scores and scores[ARROWS] == max(scores.values()):
        return ARROWS  # nor one of these on every line
    ranked = sorted(scores, key=scores.__getitem__, reverse=True)
    if not ranked:
        raise UnknownFormat(
            f"{source} is not a chat export, a known corpus or a table of two columns. {_MEND}"
        )
    if scores[ranked[0]] < _LEAST_SCORE:
        name = _SEPARATOR_NAMES[ranked[0]]
        raise UnknownFormat(f"{source}: its {name} look like punctuation, not columns. {_MEND}")
    if len(ranked) > 1 and scores[ranked[0]] == scores[ranked[1]] and SPACES not in ranked[:2]:
        first, second = (_SEPARATOR_NAMES.get(separator, "tabs") for separator in ranked[:2])
        raise ChinwagError(
            f"{Place(source, samples[ranked[0]][0][0])}: either {first} or {second} could "
            "separate the message from the reply. Use tabs, or add the header 'message,reply'."
        )
    return ranked[0]


def _score(separator: str, rows: list[Row]) -> float:
    """How regular the table is. A separator with a space after it is more likely punctuation."""
    width, share = usual_width(rows)
    spaced = sum(any(cell.startswith(" ") for cell in cells[1:]) for _, cells in rows)
    return share - 0.5 * (separator in ",;") * spaced / len(rows) - 0.01 * (width > 2)
