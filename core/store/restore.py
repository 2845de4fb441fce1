"""Putting a backup in place, less whatever has been forgotten since it was made.

The backup is unpacked to one side and made to repeat the present database's erasures there, so
forgotten rows never reach the real database, and a failure leaves it as it was.
"""

import asyncio
import shutil
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from sqlalchemy import Connection, func, inspect, select, text, update

from core.errors import ChinwagError
from core.events import Chat
from core.store import Store, open_store, schema
from core.store.archive import COPIES, is_backup, unpack
from core.store.chats import MOVED
from core.store.copying import copy_rows, sqlite_file
from core.store.database import SQLITE_FILE, Database, StoreError
from core.store.departures import LEFT
from core.store.erasure import RECORDS, ErasureRecord
from core.store.migrate import upgrade, upgrade_schema

STAGING = ".restoring"
_OTHER_CLIENTS = text(
    "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() "
    "AND usename = current_user AND backend_type = 'client backend' AND pid <> pg_backend_pid()"
)


@dataclass(frozen=True, slots=True)
class Restored:
    made_at: str
    erasures: int | None  # how many were repeated; None if no database was there to tell of any
    set_aside: Path | None = None  # the SQLite file that the bot has moved away from


@dataclass
class _Present:
    """What the database that is being replaced can tell."""

    has_data: bool = False
    erasures: list[ErasureRecord] | None = None
    retractions: Sequence[bytes] = ()
    meta: dict[str, str] = field(default_factory=dict)  # which chats have moved, or been left


async def restore(
    path: Path,
    home: Path,
    key_file: Path,
    *,
    key: str | None = None,
    database_url: str | None = None,
    discord_training_permitted: bool = False,
    replace: bool = False,
) -> Restored:
    staging, database, usual = home / STAGING, Database(database_url, home), Database(None, home)
    is_moving = (
        _file_of(usual).exists() and _file_of(usual).resolve() != _file_of(database).resolve()
    )
    try:
        made_at = await asyncio.to_thread(_unpack, path, staging)
        await _upgrade(staging)
        async with open_store(
            staging, key_file, key=key, discord_training_permitted=discord_training_permitted
        ) as staged:
            present = await _inspect(database)
            if present.has_data and not replace:
                raise ChinwagError(
                    "There is already data here, and whatever is newer than the backup would be "
                    "lost. To go ahead, stop the bot and add --replace."
                )
            await _check_unused(database)
            if is_moving:
                present = present if present.has_data else await _inspect(usual)
                await _check_unused(usual)
            erasures = await _catch_up(staged, present)
        await asyncio.to_thread(_move_models, staging, home)
        if database.is_sqlite:
            await asyncio.to_thread(_swap_sqlite, staging / SQLITE_FILE, _file_of(database))
        else:
            async with database.write() as target:
                await target.run_sync(_fill_postgres, staging / SQLITE_FILE)
        set_aside = await asyncio.to_thread(_set_aside, home) if is_moving else None
    except OSError as error:
        raise ChinwagError(f"Can't restore: {error.strerror} ({error.filename or home}).") from None
    finally:
        await database.close()
        await usual.close()
        shutil.rmtree(staging, ignore_errors=True)
    async with open_store(home, key_file, key=key, database_url=database_url) as store:
        await store.retention.sweep()
    return Restored(made_at, erasures, set_aside)


def _unpack(path: Path, staging: Path) -> str:
    if not is_backup(path):
        raise ChinwagError(f"{path} is not a whole backup. `chinwag backup` makes one.")
    shutil.rmtree(staging, ignore_errors=True)
    staging.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    return unpack(path, staging)


async def _upgrade(staging: Path) -> None:
    database = Database(None, staging)
    try:
        await upgrade_schema(database, None)
    finally:
        await database.close()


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
    """Erasures first, since a damaged database may give out at any point.

    It may be a later release's, so no migration may take away what is read here.
    """
    if not inspect(connection).has_table(schema.erasures.name):
        return
    present.erasures = [ErasureRecord(*row) for row in connection.execute(RECORDS)]
    present.retractions = connection.scalars(select(schema.retractions.c.nonce)).all()
    present.meta = {row.name: row.value for row in connection.execute(select(schema.meta))}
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
    moved = await staged.chats.moves()
    for name, value in present.meta.items():
        subject = name.partition(":")[2]
        if name.startswith(MOVED) and subject not in moved:
            await staged.chats.move(Chat.from_key(subject), Chat.from_key(value))
        elif name.startswith(LEFT):
            await staged.departures.note(Chat.from_key(subject), datetime.fromisoformat(value))
    async with staged.database.write() as connection:  # its process is long gone
        running = update(schema.jobs).where(schema.jobs.c.state == "running")
        await connection.execute(running.values(state="queued"))
    count = None if present.erasures is None else await staged.erasure.replay(present.erasures)
    await staged.retractions.replay(present.retractions)
    await staged.retention.tidy()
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


def _set_aside(home: Path) -> Path:
    """Among the copies that the next erasure deletes, or it would keep all that is forgotten."""
    (home / COPIES).mkdir(exist_ok=True)
    copy = (home / SQLITE_FILE).replace(home / COPIES / SQLITE_FILE)
    copy.touch()
    return copy


def _fill_postgres(target: Connection, file: Path) -> None:
    """One transaction. Tables that this release doesn't know may be anyone's, so they stay."""
    tables = schema.metadata.sorted_tables
    names = ", ".join([*(table.name for table in tables), "alembic_version"])
    target.exec_driver_sql(f"DROP TABLE IF EXISTS {names} CASCADE")
    upgrade(target)
    with sqlite_file(file) as source:
        copy_rows(source, target)
    for table in tables:
        if (id := table.autoincrement_column) is not None:
            sequence = func.pg_get_serial_sequence(table.name, id.name)
            target.execute(select(func.setval(sequence, func.max(id))))
