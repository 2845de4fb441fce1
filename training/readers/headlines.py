"""Headlines: one a line, a column of a table, or a key of JSON records."""

from collections.abc import Iterator

from training.readers import rows
from training.readers.columns import column_name
from training.readers.json_stream import json_records
from training.readers.records import is_json
from training.readers.source import Place, Source, UnknownFormat
from training.tally import Tally
from training.turns import tidy

_NAMES = ("headline", "headlines", "headline text", "title", "titles", "标题")


def has_headline_column(source: Source, column: str | None) -> bool:
    try:
        return not is_json(source) and _header(source, column) is not None
    except UnknownFormat:
        return False


def headlines_in(source: Source, tally: Tally, column: str | None) -> Iterator[str]:
    for number, text in _entries(source, tally, column):
        if not (headline := tidy(text)):
            tally.skip("row without a headline", Place(source, number))
        elif headline == "Unknown":  # how the New York Times data marks a missing one
            tally.skip("headline is 'Unknown'", Place(source, number))
        else:
            yield headline


def _names(column: str | None) -> tuple[str, ...]:
    return (column_name(column),) if column else _NAMES


def _header(source: Source, column: str | None) -> rows.Header | None:
    return rows.find_header(source, lambda names: any(name in names for name in _names(column)))


def _entries(source: Source, tally: Tally, column: str | None) -> Iterator[tuple[int, str]]:
    if not is_json(source) and (header := _header(source, column)):
        index = next(header.names.index(name) for name in _names(column) if name in header.names)
        for number, cells in rows.body_rows(source, header, tally):
            yield number, cells[index]
        return
    for entry in _json_entries(source, column) if is_json(source) else _list(source, column):
        tally.read["rows"] += 1
        yield entry


def _list(source: Source, column: str | None) -> Iterator[tuple[int, str]]:
    first = _first_row_of_table(source)
    if first or column:
        number, cells = first or (1, [])
        choices = f" It begins: {' | '.join(tidy(c)[:40] for c in cells[:30])}." if cells else ""
        raise UnknownFormat(
            f"{Place(source, number)} has no column called '{column or 'headline'}'.{choices} "
            "Name the right one with --column."
        )
    if source.is_zip or ".csv" in source.path.name.lower():  # where quotes are not text
        return ((n, ",".join(cells).strip(",")) for n, cells in rows.read_rows(source, ","))
    return source.lines()


def _first_row_of_table(source: Source) -> rows.Row | None:
    """The first row, if the file has several columns rather than commas in its headlines."""
    for separator in rows.separators_in(source):
        sample = rows.sample_rows(source, separator)
        split = [
            (number, cells)
            for number, cells in sample
            if sum(map(bool, cells)) > 1 and (separator == "\t" or not cells[1].startswith(" "))
        ]
        if separator not in (rows.SPACES, rows.ARROWS) and len(split) >= max(2, 0.75 * len(sample)):
            return split[0]
    return None


def _json_entries(source: Source, column: str | None) -> Iterator[tuple[int, str]]:
    names = _names(column) if column else (*_NAMES, "text")
    for index, (place, record) in enumerate(json_records(source)):
        if isinstance(record, dict):
            fields = {column_name(key): value for key, value in record.items()}
            record = next((fields[name] or "" for name in names if name in fields), None)
        if index == 0 and not isinstance(record, str):
            raise UnknownFormat(f"{place} has no '{names[0]}'. Name the right key with --column.")
        yield place.line, record if isinstance(record, str) else ""
