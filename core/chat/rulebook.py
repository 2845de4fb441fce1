"""A chat's taught replies and blocked phrases, kept in memory and written through to the store."""

import asyncio
import time
from collections import OrderedDict
from dataclasses import dataclass, field

from core.chat.guard import Guard, comparable
from core.chat.taught import MAX_LESSONS, TaughtReplies
from core.errors import ChinwagError
from core.events import Chat
from core.store.chats import ChatRecord
from core.store.rules import Rules

MAX_PHRASES = 500
CACHE_BYTES = 16_000_000  # but the book in use stays, whatever its size
CACHE_BOOKS = 2_000
CACHE_SECONDS = 600


@dataclass(slots=True)
class Rulebook:
    taught: TaughtReplies = field(default_factory=TaughtReplies)
    guard: Guard = field(default_factory=Guard)


@dataclass(slots=True)
class _Slot:
    """It is cached before its book is read, so that a `drop` meanwhile discards what was read."""

    book: Rulebook | None = None
    reading: asyncio.Lock = field(default_factory=asyncio.Lock)
    made_at: float = field(default_factory=time.monotonic)

    @property
    def is_stale(self) -> bool:
        return time.monotonic() - self.made_at >= CACHE_SECONDS

    @property
    def size(self) -> int:
        return self.book.taught.size + self.book.guard.size if self.book else 0


class Rulebooks:
    """One process serves a chat or a Discord server, so only the operator can outdate its copy."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._slots: OrderedDict[str, _Slot] = OrderedDict()  # by scope, least recently used first

    async def of(self, chat: Chat) -> Rulebook:
        kept = self._slots.pop(chat.scope, None)
        slot = self._slots[chat.scope] = kept if kept and not kept.is_stale else _Slot()
        async with slot.reading:
            if slot.book is None:
                pairs = [(it.message, it.reply) for it in await self._rules.lessons(chat)]
                taught = await asyncio.to_thread(TaughtReplies, pairs) if pairs else TaughtReplies()
                slot.book = Rulebook(taught, Guard(await self._rules.blocked(chat)))
                self._shrink()
            return slot.book

    async def for_record(self, record: ChatRecord) -> Rulebook:
        """Most chats have no rules, and cost neither a query nor a place here."""
        while self._slots and next(iter(self._slots.values())).is_stale:
            self._slots.popitem(last=False)  # or what the operator erased would stay in memory
        if record.has_rules:
            return await self.of(record.chat)
        self.drop(record.chat)
        return Rulebook()

    def drop(self, chat: Chat) -> None:
        self._slots.pop(chat.scope, None)

    async def teach(self, chat: Chat, person: str | None, message: str, reply: str) -> None:
        book, key = await self.of(chat), comparable(message)
        if len(book.taught.lessons) >= MAX_LESSONS and key not in book.taught.lessons:
            raise ChinwagError(f"I hold {MAX_LESSONS:,} taught replies at most. /unteach one.")
        await self._rules.teach(chat, person, key, message, reply)
        (await self.of(chat)).taught.add(message, reply)  # it may have been read afresh meanwhile
        self._shrink()

    async def unteach(self, chat: Chat, message: str) -> bool:
        if (key := (await self.of(chat)).taught.key_for(message)) is None:
            return False
        await self._rules.unteach(chat, key)
        (await self.of(chat)).taught.remove(key)
        return True

    async def block(self, chat: Chat, phrase: str) -> None:
        if len((await self.of(chat)).guard.phrases) >= MAX_PHRASES:
            raise ChinwagError(f"I hold {MAX_PHRASES} blocked phrases at most. Undo one first.")
        await self._rules.block(chat, comparable(phrase), phrase)
        await self._renew_guard(chat)

    async def unblock(self, chat: Chat, phrase: str) -> bool:
        was_blocked = await self._rules.unblock(chat, comparable(phrase))
        await self._renew_guard(chat)
        return was_blocked

    async def _renew_guard(self, chat: Chat) -> None:
        book = await self.of(chat)
        book.guard = Guard(await self._rules.blocked(chat))
        self._shrink()

    def _shrink(self) -> None:
        size = sum(slot.size for slot in self._slots.values())
        while len(self._slots) > (1 if size > CACHE_BYTES else CACHE_BOOKS):
            size -= self._slots.popitem(last=False)[1].size
