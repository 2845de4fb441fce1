"""Each chat's settings, and which models serve it."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, get_args

from sqlalchemy import Connection, Row, bindparam, delete, exists, func, or_, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from core.events import Chat
from core.shapes import Kind
from core.store.batching import Batcher
from core.store.database import Database
from core.store.schema import (
    SCOPE,
    blocked,
    chats,
    consents,
    messages,
    meta,
    metadata,
    taught,
    versions,
    votes,
)

MOVED = "moved:"

_RECORDS = select(
    chats,
    or_(*(exists().where(it.c.scope == SCOPE) for it in (taught, blocked))).label("has_rules"),
    exists().where(votes.c.chat == chats.c.chat).label("has_votes"),
)
_NAMED = _RECORDS.where(chats.c.chat.in_(bindparam("keys", expanding=True)))


@dataclass(frozen=True, slots=True)
class ChatSettings:
    chance: float = 0.0  # of answering a message that was not addressed to the bot
    listen: bool = False
    temperature: float | None = None  # None follows the operator's setting
    buttons: bool = True
    members_teach: bool = False


@dataclass(frozen=True, slots=True)
class ChatRecord:
    chat: Chat
    settings: ChatSettings = ChatSettings()
    live_version_id: int | None = None
    models: dict[Kind, Path] = field(default_factory=dict)  # the operator's choices
    # False when it is known that there are none, which spares most messages a query for them.
    has_rules: bool = True
    has_votes: bool = True


class Chats:
    def __init__(self, database: Database, home: Path) -> None:
        self._database = database
        self._home = home
        self._add = database.insert(chats).on_conflict_do_nothing()
        self._finder = Batcher(self._find_all)

    async def get(self, chat: Chat) -> ChatRecord:
        return await self.find(chat.key) or ChatRecord(chat)

    async def find(self, key: str) -> ChatRecord | None:
        return await self._finder(key)

    async def all(self) -> list[ChatRecord]:
        rows = await self._database.fetch(_RECORDS.order_by(chats.c.chat))
        return [self._record(row) for row in rows]

    async def configure(self, chat: Chat, settings: ChatSettings) -> None:
        await self._set(chat, settings=json.dumps(asdict(settings)))

    async def use_model(self, chat: Chat, kind: Kind, folder: Path | None) -> None:
        """Choose a chat's own base model, or with None the default. A new chat model goes live."""
        if folder is not None and folder.is_relative_to(self._home):
            folder = folder.relative_to(self._home)  # so that the home can move
        stored = None if folder is None else folder.as_posix()
        retire = {"live_version_id": None} if kind == "chat" else {}
        await self._set(chat, **{f"{kind}_model": stored}, **retire)

    async def move(self, old: Chat, new: Chat) -> None:
        """Hand everything that a chat has to its new id."""
        if old.key == new.key:
            return
        async with self._database.write(lock_chat=old.key) as connection:
            known = await connection.run_sync(self.read, [old.key, new.key])
            has_moved = await connection.scalar(select(meta).where(meta.c.name == MOVED + old.key))
            # So that the new id stays allowed, and its erasures reach a backup made under the old.
            trail = self._database.insert(meta).on_conflict_do_nothing()
            await connection.execute(trail, {"name": MOVED + old.key, "value": new.key})
            if old.key not in known:
                return
            # The new chat numbers its messages afresh, so the old numbers must not collide.
            await connection.execute(
                update(messages)
                .where(messages.c.chat == old.key)
                .values(
                    message_id=f"{old.id}/" + messages.c.message_id,
                    reply_to_id=f"{old.id}/" + messages.c.reply_to_id,
                    state=func.replace(messages.c.state, "pending", "skipped"),
                )
            )
            # The new chat's messages can come before the news of the move, and the old one's after.
            stray = old.key if has_moved and new.key in known else new.key
            await connection.execute(delete(chats).where(chats.c.chat == stray))
            await connection.execute(delete(versions).where(versions.c.chat == stray))
            for table, owner, name in (
                (consents, "chat", "person"),
                (taught, "scope", "digest"),
                (blocked, "scope", "digest"),
            ):
                newer = select(table.c[name]).where(table.c[owner] == new.key)
                rows = table.c[owner] == old.key
                await connection.execute(delete(table).where(rows, table.c[name].in_(newer)))
                await connection.execute(update(table).where(rows).values({owner: new.key}))
            for table in metadata.sorted_tables:
                if "chat" in table.c:
                    moved = update(table).where(table.c.chat == old.key)
                    await connection.execute(moved.values(chat=new.key))
            recitals = update(messages).where(messages.c.taught_in == old.key)
            await connection.execute(recitals.values(taught_in=new.key))

    async def moves(self) -> dict[str, str]:
        """The new key of each chat that has moved, by its old one."""
        rows = await self._database.fetch(select(meta).where(meta.c.name.startswith(MOVED)))
        return {name.removeprefix(MOVED): new for name, new in rows}

    async def add(self, connection: AsyncConnection, *added: Chat) -> None:
        await connection.run_sync(self.insert, added)

    def insert(self, connection: Connection, added: Iterable[Chat]) -> None:
        rows = [
            {"chat": chat.key, "is_direct": chat.is_direct, "server_id": chat.server_id}
            for chat in sorted(set(added), key=lambda chat: chat.key)  # one order, no deadlock
        ]
        connection.execute(self._add, rows)

    def read(self, connection: Connection, keys: list[str]) -> dict[str, ChatRecord]:
        return {row.chat: self._record(row) for row in connection.execute(_NAMED, {"keys": keys})}

    async def _find_all(self, keys: list[str]) -> list[ChatRecord | None]:
        rows = await self._database.fetch(_NAMED, {"keys": keys})
        found = {row.chat: self._record(row) for row in rows}
        return [found.get(key) for key in keys]

    async def _set(self, chat: Chat, **values: str | None) -> None:
        async with self._database.write() as connection:
            await self.add(connection, chat)
            await connection.execute(update(chats).where(chats.c.chat == chat.key).values(values))

    def _record(self, row: Row[*tuple[Any, ...]]) -> ChatRecord:
        folders = {kind: getattr(row, f"{kind}_model") for kind in get_args(Kind)}
        return ChatRecord(
            chat_of(row),
            ChatSettings(**json.loads(row.settings)) if row.settings else ChatSettings(),
            row.live_version_id,
            {kind: self._home / folder for kind, folder in folders.items() if folder},
            row.has_rules,
            row.has_votes,
        )


def chat_of(row: Row[*tuple[Any, ...]]) -> Chat:
    """From a row that was joined to `chats`."""
    return Chat.from_key(row.chat, is_direct=row.is_direct, server_id=row.server_id)
