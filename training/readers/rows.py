"""Rows of cells from a spreadsheet, or from text with any common separator and quoting."""

import csv
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from training.readers.columns import column_name
from training.readers.source import MAX_LINE, Place, Source
from training.readers.workbooks import sheet_rows
from training.tally import Tally

Row = tuple[int, list[str]]  # a line number and its cells

TOO_WIDE = "row with too many columns"
SPACES = "  "  # a run of them, where a web page swallowed the tab
ARROWS = "=>"  # as in /teach, or the like
_RUN_OF_SPACES = re.compile(r"[ \xa0]{2,}|[\u2003\u3000]")
_ARROW = re.compile(r"\s*(?:=>|→)\s*| -{1,2}> ")
_LONG_RUN = re.compile(r"\s{3,}|\t")
_MAX_ROW_LINES = 500
_HEADER_WITHIN = 10  # rows that are not blank


class Header(NamedTuple):
    separator: str
    line: int
    names: list[str]


def read_rows(source: Source, separator: str) -> Iterator[Row]:
    return sheet_rows(source) if source.is_zip else _text_rows(source.lines(), separator)


def sample_rows(source: Source, separator: str, count: int = 200) -> list[Row]:
    """The first rows that are not blank."""
    rows = (row for row in read_rows(source, separator) if any(map(str.strip, row[1])))
    return list(islice(rows, count))


def separators_in(source: Source) -> list[str]:
    if source.is_zip:
        return ["\t"]
    typed = {SPACES: _RUN_OF_SPACES.search(source.head), ARROWS: _ARROW.search(source.head)}
    return [s for s in ("\t", SPACES, ARROWS, ";", ",", "|") if typed.get(s, s in source.head)]


def usual_width(rows: list[Row]) -> tuple[int, float]:
    """The commonest count of filled cells, past one, and the share of rows that have it."""
    widths = Counter(sum(1 for cell in cells if cell.strip()) for _, cells in rows)
    width = max((w for w in widths if w > 1), key=lambda w: (widths[w], -w), default=0)
    return width, widths[width] / len(rows) if width else 0.0


def _split_at_spaces(line: str) -> list[str]:
    """Beside a longer run, two spaces are only the end of a sentence."""
    cells = _LONG_RUN.split(line.strip())
    return cells if len(cells) > 1 else _RUN_OF_SPACES.split(cells[0])


def find_header(source: Source, is_header: Callable[[list[str]], bool]) -> Header | None:
    """The widest row near the top whose column names pass the test, under any separator."""
    found = [
        Header(separator, number, names)
        for separator in dict.fromkeys([",", *separators_in(source)])
        for number, cells in sample_rows(source, separator, _HEADER_WITHIN)
        if is_header(names := [column_name(cell) for cell in cells])
    ]
    return min(found, key=lambda it: (-sum(map(bool, it.names)), it.line), default=None)


def body_rows(source: Source, header: Header, tally: Tally, unit: str = "rows") -> Iterator[Row]:
    """The rows below a header, each as wide as it is."""
    width, is_below = len(header.names), False
    for number, cells in read_rows(source, header.separator):
        if not is_below and number == header.line and _are_names(cells, header):
            is_below = True
            continue
        tally.read[unit] += 1
        if not any(map(str.strip, cells)):
            tally.skip("blank row")
        elif not is_below:
            tally.skip("row above the header", Place(source, number))
        elif _are_names(cells, header):
            tally.skip("repeated header", Place(source, number))
        elif width == 1:
            yield number, [header.separator.join(cells).rstrip(header.separator)]
        elif any(map(str.strip, cells[width:])):
            tally.skip(TOO_WIDE, Place(source, number))
        else:
            yield number, cells + [""] * (width - len(cells))


def _are_names(cells: list[str], header: Header) -> bool:
    return all(column_name(cell) == name for cell, name in zip(cells, header.names, strict=False))


def _text_rows(lines: Iterable[tuple[int, str]], separator: str) -> Iterator[Row]:
    """Quotes count where a spreadsheet could have written them, and are text anywhere else."""
    csv.field_size_limit(MAX_LINE)
    unread = iter(lines)
    ahead: deque[tuple[int, str]] = deque()

    def following(first: str) -> Iterator[str]:
        yield first
        for index in range(_MAX_ROW_LINES):
            if index == len(ahead):
                if (line := next(unread, None)) is None:
                    return
                ahead.append(line)
            yield ahead[index][1]

    while numbered := (ahead.popleft() if ahead else next(unread, None)):
        number, line = numbered
        if separator == SPACES or (separator == "\t" and "\t" not in line and line[0] != '"'):
            yield number, _split_at_spaces(line)
            continue
        if separator == ARROWS:
            yield number, _ARROW.split(line.strip())
            continue
        cells = line.rstrip("\n").split(separator)
        if '"' in line:
            reader = csv.reader(
                following(line.rstrip(" \n") + "\n"),
                delimiter=separator,
                skipinitialspace=f'{separator} "' in line,
                strict=True,
            )
            with suppress(csv.Error):
                quoted = next(reader)
                if not _swallows_rows(quoted, separator):
                    cells = quoted
                    for _ in range(reader.line_num - 1):
                        ahead.popleft()
        yield number, cells


def _swallows_rows(cells: list[str], separator: str) -> bool:
    """Whether a stray quote ran on over tabs until it met another."""
    return separator == "\t" and any(
        "\t" in cell and ("\n" in cell or len(cells) == 1) for cell in cells
    )
