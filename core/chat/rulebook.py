"""A chat's taught replies and blocked phrases, kept in memory and written through to the store."""

import asyncio
import time
from dataclasses import dataclass, field

from core.chat.guard import Guard, comparable
from core.chat.taught import MAX_LESSONS, TaughtReplies
from core.errors import ChinwagError
from core.events import Chat
from core.store.rules import Rules

MAX_PHRASES = 500
CACHE_BYTES = 24_000_000
CACHE_BOOKS = 2_000
CACHE_SECONDS = 600


@dataclass(slots=True)
class Rulebook:
    taught: TaughtReplies
    guard: Guard
    read_at: float = field(default_factory=time.monotonic)

    @property
    def size(self) -> int:
        return self.taught.size + self.guard.size


class Rulebooks:
    """One process serves a chat or a Discord server, so only the operator can outdate its copy."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._books: dict[str, Rulebook] = {}  # by scope, least recently used first

    async def of(self, chat: Chat) -> Rulebook:
        book = self._books.pop(chat.scope, None)
        if book and time.monotonic() - book.read_at < CACHE_SECONDS:
            return self._books.setdefault(chat.scope, book)
        pairs = [(it.message, it.reply) for it in await self._rules.lessons(chat)]
        taught = await asyncio.to_thread(TaughtReplies, pairs) if pairs else TaughtReplies()
        book = Rulebook(taught, Guard(await self._rules.blocked(chat)))
        book = self._books.setdefault(chat.scope, book)
        self._evict()
        return book

    def drop(self, chat: Chat) -> None:
        self._books.pop(chat.scope, None)

    async def teach(self, chat: Chat, person: str | None, message: str, reply: str) -> None:
        book, key = await self.of(chat), comparable(message)
        if len(book.taught.lessons) >= MAX_LESSONS and key not in book.taught.lessons:
            raise ChinwagError(f"I hold {MAX_LESSONS:,} taught replies at most. /unteach one.")
        await self._rules.teach(chat, person, key, message, reply)
        book.taught.add(message, reply)
        self._evict()

    async def unteach(self, chat: Chat, message: str) -> bool:
        book = await self.of(chat)
        if (key := book.taught.key_for(message)) is None:
            return False
        await self._rules.unteach(chat, key)
        book.taught.remove(key)
        return True

    async def block(self, chat: Chat, phrase: str) -> None:
        book, key = await self.of(chat), comparable(phrase)
        if len(book.guard.phrases) >= MAX_PHRASES:
            raise ChinwagError(f"I hold {MAX_PHRASES} blocked phrases at most. Undo one first.")
        await self._rules.block(chat, key, phrase)
        book.guard = Guard(await self._rules.blocked(chat))
        self._evict()

    async def unblock(self, chat: Chat, phrase: str) -> bool:
        book = await self.of(chat)
        was_blocked = await self._rules.unblock(chat, comparable(phrase))
        book.guard = Guard(await self._rules.blocked(chat))
        return was_blocked

    def _evict(self) -> None:
        size = sum(book.size for book in self._books.values())
        while len(self._books) > CACHE_BOOKS or (size > CACHE_BYTES and len(self._books) > 1):
            size -= self._books.pop(next(iter(self._books))).size
