"""The conversation log: what people said to the bot, and what it answered."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any, Literal

from sqlalchemy import Connection, and_, bindparam, delete, func, select, update

from core.events import Chat, Deletion, Edit, Message, Source
from core.store.batching import Batcher
from core.store.chats import Chats, chat_of
from core.store.cipher import Cipher
from core.store.consents import Consents
from core.store.database import Database
from core.store.retractions import Retractions
from core.store.rules import Rules
from core.store.schema import chats, consents, messages, now

# A person's message is pending, then answered or skipped, unless it was only overheard.
State = Literal["pending", "answered", "skipped", "overheard", "sent", "undelivered"]
Arrival = tuple[Message, State]
_Outcome = tuple[Message, State, dict[str, Any] | None]  # and the row of its reply

PAGE_ROWS = 5_000


@dataclass(frozen=True, slots=True)
class Said:
    """One of the bot's replies, and how it came about."""

    text: str
    source: Source
    model_version: str | None = None
    version_id: int | None = None
    reasons: str | None = None
    lesson: str | None = None  # the key of the lesson that gave a taught reply


@dataclass(slots=True)
class LoggedMessage:
    id: int
    chat: str
    thread_id: str
    message_id: str | None
    reply_to_id: str | None
    is_bot: bool
    person: str | None  # who wrote it, or whom the bot was answering
    command: str | None  # on a reply, the command that it answers
    text: str
    sent_at: datetime
    state: State
    is_addressed: bool | None
    is_forwarded: bool | None
    source: Source | None
    model_version: str | None
    version_id: int | None
    latency_ms: float | None


_COLUMNS = [messages.c[name] for name in LoggedMessage.__slots__]
_TEXT = LoggedMessage.__slots__.index("text")
_SETTLE = update(messages).where(
    messages.c.chat == bindparam("in_chat"),
    messages.c.message_id == bindparam("settled_id"),
    ~messages.c.is_bot,
)


