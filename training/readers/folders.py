"""The files that a path stands for: itself, or what a folder or zip archive holds."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

from core.errors import ChinwagError
from training.readers.source import Source
from training.tally import Tally

_HIDDEN = re.compile(r"\.|~\$|__MACOSX$")
_NOTES = re.compile(r"(readme|licen[cs]es?|copying)\b|.*\.(css|js|py|sh)$", re.IGNORECASE)
_METADATA = ("speakers.json", "users.json", "conversations.json", "corpus.json", "index.json")
# Telegram and WhatsApp save the files that people sent each other beside the talk itself.
_HAS_ATTACHMENTS = ("result.json", "_chat.txt")
_ATTACHMENT = re.compile(r"(chats|files|photos|stickers|contacts|\w+_(files|messages))$|\d{8}-")


def sources_in(path: Path, tally: Tally) -> list[Source]:
    if not path.exists():
        raise ChinwagError(f"{path} does not exist. Check the name.")
    if not path.is_dir() and not path.is_file():
        raise ChinwagError(f"{path} is not a regular file. Save the data to a file first.")
    try:
        folder = path if path.is_dir() else _archive(path)
        sources = list(_walk(folder, tally)) if folder else [Source(path)]
    except OSError as error:
        raise ChinwagError(f"Can't read {error.filename}: {error.strerror}.") from error
    except zipfile.BadZipFile as error:
        raise ChinwagError(f"{path} is damaged or cut short. Copy it again.") from error
    if not sources:
        raise ChinwagError(f"{path} holds no data files. Check the name.")
    return sources


def _archive(path: Path) -> zipfile.Path | None:
    """A zip file as a folder, unless it is an Office document."""
    if not Source(path).is_zip:
        return None
    root = zipfile.Path(path)
    return None if (root / "[Content_Types].xml").exists() else root


def _walk(folder: Path | zipfile.Path, tally: Tally) -> Iterator[Source]:
    entries: list[Path | zipfile.Path] = list(folder.iterdir())
    has_attachments = any(entry.name in _HAS_ATTACHMENTS for entry in entries)
    for entry in sorted(entries, key=lambda entry: entry.name):
        if _HIDDEN.match(entry.name):
            continue
        if _NOTES.match(entry.name):
            tally.skip("readme, licence or code", entry)
        elif entry.name in _METADATA and (folder / "utterances.jsonl").exists():
            tally.skip("file of metadata", entry)
        elif has_attachments and _ATTACHMENT.match(entry.name):
            tally.skip("attachment, or folder of them", entry)
        elif entry.is_file():
            yield Source(entry)
        elif entry.is_dir():
            yield from _walk(entry, tally)
