"""Who takes jobs from the queue: the service's worker, or the terminal for its own."""

import asyncio
import logging
import sys
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from chinwag.retraining.chats import due_groups
from chinwag.retraining.job import run_job
from chinwag.settings import Settings
from core.errors import ChinwagError
from core.events import TERMINAL, Chat
from core.store import Store

log = logging.getLogger(__name__)

POLL_SECONDS = 1.0
DUE_SECONDS = 30.0


async def run_jobs(store: Store, settings: Settings, allows: Callable[[Chat], bool]) -> None:
    """Work until cancelled. A job that is under way then goes back in the queue."""
    look_at = 0.0
    while True:
        try:
            if time.monotonic() >= look_at:
                look_at = time.monotonic() + DUE_SECONDS
                for chat in filter(allows, await due_groups(store)):
                    with suppress(ChinwagError):  # over the hourly limit, so it stays due
                        await store.jobs.queue(chat, "due")
            if await store.jobs.unfinished() and (job := await store.jobs.claim()):
                log.info("Retraining %s.", job.chat.key)
                result = await run_job(store, settings, job)
                if result.verdict == "failed":
                    log.error("The retrain of %s failed. %s", job.chat.key, result.text)
                else:
                    log.info("The retrain of %s ended: %s.", job.chat.key, result.verdict)
        except ChinwagError as error:
            log.error("Retrains must wait. %s", error)
            await asyncio.sleep(DUE_SECONDS)
        except Exception:
            log.exception("A retrain failed.")
            await asyncio.sleep(DUE_SECONDS)
        await asyncio.sleep(POLL_SECONDS)


@asynccontextmanager
async def terminal_jobs(store: Store, settings: Settings) -> AsyncIterator[None]:
    """Run the terminal's retrains beside the block, and see the last one through after it."""
    has_left = asyncio.Event()

    async def run_waiting() -> bool:
        """True if a job must wait on, behind another process's."""
        jobs = await store.jobs.unfinished()
        for waiting in (it for it in jobs if it.chat == TERMINAL and it.state == "queued"):
            if (job := await store.jobs.claim(waiting.id)) is None:
                return True
            await run_job(store, settings, job, on_stop="failed")
        return False

    async def work() -> None:
        while not has_left.is_set():
            with suppress(ChinwagError):  # the next message will meet the same fault, and say so
                await run_waiting()
            with suppress(TimeoutError):
                await asyncio.wait_for(has_left.wait(), POLL_SECONDS)
        while await run_waiting():  # noqa: ASYNC110 - only the database links the processes
            await asyncio.sleep(POLL_SECONDS)

    worker = asyncio.create_task(work())
    try:
        yield
        has_left.set()
        if not (await asyncio.wait([worker], timeout=POLL_SECONDS))[0]:
            print("Waiting for the retrain to end. Ctrl-C gives it up.", file=sys.stderr)
        await worker
    finally:
        worker.cancel()
        await asyncio.gather(worker, return_exceptions=True)
