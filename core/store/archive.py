"""The format of a backup: one zip file with the database, as SQLite, and the models. No key."""

import json
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path

from core.errors import ChinwagError
from core.store.database import SQLITE_FILE
from core.store.schema import now

FORMAT = 1
MANIFEST = "chinwag-backup.json"
VOICES = "voices"
COPIES = "before-migration"


def pack(database: Path, home: Path, voices: Iterable[Path]) -> Path:
    """Zip a snapshot, beside it, with these voices and every other model under `home`."""
    from core.model_folder import INFO  # it imports NumPy, which reading the log can do without

    others = {
        info.parent
        for info in home.rglob(INFO)
        if (parts := info.relative_to(home).parts)[0] not in (VOICES, COPIES)
        and len(parts) > 1
        and not any(part.startswith(".") for part in parts)
    }
    files = {file for folder in (*voices, *others) for file in folder.rglob("*") if file.is_file()}
    draft = database.with_suffix(".zip")
    draft.touch(mode=0o600)
    with zipfile.ZipFile(draft, "w", strict_timestamps=False) as archive:
        archive.writestr(MANIFEST, json.dumps({"format": FORMAT, "made_at": now().isoformat()}))
        archive.write(database, SQLITE_FILE, zipfile.ZIP_DEFLATED, compresslevel=1)
        for file in sorted(files):
            archive.write(file, file.relative_to(home).as_posix())
    return draft


def unpack(path: Path, folder: Path) -> str:
    """Make `folder` a data folder from a backup, and say when that was made."""
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = json.loads(archive.read(MANIFEST))
            if manifest["format"] > FORMAT:
                raise ChinwagError(f"{path} was made by a newer Chinwag. Upgrade to restore it.")
            archive.extractall(folder)
            return str(manifest["made_at"])
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, LookupError):
        raise ChinwagError(f"{path} is damaged. Copy it again, or use another backup.") from None


def is_backup(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return {MANIFEST, SQLITE_FILE} <= set(archive.namelist())
    except (zipfile.BadZipFile, IsADirectoryError):
        return False
