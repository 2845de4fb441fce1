"""Putting a backup in place, less whatever has been forgotten since it was made.

The backup is unpacked to one side and made to repeat the present database's erasures there, so
forgotten rows never reach the real database, and a failure leaves it as it was.
"""

import asyncio
import json
import shutil
import sqlite3
import zipfile
import zlib
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import Connection, func, inspect, select, text, update
from sqlalchemy.ext.asyncio import AsyncConnection

from core.errors import ChinwagError
from core.events import Chat
from core.store import Store, open_store, schema
from core.store.backup import DATABASE, FORMAT, MANIFEST, copy_rows, is_backup
from core.store.chats import MOVED
from core.store.database import Database, StoreError
from core.store.erasure import ErasureRecord
from core.store.migrate import upgrade

STAGING = ".restoring"
_OTHER_CLIENTS = text(
    "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() "
    "AND usename = current_user AND backend_type = 'client backend' AND pid <> pg_backend_pid()"
)


@dataclass(frozen=True, slots=True)
class Restored:
    made_at: str
    erasures: int | None  # how many were repeated; None if no database was there to tell of any


@dataclass
class _Present:
    """What the database that is being replaced can tell."""

    has_data: bool = False
    erasures: list[ErasureRecord] | None = None
    moves: dict[str, str] = field(default_factory=dict)  # old chat to new


async def restore(
    path: Path,
    home: Path,
    key_file: Path,
    *,
    key: str | None = None,
    database_url: str | None = None,
    replace: bool = False,
) -> Restored:
    staging, database = home / STAGING, Database(database_url, home)
    try:
        made_at = await asyncio.to_thread(_unpack, path, staging)
        async with open_store(staging, key_file, key=key) as staged:
            present = await _inspect(database)
            if present.has_data and not replace:
                raise ChinwagError(
                    "There is already data here, and whatever is newer than the backup would be "
                    "lost. To go ahead, stop the bot and add --replace."
                )
            await _check_unused(database)
            erasures = await _catch_up(staged, present)
            await asyncio.to_thread(_move_models, staging, home)
            if not database.is_sqlite:
                async with staged.database.read() as source, database.write() as target:
                    await _fill_postgres(source, target)
        await database.close()
        if database.is_sqlite:
            await asyncio.to_thread(_swap_sqlite, staging / DATABASE, _file_of(database))
    except OSError as error:
        raise ChinwagError(f"Can't restore: {error.strerror} ({error.filename or home}).") from None
    finally:
        await database.close()
        shutil.rmtree(staging, ignore_errors=True)
    async with open_store(home, key_file, key=key, database_url=database_url) as store:
        await store.retention.sweep()
    return Restored(made_at, erasures)


def _unpack(path: Path, staging: Path) -> str:
    if not is_backup(path):
        raise ChinwagError(f"{path} is not a whole backup. `chinwag backup` makes one.")
    shutil.rmtree(staging, ignore_errors=True)
    staging.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = json.loads(archive.read(MANIFEST))
            if manifest["format"] > FORMAT:
                raise ChinwagError(f"{path} was made by a newer Chinwag. Upgrade to restore it.")
            archive.extractall(staging)
            return str(manifest["made_at"])
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, LookupError):
        raise ChinwagError(f"{path} is damaged. Copy it again, or use another backup.") from None


async def _inspect(database: Database) -> _Present:
    if database.is_sqlite and not _file_of(database).exists():
        return _Present()
    present = _Present()
    try:
        async with database.read() as connection:
            await connection.run_sync(_read_present, present)
    except StoreError as error:
        if not any(sign in str(error) for sign in ("malformed", "not a database")):
            raise
        present.has_data = True
    return present


def _read_present(connection: Connection, present: _Present) -> None:
    """Erasures first, since a damaged database may give out at any point."""
    if not inspect(connection).has_table(schema.erasures.name):
        return
    columns = (schema.erasures.c[name] for name in ErasureRecord.__slots__)
    rows = connection.execute(select(*columns).order_by(schema.erasures.c.id))
    present.erasures = [ErasureRecord(*row) for row in rows]
    moves = connection.execute(select(schema.meta).where(schema.meta.c.name.startswith(MOVED)))
    present.moves = {name.removeprefix(MOVED): new for name, new in moves}
    present.has_data = bool(connection.scalar(select(func.count(schema.chats.c.chat))))
    if not present.has_data and not present.erasures:
        present.erasures = None  # a fresh install, which knows nothing of the past


async def _check_unused(database: Database) -> None:
    if database.is_sqlite:
        await database.close()
        is_used = await asyncio.to_thread(_is_open_elsewhere, _file_of(database))
    else:
        async with database.read() as connection:
            is_used = bool(await connection.scalar(_OTHER_CLIENTS))
    if is_used:
        raise ChinwagError("The database is in use. Stop the bot, then restore.")


def _is_open_elsewhere(file: Path) -> bool:
    """SQLite leaves write-ahead logging only for a connection that has the file to itself."""
    if not file.exists():
        return False
    try:
        with closing(sqlite3.connect(file, timeout=0)) as connection:
            connection.execute("PRAGMA journal_mode=DELETE")
    except sqlite3.DatabaseError as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
    return False


async def _catch_up(staged: Store, present: _Present) -> int | None:
    known = await _inspect(staged.database)
    for old, new in present.moves.items():
        if old not in known.moves:
            await staged.chats.move(Chat.from_key(old), Chat.from_key(new))
    async with staged.database.write() as connection:  # its process is long gone
        running = update(schema.jobs).where(schema.jobs.c.state == "running")
        await connection.execute(running.values(state="queued"))
    count = None if present.erasures is None else await staged.erasure.replay(present.erasures)
    await staged.retention.sweep(at_any_size=True)
    return count


def _move_models(staging: Path, home: Path) -> None:
    for file in [file for file in staging.glob("*/**/*") if file.is_file()]:
        target = home / file.relative_to(staging)
        target.parent.mkdir(parents=True, exist_ok=True)
        file.replace(target)


def _file_of(database: Database) -> Path:
    return Path(database.url.database or "")


def _swap_sqlite(new: Path, file: Path) -> None:
    beside = Path(shutil.move(new, f"{file}.new"))  # so that the last step is a rename
    for suffix in ("-wal", "-shm"):
        Path(f"{file}{suffix}").unlink(missing_ok=True)
    beside.replace(file)


async def _fill_postgres(source: AsyncConnection, target: AsyncConnection) -> None:
    """One transaction, which also takes a newer schema back to this version's."""
    tables = schema.metadata.sorted_tables
    names = ", ".join([*(table.name for table in tables), "alembic_version"])
    await target.exec_driver_sql(f"DROP TABLE IF EXISTS {names} CASCADE")
    await target.run_sync(upgrade)
    await copy_rows(source, target)
    for table in tables:
        if (id := table.autoincrement_column) is not None:
            sequence = func.pg_get_serial_sequence(table.name, id.name)
            await target.execute(select(func.setval(sequence, func.max(id))))
