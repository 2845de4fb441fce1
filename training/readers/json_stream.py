"""Walks a JSON document of any size, decoding one small value at a time.

ijson would do the walking, but it can't name the line of a fault or limit the size of a record.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from core.errors import ChinwagError
from training.readers.source import MAX_LINE, Place, Source, skip_filler
from training.tally import Tally

MAX_DEPTH = 100
_DECODER = json.JSONDecoder(strict=False)


class JsonStream:
    """A cursor. `keys` and `items` stop before each value, for the caller to read or skip."""

    def __init__(self, source: Source, file: IO[str]) -> None:
        self._source, self._file = source, file
        self._buffer, self._position, self._is_at_end = "", 0, False
        self._line, self._counted_to = 1, 0

    @property
    def place(self) -> Place:
        self._line += self._buffer.count("\n", self._counted_to, self._position)
        self._counted_to = self._position
        return Place(self._source, self._line)

    def peek(self) -> str:
        """The next character that is not white space, or "" at the end."""
        while True:
            self._position = skip_filler(self._buffer, self._position)
            if self._is_at_end or len(self._buffer) - self._position > MAX_LINE:
                return self._buffer[self._position : self._position + 1]
            self._refill()

    def value(self) -> Any:
        self.peek()
        start = self._position
        try:
            value, end = _DECODER.raw_decode(self._buffer, start)
        except RecursionError:
            raise too_deep(self.place) from None
        except ValueError as error:
            end = getattr(error, "pos", start)
            is_cut = "Unterminated" in str(error) or end - start > MAX_LINE
            if is_cut and not self._is_at_end:
                raise self._too_long() from None
            self._position = end
            raise self._invalid(str(error).partition(":")[0].removesuffix(" at")) from None
        if end - start > MAX_LINE:
            raise self._too_long()
        if end - start > 2 * MAX_DEPTH and is_too_deep(value, self._buffer[start:end]):
            raise too_deep(self.place)
        self._position = end
        return value

    def items(self) -> Iterator[None]:
        return self._members("[", "]")

    def values(self) -> Iterator[Any]:
        return (self.value() for _ in self.items())

    def keys(self) -> Iterator[str]:
        for _ in self._members("{", "}"):
            if self.peek() != '"':
                raise self._invalid("expected a name in double quotes")
            key = self.value()
            self._take(":")
            yield key

    def fields(self, *names: str) -> Iterator[str]:
        """Like `keys`, but skips the values that have other names."""
        for key in self.keys():
            if key in names:
                yield key
            else:
                self.skip()

    def objects(self, tally: Tally) -> Iterator[dict[str, Any]]:
        """The messages in a list, counted."""
        for value in self.values():
            tally.read["messages"] += 1
            if isinstance(value, dict):
                yield value
            else:
                tally.skip("entry that is not a message", self.place)

    def expect_end(self) -> None:
        if self.peek():
            raise self._invalid("there is more after the export's end")

    def skip(self, depth: int = 0) -> None:
        """Pass over a value that may be too large to hold."""
        if depth > MAX_DEPTH:
            raise too_deep(self.place)
        start = self.peek()
        if start not in ("[", "{"):
            self.value()
            return
        for _ in self.items() if start == "[" else self.keys():
            self.skip(depth + 1)

    def _members(self, opening: str, closing: str) -> Iterator[None]:
        self._take(opening)
        while self.peek() != closing:
            yield
            if self.peek() == closing:
                break
            self._take(",")
        self._position += 1

    def _take(self, character: str) -> None:
        if self.peek() != character:
            raise self._invalid(f"expected '{character}'")
        self._position += 1

    def _refill(self) -> None:
        self._line, more = self.place.line, self._file.read(2 * MAX_LINE)
        self._buffer = self._buffer[self._position :] + more
        self._position = self._counted_to = 0
        self._is_at_end = len(more) < 2 * MAX_LINE

    def _invalid(self, cause: str) -> ChinwagError:
        cause = cause.lower() if self.peek() else "the file ends too soon"
        return ChinwagError(f"{self.place}: not valid JSON ({cause}). Mend it or export it again.")

    def _too_long(self) -> ChinwagError:
        return ChinwagError(
            f"{self.place}: this record is longer than the limit of {MAX_LINE:,} characters. "
            "Split it or remove it."
        )


@contextmanager
def open_json(source: Source) -> Iterator[JsonStream]:
    with source.open_text() as file:
        yield JsonStream(source, file)


def is_too_deep(value: Any, text: str) -> bool:
    """Whether a value, decoded from the text, nests past the limit."""
    if text.count("[") + text.count("{") <= MAX_DEPTH:
        return False
    level = [value]
    for _ in range(MAX_DEPTH):
        inside = (v.values() if isinstance(v, dict) else v for v in level)
        level = [v for values in inside for v in values if isinstance(v, dict | list)]
        if not level:
            return False
    return True


def too_deep(place: Place) -> ChinwagError:
    return ChinwagError(
        f"{place} nests deeper than the limit of {MAX_DEPTH} levels. Flatten it or remove it."
    )


def json_records(source: Source) -> Iterator[tuple[Place, Any]]:
    """The records of JSON Lines or of one JSON list. A line that is not JSON gives None."""
    if not _is_json_lines(source.head):
        with open_json(source) as stream:
            while start := stream.peek():
                for _ in stream.items() if start == "[" else [None]:
                    yield stream.place, stream.value()
        return
    for number, line in source.lines():
        place, line, end = Place(source, number), line.rstrip().rstrip(","), 0
        while (at := skip_filler(line, end)) < len(line):  # joined files may share a line
            try:
                record, end = _DECODER.raw_decode(line, at)
            except RecursionError:
                raise too_deep(place) from None
            except ValueError:
                record = None
            if not isinstance(record, dict | list):
                end = len(line)
            elif is_too_deep(record, line[at:end]):
                raise too_deep(place)
            yield place, record


def _is_json_lines(head: str) -> bool:
    """Whether there are several lines, and one of the first two is a record by itself."""
    lines = [line.strip() for line in head.split("\n", 20) if line.strip()][:2]
    if len(lines) < 2 or lines[0] in ("[", "{"):
        return False
    return _is_record(lines[0].rstrip(",")) or (lines[0][0] != "[" and _is_record(lines[1]))


def _is_record(line: str) -> bool:
    try:
        return isinstance(_DECODER.decode(line), dict | list)
    except (ValueError, RecursionError):
        return False
