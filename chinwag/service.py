"""`chinwag serve`: the platforms and the worker, in one process over one engine."""

import asyncio
import gc
import logging
import signal
import sys
from collections.abc import Collection
from functools import partial

from bots.adapter import Adapter, Refused
from chinwag.health import serve_health
from chinwag.retraining.worker import run_jobs
from chinwag.settings import Settings
from chinwag.wiring import open_engine
from core.chat.engine import Engine
from core.errors import ChinwagError

log = logging.getLogger(__name__)

TIDY_SECONDS = 3_600
PING_SECONDS = 3


async def serve(settings: Settings, parts: Collection[str]) -> None:
    """Run until SIGTERM or Ctrl-C, or until every platform has turned the bot away at the start."""
    stop = _stop_on_signals()
    async with open_engine(settings) as engine:
        log.info("Running the models on %s.", engine.device)
        adapters = make_adapters(settings, engine, parts)
        problems = partial(_find_problems, engine, adapters)
        async with serve_health(settings.health_host, settings.health_port, problems):
            gc.freeze()  # with the imports out of its way, the collector can afford to run often
            gc.set_threshold(2_000)
            tasks = []
            if "worker" in parts:
                tasks.append(asyncio.create_task(_keep_tidy(engine)))
                tasks.append(asyncio.create_task(run_jobs(engine.store, settings, engine.allows)))
            if adapters:
                tasks.append(asyncio.create_task(_run_platforms(adapters)))
            await _run_until(stop, tasks)


def make_adapters(settings: Settings, engine: Engine, parts: Collection[str]) -> list[Adapter]:
    """Each library takes tens of megabytes, so it is imported only if it will be used."""
    adapters: list[Adapter] = []
    if "telegram" in parts and settings.telegram:
        # httpx, which the library imports, would bring its own command line, rich and pygments.
        sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
        from bots.telegram.adapter import TelegramAdapter

        adapters.append(TelegramAdapter(engine, settings.telegram))
    if "discord" in parts and settings.discord:
        from bots.discord.adapter import DiscordAdapter

        adapters.append(DiscordAdapter(engine, settings.discord))
    return adapters


async def _run_platforms(adapters: list[Adapter]) -> None:
    running = set(adapters)

    async def run(adapter: Adapter) -> Refused | None:
        try:
            await adapter.run()
        except Refused as refusal:
            running.remove(adapter)
            if not running:
                return refusal
            log.error("%s", refusal)
        return None

    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(run(adapter)) for adapter in adapters]
    for task in tasks:
        if refusal := task.result():
            raise refusal


async def _keep_tidy(engine: Engine) -> None:
    while True:
        try:
            await engine.tidy()
        except ChinwagError as error:
            log.error("Could not expire old messages. %s", error)
        except Exception:
            log.exception("Could not expire old messages.")
        await asyncio.sleep(TIDY_SECONDS)


async def _find_problems(engine: Engine, adapters: list[Adapter]) -> dict[str, str | None]:
    problems: dict[str, str | None] = {"database": None}
    try:
        await asyncio.wait_for(engine.store.ping(), PING_SECONDS)
    except ChinwagError as error:
        problems["database"] = str(error)
    except TimeoutError:
        problems["database"] = "The database does not answer."
    return problems | {adapter.platform: adapter.problem for adapter in adapters}


def _stop_on_signals() -> asyncio.Event:
    stop = asyncio.Event()
    loop = asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM):
        try:
            loop.add_signal_handler(number, stop.set)
        except NotImplementedError:  # Windows
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
    return stop


async def _run_until(stop: asyncio.Event, tasks: list[asyncio.Task[None]]) -> None:
    everything = [*tasks, asyncio.create_task(stop.wait())]
    done, _ = await asyncio.wait(everything, return_when=asyncio.FIRST_COMPLETED)
    if stop.is_set():
        log.info("Stopping, after the replies under way.")
    for task in everything:
        task.cancel()
    await asyncio.wait(everything)
    for task in done:
        task.result()
