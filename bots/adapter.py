"""The life of a platform's connection: connect, recover, report, drain."""

import asyncio
import logging
from abc import ABC, abstractmethod
from collections.abc import Coroutine
from contextlib import suppress
from itertools import islice
from typing import Any, ClassVar

from bots.delivery import TYPING_SECONDS, Outlet, backoff, optional
from bots.dispatch import Dispatcher
from bots.recent import Recent
from core.chat.engine import Engine
from core.errors import ChinwagError
from core.events import Message, Notice, PlatformName

log = logging.getLogger(__name__)

DRAIN_SECONDS = 7  # Docker kills a container ten seconds after SIGTERM
MENU_TRIES = 10
NOTICE_SECONDS = 3
REFUSED_PAUSE_SECONDS = 300


class Refused(ChinwagError):
    """The platform turns the bot away, and will until the operator does something."""


class Adapter(ABC):
    platform: ClassVar[PlatformName]

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.dispatcher = Dispatcher(engine, self.platform)
        self.typing: Recent[asyncio.Task[None]] = Recent(TYPING_SECONDS)
        self._problem: str | None = "Connecting."
        self._has_started = False
        self._pauses = backoff()
        self._background: list[asyncio.Task[Any]] = []

    @property
    def problem(self) -> str | None:
        """Why the platform isn't being served, in a sentence."""
        return self._problem or self.dispatcher.problem

    async def run(self) -> None:
        """Serve until cancelled. Raises Refused if the bot is turned away from the start."""
        self._in_background(self.dispatcher.run())
        try:
            while True:
                pause = await self._listen_until_trouble()
                await asyncio.sleep(pause)
        finally:
            await self.dispatcher.drain(DRAIN_SECONDS)
            for task in self._background:
                task.cancel()
            await asyncio.gather(*self._background, return_exceptions=True)
            await self._disconnect()

    @abstractmethod
    async def _listen(self) -> None:
        """Sign in, call `_start`, and offer events. Foreseen trouble raises a ChinwagError."""

    @abstractmethod
    async def _disconnect(self) -> None: ...

    @abstractmethod
    async def _register_commands(self) -> None: ...

    @abstractmethod
    def _outlet_for(self, event: Message | Notice) -> Outlet:
        """The way back for an event that comes from the database rather than the platform."""

    async def _listen_until_trouble(self) -> float:
        """Returns how long to wait before the next try."""
        try:
            await self._listen()
        except Refused as error:
            if not self._has_started:
                self._problem = str(error)
                raise
            self._report(str(error))
            return REFUSED_PAUSE_SECONDS
        except ChinwagError as error:
            self._report(str(error))
        except Exception as error:
            self._report(f"The {self.platform.title()} connection failed. Trying again.", error)
        return next(self._pauses)

    async def _start(self, introduction: str) -> None:
        """After the first sign-in, pick up where the last run stopped."""
        if self._has_started:
            return
        for message in await self.engine.unanswered(self.platform):
            self.dispatcher.answer(message, self._outlet_for(message))
        self._has_started = True
        log.info("%s", introduction)
        self._in_background(self._publish_menu())
        self._in_background(self._pass_on_notices())

    async def _publish_menu(self) -> None:
        """Discord has no slash commands without it, so a passing fault must not be the end."""
        for pause in islice(backoff(), MENU_TRIES):
            with suppress(Exception):
                await self._register_commands()
                return
            await asyncio.sleep(pause)
        log.warning("Could not register the commands with %s.", self.platform.title())

    async def _pass_on_notices(self) -> None:
        while True:
            for notice in await optional(self.engine.notices(self.platform), "read notices") or ():
                self.dispatcher.answer(notice, self._outlet_for(notice))
            await asyncio.sleep(NOTICE_SECONDS)

    def _report(self, problem: str, error: Exception | None = None) -> None:
        if problem != self._problem:
            log.error("%s", problem, exc_info=error)
        self._problem = problem

    def _report_well(self) -> None:
        if self._problem:
            log.info("Listening on %s.", self.platform.title())
            self._problem = None
            self._pauses = backoff()

    def _in_background(self, work: Coroutine[Any, Any, Any]) -> None:
        self._background.append(asyncio.create_task(work))
