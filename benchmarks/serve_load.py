"""Replies a second, latency and memory of `chinwag serve`, through the stand-ins, with the log on.

    python -m benchmarks.serve_load speed
    python -m benchmarks.serve_load memory --messages 100000 --chats 10000

Half of the chats are on Telegram and half on Discord. Each sends its next message when the last
is answered. Memory and CPU time are the service's own, from /metrics, which has them on Linux.
CHINWAG_* variables pass through to the service.
"""

import argparse
import asyncio
import itertools
import random
import statistics
import tempfile
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from tests.standins import Discord, Room, Service, Telegram

AT_ONCE = 64
OPENINGS = ("do you like", "what do you think of", "i can't stop thinking about", "tell me about")
TOPICS = ("old films", "my neighbour's dog", "cooking", "the rain", "night trains", "football")
ENDINGS = ("", " these days", " at the weekend", ", to be honest", " when you are tired")
EVERY_STARTER = ("hello", "你好", "/headline crime has become", "/write ROMEO:", "/write 悟空道")


def messages(file: Path | None) -> Iterator[str]:
    lines = (
        [line for line in file.read_text("utf-8").splitlines() if line.strip()]
        if file
        else [f"{a} {b}{c}" for a, b, c in itertools.product(OPENINGS, TOPICS, ENDINGS)]
    )
    random.Random(0).shuffle(lines)
    return itertools.cycle(lines)


@asynccontextmanager
async def warm_service() -> AsyncIterator[tuple[Service, Callable[[], Room]]]:
    """A service that has loaded every starter, and a way to open a new chat with it."""
    with tempfile.TemporaryDirectory() as home:
        env = {"CHINWAG_HOME": home, "CHINWAG_KEY": "benchmark", "CHINWAG_LOG_LEVEL": "warning"}
        async with (
            Telegram(checks_specs=False, keeps_history=False) as telegram,
            Discord(checks_specs=False, keeps_history=False) as discord,
            Service(telegram, discord, env=env) as service,
        ):
            people = itertools.count(10_000)

            def new_chat() -> Room:
                person = next(people)
                return (telegram if person % 2 else discord).direct(person)

            for chat, text in itertools.product((new_chat(), new_chat()), EVERY_STARTER):
                await chat.ask(text)
            _require_no_errors(service)
            yield service, new_chat
            _require_no_errors(service)


def _require_no_errors(service: Service) -> None:
    """An apology is quick to send, and would flatter every figure."""
    if " ERROR " in service.log:
        raise RuntimeError("The service reported errors, so the figures don't count.")


async def usage(service: Service) -> tuple[float, float]:
    """Resident megabytes, and CPU seconds so far."""
    families = text_string_to_metric_families((await service.get("/metrics"))[1])
    values = {sample.name: sample.value for family in families for sample in family.samples}
    return values["process_resident_memory_bytes"] / 1e6, values["process_cpu_seconds_total"]


async def converse(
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


def percentile(values: Sequence[float], rank: int) -> float:
    return statistics.quantiles(values, n=100, method="inclusive")[rank - 1]


async def speed(texts: Iterator[str], count: int) -> None:
    print("| Chats at once | Replies a second | Ratio | p50 ms | p99 ms | CPU ms a reply | MB |")
    print("|---|---|---|---|---|---|---|")
    async with warm_service() as (service, new_chat):
        rates = []
        for at_once, total in ((1, max(count // 4, 2)), (AT_ONCE, count)):
            chats = deque(new_chat() for _ in range(AT_ONCE))
            (_, cpu_before), start = await usage(service), time.perf_counter()
            latencies = await converse(chats, texts, total, at_once)
            rates.append(total / (time.perf_counter() - start))
            megabytes, cpu = await usage(service)
            print(
                f"| {at_once} | {rates[-1]:.1f} | {rates[-1] / rates[0]:.2f} "
                f"| {1e3 * percentile(latencies, 50):.0f} | {1e3 * percentile(latencies, 99):.0f} "
                f"| {1e3 * (cpu - cpu_before) / total:.1f} | {megabytes:.0f} |"
            )


async def memory(texts: Iterator[str], count: int, chat_count: int) -> None:
    print("| Messages | Resident MB |\n|---|---|")
    async with warm_service() as (service, new_chat):
        print(f"| all starters loaded | {(await usage(service))[0]:.0f} |")
        chats = deque(new_chat() for _ in range(chat_count))
        for tenth in range(1, 11):
            await converse(chats, texts, count // 10, min(AT_ONCE, chat_count))
            print(f"| {tenth * (count // 10):,} | {(await usage(service))[0]:.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("what", choices=["speed", "memory"])
    parser.add_argument("--messages", type=int, help="default: 1,024 for speed, 100,000 for memory")
    parser.add_argument("--chats", type=int, default=10_000, help="for memory")
    parser.add_argument("--texts", type=Path, help="messages to send, one a line")
    options = parser.parse_args()
    texts = messages(options.texts)
    if options.what == "speed":
        asyncio.run(speed(texts, options.messages or 1_024))
    else:
        asyncio.run(memory(texts, options.messages or 100_000, options.chats))


if __name__ == "__main__":
    main()
