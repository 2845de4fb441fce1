"""A real engine, store and tiny models, behind a platform that only writes down what is sent."""

import itertools
from contextlib import AsyncExitStack
from datetime import UTC, datetime, timedelta

import pytest

from bots.text import split_command
from chinwag.settings import load_settings
from chinwag.wiring import open_engine
from core.events import ButtonPress, Message
from tests.store.rows import GROUP

_ids = itertools.count(1)


class Room:
    """One chat, whose only admin is `ann`."""

    hears_everything = True
    addressing_help = "Just talk."

    def __init__(self, engine, chat):
        self.engine, self.store, self.chat = engine, engine.store, chat
        self.admins = {"ann"}
        self.sent = []
        self.last_id = None
        self.is_reachable = True

    def next_door(self, chat):
        return Room(self.engine, chat)

    def message(self, line, by="ann", *, addressed=True, minutes_ago=0, **more):
        text, command, _ = split_command(line)
        at = datetime.now(UTC) - timedelta(minutes=minutes_ago)
        return Message(self.chat, f"m{next(_ids)}", by, text, at, addressed, command, **more)

    async def deliver(self, *events):
        """The texts that the events drew in reply."""
        before = len(self.sent)
        for event in await self.engine.accept(events):
            await self.engine.respond(event, self)
        return [reply.text for reply in self.sent[before:]]

    async def say(self, line, by="ann", **more):
        return next(iter(await self.deliver(self.message(line, by, **more))), None)

    async def press(self, data, by="ann", on=None):
        press = ButtonPress(self.chat, f"p{next(_ids)}", by, data, on or self.last_id)
        return next(iter(await self.deliver(press)), None)

    async def log(self):
        return await self.store.log.read(self.chat)

    async def show_typing(self):
        pass

    async def send(self, reply):
        self.sent.append(reply)
        self.last_id = f"r{next(_ids)}"
        return self.last_id if self.is_reachable else None

    async def is_admin(self, user_id):
        return user_id in self.admins


@pytest.fixture
async def open_room(chat_model, headline_model, text_model):
    """Each call starts another engine on the same home, as a restart would."""
    async with AsyncExitStack() as stack:

        async def start(chat=GROUP, **settings):
            models = {"model": chat_model, "headline_model": headline_model}
            chosen = load_settings(**{**models, "text_model": text_model, "seed": 0, **settings})
            return Room(await stack.enter_async_context(open_engine(chosen)), chat)

        yield start


@pytest.fixture
async def room(open_room):
    return await open_room()


@pytest.fixture
def model_calls(monkeypatch):
    """The (model, turns, decoding) of each reply that the generator is asked for."""
    from core.generation.generator import Generator

    calls, reply = [], Generator.reply

    async def watched(self, model, turns, decoding, *rest):
        calls.append((model, list(turns), decoding))
        return await reply(self, model, turns, decoding, *rest)

    monkeypatch.setattr(Generator, "reply", watched)
    return calls
