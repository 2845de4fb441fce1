"""The table's rows for `chinwag serve`, measured with the parts of `serve_load`."""

import asyncio
import os
import time
from collections import deque
from collections.abc import Iterator
from itertools import cycle
from unittest.mock import patch

from benchmarks.replies import held_out_messages
from benchmarks.serve_load import AT_ONCE, converse, percentile, usage, warm_service
from benchmarks.table import Bench, ratio_row, row

MOST_MEGABYTES = 250
LONG_RUN_MESSAGES, LONG_RUN_CHATS = 100_000, 10_000
FLAT = 0.02  # the growth allowed over the second half of the long run


def under_load(bench: Bench) -> list[str]:
    with patch.dict(os.environ, CHINWAG_DEVICE=bench.device):
        return asyncio.run(_under_load(_texts(bench), 30 * bench.messages))


def over_a_long_run(bench: Bench) -> list[str]:
    with patch.dict(os.environ, CHINWAG_DEVICE=bench.device):
        return asyncio.run(_over_a_long_run(_texts(bench)))


async def _under_load(texts: Iterator[str], count: int) -> list[str]:
    rates = []
    async with warm_service() as (service, new_chat):
        for at_once, total in ((1, count // 4), (AT_ONCE, count)):
            chats, start = deque(new_chat() for _ in range(AT_ONCE)), time.perf_counter()
            latencies = await converse(chats, texts, total, at_once)
            rates.append(total / (time.perf_counter() - start))
        megabytes, _ = await usage(service)
    (alone, together), p99 = rates, percentile(latencies, 99)
    return [
        ratio_row(
            f"Replies a second, {AT_ONCE} chats at once", f"{together:.0f}",
            f"One chat at a time: {alone:.0f}", together / alone, 2,
        ),
        row(
            "Their latency", f"p50 {1e3 * percentile(latencies, 50):.0f} ms", "",
            f"p99 {1e3 * p99:.0f} ms", "under 1 s", p99 < 1,
        ),
        _memory_row("Memory of `serve` after that", megabytes),
    ]  # fmt: skip


async def _over_a_long_run(texts: Iterator[str]) -> list[str]:
    readings = []
    async with warm_service() as (service, new_chat):
        chats = deque(new_chat() for _ in range(LONG_RUN_CHATS))
        for _ in range(10):
            await converse(chats, texts, LONG_RUN_MESSAGES // 10, AT_ONCE)
            readings.append((await usage(service))[0])
    growth = readings[-1] / readings[4] - 1
    return [
        _memory_row(
            f"Memory over {LONG_RUN_MESSAGES:,} messages in {LONG_RUN_CHATS:,} chats", max(readings)
        ),
        row(
            "Its growth in the second half", ", ".join(f"{it:.0f}" for it in readings) + " MB", "",
            f"{growth:+.1%}", f"under {FLAT:.0%}", growth < FLAT,
        ),
    ]  # fmt: skip


def _memory_row(what: str, megabytes: float) -> str:
    target = f"under {MOST_MEGABYTES} MB"
    loaded = "both platforms, every starter"
    return row(what, loaded, "", f"{megabytes:.0f} MB", target, megabytes < MOST_MEGABYTES)


def _texts(bench: Bench) -> Iterator[str]:
    return cycle(held_out_messages(bench, 40 * bench.messages))
