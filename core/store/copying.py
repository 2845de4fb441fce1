"""Carrying rows between SQLite and PostgreSQL, at any revision of the schema."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import URL, Connection, MetaData, NullPool, create_engine


@contextmanager
def sqlite_file(path: Path) -> Iterator[Connection]:
    url = URL.create("sqlite", database=str(path))
    with create_engine(url, hide_parameters=True, poolclass=NullPool).begin() as connection:
        yield connection


def copy_rows(source: Connection, target: Connection) -> None:
    """Fill an empty database from another of the same revision."""
    theirs, ours = MetaData(), MetaData()
    theirs.reflect(source)
    ours.reflect(target, only=lambda name, _: name in theirs.tables and name != "alembic_version")
    for table in ours.sorted_tables:
        rows = source.execute(theirs.tables[table.name].select().execution_options(yield_per=5_000))
        for page in rows.mappings().partitions():
            target.execute(table.insert(), [dict(row) for row in page])
