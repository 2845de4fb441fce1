"""Headlines: one a line, a column of a table, or a key of JSON records."""

from collections.abc import Iterator
from dataclasses import dataclass

from training.readers.json_stream import json_records
from training.readers.records import is_json
from training.readers.rows import SPACES, Row, column_name, read_rows, sample_rows, separators_in
from training.readers.source import Place, Source, UnknownFormat
from training.tally import Tally
from training.turns import tidy

_NAMES = ("headline", "headlines", "headline text", "title", "titles", "标题")
_HEADER_WITHIN = 10  # rows


@dataclass(frozen=True)
class _Column:
    separator: str
    header: Row
    index: int


def has_headline_column(source: Source, column: str | None) -> bool:
    try:
        return _find_column(source, _names(column)) is not None
    except UnknownFormat:
        return False


def read_headline_file(source: Source, tally: Tally, column: str | None) -> Iterator[str]:
    for number, text in _entries(source, tally, column):
        tally.read["rows"] += 1
        if not (headline := tidy(text)):
            tally.skip("blank row or headline")
        elif headline == "Unknown":  # how the New York Times data marks a missing one
            tally.skip("headline is 'Unknown'", Place(source, number))
        else:
            yield headline


def _names(column: str | None) -> tuple[str, ...]:
    return (column_name(column),) if column else _NAMES


def _entries(source: Source, tally: Tally, column: str | None) -> Iterator[tuple[int, str]]:
    if is_json(source):
        return _json_entries(source, _names(column) if column else (*_NAMES, "text"))
    if found := _find_column(source, _names(column)):
        return _column_entries(source, found, tally)
    header = _unknown_header(source)
    if header or column:
        number, cells = header or (1, [])
        choices = f" Its columns are: {', '.join(map(tidy, cells[:30]))}." if cells else ""
        raise UnknownFormat(
            f"{Place(source, number)} has no column called '{column or 'headline'}'.{choices} "
            "Name the right one with --column."
        )
    if source.is_zip:
        return ((number, " ".join(cells)) for number, cells in read_rows(source, ""))
    if ".csv" in source.path.name.lower():
        return ((number, ",".join(cells).rstrip(",")) for number, cells in read_rows(source, ","))
    return source.lines()


def _find_column(source: Source, names: tuple[str, ...]) -> _Column | None:
    separators = dict.fromkeys([*separators_in(source), ","])
    samples = {s: sample_rows(source, s)[:_HEADER_WITHIN] for s in separators}
    found = [
        _Column(separator, row, index)
        for name in names
        for separator, rows in samples.items()
        for row in rows
        for index, cell in enumerate(row[1])
        if column_name(cell) == name and (separator != SPACES or len(row[1]) > 1)
    ]
    return max(found, key=lambda column: len(column.header[1]), default=None)


def _unknown_header(source: Source) -> Row | None:
    """The first row, if the file is a table of several columns rather than a list."""
    for separator in separators_in(source):
        rows = sample_rows(source, separator)
        split = [
            (number, cells)
            for number, cells in rows
            if sum(map(bool, cells)) > 1 and (separator == "\t" or not cells[1].startswith(" "))
        ]
        if separator != SPACES and len(split) >= max(2, 0.75 * len(rows)):
            return split[0]
    return None


def _column_entries(source: Source, column: _Column, tally: Tally) -> Iterator[tuple[int, str]]:
    header_line, header = column.header
    rows = read_rows(source, column.separator)
    for number, _ in rows:
        if number == header_line:
            break
        tally.skip("row above the header", Place(source, number))
    for number, cells in rows:
        if cells == header:
            tally.skip("repeated header", Place(source, number))
        elif len(header) == 1:
            yield number, column.separator.join(cells)
        elif any(map(str.strip, cells[len(header) :])):
            tally.skip("row with too many columns", Place(source, number))
        else:
            yield number, cells[column.index] if column.index < len(cells) else ""


def _json_entries(source: Source, names: tuple[str, ...]) -> Iterator[tuple[int, str]]:
    is_first = True
    for place, record in json_records(source):
        if isinstance(record, dict):
            fields = {column_name(key): value for key, value in record.items()}
            record = next((fields[name] or "" for name in names if name in fields), None)
        if is_first and not isinstance(record, str):
            raise UnknownFormat(f"{place} has no '{names[0]}'. Name the right key with --column.")
        is_first = False
        yield place.line, record if isinstance(record, str) else ""
