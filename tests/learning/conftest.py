import asyncio
from functools import partial

import pytest

from chinwag.retraining import child, job, order
from chinwag.settings import load_settings
from chinwag.storage import open_store
from tests.store.rows import GROUP
from training.learning import fine_tune, mixture


@pytest.fixture
def settings(chat_model, monkeypatch):
    """The tiny model is every chat's base."""
    monkeypatch.setenv("CHINWAG_MODEL", str(chat_model))
    monkeypatch.setenv("CHINWAG_DEVICE", "cpu")
    monkeypatch.setattr(child, "NICENESS", 1)
    return load_settings()


@pytest.fixture
async def store():
    async with open_store(load_settings()) as store:
        yield store


@pytest.fixture
def on_a_thread(monkeypatch):
    """Spares each retrain the seconds that a child takes to import torch."""
    monkeypatch.setattr(job, "retrain_in_child", partial(asyncio.to_thread, order.carry_out))
    monkeypatch.setattr(mixture, "LEAST_TOKENS", 2_500)
    monkeypatch.setattr(fine_tune, "LEARNING_RATE", 0.02)  # as befits so small a model


@pytest.fixture
def run(store, settings):
    async def run(chat=GROUP, reason="operator", *, force=False):
        claimed = await store.jobs.claim(await store.jobs.queue(chat, reason, force=force))
        return await job.run_job(store, settings, claimed)

    return run
