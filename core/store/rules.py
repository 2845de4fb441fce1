"""Taught replies and blocked phrases. A `key` is a text in the form in which it is compared."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Table, delete, select

from core.events import Chat
from core.store.cipher import Cipher
from core.store.database import Database
from core.store.schema import blocked, now, taught


@dataclass(frozen=True, slots=True)
class Lesson:
    message: str
    reply: str
    person: str | None
    taught_at: datetime


class Rules:
    def __init__(self, database: Database, cipher: Cipher) -> None:
        self._database = database
        self._cipher = cipher

    async def teach(
        self, chat: Chat, person: str | None, key: str, message: str, reply: str
    ) -> None:
        await self._put(
            taught,
            chat,
            key,
            person=person,
            message=self._cipher.encrypt(message),
            reply=self._cipher.encrypt(reply),
            taught_at=now(),
        )

    async def unteach(self, chat: Chat, key: str) -> bool:
        return await self._remove(taught, chat, key)

    async def lessons(self, chat: Chat, *, taught_here: bool = False) -> list[Lesson]:
        """Oldest first. On Discord they hold for the server, so some were taught elsewhere."""
        where = taught.c.chat == chat.key if taught_here else taught.c.scope == chat.scope
        columns = (taught.c.message, taught.c.reply, taught.c.person, taught.c.taught_at)
        rows = await self._database.fetch(select(*columns).where(where).order_by(taught.c.id))
        decrypt = self._cipher.decrypt
        return [Lesson(decrypt(message), decrypt(reply), *rest) for message, reply, *rest in rows]

    async def block(self, chat: Chat, key: str, phrase: str) -> None:
        await self._put(blocked, chat, key, phrase=self._cipher.encrypt(phrase), blocked_at=now())

    async def unblock(self, chat: Chat, key: str) -> bool:
        return await self._remove(blocked, chat, key)

    async def blocked(self, chat: Chat) -> list[str]:
        query = select(blocked.c.phrase).where(blocked.c.scope == chat.scope).order_by(blocked.c.id)
        return [self._cipher.decrypt(phrase) for (phrase,) in await self._database.fetch(query)]

    async def _put(self, table: Table, chat: Chat, key: str, **values: object) -> None:
        values["chat"] = chat.key
        insert = self._database.insert(table)
        upsert = insert.on_conflict_do_update(
            index_elements=["scope", "digest"],
            set_={name: insert.excluded[name] for name in values},
        )
        row = {"scope": chat.scope, "digest": self._cipher.digest("rule", key), **values}
        async with self._database.write() as connection:
            await connection.execute(upsert, row)

    async def _remove(self, table: Table, chat: Chat, key: str) -> bool:
        found = (table.c.scope == chat.scope, table.c.digest == self._cipher.digest("rule", key))
        async with self._database.write() as connection:
            return (await connection.execute(delete(table).where(*found))).rowcount > 0
