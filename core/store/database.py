"""Connections to SQLite or PostgreSQL, and their failures in words."""

import asyncio
import sqlite3
import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager, nullcontext
from datetime import datetime
from importlib import import_module
from pathlib import Path
from typing import Any, cast

from sqlalchemy import (
    URL,
    Connection,
    Executable,
    Row,
    Table,
    create_engine,
    event,
    exc,
    make_url,
    update,
)
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, create_async_engine

from core.errors import ChinwagError
from core.store.schema import chats, meta
from core.store.sqlite_thread import Result, SqliteThread

DRIVERS = {
    "sqlite": "sqlite+aiosqlite",
    "postgres": "postgresql+asyncpg",
    "postgresql": "postgresql+asyncpg",
}
SQLITE_FILE = "chinwag.db"
LOCK_WAIT_SECONDS = 10.0
CONNECTIONS = 3
PRAGMAS = (
    "synchronous=FULL",
    "secure_delete=ON",
    "foreign_keys=ON",
    "cache_size=-512",  # KiB a connection; the system caches the file as well
)
MENDS = {
    "locked": "Another program is holding it: close that and try again",
    "full": "Free some disk space and try again",
    "no space": "Free some disk space and try again",
    "disk i/o": "Check that the disk has space and is healthy",
    "readonly": "Give this user the right to write to it",
    "unable to open": "Check that its folder exists and that this user may write there",
    "malformed": "Restore a backup with `chinwag restore`",
    "not a database": "Restore a backup with `chinwag restore`",
    "does not exist": "Create it, or correct CHINWAG_DATABASE_URL",
    "permission denied for": "Make that user the database's owner",
}
OPERATORS_STATES = ("3D000", "42501")  # no such database, and no rights, pass for faults in the SQL


class StoreError(ChinwagError):
    """The database can't be used just now. Nothing that was committed is lost."""


