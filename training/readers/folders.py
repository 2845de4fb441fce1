"""The files that a path stands for: itself, or what a folder, zip archive or workbook holds."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

from core.errors import ChinwagError
from training.readers.source import OTHER_KIND, Source, UnknownFormat, shown
from training.readers.workbooks import sheets_in
from training.tally import Tally

_HIDDEN = re.compile(r"\.|~\$|__MACOSX$")
_NOTES = re.compile(r"(readme|licen[cs]es?|copying)\b|.*\.(css|js|py|sh)$", re.IGNORECASE)
_DOCUMENT = {"[Content_Types].xml", "mimetype"}  # in the files of Office and of LibreOffice
_METADATA = ("speakers.json", "users.json", "conversations.json", "corpus.json", "index.json")
# Telegram and WhatsApp save the files that people sent each other beside the talk itself.
_HAS_ATTACHMENTS = ("result.json", "_chat.txt")
_ATTACHMENT = re.compile(r"(chats|files|photos|stickers|contacts|\w+_(files|messages))$|\d{8}-")
_ANDROID_CHAT = re.compile(r".*WhatsApp.*\.txt$")  # in its zip, attachments keep their own names


def sources_in(path: Path, tally: Tally) -> list[Source]:
    if not path.exists():
        raise ChinwagError(f"{path} does not exist. Check the name.")
    if not path.is_dir() and not path.is_file():
        raise ChinwagError(f"{path} is not a regular file. Save the data to a file first.")
    try:
        sources = list(_walk(path, tally) if path.is_dir() else _unpacked(path, tally))
    except OSError as error:
        raise ChinwagError(f"Can't read {error.filename}: {error.strerror}.") from error
    except zipfile.BadZipFile as error:
        raise ChinwagError(f"{path} can't be read as an archive. Unpack it.") from error
    if not sources:
        raise ChinwagError(f"{path} holds no data. Check the name.")
    return sources


def _unpacked(path: Path | zipfile.Path, tally: Tally) -> Iterator[Source]:
    source = Source(path)
    if not source.is_zip:
        yield source
        return
    with source.open_bytes() as file, zipfile.ZipFile(file) as archive:
        is_document = not _DOCUMENT.isdisjoint(archive.namelist())
    if is_document:
        yield from sheets_in(source)
    elif isinstance(path, Path):
        yield from _walk(zipfile.Path(path), tally)
    else:
        raise UnknownFormat(f"{source} is an archive in an archive. Unpack it.")


def _walk(folder: Path | zipfile.Path, tally: Tally) -> Iterator[Source]:
    entries: list[Path | zipfile.Path] = list(folder.iterdir())
    has_attachments = any(entry.name in _HAS_ATTACHMENTS for entry in entries)
    is_android = isinstance(folder, zipfile.Path) and any(
        _ANDROID_CHAT.match(entry.name) for entry in entries
    )
    for entry in sorted(entries, key=lambda entry: entry.name):
        if _HIDDEN.match(entry.name):
            continue
        if _NOTES.match(entry.name):
            tally.skip("readme, licence or code", shown(entry))
        elif entry.name in _METADATA and (folder / "utterances.jsonl").exists():
            tally.skip("file of metadata", shown(entry))
        elif (has_attachments and _ATTACHMENT.match(entry.name)) or (
            is_android and not _ANDROID_CHAT.match(entry.name)
        ):
            tally.skip("attachment, or folder of them", shown(entry))
        elif entry.is_file():
            try:
                yield from _unpacked(entry, tally)
            except UnknownFormat:
                tally.skip(OTHER_KIND, shown(entry))
        elif entry.is_dir():
            yield from _walk(entry, tally)
