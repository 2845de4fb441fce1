"""One claimed job: have a child train on the log, and promote the result if it has earned it."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Literal

from chinwag import shelves
from chinwag.retraining import wording
from chinwag.retraining.child import retrain_in_child
from chinwag.retraining.order import own_base
from chinwag.settings import Settings
from core.errors import ChinwagError
from core.events import TERMINAL
from core.model_folder import read_info
from core.store import Store
from core.store.database import StoreError
from core.store.jobs import Job
from core.store.versions import Provenance, Version
from training.learning.retrain import Candidate, Outcome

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
    outcome = await retrain_in_child(settings, job, on_progress)
    if (candidate := outcome.candidate) is None:
        return Result("too little", wording.too_little(outcome), outcome)
    if candidate.objection:
        return Result("refused", wording.refused(outcome, candidate), outcome)
    if await own_base(store, settings, job) != (None if candidate.language else candidate.base):
        raise ChinwagError("The chat was given another base model meanwhile. Retrain it again.")
    if version := await _promote(store, job, outcome.pairs, candidate):
        return Result("promoted", wording.promoted(version, candidate), outcome)
    return CANCELLED


async def _promote(store: Store, job: Job, pairs: int, candidate: Candidate) -> Version | None:
    bases = store.home / shelves.BASES
    if candidate.language:
        await asyncio.to_thread(shelves.shelve, candidate.base, bases)
    provenance = Provenance(
        candidate.version,
        read_info(candidate.base).version,
        candidate.language,
        candidate.seed,
        pairs,
        is_proven=candidate.figures is not None,
        figures=asdict(candidate.figures) if candidate.figures else {},
    )
    version = await store.versions.promote(job, provenance, candidate.people)
    in_use = {it.provenance.base_version for it in await store.versions.all()}
    await asyncio.to_thread(shelves.clear, bases, in_use)
    return version
