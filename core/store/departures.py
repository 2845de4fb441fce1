"""Forgetting the chats that the bot was removed from, where nobody can ask for that any more."""

from datetime import datetime

from sqlalchemy import delete, select, union

from core.events import Chat
from core.store.database import Database
from core.store.erasure import Erasure
from core.store.retention import RETENTION
from core.store.schema import SCOPE, blocked, chats, messages, meta, now, taught

LEFT = "left:"  # then Chat.scope, since a bot leaves a whole Discord server


class Departures:
    def __init__(self, database: Database, erasure: Erasure) -> None:
        self._database = database
        self._erasure = erasure

    async def note(self, chat: Chat, at: datetime | None = None) -> None:
        async with self._database.write() as connection:
            await connection.execute(self._database.mark(LEFT + chat.scope, at or now()))

    async def cancel(self, scope: str) -> None:
        async with self._database.write() as connection:
            await connection.execute(delete(meta).where(meta.c.name == LEFT + scope))

    async def forget_overdue(self) -> None:
        """The wait lets a group remove the bot and add it again, as privacy mode needs."""
        marks = await self._database.fetch(select(meta).where(meta.c.name.startswith(LEFT)))
        for name, value in marks:
            scope, left_at = name.removeprefix(LEFT), datetime.fromisoformat(value)
            if left_at < now() - RETENTION:
                for key in await self._silent_since(scope, left_at):
                    await self._erasure.forget_chat(Chat.from_key(key))
                await self.cancel(scope)

    async def _silent_since(self, scope: str, left_at: datetime) -> list[str]:
        """The scope's chats, or none if any spoke later: the bot can be added while it is down."""
        in_scope = union(
            select(chats.c.chat).where(SCOPE.in_([scope])),
            *(select(table.c.chat).where(table.c.scope == scope) for table in (taught, blocked)),
        )
        keys = [key for (key,) in await self._database.fetch(in_scope)]
        later = select(messages.c.id).where(
            messages.c.chat.in_(keys), ~messages.c.is_bot, messages.c.sent_at > left_at
        )
        return [] if await self._database.fetch(later.limit(1)) else keys
