"""The sheets of an .xlsx file, and their rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from xml.etree.ElementTree import ParseError

from core.errors import ChinwagError
from training.readers.source import Source, UnknownFormat


def sheets_in(source: Source) -> list[Source]:
    with _opened(source) as workbook:
        names = [sheet.title for sheet in workbook.worksheets if any(map(any, _values(sheet)))]
    return [Source(source.path, name) for name in names]


def sheet_rows(source: Source) -> Iterator[tuple[int, list[str]]]:
    from openpyxl.utils.escape import unescape

    with _opened(source) as workbook:
        for number, row in enumerate(_values(workbook[source.sheet]), 1):
            yield number, ["" if cell is None else unescape(str(cell)) for cell in row]


def _values(sheet: Any) -> Iterator[tuple[object, ...]]:
    sheet.reset_dimensions()  # some programs state a size that is too small
    yield from sheet.iter_rows(values_only=True)


@contextmanager
def _opened(source: Source) -> Iterator[Any]:
    from openpyxl import load_workbook

    with source.open_bytes() as file:
        try:
            workbook = load_workbook(file, read_only=True, data_only=True)
        except (KeyError, OSError, ValueError, ParseError) as error:
            raise UnknownFormat(
                f"{source} is neither plain text nor an .xlsx spreadsheet. Save it as one."
            ) from error
        try:
            yield workbook
        except ParseError as error:
            raise ChinwagError(f"{source} is damaged. Save it again.") from error
