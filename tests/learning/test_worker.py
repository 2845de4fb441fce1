"""The queue's worker, and its real child process."""

import asyncio
import multiprocessing

import pytest

from chinwag.retraining import job, worker
from core.events import Chat
from tests.learning.talk import overhear, small_talk
from tests.standins import eventually
from tests.store.rows import GROUP, OTHER, train


@pytest.fixture
async def under_way(store, settings, run, chat_model, monkeypatch):
    """A chat with a good version from `old`, and a retrain whose child is running."""
    monkeypatch.setattr(job, "HEARTBEAT_SECONDS", 0.05)
    good = await train(store, ["old"], model=chat_model, language=None)
    await overhear(store, small_talk(20))
    running = asyncio.create_task(run(reason="asked", force=True))
    (child,) = await eventually(multiprocessing.active_children)
    yield running, child
    assert not multiprocessing.active_children()
    assert await store.versions.live(GROUP) == good
    assert list(store.home.glob("voices/*")) == [good.folder.parent]


async def test_a_killed_child_leaves_the_last_good_model(store, under_way):
    running, child = under_way
    child.kill()
    assert "killed" in (await running).text
    assert "nothing has changed" in (await store.jobs.take_notices("telegram"))[0].text


async def test_opting_out_stops_the_child_and_queues_one_rebuild(store, under_way):
    await store.erasure.opt_out(GROUP, "ann")
    assert (await under_way[0]).verdict == "cancelled"
    assert [it.reason for it in await store.jobs.unfinished()] == ["rebuild"]


async def test_a_shutdown_puts_the_job_back(store, under_way):
    under_way[0].cancel()
    await asyncio.wait([under_way[0]])
    assert [it.state for it in await store.jobs.unfinished()] == ["queued"]


async def test_only_an_allowed_group_with_enough_new_talk_retrains_by_itself(
    store, settings, on_a_thread
):
    direct, barred = Chat("telegram", "7", is_direct=True), Chat("telegram", "-300")
    for chat, pairs in ((GROUP, 110), (OTHER, 50), (direct, 110), (barred, 110)):
        await overhear(store, small_talk(pairs), chat)
    working = asyncio.create_task(worker.run_jobs(store, settings, lambda chat: chat != barred))
    try:
        (notice,) = await eventually(lambda: store.jobs.take_notices("telegram"))
    finally:
        working.cancel()
        await asyncio.wait([working])
    assert notice.chat == GROUP
    assert "110 pairs" in notice.text
    assert await worker.due_groups(store) == [barred]
    assert not await store.jobs.unfinished()
