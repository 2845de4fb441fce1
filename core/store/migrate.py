"""Bringing a database to the current schema, with a copy made first."""

import logging
from pathlib import Path

from sqlalchemy import Column, Connection, MetaData, NullPool, String, Table, create_engine, inspect

from core.errors import ChinwagError
from core.store import schema
from core.store.database import Database

logger = logging.getLogger(__name__)

MIGRATIONS = Path(__file__).with_name("migrations")
POSTGRES_LOCK = 0x6368696E  # any number that every process agrees on

_ALEMBIC = Table("alembic_version", MetaData(), Column("version_num", String(32), primary_key=True))


async def upgrade_schema(database: Database, copies: Path) -> None:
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
        async with database.read() as reader:
            await reader.run_sync(_copy, copies / f"schema-{revision}.db")
        logger.warning("Upgrading the database. A copy of it is in %s.", copies)
        await connection.run_sync(upgrade)


def upgrade(connection: Connection) -> None:
    """Run the migrations that are due, inside the caller's transaction."""
    from alembic import command  # a fifth of a second, so only when there is work for it
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")


def _create(connection: Connection) -> None:
    """What the migrations would build, without making the first reply wait for Alembic."""
    schema.metadata.create_all(connection, checkfirst=False)
    _ALEMBIC.create(connection, checkfirst=True)
    connection.execute(_ALEMBIC.insert().values(version_num=schema.REVISION))


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table(_ALEMBIC.name):
        return None
    return connection.scalar(_ALEMBIC.select())


def _copy(source: Connection, path: Path) -> None:
    """Whatever the schema's revision: SQLite's whole file, or the rows of PostgreSQL's tables."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    if source.dialect.name == "sqlite":
        source.exec_driver_sql("VACUUM INTO ?", (str(path),))
        return
    found, plain = MetaData(), MetaData()
    found.reflect(source)
    engine = create_engine(f"sqlite:///{path}", hide_parameters=True, poolclass=NullPool)
    with engine.begin() as target:
        for table in found.sorted_tables:
            columns = [Column(column.name, column.type.as_generic()) for column in table.c]
            copy = Table(table.name, plain, *columns)
            copy.create(target)
            rows = source.execute(table.select().execution_options(yield_per=5_000))
            for page in rows.mappings().partitions():
                target.execute(copy.insert(), [dict(row) for row in page])