class Database:
    def __init__(self, url: str | None, home: Path) -> None:
        self.url = _parse(url, home)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self._engine = self._create_engine()
        self._reader: SqliteThread | AsyncEngine
        self._writer: SqliteThread | None = None
        if self.is_sqlite:
            self._reader, self._writer = self._create_thread(), self._create_thread()
        else:
            self._reader = self._create_engine(
                isolation_level="AUTOCOMMIT", skip_autocommit_rollback=True
            )
        self._insert = import_module(f"sqlalchemy.dialects.{self.url.get_backend_name()}").insert
        # SQLite makes a second writer sleep and poll, which is slower than queueing here.
        self._one_writer = asyncio.Lock() if self.is_sqlite else nullcontext()

    @property
    def place(self) -> str:
        """The file, or the server's address without its password."""
        return str(self.url.database if self.is_sqlite else self.url.set(query={}))

    def insert(self, table: Table) -> Any:
        """An INSERT with the ON CONFLICT clauses that both databases have."""
        return self._insert(table)

    def mark(self, name: str, at: datetime) -> Executable:
        """A statement that notes a time under a name, in place of any earlier one."""
        value = {"value": at.isoformat()}
        added = self.insert(meta).values(name=name, **value)
        return cast(Executable, added.on_conflict_do_update(index_elements=["name"], set_=value))

    async def fetch(
        self, query: Executable, parameters: Mapping[str, object] | None = None
    ) -> Sequence[Row[*tuple[Any, ...]]]:
        """One quick query. It opens no transaction, and never waits behind a long `read`."""
        with self._explained():
            if isinstance(self._reader, SqliteThread):
                return await self._reader.run(lambda it: it.execute(query, parameters).all())
            async with self._reader.connect() as connection:
                return (await connection.execute(query, parameters)).all()

    async def commit(self, work: Callable[[Connection], Result]) -> Result:
        """As `write`, at less cost, for what every message needs. `work` may run on a thread."""
        if self._writer is None:
            async with self.write() as connection:
                return await connection.run_sync(work)
        with self._explained():
            async with self._one_writer:
                return await self._writer.run(work)

    @asynccontextmanager
    async def read(self) -> AsyncIterator[AsyncConnection]:
        with self._explained():
            async with self._engine.connect() as connection:
                yield connection

    @asynccontextmanager
    async def write(self, *, lock_chat: str | None = None) -> AsyncIterator[AsyncConnection]:
        """One transaction. With `lock_chat`, no process changes that chat's voice meanwhile."""
        with self._explained():
            async with self._one_writer, self._engine.begin() as connection:
                if lock_chat is not None:
                    row = update(chats).where(chats.c.chat == lock_chat)
                    await connection.execute(row.values(is_direct=chats.c.is_direct))
                yield connection

    async def close(self) -> None:
        for part in (self._engine, self._reader, self._writer):
            if part is not None:
                await part.dispose()

    def _create_thread(self) -> SqliteThread:
        engine = create_engine(
            self.url.set(drivername="sqlite"),
            hide_parameters=True,
            insertmanyvalues_page_size=16,  # each size of batch is another statement to cache
            connect_args={"timeout": LOCK_WAIT_SECONDS, "cached_statements": 32},
        )
        event.listen(engine, "connect", _configure_sqlite)
        return SqliteThread(engine)

    def _create_engine(self, **options: Any) -> AsyncEngine:
        kept = 1 if self.is_sqlite else CONNECTIONS  # each of SQLite's holds a thread and a cache
        # Lists of thousands of ids pass through here, and SQLite would keep each, compiled.
        uncached = {"cached_statements": 0} if self.is_sqlite else {}
        engine = create_async_engine(
            self.url,
            hide_parameters=True,
            pool_size=kept,
            max_overflow=CONNECTIONS - kept,
            pool_pre_ping=not self.is_sqlite,
            connect_args={"timeout": LOCK_WAIT_SECONDS, **uncached},
            **options,
        )
        if self.is_sqlite:
            event.listen(engine.sync_engine, "connect", _configure_sqlite)
        return engine

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (exc.DBAPIError, exc.TimeoutError, OSError) as error:
            original = getattr(error, "orig", error)
            is_ours = isinstance(error, exc.IntegrityError | exc.ProgrammingError)
            if is_ours and getattr(original, "sqlstate", None) not in OPERATORS_STATES:
                raise
            cause = (str(original) or "timed out").splitlines()[0]
            mend = next(
                (mend for sign, mend in MENDS.items() if sign in cause.lower()),
                "Check CHINWAG_DATABASE_URL, and that the database is running",
            )
            raise StoreError(f"Can't use the database {self.place} ({cause}). {mend}.") from None


def _parse(url: str | None, home: Path) -> URL:
    if not url:
        return URL.create(DRIVERS["sqlite"], database=str(home / SQLITE_FILE))
    try:
        parsed = make_url(url)
        if parsed.get_backend_name() == "sqlite" and parsed.database in (None, "", ":memory:"):
            raise ValueError
        query = {"ssl" if name == "sslmode" else name: it for name, it in parsed.query.items()}
        return parsed.set(drivername=DRIVERS[parsed.get_backend_name()], query=query)
    except (exc.ArgumentError, KeyError, ValueError):
        raise ChinwagError(
            "CHINWAG_DATABASE_URL must look like postgresql://user:password@host/name "
            "or sqlite:///path/to/file."
        ) from None


def _configure_sqlite(connection: Any, _: object) -> None:
    cursor = connection.cursor()
    deadline = time.monotonic() + LOCK_WAIT_SECONDS
    while True:  # of those who switch a new file at once, SQLite refuses some without waiting
        try:
            cursor.execute("PRAGMA journal_mode=WAL")
            break
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
    for pragma in PRAGMAS:
        cursor.execute(f"PRAGMA {pragma}")
    cursor.close()
