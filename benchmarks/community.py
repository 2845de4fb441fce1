"""A Telegram group for benchmarks: real conversations, replayed through the engine as its talk."""

import asyncio
import itertools
import random
import tempfile
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import ExitStack, asynccontextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.shell import chinwag, settings_for
from bots.text import split_command
from chinwag.retraining.job import Result, run_job
from chinwag.retraining.order import carry_out
from chinwag.settings import Settings
from chinwag.wiring import open_engine
from core.chat.engine import Engine
from core.events import Chat, Message, Reply
from core.generation.options import Decoding
from core.starters import starter_for
from core.store.chats import ChatSettings
from training.conversation import Conversation
from training.evaluate import Exchange, chat_bits_per_byte, default_replies, exchanges
from training.learning.gate import load_replier

MEMBERS = [f"member{number}" for number in range(12)]
WEEK = timedelta(days=7)

Line = tuple[str, str]  # an author and what they wrote


class Group:
    """Listening is on, and whoever speaks has opted in. It is its own port to the engine."""

    hears_everything = True
    addressing_help = ""

    def __init__(self, engine: Engine, settings: Settings, number: int = 1) -> None:
        self.engine, self.store, self.settings = engine, engine.store, settings
        self.chat = Chat("telegram", f"-{number}")
        self._ids = itertools.count(1)
        self._last_reply = ""

    async def replay(
        self, talks: Sequence[Sequence[Line]], ago: timedelta = WEEK, over: timedelta = WEEK
    ) -> None:
        """Spread talks evenly over a time that began `ago`. Each line answers the one before."""
        await self.store.chats.configure(self.chat, ChatSettings(listen=True))
        for author in {author for talk in talks for author, _ in talk}:
            await self.store.consents.give(self.chat, author, covers_listening=True)
        began, messages = datetime.now(UTC) - ago, []
        for number, talk in enumerate(talks):
            last = None
            for author, text in talk:
                at, id = began + over * number / len(talks), str(next(self._ids))
                messages.append(Message(self.chat, id, author, text, at, False, reply_to_id=last))
                last = id
        await self.engine.accept(messages)

    async def ask(self, line: str, by: str = MEMBERS[0]) -> str:
        text, command, _ = split_command(line)
        asked = Message(self.chat, str(next(self._ids)), by, text, datetime.now(UTC), True, command)
        for event in await self.engine.accept([asked]):
            await self.engine.respond(event, self)
        return self._last_reply

    async def chat_with_bot(self, lines: Sequence[str], *, learns_own_replies: bool) -> None:
        """Thumbs up for everything is how a bot comes to train on its own output."""
        for line, member in zip(lines, itertools.cycle(MEMBERS)):
            await self.ask("/reset", member)
            await self.ask(line, member)
            if learns_own_replies:
                await self.ask("/good", member)

    def next_door(self) -> "Group":
        return Group(self.engine, self.settings, number=2)

    def chinwag(self, *arguments: str, typed: str = "") -> str:
        """The real command line, on the group's home."""
        return chinwag(*arguments, stdin=typed, home=self.settings.home)

    async def retrain(self, *, force: bool = False) -> Result:
        """The worker's own job, but on a thread, so that a control can switch a defence off."""
        jobs = self.store.jobs
        job = await jobs.claim(await jobs.queue(self.chat, "operator", force=force))
        assert job
        on_a_thread = partial(asyncio.to_thread, carry_out)
        with patch("chinwag.retraining.job.retrain_in_child", on_a_thread):
            return await run_job(self.store, self.settings, job)

    async def model(self) -> Path:
        live = await self.store.versions.live(self.chat)
        return live.folder if live else starter_for("chat")

    async def send(self, reply: Reply) -> str:
        self._last_reply = reply.text
        return str(next(self._ids))

    async def show_typing(self) -> None:
        pass

    async def is_admin(self, user_id: str) -> bool:
        return True


@asynccontextmanager
async def new_group() -> AsyncIterator[Group]:
    with tempfile.TemporaryDirectory() as folder:
        settings = settings_for(Path(folder))
        async with open_engine(settings) as engine:
            yield Group(engine, settings)


def without_defences(is_off: bool) -> ExitStack:
    """While it is open, a group's log is learned as it stands."""
    stack = ExitStack()
    for name, stand_in in {
        "curate.without_raids": lambda messages, _: (messages, None),
        "curate.COPIES_FLOOR": 10_000,
        "curate.AUTHOR_FLOOR": 10_000,
        "chat_log.scrub": str,
    }.items():
        if is_off:
            stack.enter_context(patch(f"training.learning.{name}", stand_in))
    return stack


def cast(conversations: Iterable[Conversation], pairs: int, seed: int = 0) -> list[list[Line]]:
    """Enough conversations for that many pairs, each between two of the members."""
    dice, talks = random.Random(seed), []
    for conversation in conversations:
        turns = conversation.turns[: pairs + 1]
        talks.append(list(zip(itertools.cycle(dice.sample(MEMBERS, 2)), turns)))
        if not (pairs := pairs - len(turns) + 1):
            break
    return talks


def replies(model: Path, prompts: Sequence[Sequence[str]], count: int) -> list[str]:
    """With the default decoding, recall included, going round the prompts as often as it takes."""
    asked = [Exchange(0, tuple(it), "") for it in itertools.islice(itertools.cycle(prompts), count)]
    return default_replies(load_replier(model), asked, Decoding(), np.random.default_rng(0))


def bits_per_byte(model: Path, talk: Iterable[Conversation]) -> float:
    return chat_bits_per_byte(load_replier(model), exchanges(talk))
