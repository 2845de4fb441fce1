"""Replies a second, latency and memory of `chinwag serve`, through the stand-ins, with the log on.

Half of the chats are on Telegram and half on Discord. Each sends its next message when the last
is answered. Memory is read from /proc, so this needs Linux.
"""

import asyncio
import itertools
import os
import re
import statistics
import tempfile
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from unittest.mock import patch

from benchmarks.replies import held_out_messages
from benchmarks.shell import isolated
from benchmarks.table import Bench, ratio_row, row
from tests.standins import Discord, Room, Service, Telegram

AT_ONCE = 64
ROUNDS = 3
MOST_MEGABYTES = 250
FLAT = 0.02  # the growth allowed from the first half of the long run to the second
EVERY_STARTER = ("hello", "你好", "/headline crime has become", "/write ROMEO:", "/write 悟空道")


def under_load(bench: Bench) -> list[str]:
    return asyncio.run(_under_load(bench))


def over_a_long_run(bench: Bench) -> list[str]:
    return asyncio.run(_over_a_long_run(bench))


async def _under_load(bench: Bench) -> list[str]:
    texts, counts = _texts(bench), {1: 5 * bench.messages, AT_ONCE: 20 * bench.messages}
    seconds, latencies, readings = dict.fromkeys(counts, 0.0), [], []
    async with _warm_service(bench) as (service, new_chat):
        chats = deque(new_chat() for _ in range(AT_ONCE))
        for _, (at_once, count) in itertools.product(range(ROUNDS), counts.items()):
            start = time.perf_counter()
            waits = await _converse(chats, texts, count, at_once)
            seconds[at_once] += time.perf_counter() - start
            latencies += waits if at_once > 1 else []
            readings.append(_resident(service))
    alone, together = (ROUNDS * counts[at_once] / seconds[at_once] for at_once in counts)
    p99 = statistics.quantiles(latencies, n=100, method="inclusive")[-1]
    return [
        ratio_row(
            f"Replies a second, {AT_ONCE} chats at once", f"{together:.0f}",
            f"One chat at a time: {alone:.0f}", together / alone, 2,
        ),
        row(
            "Their latency", f"p50 {1e3 * statistics.median(latencies):.0f} ms", "",
            f"p99 {1e3 * p99:.0f} ms", "under 1 s", p99 < 1,
        ),
        _memory_row("Most memory of `serve` in that", max(_megabytes(readings))),
    ]  # fmt: skip


async def _over_a_long_run(bench: Bench) -> list[str]:
    texts, stretch, readings = _texts(bench), 25 * bench.messages, []
    async with _warm_service(bench) as (service, new_chat):
        chats = deque(new_chat() for _ in range(10 * stretch))
        for _ in range(100):
            await _converse(chats, texts, stretch, AT_ONCE)
            readings.append(_resident(service))
    sizes = _megabytes(readings)
    first, second = statistics.mean(sizes[:50]), statistics.mean(sizes[50:])
    what = f"Most memory over {100 * stretch:,} messages in {len(chats):,} chats"
    return [
        _memory_row(what, max(sizes)),
        row(
            "Its mean in the second half", f"{second:.0f} MB", f"The first half: {first:.0f} MB",
            f"{second / first - 1:+.1%}", f"under {FLAT:.0%}", second / first - 1 < FLAT,
        ),
    ]  # fmt: skip


@asynccontextmanager
async def _warm_service(bench: Bench) -> AsyncIterator[tuple[Service, Callable[[], Room]]]:
    """A service that has loaded every starter, and a way to open a new chat with it."""
    settings = {"CHINWAG_DEVICE": bench.device, "CHINWAG_LOG_LEVEL": "warning"}
    with (
        tempfile.TemporaryDirectory() as home,
        patch.dict(os.environ, isolated(Path(home))["env"], clear=True),
    ):
        async with (
            Telegram(checks_specs=False, keeps_history=False) as telegram,
            Discord(checks_specs=False, keeps_history=False) as discord,
            Service(telegram, discord, env=settings) as service,
        ):
            people = itertools.count(10_000)

            def new_chat() -> Room:
                person = next(people)
                return (telegram if person % 2 else discord).direct(person)

            for chat, text in itertools.product((new_chat(), new_chat()), EVERY_STARTER):
                await chat.ask(text)
            yield service, new_chat
            if " ERROR " in service.log:  # an apology is quick to send, and flatters every figure
                raise RuntimeError("The service reported errors, so the figures don't count.")


async def _converse(
    idle: deque[Room], texts: Iterator[str], count: int, at_once: int
) -> list[float]:
    """Send `count` messages, `at_once` at a time, and return how long each reply took."""
    latencies = []
    turns = iter(range(count))

    async def person() -> None:
        for _ in turns:
            chat, start = idle.popleft(), time.perf_counter()
            latencies.append((await chat.ask(next(texts))).at - start)
            idle.append(chat)

    await asyncio.gather(*(person() for _ in range(at_once)))
    return latencies


def _resident(service: Service) -> tuple[float, float]:
    """Megabytes of the service's own, and of libraries' files."""
    status = Path(f"/proc/{service.process.pid}/status").read_text()
    own, files = (int(re.findall(rf"Rss{it}:\s+(\d+)", status)[0]) for it in ("Anon", "File"))
    return own * 1024 / 1e6, files * 1024 / 1e6


def _megabytes(readings: Sequence[tuple[float, float]]) -> list[float]:
    """The kernel may page idle libraries out, which would hide growth, so they count in full."""
    files = max(files for _, files in readings)
    return [own + files for own, _ in readings]


def _memory_row(what: str, megabytes: float) -> str:
    target = f"under {MOST_MEGABYTES} MB"
    loaded = "both platforms, every starter"
    return row(what, loaded, "", f"{megabytes:.0f} MB", target, megabytes < MOST_MEGABYTES)


def _texts(bench: Bench) -> Iterator[str]:
    return itertools.cycle(held_out_messages(bench, 12_007))  # a prime, so that chats' talk varies
