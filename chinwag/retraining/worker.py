"""The service's worker: it queues the retrains that are due, and runs whatever is queued."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress

from chinwag.retraining.chats import due_groups
from chinwag.retraining.job import run_job
from chinwag.settings import Settings
from core.errors import ChinwagError
from core.events import Chat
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
