"""Retrains that the operator asks for, and waits for, on the command line."""

import asyncio
import sys
from collections.abc import Callable

from chinwag.retraining.chats import is_due, learning_chat
from chinwag.retraining.job import Result, run_job
from chinwag.retraining.worker import POLL_SECONDS
from chinwag.settings import Settings
from chinwag.storage import open_store
from core.errors import ChinwagError
from core.events import TERMINAL, Chat
from core.generation.hardware import resolve_device
from core.store import Store
from core.store.jobs import PAIRS_PER_RETRAIN


async def retrain_chats(settings: Settings, key: str | None, *, force: bool) -> None:
    resolve_device(settings.device)  # so that a missing GPU is reported before anything is queued
    async with open_store(settings) as store:
        chats = [await learning_chat(store, key)] if key else await _wanted(store, force=force)
        if not chats and force:
            raise ChinwagError("No chat has talk to learn from. Say something in `chinwag chat`.")
        if not chats:
            _tell(
                f"No chat is due: that takes {PAIRS_PER_RETRAIN} new pairs. "
                "Name one with --chat, or add --force."
            )
        faults = []
        for chat in chats:
            result = await _run(store, settings, chat, force=force)
            if result is None:
                print(f"{chat.key}: the worker ran it. `chinwag models list` shows the result.")
                continue
            for line in result.outcome.tally.lines() if result.outcome else ():
                _tell(line)
            if result.verdict == "failed" or (key and result.verdict == "too little"):
                faults.append(f"{chat.key}: {result.text}")
            else:
                print(f"{chat.key}: {result.text}", flush=True)
        if faults:
            raise ChinwagError("\n".join(faults))


async def _wanted(store: Store, *, force: bool) -> list[Chat]:
    """A stranger's direct chat is never among them: it has to be named."""
    jobs = await store.jobs.unfinished()
    chats = [job.chat for job in jobs if job.state == "queued"]
    in_hand = [] if force else [job.chat for job in jobs]  # due, but only until that job ends
    for chat in (*await store.consents.groups(), TERMINAL):
        is_wanted = await store.statistics.totals(chat) if force else await is_due(store, chat)
        if is_wanted and chat not in chats + in_hand:
            chats.append(chat)
    return chats


async def _run(store: Store, settings: Settings, chat: Chat, *, force: bool) -> Result | None:
    """None if another process took the job."""
    job_id = await store.jobs.queue(chat, "operator", force=force)
    job = await store.jobs.claim(job_id)
    if job is None:
        _tell("Waiting for another retrain to end.")
    while job is None:
        if job_id not in {it.id for it in await store.jobs.unfinished()}:
            return None
        await asyncio.sleep(POLL_SECONDS)
        job = await store.jobs.claim(job_id)
    if chat == TERMINAL:
        await store.jobs.take_notices("terminal")  # news of an earlier retrain would now mislead
    _tell(f"Retraining {chat.key}.")
    return await run_job(
        store, settings, job, is_watched=True, on_stop="failed", on_progress=_in_quarters()
    )


def _in_quarters() -> Callable[[float], None]:
    told = 0

    def report(progress: float) -> None:
        nonlocal told
        if (quarters := int(4 * progress)) > told:
            told = quarters
            _tell(f"Trained {told / 4:.0%}.")

    return report


def _tell(line: str) -> None:
    print(line, file=sys.stderr)
