"""Everything that Chinwag remembers, in SQLite or PostgreSQL, with text encrypted."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from sqlalchemy import select

from core.errors import ChinwagError
from core.store.archive import COPIES, VOICES
from core.store.chats import Chats
from core.store.cipher import Cipher, load_cipher
from core.store.consents import Consents
from core.store.database import Database
from core.store.departures import Departures
from core.store.erasure import Erasure
from core.store.history import History
from core.store.jobs import Jobs
from core.store.log import Log
from core.store.migrate import upgrade_schema
from core.store.retention import Retention
from core.store.retractions import Retractions
from core.store.rules import Rules
from core.store.schema import meta
from core.store.statistics import Statistics
from core.store.versions import Versions

_FINGERPRINT = select(meta.c.value).where(meta.c.name == "key_fingerprint")


class Store:
    def __init__(
        self, database: Database, cipher: Cipher, home: Path, *, discord_training_permitted: bool
    ) -> None:
        self.database = database
        self.home = home
        self.chats = Chats(database, home)
        self.consents = Consents(
            database, cipher, self.chats, discord_training_permitted=discord_training_permitted
        )
        self.retractions = Retractions(database)
        self.rules = Rules(database, cipher, self.retractions)
        self.log = Log(database, cipher, self.chats, self.consents, self.rules, self.retractions)
        self.history = History(database, cipher)
        self.statistics = Statistics(database)
        self.jobs = Jobs(database, cipher, self.chats, home / VOICES)
        self.versions = Versions(database, home / VOICES)
        self.retention = Retention(database, self.consents, home / VOICES, home / COPIES)
        self.erasure = Erasure(database, cipher, self.retention, home / VOICES)
        self.departures = Departures(database, self.erasure)

    async def ping(self) -> None:
        """Raise StoreError unless the database answers."""
        await self.database.fetch(_FINGERPRINT)


@asynccontextmanager
async def open_store(
    home: Path,
    key_file: Path,
    *,
    key: str | None = None,
    database_url: str | None = None,
    discord_training_permitted: bool = False,
) -> AsyncIterator[Store]:
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)  # noqa: ASYNC240
    except OSError as error:
        raise ChinwagError(
            f"Can't make the data folder {home}: {error.strerror}. Set CHINWAG_HOME to another."
        ) from None
    database = Database(database_url, home)
    try:
        await upgrade_schema(database, home)
        cipher = await _unlock(database, key, key_file)
        store = Store(database, cipher, home, discord_training_permitted=discord_training_permitted)
        try:
            yield store
        finally:
            await store.log.drain()
    finally:
        await database.close()


async def _unlock(database: Database, key: str | None, key_file: Path) -> Cipher:
    async with database.read() as connection:
        fingerprint = await connection.scalar(_FINGERPRINT)
    if fingerprint is None:
        ours = load_cipher(key, key_file, None).fingerprint
        first = database.insert(meta).values(name="key_fingerprint", value=ours)
        async with database.write() as connection:
            await connection.execute(first.on_conflict_do_nothing())
            fingerprint = await connection.scalar(_FINGERPRINT)
    return load_cipher(key, key_file, fingerprint)