class Log:
    def __init__(
        self,
        database: Database,
        cipher: Cipher,
        chats: Chats,
        consents: Consents,
        rules: Rules,
        retractions: Retractions,
    ) -> None:
        self._database = database
        self._cipher = cipher
        self._chats = chats
        self._consents = consents
        self._rules = rules
        self._retractions = retractions
        self._insert = database.insert(messages).on_conflict_do_nothing()
        self._insert_new = self._insert.returning(messages.c.chat, messages.c.message_id)
        self._arrivals: Batcher[Sequence[Arrival], list[bool]] = Batcher(
            lambda items: database.commit(partial(self._write_arrivals, items))
        )
        self._outcomes: Batcher[_Outcome, None] = Batcher(
            lambda items: database.commit(partial(self._write_outcomes, items))
        )

    async def add(self, arrivals: Sequence[Arrival]) -> list[bool]:
        """Commit messages, and say which are new. An overheard one is kept only with consent."""
        return await self._arrivals(arrivals)

    async def settle(self, message: Message, state: Literal["answered", "skipped"]) -> None:
        await self._outcomes((message, state, None))

    async def add_reply(
        self, message: Message, said: Said, reply_id: str | None, latency_ms: float
    ) -> None:
        """Log a reply and mark its message answered. `reply_id` is None if it never arrived."""
        taught_in = taught_by = None
        if said.lesson is not None:
            taught_in, taught_by = await self._rules.teacher(message.chat, said.lesson)
        reply = {
            "chat": message.chat.key,
            "thread_id": message.thread_id or "",
            "message_id": reply_id,
            "reply_to_id": message.id,
            "is_bot": True,
            "person": message.author_id,
            "command": message.command,
            "text": self._cipher.encrypt(said.text),
            "sent_at": now(),
            "state": "undelivered" if reply_id is None else "sent",
            "source": said.source,
            "model_version": said.model_version,
            "version_id": said.version_id,
            "latency_ms": latency_ms,
            "reasons": said.reasons and self._cipher.encrypt(said.reasons),
            "taught_in": taught_in,
            "taught_by": taught_by,
        }
        await self._outcomes((message, "answered", reply))

    async def edit(self, edit: Edit) -> None:
        """Most edits are of messages that were never stored, or only add a link's preview."""
        row = and_(
            messages.c.chat == edit.chat.key,
            messages.c.message_id == edit.message_id,
            ~messages.c.is_bot,
        )
        found = await self._database.fetch(
            select(messages.c.text, messages.c.is_forwarded).where(row)
        )
        for text, was_forwarded in found:
            if (self._cipher.decrypt(text), was_forwarded) == (edit.text, edit.is_forwarded):
                return
            change = {"text": self._cipher.encrypt(edit.text), "is_forwarded": edit.is_forwarded}
            async with self._database.write() as connection:
                await self._retractions.note(connection, messages.c.text, row)
                await connection.execute(update(messages).where(row).values(change))

    async def delete(self, deletion: Deletion) -> None:
        """Remove messages, and the bot's replies to them, which may repeat their words."""
        here, ids = messages.c.chat == deletion.chat.key, deletion.message_ids
        named = messages.c.message_id.in_(ids)
        answers = and_(messages.c.is_bot, messages.c.reply_to_id.in_(ids))
        async with self._database.write() as connection:
            for rows in (named, answers):  # joined by OR, they would scan the chat
                await self._retractions.note(connection, messages.c.text, here, rows)
                await connection.execute(delete(messages).where(here, rows))

    async def pending(self, platform: str) -> list[Message]:
        query = (
            select(messages, chats.c.is_direct, chats.c.server_id)
            .join(chats, chats.c.chat == messages.c.chat)
            .where(messages.c.state == "pending", messages.c.chat.startswith(platform))
        )
        async with self._database.read() as connection:
            rows = sorted(await connection.execute(query), key=lambda row: row.id)
        return [
            Message(
                chat=chat_of(row),
                id=row.message_id,
                author_id=row.person,
                text=self._cipher.decrypt(row.text),
                sent_at=row.sent_at,
                addressed=row.is_addressed,
                command=row.command,
                thread_id=row.thread_id or None,
                reply_to_id=row.reply_to_id,
                is_forwarded=row.is_forwarded,
            )
            for row in rows
        ]

    async def read(self, chat: Chat | None = None) -> list[LoggedMessage]:
        """All at once, in the order logged. A chat's rows are bounded; the whole log's are not."""
        return [message async for page in self.pages(chat) for message in page]

    async def pages(
        self, chat: Chat | None = None, *, last: int | None = None
    ) -> AsyncIterator[list[LoggedMessage]]:
        """In the order logged. No transaction stays open between pages to hold up an erasure."""
        ids = select(messages.c.id)
        if chat is not None:
            ids = ids.where(messages.c.chat == chat.key)
        async with self._database.read() as connection:
            if chat is None and last is None:
                newest = await connection.scalar(select(func.max(messages.c.id))) or 0
                wanted = [
                    messages.c.id.between(start + 1, start + PAGE_ROWS)
                    for start in range(0, newest, PAGE_ROWS)
                ]
            else:
                found = await connection.scalars(ids.order_by(messages.c.id.desc()).limit(last))
                chosen = found.all()[::-1]
                wanted = [
                    messages.c.id.in_(chosen[start : start + PAGE_ROWS])
                    for start in range(0, len(chosen), PAGE_ROWS)
                ]
        for page in wanted:
            async with self._database.read() as connection:
                rows = await connection.execute(
                    select(*_COLUMNS).where(page).order_by(messages.c.id)
                )
            yield [self._logged(list(row)) for row in rows.all()]

    async def drain(self) -> None:
        await self._arrivals.drain()
        await self._outcomes.drain()

    def _logged(self, values: list[Any]) -> LoggedMessage:
        values[_TEXT] = self._cipher.decrypt(values[_TEXT])
        return LoggedMessage(*values)

    def _write_arrivals(
        self, batches: list[Sequence[Arrival]], connection: Connection
    ) -> list[list[bool]]:
        arrivals = [arrival for batch in batches for arrival in batch]
        overheard = [message for message, state in arrivals if state == "overheard"]
        agreed = self._agreed_to_listening(connection, overheard)
        kept = [
            (message, state)
            for message, state in arrivals
            if state != "overheard" or (message.chat.key, message.author_id) in agreed
        ]
        new = set()
        if kept:
            self._chats.insert(connection, (message.chat for message, _ in kept))
            rows = [self._arrival_row(message, state) for message, state in kept]
            new = {tuple(row) for row in connection.execute(self._insert_new, rows)}

        def is_first(message: Message) -> bool:
            key = (message.chat.key, message.id)
            found = key in new
            new.discard(key)
            return found

        return [[is_first(message) for message, _ in batch] for batch in batches]

    def _agreed_to_listening(
        self, connection: Connection, overheard: list[Message]
    ) -> set[tuple[str, str]]:
        heard = [it for it in overheard if self._consents.may_learn_on(it.chat.platform)]
        if not heard:
            return set()
        records = self._chats.read(connection, list({message.chat.key for message in heard}))
        listening = [key for key, record in records.items() if record.settings.listen]
        if not listening:
            return set()
        query = select(consents.c.chat, consents.c.person).where(
            consents.c.chat.in_(listening),
            consents.c.person.in_({message.author_id for message in heard}),
            consents.c.covers_listening,
        )
        return {(chat, person) for chat, person in connection.execute(query)}

    def _arrival_row(self, message: Message, state: State) -> dict[str, object]:
        return {
            "chat": message.chat.key,
            "thread_id": message.thread_id or "",
            "message_id": message.id,
            "reply_to_id": message.reply_to_id,
            "is_bot": False,
            "person": message.author_id,
            "command": message.command,
            "text": self._cipher.encrypt(message.text),
            "sent_at": message.sent_at,
            "state": state,
            "is_addressed": message.addressed,
            "is_forwarded": message.is_forwarded,
        }

    def _write_outcomes(self, outcomes: list[_Outcome], connection: Connection) -> list[None]:
        settled = [
            {"in_chat": message.chat.key, "settled_id": message.id, "state": state}
            for message, state, _ in outcomes
            if message.addressed
        ]
        if replies := [reply for _, _, reply in outcomes if reply]:
            connection.execute(self._insert, replies)
        if settled:
            connection.execute(_SETTLE, settled)
        return [None] * len(outcomes)
