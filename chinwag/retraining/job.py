"""One claimed job: read the log, have it trained on, and promote the result if it has earned it."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from chinwag import shelves
from chinwag.retraining import wording
from chinwag.retraining.child import retrain_in_child
from chinwag.settings import Settings
from chinwag.wiring import checked_models
from core.errors import ChinwagError
from core.events import TERMINAL
from core.model_folder import read_info
from core.starters import starter_for
from core.store import Store
from core.store.database import StoreError
from core.store.jobs import Job
from core.store.versions import Provenance, Version
from training.learning.chat_log import read_chat_log
from training.learning.retrain import Candidate, Language, Order, Outcome

log = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 2.0


@dataclass(frozen=True, slots=True)
class Result:
    verdict: Literal["promoted", "refused", "too little", "cancelled", "failed"]
    text: str
    outcome: Outcome | None = None


CANCELLED = Result("cancelled", "The retrain was cancelled, as someone withdrew their talk.")


async def run_job(
    store: Store,
    settings: Settings,
    job: Job,
    *,
    is_watched: bool = False,
    on_stop: Literal["queued", "failed"] = "queued",
    on_progress: Callable[[float], None] = lambda _: None,
) -> Result:
    """However it ends, the job is no longer running and leaves nothing but a promoted version.

    `is_watched` means that the caller shows the result to the operator.
    """
    try:
        try:
            result = await _while_wanted(
                store, job, asyncio.create_task(_attempt(store, settings, job, on_progress))
            )
        except ChinwagError as error:
            result = Result("failed", str(error))
        except OSError as error:
            result = Result("failed", f"{error}. Check the server's memory and disk.")
        except BaseException as error:
            stopped = "queued" if job.reason == "rebuild" else on_stop  # a rebuild is owed
            await store.jobs.finish(job.id, "failed" if isinstance(error, Exception) else stopped)
            raise
        # A finished job restarts the count of new pairs, which an early /retrain must not do.
        has_counted = result.verdict == "too little" and job.reason == "due"
        is_done = has_counted or result.verdict in ("promoted", "refused")
        was_wanted = await store.jobs.finish(
            job.id,
            "done" if is_done else "failed",
            notice=_notice(job, result, is_watched),
            pairs=result.outcome.pairs if result.outcome else None,
        )
        return result if was_wanted else CANCELLED
    finally:
        await store.retention.sweep()


def _notice(job: Job, result: Result, is_watched: bool) -> str | None:
    """A chat that did not ask hears only of a real result. A fault's cause is the operator's."""
    if job.chat == TERMINAL:
        return None if is_watched else result.text
    if result.verdict in ("too little", "failed") and job.reason in ("due", "operator"):
        return None
    return wording.FAILED if result.verdict == "failed" else result.text


async def _while_wanted(store: Store, job: Job, attempt: asyncio.Task[Result]) -> Result:
    try:
        while not (await asyncio.wait([attempt], timeout=HEARTBEAT_SECONDS))[0]:
            try:
                if not await store.jobs.heartbeat(job.id):
                    return CANCELLED
            except StoreError as error:  # promotion checks again that it is still wanted
                log.warning("%s", error)
        return attempt.result()
    finally:
        attempt.cancel()
        await asyncio.gather(attempt, return_exceptions=True)


async def _attempt(
    store: Store, settings: Settings, job: Job, on_progress: Callable[[float], None]
) -> Result:
    if not await store.versions.has_room_for(job.chat):
        raise ChinwagError("This server holds as many voices as it can. /forgetchat frees one.")
    order = await _order(store, settings, job)
    outcome = await retrain_in_child(order, on_progress)
    if (candidate := outcome.candidate) is None:
        return Result("too little", wording.too_little(outcome), outcome)
    if candidate.objection:
        return Result("refused", wording.refused(outcome, candidate), outcome)
    if order.own_base != await _own_base(store, settings, job):
        raise ChinwagError("The chat was given another base model meanwhile. Retrain it again.")
    if version := await _promote(store, job, order, outcome.pairs, candidate):
        return Result("promoted", wording.promoted(version, candidate), outcome)
    return CANCELLED


async def _order(store: Store, settings: Settings, job: Job) -> Order:
    kept = await store.versions.of(job.chat)
    newest = max((version.number for version in kept if version.is_live), default=0)
    whole = await asyncio.to_thread(
        lambda: [it for it in reversed(kept) if it.number <= newest and shelves.is_whole(it.folder)]
    )
    starters: dict[Language, Path] = {"en": starter_for("chat"), "zh": starter_for("chat", "你好")}
    if whole and (made := whole[0].provenance).language:
        pinned = store.home / shelves.BASES / made.base_version
        if await asyncio.to_thread(shelves.is_whole, pinned):
            starters[made.language] = pinned
    return Order(
        await read_chat_log(store, job.chat),
        job.model_folder,
        await _own_base(store, settings, job),
        starters,
        live=next((it.folder for it in whole), None),
        # An unproven version has learned the held-out talk, so no fair candidate could beat it.
        to_beat=next((it.folder for it in whole if it.provenance.is_proven), None),
        is_forced=job.is_forced,
        seed=settings.seed or 0,
        device=settings.device,
    )


async def _own_base(store: Store, settings: Settings, job: Job) -> Path | None:
    if chosen := (await store.chats.get(job.chat)).models.get("chat"):
        return chosen
    defaults = await asyncio.to_thread(checked_models, settings, in_terminal=job.chat == TERMINAL)
    return defaults.get("chat")


async def _promote(
    store: Store, job: Job, order: Order, pairs: int, candidate: Candidate
) -> Version | None:
    bases = store.home / shelves.BASES
    if candidate.language:
        await asyncio.to_thread(shelves.shelve, candidate.base, bases)
    provenance = Provenance(
        candidate.version,
        read_info(candidate.base).version,
        candidate.language,
        order.seed,
        pairs,
        is_proven=candidate.figures is not None,
        figures=asdict(candidate.figures) if candidate.figures else {},
    )
    version = await store.versions.promote(job, provenance, order.log.people)
    in_use = {it.provenance.base_version for it in await store.versions.all()}
    await asyncio.to_thread(shelves.clear, bases, in_use)
    return version
