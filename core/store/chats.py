"""Each chat's settings, and which models serve it."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from sqlalchemy import bindparam, delete, func, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from core.events import Chat
from core.store import schema
from core.store.batching import Batcher
from core.store.database import Database
from core.store.schema import chats, consents, messages, meta, versions

ModelKind = Literal["chat", "headline", "text"]

MOVED = "moved:"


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
    models: dict[ModelKind, Path] = field(default_factory=dict)  # the operator's choices


class Chats:
    def __init__(self, database: Database, home: Path) -> None:
        self._database = database
        self._home = home
        self._add = database.insert(chats).on_conflict_do_nothing()
        self._find = select(chats).where(chats.c.chat.in_(bindparam("keys", expanding=True)))
        self._finder = Batcher(self._find_all)

    async def get(self, chat: Chat) -> ChatRecord:
        return await self.find(chat.key) or ChatRecord(chat)

    async def find(self, key: str) -> ChatRecord | None:
        return await self._finder(key)

    async def all(self) -> list[ChatRecord]:
        rows = await self._database.fetch(select(chats).order_by(chats.c.chat))
        return [self._record(*row) for row in rows]

    async def configure(self, chat: Chat, settings: ChatSettings) -> None:
        await self._set(chat, settings=json.dumps(asdict(settings)))

    async def use_model(self, chat: Chat, kind: ModelKind, folder: Path | None) -> None:
        """Choose a chat's own base model, or with None the default. A new chat model goes live."""
        if folder is not None and folder.is_relative_to(self._home):
            folder = folder.relative_to(self._home)  # so that the home can move
        stored = None if folder is None else folder.as_posix()
        retire = {"live_version_id": None} if kind == "chat" else {}
        await self._set(chat, **{f"{kind}_model": stored}, **retire)

    async def move(self, old: Chat, new: Chat) -> None:
        """Hand everything that a chat has to its new id."""
        async with self._database.write(lock_chat=old.key) as connection:
            if old.key == new.key or not await self.read(connection, [old.key]):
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
            has_moved = await connection.scalar(select(meta).where(meta.c.name == MOVED + old.key))
            stray = old.key if has_moved and await self.read(connection, [new.key]) else new.key
            await connection.execute(delete(chats).where(chats.c.chat == stray))
            await connection.execute(delete(versions).where(versions.c.chat == stray))
            for table, owner, name in (
                (consents, "chat", "person"),
                (schema.taught, "scope", "digest"),
                (schema.blocked, "scope", "digest"),
            ):
                newer = select(table.c[name]).where(table.c[owner] == new.key)
                rows = table.c[owner] == old.key
                await connection.execute(delete(table).where(rows, table.c[name].in_(newer)))
                await connection.execute(update(table).where(rows).values({owner: new.key}))
            for table in schema.metadata.sorted_tables:
                if "chat" in table.c:
                    moved = update(table).where(table.c.chat == old.key)
                    await connection.execute(moved.values(chat=new.key))
            # So that erasures under the new id reach a backup that was made under the old one.
            trail = self._database.insert(meta).on_conflict_do_nothing()
            await connection.execute(trail, {"name": MOVED + old.key, "value": new.key})

    async def moves(self) -> dict[str, str]:
        """The new key of each chat that has moved, by its old one."""
        rows = await self._database.fetch(select(meta).where(meta.c.name.startswith(MOVED)))
        return {name.removeprefix(MOVED): new for name, new in rows}

    async def add(self, connection: AsyncConnection, *added: Chat) -> None:
        rows = [
            {"chat": chat.key, "is_direct": chat.is_direct, "server_id": chat.server_id}
            for chat in sorted(set(added), key=lambda chat: chat.key)  # one order, no deadlock
        ]
        await connection.execute(self._add, rows)

    async def read(self, connection: AsyncConnection, keys: list[str]) -> dict[str, ChatRecord]:
        rows = await connection.execute(self._find, {"keys": keys})
        return {row.chat: self._record(*row) for row in rows}

    async def _find_all(self, keys: list[str]) -> list[ChatRecord | None]:
        rows = await self._database.fetch(self._find, {"keys": keys})
        found = {row.chat: self._record(*row) for row in rows}
        return [found.get(key) for key in keys]

    async def _set(self, chat: Chat, **values: str | None) -> None:
        async with self._database.write() as connection:
            await self.add(connection, chat)
            await connection.execute(update(chats).where(chats.c.chat == chat.key).values(values))

    def _record(
        self,
        key: str,
        is_direct: bool,
        server_id: str | None,
        settings: str | None,
        live_version_id: int | None,
        *folders: str | None,
    ) -> ChatRecord:
        kinds: tuple[ModelKind, ...] = ("chat", "headline", "text")
        return ChatRecord(
            Chat.from_key(key, is_direct=is_direct, server_id=server_id),
            ChatSettings(**json.loads(settings)) if settings else ChatSettings(),
            live_version_id,
            {kind: self._home / it for kind, it in zip(kinds, folders, strict=True) if it},
        )
