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

from charset_normalizer import from_bytes

from core.errors import ChinwagError

MAX_LINE = 1_000_000  # characters in a line, a row or one JSON record
_BLOCK = 1 << 16
_SAMPLE_LINES = 100
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a]")
_FILLER = re.compile(r"(?:[\s\ufeff]++|(?://|```).*+)*+")  # with comments and code fences
_MAY_CONTINUE_A_CHARACTER = bytes(range(0x30, 0x100))


class UnknownFormat(ChinwagError):
    """The file is not of the kind asked for. In a folder, such a file is counted and passed by."""


class Place(NamedTuple):
    source: "Source"
    line: int

    def __str__(self) -> str:
        return f"{self.source}, line {self.line}"


class Source:
    def __init__(self, path: Path | zipfile.Path) -> None:
        self.path = path
        self.folder = cast(Path | zipfile.Path, path.parent)

    def __str__(self) -> str:
        return str(self.path)

    @contextmanager
    def open_bytes(self) -> Iterator[IO[bytes]]:
        try:
            with self.path.open("rb") as file:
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
                f"{self._first_undecodable()}: this is not {error.encoding} like the lines "
                "before it. Save the whole file as UTF-8."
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
        return text[skip_filler(text, 0) :]

    @cached_property
    def is_zip(self) -> bool:
        with self.open_bytes() as file:
            return file.read(4) == b"PK\x03\x04"

    @cached_property
    def encoding(self) -> str:
        with self.open_bytes() as file:
            sample, candidates = _sample(file)
        match = min(
            from_bytes(sample, cp_isolation=candidates, threshold=10),
            # Valid UTF-8 is never an accident, however much a chat's emoji look like noise.
            key=lambda match: (match.encoding != "utf_8", match.chaos, match.encoding != "cp1252"),
            default=None,
        )
        if match is None:
            raise self._not_text()
        return "utf_8_sig" if match.encoding == "utf_8" else match.encoding

    def _not_text(self) -> UnknownFormat:
        return UnknownFormat(f"{self} is not a text file. Save it as UTF-8 text or as .xlsx.")

    def _first_undecodable(self) -> Place:
        with self.open_text(errors="replace") as file:
            lines = enumerate(iter(partial(file.readline, MAX_LINE), ""), 1)
            return Place(self, next((number for number, line in lines if "\ufffd" in line), 1))


def skip_filler(text: str, position: int) -> int:
    return cast(re.Match[str], _FILLER.match(text, position)).end()


def _sample(file: IO[bytes]) -> tuple[bytes, list[str]]:
    """Whole characters from the lines that are not plain ASCII, and their likely encodings."""
    block = file.read(_BLOCK)
    if block[:2] in (b"\xff\xfe", b"\xfe\xff") or block.count(0) > 0.6 * block.count(b"\n"):
        # Line ends have a zero byte in UTF-16, and a character ends at the pair that holds one.
        end = (block.rfind(0) | 1) + 1 if file.read(1) else None
        return block[: end or None], ["utf_16", "utf_16_le", "utf_16_be"]
    lines: list[bytes] = []
    while block and len(lines) < _SAMPLE_LINES and sum(map(len, lines)) < _BLOCK:
        following = file.read(_BLOCK)
        whole = block.rstrip(_MAY_CONTINUE_A_CHARACTER) if following else block
        if len(block) - len(whole) > MAX_LINE * 4:
            break
        if not whole.isascii():
            lines += [line for line in whole.splitlines() if not line.isascii()]
        block = block[len(whole) :] + following
    return b"\n".join(lines[:_SAMPLE_LINES]), ["utf_8", "gb18030", "cp1252", "cp1251"]
