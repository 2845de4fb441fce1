"""The files that a path stands for: itself, or what a folder or zip archive holds."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

from core.errors import ChinwagError
from training.readers.source import Source
from training.tally import Tally

_HIDDEN = re.compile(r"\.|~\$|__MACOSX$")
_NOTES = re.compile(r"(readme|licen[cs]es?|copying)\b", re.IGNORECASE)


def sources_in(path: Path, tally: Tally) -> list[Source]:
    if path.is_dir():
        return list(_walk(path, tally))
    if not path.exists():
        raise ChinwagError(f"{path} does not exist. Check the name.")
    if not path.is_file():
        raise ChinwagError(f"{path} is not a regular file. Save the data to a file first.")
    source = Source(path)
    if source.is_zip:
        with source.open_bytes():  # words the error if the archive is damaged
            root = zipfile.Path(path) if zipfile.is_zipfile(path) else None
        if root is not None and not (root / "[Content_Types].xml").exists():
            return list(_walk(root, tally))
    return [source]


def _walk(folder: Path | zipfile.Path, tally: Tally) -> Iterator[Source]:
    # Beside Telegram's result.json, the subfolders hold files that people sent each other.
    has_attachments = (folder / "result.json").exists()
    entries: list[Path | zipfile.Path] = list(folder.iterdir())
    for entry in sorted(entries, key=lambda entry: entry.name):
        if _HIDDEN.match(entry.name):
            continue
        if _NOTES.match(entry.name):
            tally.skip("readme or licence", entry)
        elif entry.is_file():
            yield Source(entry, is_named=False)
        elif has_attachments:
            tally.skip("folder of attachments", entry)
        elif entry.is_dir():
            yield from _walk(entry, tally)
