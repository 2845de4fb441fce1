"""Taught replies and blocked phrases. A `key` is a text in the form in which it is compared."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Column, ColumnElement, Table, and_, bindparam, delete, select

from core.events import Chat
from core.store.cipher import Cipher
from core.store.database import Database
from core.store.retractions import Retractions
from core.store.schema import blocked, now, taught

_LESSONS = select(taught.c.message, taught.c.reply, taught.c.person, taught.c.taught_at).order_by(
    taught.c.id
)
_TAUGHT_HERE = _LESSONS.where(taught.c.chat == bindparam("chat"))
_TAUGHT_IN_SCOPE = _LESSONS.where(taught.c.scope == bindparam("scope"))
_BLOCKED = (
    select(blocked.c.phrase).where(blocked.c.scope == bindparam("scope")).order_by(blocked.c.id)
)


@dataclass(frozen=True, slots=True)
class Lesson:
    message: str
    reply: str
    person: str | None
    taught_at: datetime


class Rules:
    def __init__(self, database: Database, cipher: Cipher, retractions: Retractions) -> None:
        self._database = database
        self._cipher = cipher
        self._retractions = retractions

    async def teach(
        self, chat: Chat, person: str | None, key: str, message: str, reply: str
    ) -> None:
        await self._put(
            taught.c.reply,
            chat,
            key,
            person=person,
            message=self._cipher.encrypt(message),
            reply=self._cipher.encrypt(reply),
            taught_at=now(),
        )

    async def unteach(self, chat: Chat, key: str) -> bool:
        return await self._remove(taught.c.reply, chat, key)

    async def lessons(self, chat: Chat, *, taught_here: bool = False) -> list[Lesson]:
        """Oldest first. On Discord they hold for the server, so some were taught elsewhere."""
        query = _TAUGHT_HERE if taught_here else _TAUGHT_IN_SCOPE
        rows = await self._database.fetch(query, {"chat": chat.key, "scope": chat.scope})
        decrypt = self._cipher.decrypt
        return [Lesson(decrypt(message), decrypt(reply), *rest) for message, reply, *rest in rows]

    async def block(self, chat: Chat, key: str, phrase: str) -> None:
        await self._put(
            blocked.c.phrase, chat, key, phrase=self._cipher.encrypt(phrase), blocked_at=now()
        )

    async def unblock(self, chat: Chat, key: str) -> bool:
        return await self._remove(blocked.c.phrase, chat, key)

    async def blocked(self, chat: Chat) -> list[str]:
        rows = await self._database.fetch(_BLOCKED, {"scope": chat.scope})
        return [self._cipher.decrypt(phrase) for (phrase,) in rows]

    async def teacher(self, chat: Chat, key: str) -> tuple[str | None, str | None]:
        """The chat in which a lesson was taught, and by whom."""
        query = select(taught.c.chat, taught.c.person).where(self._named(taught, chat, key))
        return next(
            ((row.chat, row.person) for row in await self._database.fetch(query)), (None, None)
        )

    async def _put(self, text: Column[bytes], chat: Chat, key: str, **values: object) -> None:
        values["chat"] = chat.key
        insert = self._database.insert(text.table)
        upsert = insert.on_conflict_do_update(
            index_elements=["scope", "digest"],
            set_={name: insert.excluded[name] for name in values},
        )
        row = {"scope": chat.scope, "digest": self._cipher.digest("rule", key), **values}
        async with self._database.write() as connection:
            if text.table is taught:  # blocking a phrase again takes nothing back
                await self._retractions.note(connection, text, self._named(taught, chat, key))
            await connection.execute(upsert, row)

    async def _remove(self, text: Column[bytes], chat: Chat, key: str) -> bool:
        named = self._named(text.table, chat, key)
        async with self._database.write() as connection:
            await self._retractions.note(connection, text, named)
            return (await connection.execute(delete(text.table).where(named))).rowcount > 0

    def _named(self, table: Table, chat: Chat, key: str) -> ColumnElement[bool]:
        return and_(table.c.scope == chat.scope, table.c.digest == self._cipher.digest("rule", key))
