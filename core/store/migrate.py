"""Bringing a database to the current schema, with a backup made first."""

import asyncio
import logging
import tempfile
from pathlib import Path

from sqlalchemy import Column, Connection, MetaData, String, Table, inspect

from core.errors import ChinwagError
from core.store import schema
from core.store.archive import COPIES, VOICES, pack
from core.store.copying import copy_rows, sqlite_file
from core.store.database import SQLITE_FILE, Database

logger = logging.getLogger(__name__)

MIGRATIONS = Path(__file__).with_name("migrations")
POSTGRES_LOCK = 0x6368696E  # any number that every process agrees on

_ALEMBIC = Table("alembic_version", MetaData(), Column("version_num", String(32), primary_key=True))


async def upgrade_schema(database: Database, home: Path | None) -> None:
    """The backup goes under `home`. None is for a database that came out of one."""
    async with database.read() as connection:
        if await connection.run_sync(_revision) == schema.REVISION:
            return
    lock = f"SELECT pg_advisory_xact_lock({POSTGRES_LOCK})"
    async with database.write() as connection:
        await connection.exec_driver_sql("BEGIN IMMEDIATE" if database.is_sqlite else lock)
        revision = await connection.run_sync(_revision)
        if revision == schema.REVISION:  # another process did it while this one waited
            return
        if revision is not None and revision > schema.REVISION:
            raise ChinwagError(
                f"This database was written by a newer Chinwag (schema {revision}; this one reads "
                f"up to {schema.REVISION}). Upgrade Chinwag, or restore an older backup."
            )
        if revision is None:
            await connection.run_sync(_create)
            return
        if home is not None:
            backup = home / COPIES / f"schema-{revision}.zip"
            await _back_up(database, home, backup)
            logger.warning("Upgrading the database. A backup of it is in %s.", backup)
        await connection.run_sync(upgrade)


def upgrade(connection: Connection, revision: str = "head") -> None:
    """Run the migrations that are due, inside the caller's transaction."""
    from alembic import command  # a fifth of a second, so only when there is work for it
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, revision)


async def snapshot(database: Database, folder: Path) -> Path:
    """The rows at one moment as a SQLite file, without the pages in which deleted ones linger."""
    path = folder / SQLITE_FILE
    async with database.read() as source:
        if database.is_sqlite:
            await source.exec_driver_sql("VACUUM INTO ?", (str(path),))
        else:
            await source.execution_options(isolation_level="REPEATABLE READ")
            revision = await source.run_sync(_revision)
            with sqlite_file(path) as target:
                upgrade(target, revision or "head")
                await source.run_sync(copy_rows, target)
    return path


async def _back_up(database: Database, home: Path, path: Path) -> None:
    try:
        path.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as workspace:
            rows = await snapshot(database, Path(workspace))
            draft = await asyncio.to_thread(pack, rows, home, (home / VOICES).glob("*"))
            draft.replace(path)
    except OSError as error:
        raise ChinwagError(
            f"Can't back up to {path} before upgrading the database: {error.strerror}."
        ) from None


def _create(connection: Connection) -> None:
    """What the migrations would build, without making the first reply wait for Alembic."""
    schema.metadata.create_all(connection, checkfirst=False)
    _ALEMBIC.create(connection, checkfirst=True)
    connection.execute(_ALEMBIC.insert().values(version_num=schema.REVISION))


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table(_ALEMBIC.name):
        return None
    return connection.scalar(_ALEMBIC.select())
