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
from collections.abc import AsyncIterator, Callable, Iterator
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
    seconds, latencies = dict.fromkeys(counts, 0.0), []
    async with _warm_service(bench) as (service, new_chat), _watching_memory(service) as sizes:
        chats = deque(new_chat() for _ in range(AT_ONCE))
        for _, (at_once, count) in itertools.product(range(ROUNDS), counts.items()):
            start = time.perf_counter()
            waits = await _converse(chats, texts, count, at_once)
            seconds[at_once] += time.perf_counter() - start
            latencies += waits if at_once > 1 else []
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
        _memory_row("Most memory of `serve` in that", max(sizes)),
    ]  # fmt: skip


async def _over_a_long_run(bench: Bench) -> list[str]:
    texts, count = _texts(bench), 2_500 * bench.messages
    async with _warm_service(bench) as (service, new_chat), _watching_memory(service) as sizes:
        chats = deque(new_chat() for _ in range(count // 10))
        await _converse(chats, texts, count, AT_ONCE)
    first, second = map(statistics.mean, (sizes[: len(sizes) // 2], sizes[len(sizes) // 2 :]))
    what = f"Most memory over {count:,} messages in {len(chats):,} chats"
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


@asynccontextmanager
async def _watching_memory(service: Service) -> AsyncIterator[list[float]]:
    """Resident megabytes, read twice a second while the work goes on."""
    sizes: list[float] = []

    async def watch() -> None:
        libraries = 0  # the kernel may page idle ones out, which would hide growth
        while True:
            own, files = _resident_kib(service.process.pid)
            libraries = max(libraries, files)
            sizes.append((own + libraries) * 1024 / 1e6)
            await asyncio.sleep(0.5)

    watcher = asyncio.create_task(watch())
    yield sizes
    watcher.cancel()


def _resident_kib(pid: int) -> list[int]:
    status = Path(f"/proc/{pid}/status").read_text()
    return [int(re.findall(rf"Rss{kind}:\s+(\d+)", status)[0]) for kind in ("Anon", "File")]


def _memory_row(what: str, megabytes: float) -> str:
    target = f"under {MOST_MEGABYTES} MB"
    loaded = "both platforms, every starter"
    return row(what, loaded, "", f"{megabytes:.0f} MB", target, megabytes < MOST_MEGABYTES)


def _texts(bench: Bench) -> Iterator[str]:
    return itertools.cycle(held_out_messages(bench, 12_007))  # a prime, so that chats' talk varies
