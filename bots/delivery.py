"""Getting a reply out through a platform that may be busy, down or unwilling."""

import asyncio
import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Iterator
from typing import TypeVar

from bots import metrics
from bots.recent import Recent
from core.events import Chat, Reply

log = logging.getLogger(__name__)
T = TypeVar("T")

FIRST_PAUSE_SECONDS = 0.5
PATIENCE_SECONDS = 300
TYPING_SECONDS = 5  # how long Telegram shows it; Discord shows it for longer
TYPING_HEAD_START_SECONDS = 0.5

ADMINS_UNKNOWN = "I couldn't check who the admins are just now. Please try again."


class TryAgain(Exception):
    """The send may work later: after `seconds`, if the platform said when."""

    def __init__(self, seconds: float | None = None) -> None:
        self.seconds = seconds


class Undeliverable(Exception):
    """The send will not work. The message says why, and never holds anyone's text."""


def backoff() -> Iterator[float]:
    seconds = FIRST_PAUSE_SECONDS
    while True:
        yield seconds
        seconds = min(2 * seconds, 30)


async def optional(call: Awaitable[T], purpose: str) -> T | None:
    """Make a call that the bot can do without."""
    try:
        return await call
    except Exception as error:
        log.debug("Could not %s (%s).", purpose, type(error).__name__)
        return None


class Outlet(ABC):
    """A `core.events.Port` on a real platform, for one event."""

    def __init__(self, chat: Chat, typing: Recent[asyncio.Task[None]]) -> None:
        self.chat = chat
        self._typing = typing

    @property
    @abstractmethod
    def hears_everything(self) -> bool: ...

    @property
    @abstractmethod
    def addressing_help(self) -> str: ...

    @abstractmethod
    async def is_admin(self, user_id: str) -> bool: ...

    @abstractmethod
    async def _type(self) -> None: ...

    @abstractmethod
    async def _send_once(self, reply: Reply) -> str | None:
        """Return the message's id, or raise TryAgain or Undeliverable."""

    async def open(self) -> None:  # noqa: B027
        """Called just before the engine responds."""

    async def close(self) -> None:  # noqa: B027
        """Called last, whether or not anything was sent."""

    async def show_typing(self) -> None:
        if self._typing.get(self.chat.id) is None:
            self._typing.put(self.chat.id, asyncio.create_task(optional(self._type(), "type")))

    async def send(self, reply: Reply) -> str | None:
        typing = self._typing.get(self.chat.id)
        if typing and not typing.done():  # or "typing" could arrive second, and linger
            await asyncio.wait([typing], timeout=TYPING_HEAD_START_SECONDS)
        try:
            message_id = await self._send_patiently(reply)
        except Undeliverable as error:
            metrics.SENDS.labels(self.chat.platform, "failed").inc()
            log.warning("Could not reply in %s: %s.", self.chat.key, error)
            return None
        metrics.SENDS.labels(self.chat.platform, "sent").inc()
        return message_id

    async def _send_patiently(self, reply: Reply) -> str | None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        pauses = backoff()
        while True:
            try:
                return await self._send_once(reply)
            except TryAgain as setback:
                pause = setback.seconds or next(pauses)
            if time.monotonic() + pause > deadline:
                raise Undeliverable("the platform is down, or limits the bot's rate for too long")
            metrics.SENDS.labels(self.chat.platform, "retried").inc()
            await asyncio.sleep(pause)
