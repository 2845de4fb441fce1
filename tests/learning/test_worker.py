"""The queue's worker, and its real child process."""

import asyncio
import multiprocessing
import sys
from contextlib import asynccontextmanager
from datetime import timedelta

import pytest

from chinwag.retraining import job, worker
from chinwag.retraining.in_terminal import terminal_jobs
from core.events import TERMINAL, Chat
from core.store import jobs
from tests.learning.talk import overhear, small_talk
from tests.standins import Service, eventually
from tests.store.rows import GROUP, OTHER, train


@asynccontextmanager
async def working(store, settings, allows=bool):
    task = asyncio.create_task(worker.run_jobs(store, settings, allows))
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])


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


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can limit another process's files")
async def test_a_disk_that_fills_leaves_the_last_good_model(store, under_way):
    import resource

    running, child = under_way
    resource.prlimit(child.pid, resource.RLIMIT_FSIZE, (1_000, 1_000))
    assert "Check the disk's space" in (await running).text
    assert "nothing has changed" in (await store.jobs.take_notices("telegram"))[0].text
    assert len(await store.log.read(GROUP)) == 40


async def test_opting_out_stops_the_child_and_queues_one_rebuild(store, under_way):
    await store.erasure.opt_out(GROUP, "ann")
    assert (await under_way[0]).verdict == "cancelled"
    assert [it.reason for it in await store.jobs.unfinished()] == ["rebuild"]


async def test_a_shutdown_puts_the_job_back(store, under_way):
    under_way[0].cancel()
    await asyncio.wait([under_way[0]])
    assert [it.state for it in await store.jobs.unfinished()] == ["queued"]


async def test_a_rebuild_is_done_although_its_first_worker_was_killed(
    store, settings, on_a_thread, monkeypatch
):
    async def is_running():
        return [it.state for it in await store.jobs.unfinished()] == ["running"]

    await overhear(store, small_talk(20))
    await train(store, ["ann"], proven=False)
    await store.erasure.forget_person(GROUP, "ann")
    async with Service(args=["--only", "worker"]) as service:
        await eventually(is_running)
        await service.kill()
    assert await is_running()

    monkeypatch.setattr(jobs, "PRESUMED_DEAD", timedelta(0))
    async with working(store, settings):
        (notice,) = await eventually(lambda: store.jobs.take_notices("telegram"))
    assert "is live" in notice.text


async def test_a_rebuild_is_not_given_up_with_ctrl_c(store, settings):
    rebuild = await store.jobs.claim(await store.jobs.queue(GROUP, "rebuild"))
    running = asyncio.create_task(job.run_job(store, settings, rebuild, on_stop="failed"))
    await asyncio.sleep(0)
    running.cancel()
    await asyncio.wait([running])
    assert [it.state for it in await store.jobs.unfinished()] == ["queued"]


async def test_the_terminal_hears_of_a_retrain_that_was_killed(store, settings, monkeypatch):
    await store.jobs.claim(await store.jobs.queue(TERMINAL, "operator"))
    monkeypatch.setattr(jobs, "PRESUMED_DEAD", timedelta(0))
    async with terminal_jobs(store, settings):
        pass
    assert "interrupted" in (await store.jobs.take_notices("terminal"))[0].text


async def test_only_an_allowed_group_with_enough_new_talk_retrains_by_itself(
    store, settings, on_a_thread
):
    direct, barred = Chat("telegram", "7", is_direct=True), Chat("telegram", "-300")
    for chat, pairs in ((GROUP, 110), (OTHER, 50), (direct, 110), (barred, 110)):
        await overhear(store, small_talk(pairs), chat)
    async with working(store, settings, lambda chat: chat != barred):
        (notice,) = await eventually(lambda: store.jobs.take_notices("telegram"))
    assert notice.chat == GROUP
    assert "110 pairs" in notice.text
    assert await worker.due_groups(store) == [barred]
    assert not await store.jobs.unfinished()
