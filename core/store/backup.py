"""A backup: one zip file with the database, as SQLite, and the models. Never the key."""

import asyncio
import json
import tempfile
import zipfile
from pathlib import Path

from sqlalchemy.ext.asyncio import AsyncConnection

from core.errors import ChinwagError
from core.model_folder import INFO
from core.store import COPIES, VOICES, Store
from core.store.database import Database
from core.store.migrate import upgrade_schema
from core.store.schema import metadata, now

FORMAT = 1
MANIFEST = "chinwag-backup.json"
DATABASE = "chinwag.db"
_ATTEMPTS = 3


async def back_up(store: Store, destination: Path) -> Path:
    """Write a backup to a file, or into a folder under a dated name. The bot may be running."""
    try:
        path = await asyncio.to_thread(_choose_path, destination)
        with tempfile.TemporaryDirectory(prefix=".backup-", dir=path.parent) as workspace:
            for attempt in range(_ATTEMPTS):
                if draft := await _write(store, Path(workspace, str(attempt))):
                    return draft.replace(path)
    except OSError as error:
        raise ChinwagError(f"Can't write a backup to {destination}: {error.strerror}.") from None
    raise ChinwagError("Models kept changing during the backup. Try again in a minute.")


def is_backup(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return {MANIFEST, DATABASE} <= set(archive.namelist())
    except (zipfile.BadZipFile, IsADirectoryError):
        return False


async def copy_rows(source: AsyncConnection, target: AsyncConnection) -> None:
    """Fill an empty database of the current schema from another, of either kind."""
    for table in metadata.sorted_tables:
        rows = await source.stream(table.select())
        async for page in rows.mappings().partitions(5_000):
            await target.execute(table.insert(), [dict(row) for row in page])


def _choose_path(destination: Path) -> Path:
    if destination.is_dir():
        return destination / f"chinwag-{now():%Y%m%d-%H%M%S}.zip"
    if destination.exists() and not is_backup(destination):
        raise ChinwagError(f"{destination} exists and is not a backup. Choose another name.")
    return destination


async def _write(store: Store, workspace: Path) -> Path | None:
    """None if a version came or went meanwhile, since the rows and folders could disagree."""
    await asyncio.to_thread(workspace.mkdir)
    voices = {version.folder for version in await store.versions.all()}
    await _snapshot(store.database, workspace)
    try:
        draft = await asyncio.to_thread(_pack, workspace, store.home, voices)
    except FileNotFoundError:
        return None
    return draft if voices == {version.folder for version in await store.versions.all()} else None


async def _snapshot(database: Database, workspace: Path) -> None:
    """The rows at one moment, without the free pages in which deleted ones linger."""
    async with database.read() as source:
        if database.is_sqlite:
            await source.exec_driver_sql("VACUUM INTO ?", (str(workspace / DATABASE),))
            return
        await source.execution_options(isolation_level="REPEATABLE READ")
        copy = Database(None, workspace)
        try:
            await upgrade_schema(copy, workspace)
            async with copy.write() as target:
                await copy_rows(source, target)
        finally:
            await copy.close()


def _pack(workspace: Path, home: Path, voices: set[Path]) -> Path:
    others = {
        info.parent
        for info in home.rglob(INFO)
        if (parts := info.relative_to(home).parts)[0] not in (VOICES, COPIES)
        and len(parts) > 1
        and not any(part.startswith(".") for part in parts)
    }
    files = {file for folder in voices | others for file in folder.rglob("*") if file.is_file()}
    draft = workspace / "backup.zip"
    draft.touch(mode=0o600)
    with zipfile.ZipFile(draft, "w", strict_timestamps=False) as archive:
        archive.writestr(MANIFEST, json.dumps({"format": FORMAT, "made_at": now().isoformat()}))
        archive.write(workspace / DATABASE, DATABASE, zipfile.ZIP_DEFLATED, compresslevel=1)
        for file in sorted(files):
            archive.write(file, file.relative_to(home).as_posix())
    return draft
