import asyncio
from datetime import timedelta

import pytest

from core.errors import ChinwagError
from core.events import Notice
from core.store import jobs, versions
from tests.store.rows import GROUP, OTHER, train


async def test_a_chat_waits_for_one_job_at_most(store):
    first = await store.jobs.queue(GROUP, "due")
    assert await store.jobs.queue(GROUP, "asked", force=True) == first
    assert (await store.jobs.get(first)).is_forced


async def test_one_job_runs_at_a_time_across_processes(store, reopen):
    for chat in (GROUP, OTHER):
        await store.jobs.queue(chat, "asked")
    async with reopen() as second:
        claims = await asyncio.gather(store.jobs.claim(), second.jobs.claim())
    (job,) = filter(None, claims)
    await store.jobs.finish(job.id, "done")
    assert [job.chat, (await store.jobs.claim()).chat] == [GROUP, OTHER]


async def test_a_job_whose_process_died_frees_the_queue(store, monkeypatch):
    dead = await store.jobs.claim(await store.jobs.queue(GROUP, "asked"))
    await store.jobs.queue(OTHER, "asked")
    assert await store.jobs.claim() is None
    monkeypatch.setattr(jobs, "PRESUMED_DEAD", timedelta(0))
    assert (await store.jobs.claim()).chat == OTHER
    assert (await store.jobs.get(dead.id)).state != "running"


async def test_a_rebuild_whose_process_died_starts_again_but_not_for_ever(store, monkeypatch):
    await store.jobs.queue(GROUP, "rebuild", force=True)
    await store.jobs.queue(GROUP, "operator")
    monkeypatch.setattr(jobs, "PRESUMED_DEAD", timedelta(0))
    tries = [await store.jobs.claim() for _ in range(jobs.FAILED_REBUILDS_PER_DAY)]
    assert {(job.reason, job.is_forced) for job in tries} == {("rebuild", True)}
    assert len({job.workspace for job in tries}) == len(tries)
    assert await store.jobs.take_notices("telegram") == []
    assert await store.jobs.claim() is None
    assert "interrupted" in (await store.jobs.take_notices("telegram"))[0].text


async def test_retrains_per_hour_are_bounded_except_for_the_operator(store):
    for _ in range(jobs.CHAT_RETRAINS_PER_HOUR):
        job = await store.jobs.claim(await store.jobs.queue(GROUP, "asked"))
        await store.jobs.finish(job.id, "done")
    with pytest.raises(ChinwagError, match="in an hour"):
        await store.jobs.queue(GROUP, "asked")
    assert await store.jobs.queue(GROUP, "operator")


async def test_a_result_is_announced_once_where_it_was_asked_for(store):
    job = await store.jobs.claim(await store.jobs.queue(GROUP, "asked", thread_id="7"))
    await store.jobs.finish(job.id, "done", notice="It went well.")
    assert await store.jobs.take_notices("discord") == []
    assert await store.jobs.take_notices("telegram") == [Notice(GROUP, "It went well.", "7")]
    assert await store.jobs.take_notices("telegram") == []


async def test_old_versions_are_pruned_and_rollback_walks_back_to_the_base(store):
    made = [await train(store, ["ann"]) for _ in range(versions.VERSIONS_PER_VOICE + 1)]
    assert [it.folder.exists() for it in made] == [False] + [True] * versions.VERSIONS_PER_VOICE
    for earlier in reversed(made[1:-1]):
        assert (await store.versions.roll_back(GROUP)).id == earlier.id
    assert await store.versions.roll_back(GROUP) is None
    with pytest.raises(ChinwagError, match="nothing to undo"):
        await store.versions.roll_back(GROUP)
    with pytest.raises(ChinwagError, match="no such version"):
        await store.versions.roll_back(GROUP, 1)
    assert (await store.versions.roll_back(GROUP, 3)).provenance == made[2].provenance


async def test_voices_are_bounded(store, monkeypatch):
    monkeypatch.setattr(versions, "MAX_VOICES", 1)
    await train(store, ["ann"])
    assert await store.versions.has_room_for(GROUP)
    assert not await store.versions.has_room_for(OTHER)
