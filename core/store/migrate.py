"""Bringing a database to the current schema, with a copy made first."""

import logging
from pathlib import Path

from sqlalchemy import Column, Connection, MetaData, Table, create_engine, inspect, text

from core.errors import ChinwagError
from core.store import schema
from core.store.database import Database

logger = logging.getLogger(__name__)

MIGRATIONS = Path(__file__).with_name("migrations")
POSTGRES_LOCK = 0x6368696E  # any number that every process agrees on


async def upgrade_schema(database: Database, copies: Path) -> None:
    async with database.read() as connection:
        if await connection.run_sync(_revision) == schema.REVISION:
            return
    async with database.write() as connection:
        await connection.exec_driver_sql(
            "BEGIN IMMEDIATE"
            if database.is_sqlite
            else f"SELECT pg_advisory_xact_lock({POSTGRES_LOCK})"
        )
        await connection.run_sync(upgrade, copies)


def copy_to_sqlite(source: Connection, path: Path) -> None:
    """Copy every table's rows, whatever the schema's revision, into a new SQLite file."""
    found, plain = MetaData(), MetaData()
    found.reflect(source)
    path.unlink(missing_ok=True)
    engine = create_engine(f"sqlite:///{path}", hide_parameters=True)
    try:
        with engine.begin() as target:
            for table in found.sorted_tables:
                columns = [Column(column.name, column.type.as_generic()) for column in table.c]
                copy = Table(table.name, plain, *columns)
                copy.create(target)
                rows = source.execute(table.select().execution_options(yield_per=5_000))
                for page in rows.mappings().partitions():
                    target.execute(copy.insert(), [dict(row) for row in page])
    finally:
        engine.dispose()


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.scalar(text("SELECT version_num FROM alembic_version"))


def upgrade(connection: Connection, copies: Path) -> None:
    revision = _revision(connection)
    if revision == schema.REVISION:  # another process did it while this one waited
        return
    if revision is not None and revision > schema.REVISION:
        raise ChinwagError(
            f"This database was written by a newer Chinwag (schema {revision}; this one reads up "
            f"to {schema.REVISION}). Upgrade Chinwag, or restore a backup made by this version."
        )
    if revision is not None:
        copies.mkdir(parents=True, exist_ok=True)
        copy_to_sqlite(connection, copies / f"schema-{revision}.db")
        logger.warning("Upgrading the database. A copy of it is in %s.", copies)

    from alembic import command  # a fifth of a second, so only when there is work for it
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")
