"""What the stand-ins share: a server that can be made to fail, and rooms that collect replies."""

import asyncio
import inspect
import itertools
import json
import time
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field

from aiohttp import web

ALICE, BOB = 1001, 1002  # a person is any number
WAIT_SECONDS = 60


async def eventually(condition, seconds=WAIT_SECONDS):
    """Wait for `condition()`, which may be async, to be true, and return its value."""
    async with asyncio.timeout(seconds):
        while True:
            value = condition()
            if value := await value if inspect.isawaitable(value) else value:
                return value
            await asyncio.sleep(0.03)


def as_json(body, status=200, headers=None):
    """With no charset, as discord.py wants exactly this content type."""
    headers = {"Content-Type": "application/json"} | (headers or {})
    return web.Response(body=json.dumps(body).encode(), status=status, headers=headers)


@dataclass
class Post:
    """A message in a room, from a person or the bot, or the toast that a button showed."""

    id: int | None
    text: str
    payload: dict = field(default_factory=dict, repr=False)  # the message, as the platform has it
    request: dict = field(default_factory=dict, repr=False)  # what the bot sent to make it
    buttons: dict = field(default_factory=dict)  # label -> data
    reply_to: int | None = None
    is_private: bool = False
    at: float = field(default_factory=time.perf_counter, repr=False)

    def button(self, label):
        """The data of the first button whose label holds `label`."""
        return next(data for text, data in self.buttons.items() if label.lower() in text.lower())


class Room:
    """A chat. Subclasses add `say`, `tell`, `edit` and `press`."""

    def __init__(self, server, id):
        self.server = server
        self.id = id
        self.key = f"{server.platform}:{id}"
        self.replies = []
        self.times_typing = 0
        self._unread = asyncio.Queue()

    async def ask(self, text, **how):
        """Address the bot, with a message or a /command, and return its reply."""
        self.tell(text, **how)
        return await self.next_reply()

    async def next_reply(self, seconds=WAIT_SECONDS):
        return await asyncio.wait_for(self._unread.get(), seconds)

    def receive(self, post):
        if self.server.keeps_history:
            self.replies.append(post)
        self._unread.put_nowait(post)


@dataclass
class Fault:
    status: int | None = None  # None goes on to answer as usual, after the delay
    delay: float = 0
    retry_after: float | None = None
    is_from_proxy: bool = False  # an HTML page rather than the platform's JSON


class Server:
    platform = ""

    def __init__(self, *, checks_specs=True, keeps_history=True):
        self.checks_specs = checks_specs
        self.keeps_history = keeps_history
        self.calls = Counter()
        self.violations = []
        self.missing = set()  # calls that get a 404
        self.is_revoked = False
        self.port = 0
        self.rooms = {}
        self._faults = defaultdict(deque)
        self._ids = itertools.count(1)

    async def __aenter__(self):
        await self.start()
        return self

    async def __aexit__(self, kind, *_):
        await self.stop()
        assert kind or not self.violations, self.violations

    async def start(self):
        """After `stop`, comes back on the same port."""
        app = web.Application()
        app.add_routes(self._routes())
        self._runner = web.AppRunner(
            app, access_log=None, handler_cancellation=True, shutdown_timeout=0.01
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port, backlog=1024).start()
        self.port = self._runner.addresses[0][1]

    async def stop(self):
        await self._runner.cleanup()

    def fail(self, call, status=None, *, times=1, **how):
        """Make the next requests for `call` fail or stall; see `Fault`."""
        self._faults[call].extend([Fault(status, **how)] * times)

    async def _fault(self, call):
        """Count a call, and return the failure that is in store for it, if any."""
        self.calls[call] += 1
        if call in self.missing:
            return self._failure(Fault(404))
        if self.is_revoked:
            return self._failure(Fault(401))
        if not self._faults[call]:
            return None
        fault = self._faults[call].popleft()
        await asyncio.sleep(fault.delay)
        if fault.is_from_proxy:
            headers = {"Retry-After": str(fault.retry_after)} if fault.retry_after else {}
            return web.Response(status=fault.status, text="<html>Try later</html>", headers=headers)
        return self._failure(fault) if fault.status else None
