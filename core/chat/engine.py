"""The engine: it commits what arrives, decides when to speak, and sends one answer."""

import asyncio
import logging
import random
import time
import traceback
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from itertools import groupby
from typing import cast

from core.chat.commands import BUTTONS, COMMANDS, Command, available, run
from core.chat.commands.request import Answer, Request, fixed
from core.chat.guard import printable
from core.chat.replying import MAX_MESSAGE_CHARS
from core.chat.services import Config, Services
from core.errors import ChinwagError
from core.events import (
    ButtonPress,
    Chat,
    Deletion,
    Edit,
    Event,
    Joined,
    Left,
    Message,
    Moved,
    Notice,
    PlatformName,
    Port,
    Reply,
)
from core.generation.generator import Generator
from core.store import Store
from core.store.database import StoreError
from core.store.log import State
from core.store.schema import now

logger = logging.getLogger(__name__)

FRESH = timedelta(minutes=10)


class Engine:
    def __init__(
        self, store: Store, generator: Generator, config: Config, moves: Mapping[str, str]
    ) -> None:
        self.store = store
        self.device = generator.device
        self._services = Services(store, generator, config)
        self._allowed = config.allowed_chats
        self._moves = dict(moves)
        self._owed: set[tuple[str, str]] = set()  # committed by an `accept` that then failed
        self._dice = random.Random(config.decoding.seed)

    def allows(self, chat: Chat) -> bool:
        """A supergroup is allowed if the group that it grew from was."""
        if not self._allowed or chat.platform == "terminal":
            return True
        former = (Chat.from_key(old) for old, new in self._moves.items() if new == chat.key)
        return any(
            self._allowed & {it.key, it.id, it.scope, it.server_id} for it in (chat, *former)
        )

    def commands(self, platform: PlatformName) -> list[Command]:
        return available(self.store, platform)

    async def accept(self, events: Sequence[Event]) -> list[Event]:
        """Commit events, and return those that call for `respond`. A repeat calls for nothing."""
        wanted: list[Event] = []
        allowed = (event for event in events if self.allows(event.chat))
        try:
            for event_type, group in groupby(allowed, type):
                if event_type is Message:
                    wanted += await self._accept_messages(cast(Iterable[Message], group))
                else:
                    wanted += [event for event in group if not await self._apply(event)]
        except Exception:
            self._owed |= {(it.chat.key, it.id) for it in wanted if isinstance(it, Message)}
            raise
        return wanted

    async def respond(self, event: Event, port: Port) -> None:
        """Answer an accepted event. Within a chat, call this for one event at a time."""
        started = time.perf_counter()
        answer = await self._answer_or_apologise(event, port)
        latency_ms = round(1000 * (time.perf_counter() - started), 1)
        reply_id = None if answer is None else await port.send(answer.reply)
        if not isinstance(event, Message) or event.chat.key in self._moves:
            return
        try:
            if answer is not None and answer.said is not None:
                await self.store.log.add_reply(event, answer.said, reply_id, latency_ms)
            else:
                await self.store.log.settle(event, "answered")
        except StoreError as error:
            logger.error("A reply was sent but not logged. %s", error)

    async def skip(self, event: Event) -> None:
        """Leave an accepted event unanswered for good."""
        if isinstance(event, Message):
            await self.store.log.settle(event, "skipped")

    async def unanswered(self, platform: PlatformName) -> list[Message]:
        """The messages that were accepted before a crash, and are still worth answering."""
        worth_it = []
        for message in await self.store.log.pending(platform):
            if self.allows(message.chat) and _state_of(message) == "pending":
                worth_it.append(message)
            else:
                await self.store.log.settle(message, "skipped")
        return worth_it

    async def notices(self, platform: PlatformName) -> list[Notice]:
        return [it for it in await self.store.jobs.take_notices(platform) if self.allows(it.chat)]

    async def tidy(self) -> None:
        self._moves |= await self.store.chats.moves()  # another process may have seen them
        await self.store.departures.forget_overdue()
        await self.store.retention.tidy()

    async def _accept_messages(self, given: Iterable[Message]) -> list[Message]:
        messages = [replace(it, text=_storable(it.text)) for it in given]
        arrivals = [(message, _state_of(message)) for message in messages]
        overhearing = {message.chat for message in messages if not message.addressed}
        records = await asyncio.gather(*map(self.store.chats.get, overhearing))  # in one query
        chances = {record.chat.key: record.settings.chance for record in records}
        are_new = await self.store.log.add(arrivals)
        owed = self._owed & {(message.chat.key, message.id) for message in messages}
        self._owed -= owed
        return [
            message
            for (message, state), is_new in zip(arrivals, are_new, strict=True)
            if (state == "pending" and (is_new or (message.chat.key, message.id) in owed))
            or (state == "overheard" and self._chimes_in(message, chances[message.chat.key]))
        ]

    def _chimes_in(self, message: Message, chance: float) -> bool:
        is_talk = message.command is None and not message.is_forwarded and message.text.strip()
        return bool(is_talk) and now() - message.sent_at < FRESH and self._dice.random() < chance

    async def _apply(self, event: Event) -> bool:
        """Make the change to the store that an event calls for. False if it needs an answer."""
        match event:
            case Edit():
                await self.store.log.edit(replace(event, text=_storable(event.text)))
            case Deletion():
                await self.store.log.delete(event)
            case Moved():
                await self.store.chats.move(event.chat, event.to)
                self._services.rulebooks.drop(event.chat)
                self._services.rulebooks.drop(event.to)
                self._moves[event.chat.key] = event.to.key
            case Left():
                await self.store.departures.note(event.chat)
                self._services.rulebooks.drop(event.chat)
            case Joined():
                await self.store.departures.cancel(event.chat.scope)
                return False
            case _:
                return False
        return True

    async def _answer_or_apologise(self, event: Event, port: Port) -> Answer | None:
        try:
            return await self._answer(event, port)
        except StoreError as error:
            logger.error("%s", error)
            excuse = "I can't reach my memory just now. Please try again soon."
        except ChinwagError as error:
            return fixed(str(error), is_private=True)
        except Exception as error:  # whose own words may quote the message, so they are left out
            frames = "".join(traceback.format_tb(error.__traceback__))
            logger.error("%s in %s:\n%s", type(error).__name__, event.chat.key, frames.rstrip())
            excuse = "Something went wrong on my side. Please try again."
        return fixed(excuse, is_private=True)

    async def _answer(self, event: Event, port: Port) -> Answer | None:
        record = await self.store.chats.get(event.chat)
        book = await self._services.rulebooks.for_record(record)
        request = Request(self._services, port, record, book)
        match event:
            case Message():
                asked = replace(
                    request,
                    text=event.text.strip(),
                    person=event.author_id,
                    message_id=event.id,
                    thread_id=event.thread_id,
                    reply_to_id=event.reply_to_id,
                    is_addressed=event.addressed,
                )
                return await run(event.command or "chat", asked)
            case ButtonPress():
                name, _, text = event.data.partition(" ")
                pressed = replace(
                    request,
                    text=text,
                    person=event.author_id,
                    thread_id=event.thread_id,
                    reply_to_id=event.message_id,
                    is_press=True,
                )
                return await run(name, pressed) if name in BUTTONS else None
            case Joined():
                return await run("start", request)
            case Notice():
                lines = [line for line in event.text.splitlines() if book.guard.allows(line)]
                return Answer(Reply("\n".join(lines))) if lines else None
        return None


def _storable(text: str) -> str:
    """One character past the limit is kept, so that the message is still known to be too long."""
    return printable(text[: 2 * MAX_MESSAGE_CHARS])[: MAX_MESSAGE_CHARS + 1]


def _state_of(message: Message) -> State:
    if not message.addressed:
        return "overheard"
    is_withdrawal = message.command in COMMANDS and COMMANDS[message.command].is_withdrawal
    return "pending" if is_withdrawal or now() - message.sent_at < FRESH else "skipped"
