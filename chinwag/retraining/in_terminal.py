"""`chinwag chat` runs the terminal's own retrains, so that /retrain needs no service."""

import asyncio
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from chinwag.settings import Settings
from core.errors import ChinwagError
from core.events import TERMINAL
from core.store import Store

POLL_SECONDS = 1.0


@asynccontextmanager
async def terminal_jobs(store: Store, settings: Settings) -> AsyncIterator[None]:
    """Run the terminal's retrains beside the block, and see the last one through after it."""
    has_left = asyncio.Event()

    async def run_waiting() -> bool:
        """True if a job must wait on, behind another process's. A claim also buries a dead job."""
        for unfinished in (it for it in await store.jobs.unfinished() if it.chat == TERMINAL):
            if job := await store.jobs.claim(unfinished.id):
                from chinwag.retraining.job import run_job  # kept off the way to the first reply

                await run_job(store, settings, job, on_stop="failed")
            elif unfinished.state == "queued":
                return True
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
