"""One input file, as text: gzipped or not, in whatever encoding it was saved."""

import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import IO, NamedTuple, cast

from core.errors import ChinwagError
from training.readers.encoding import LEGACY, likely_encodings

MAX_LINE = 1_000_000  # characters in a line, a row or one JSON record
OTHER_KIND = "file of another kind"
_BLOCK = 1 << 16
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a]")
_FILLER = re.compile(r"(?:[\s\ufeff]++|(?://|```).*+)*+")  # with comments and code fences


class UnknownFormat(ChinwagError):
    """The file is not of the kind asked for. In a folder, such a file is counted and passed by."""


class Place(NamedTuple):
    source: "Source"
    line: int

    def __str__(self) -> str:
        return f"{self.source}, line {self.line}"


class Source:
    def __init__(self, path: Path | zipfile.Path, sheet: str | None = None) -> None:
        self.path = path
        self.sheet = sheet  # each sheet of a workbook is a source of its own
        self.folder = cast(Path | zipfile.Path, path.parent)

    def __str__(self) -> str:
        return shown(self.path) + (f", sheet {shown(self.sheet)}" if self.sheet else "")

    @contextmanager
    def open_bytes(self) -> Iterator[IO[bytes]]:
        try:
            with self._open() as file:
                is_gzipped = file.read(2) == b"\x1f\x8b"
                file.seek(0)
                yield (
                    cast(IO[bytes], gzip.GzipFile(fileobj=file, mode="rb")) if is_gzipped else file
                )
        except (EOFError, gzip.BadGzipFile, zlib.error, zipfile.BadZipFile) as error:
            raise ChinwagError(f"{self} is damaged or cut short. Copy it again.") from error
        except OSError as error:
            raise ChinwagError(f"Can't read {self}: {error.strerror}.") from error

    @contextmanager
    def open_text(self, errors: str = "strict") -> Iterator[IO[str]]:
        encoding = self.encoding
        try:
            with self.open_bytes() as file, io.TextIOWrapper(file, encoding, errors) as text:
                yield text
        except UnicodeDecodeError as error:
            raise ChinwagError(
                f"{self._first_undecodable()}: this is not {error.encoding} like the other "
                "lines. Save the whole file as UTF-8."
            ) from error

    def lines(self) -> Iterator[tuple[int, str]]:
        """Every line with its number and its line end."""
        with self.open_text() as file:
            for number, line in enumerate(iter(partial(file.readline, MAX_LINE + 2), ""), 1):
                if len(line) > MAX_LINE + 1:
                    raise ChinwagError(
                        f"{Place(self, number)} is longer than the limit of {MAX_LINE:,} "
                        "characters. Split it or remove it."
                    )
                yield number, line

    @cached_property
    def head(self) -> str:
        """The start of the text, to recognise the format by. A spreadsheet has none."""
        if self.is_zip:
            return ""
        with self.open_text(errors="replace") as file:
            text = file.read(_BLOCK)
        if len(_CONTROL.findall(text)) > 2 + len(text) / 20:
            raise self._not_text()
        if text.startswith(("{\\rtf", "%PDF-")):
            raise UnknownFormat(f"{self} is a formatted document. Save it as plain text.")
        return text[skip_filler(text, 0) :]

    @cached_property
    def is_zip(self) -> bool:
        with self.open_bytes() as file:
            return file.read(4) == b"PK\x03\x04"

    @cached_property
    def encoding(self) -> str:
        with self.open_bytes() as file:
            encodings = likely_encodings(file)
        if not encodings:
            raise self._not_text()
        if len(encodings) > 1:
            names = " or ".join(LEGACY[encoding] for encoding in encodings)
            raise ChinwagError(
                f"{self} could be in {names}, and has too little text to tell. Save it as UTF-8."
            )
        return encodings[0]

    def _open(self) -> IO[bytes]:
        try:
            return self.path.open("rb")
        except RuntimeError as error:  # how zipfile refuses a password, or a rare compression
            raise ChinwagError(f"{self} can't be read inside its archive. Unpack it.") from error

    def _not_text(self) -> UnknownFormat:
        return UnknownFormat(
            f"{self} is not a text file in UTF-8, UTF-16, {', '.join(LEGACY.values())}. "
            "Save it as UTF-8 text or as .xlsx."
        )

    def _first_undecodable(self) -> Place:
        with self.open_text(errors="replace") as file:
            lines = enumerate(iter(partial(file.readline, MAX_LINE), ""), 1)
            return Place(self, next((number for number, line in lines if "\ufffd" in line), 1))


def shown(name: object) -> str:
    """A name from an archive or a workbook may hold codes that a terminal would obey."""
    return "".join(character if character.isprintable() else "?" for character in str(name))


def skip_filler(text: str, position: int) -> int:
    return cast(re.Match[str], _FILLER.match(text, position)).end()
