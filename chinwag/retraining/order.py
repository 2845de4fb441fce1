"""What a job is to train on, read from the store by the process that will train."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from chinwag import shelves
from chinwag.settings import Settings
from chinwag.storage import open_store
from chinwag.wiring import checked_models
from core.events import TERMINAL
from core.starters import starter_for
from core.store import Store
from core.store.jobs import Job
from training.learning.chat_log import read_chat_log
from training.learning.retrain import Language, Order, Outcome, retrain


def carry_out(settings: Settings, job: Job, on_progress: Callable[[float], None]) -> Outcome:
    return retrain(asyncio.run(_read_order(settings, job)), on_progress)


async def own_base(store: Store, settings: Settings, job: Job) -> Path | None:
    if chosen := (await store.chats.get(job.chat)).models.get("chat"):
        return chosen
    defaults = await asyncio.to_thread(checked_models, settings, in_terminal=job.chat == TERMINAL)
    return defaults.get("chat")


async def _read_order(settings: Settings, job: Job) -> Order:
    async with open_store(settings) as store:
        kept = await store.versions.of(job.chat)
        log, base = await read_chat_log(store, job.chat), await own_base(store, settings, job)
    newest = max((version.number for version in kept if version.is_live), default=0)
    whole = [it for it in reversed(kept) if it.number <= newest and shelves.is_whole(it.folder)]
    starters: dict[Language, Path] = {"en": starter_for("chat"), "zh": starter_for("chat", "你好")}
    if whole and (made := whole[0].provenance).language:
        pinned = store.home / shelves.BASES / made.base_version
        if shelves.is_whole(pinned):
            starters[made.language] = pinned
    return Order(
        log,
        job.model_folder,
        base,
        starters,
        live=next((it.folder for it in whole), None),
        # An unproven version has learned the held-out talk, so no fair candidate could beat it.
        to_beat=next((it.folder for it in whole if it.provenance.is_proven), None),
        is_forced=job.is_forced,
        seed=settings.seed or 0,
        device=settings.device,
    )
