"""Connections to SQLite or PostgreSQL, and their failures in words."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager, nullcontext
from importlib import import_module
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Executable, Row, Table, event, exc, make_url, update
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, create_async_engine

from core.errors import ChinwagError
from core.store.schema import chats

DRIVERS = {
    "sqlite": "sqlite+aiosqlite",
    "postgres": "postgresql+asyncpg",
    "postgresql": "postgresql+asyncpg",
}
SQLITE_FILE = "chinwag.db"
LOCK_WAIT_SECONDS = 10.0
MENDS = {
    "locked": "Another program is holding it: close that and try again",
    "full": "Free some disk space and try again",
    "no space": "Free some disk space and try again",
    "disk i/o": "Check that the disk has space and is healthy",
    "readonly": "Give this user the right to write to it",
    "unable to open": "Check that its folder exists and that this user may write there",
    "malformed": "Restore a backup with `chinwag restore`",
    "not a database": "Restore a backup with `chinwag restore`",
}


class StoreError(ChinwagError):
    """The database can't be used just now. Nothing that was committed is lost."""


class Database:
    def __init__(self, url: str | None, home: Path) -> None:
        self.url = _parse(url, home)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self._engine = self._create_engine()
        self._lookups = self._create_engine(
            isolation_level="AUTOCOMMIT", skip_autocommit_rollback=True
        )
        self._insert = import_module(f"sqlalchemy.dialects.{self.url.get_backend_name()}").insert
        # SQLite makes a second writer sleep and poll, which is slower than queueing here.
        self._one_writer = asyncio.Lock() if self.is_sqlite else nullcontext()

    def insert(self, table: Table) -> Any:
        """An INSERT with the ON CONFLICT clauses that both databases have."""
        return self._insert(table)

    async def fetch(
        self, query: Executable, parameters: Mapping[str, object] | None = None
    ) -> Sequence[Row[*tuple[Any, ...]]]:
        """One quick query. It opens no transaction, and never waits behind a long `read`."""
        with self._explained():
            async with self._lookups.connect() as connection:
                return (await connection.execute(query, parameters)).all()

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
        await self._engine.dispose()
        await self._lookups.dispose()

    def _create_engine(self, **options: Any) -> AsyncEngine:
        engine = create_async_engine(
            self.url,
            hide_parameters=True,
            pool_size=3,
            max_overflow=0,
            pool_pre_ping=not self.is_sqlite,
            connect_args={"timeout": LOCK_WAIT_SECONDS},
            **options,
        )
        if self.is_sqlite:
            event.listen(engine.sync_engine, "connect", _configure_sqlite)
        return engine

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (exc.IntegrityError, exc.ProgrammingError):
            raise
        except (exc.DBAPIError, exc.TimeoutError, OSError) as error:
            cause = (str(getattr(error, "orig", error)) or "timed out").splitlines()[0]
            mend = next(
                (mend for sign, mend in MENDS.items() if sign in cause.lower()),
                "Check CHINWAG_DATABASE_URL, and that the database is running",
            )
            place = self.url.database if self.is_sqlite else self.url.set(query={})
            raise StoreError(f"Can't use the database {place} ({cause}). {mend}.") from None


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
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "secure_delete=ON", "foreign_keys=ON"):
        cursor.execute(f"PRAGMA {pragma}")
    cursor.close()
