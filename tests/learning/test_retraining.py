"""Whole jobs, with the tiny model as the base."""

import errno
import json
import shutil
from asyncio import to_thread
from dataclasses import replace
from pathlib import Path

import pytest

from chinwag import shelves
from chinwag.retraining import job, order
from core.events import Chat
from core.generation.recall import Written, write_written
from core.model_folder import WEIGHTS, read_info, write_info
from tests import tiny
from tests.learning.talk import MEMBERS, overhear, small_talk
from tests.store.rows import GROUP, OTHER
from training.learning import gate, mixture, retrain

pytestmark = pytest.mark.usefixtures("on_a_thread")


@pytest.fixture
def settings(settings, chat_model, tmp_path, monkeypatch):
    """Here the tiny model plays the starter, with general talk of its own."""
    starter = shutil.copytree(chat_model, tmp_path / "starter")
    write_info(starter, replace(read_info(starter), is_starter=True))
    write_written(starter, [Written("", *pair) for pair in tiny.PAIRS * 30])
    monkeypatch.setattr(order, "starter_for", lambda *_: starter)
    monkeypatch.setattr(retrain, "GENERAL_HELD_OUT", 8)
    monkeypatch.setattr(gate, "GENERAL_ALLOWANCE", 1e9)  # it knows eight pairs to perfection
    monkeypatch.setattr(gate, "COLLAPSED", 1)  # and has few words to vary
    monkeypatch.setattr(gate, "VARIETY_MESSAGES", 16)
    return settings.model_copy(update={"model": None})


def folders(store):
    return {folder / "model" for folder in store.home.glob("voices/*")}


async def test_a_candidate_goes_live_only_if_it_beats_the_live_model(store, run):
    await overhear(store, small_talk(150))
    first = await run()
    live = await store.versions.live(GROUP)
    assert first.verdict == "promoted"
    assert live.provenance.is_proven
    assert first.text.count("before:") == first.text.count("after:") == 3

    second = await run()
    assert second.verdict == "refused"
    assert "no better" in second.text
    assert "bits per byte" in second.text
    assert await store.versions.live(GROUP) == live
    assert folders(store) == {live.folder}
    assert [it.text for it in await store.jobs.take_notices("telegram")] == [
        first.text,
        second.text,
    ]


@pytest.mark.parametrize(
    ("limit", "value", "objection"),
    [("GENERAL_ALLOWANCE", 1.25, "general ability"), ("COLLAPSED", 0.6, "same few replies")],
)
async def test_a_candidate_that_forgot_or_collapsed_is_refused(
    store, run, monkeypatch, limit, value, objection
):
    monkeypatch.setattr(gate, limit, value)
    monkeypatch.setattr(mixture, "GENERAL_SHARE", 0)
    await overhear(store, small_talk(150))
    result = await run()
    assert result.verdict == "refused"
    assert objection in result.text
    assert not folders(store)


async def test_too_few_pairs_need_force_and_a_forced_version_sets_no_bar(store, run):
    await overhear(store, small_talk(12))
    assert (await run()).verdict == "too little"
    assert await store.statistics.fresh_material(GROUP) == 24

    await overhear(store, small_talk(150, seed=1), day=1)
    assert "unproven" in (await run(force=True)).text
    assert not (await store.versions.live(GROUP)).provenance.is_proven
    assert (await run()).verdict == "promoted"


async def test_after_forgetme_the_weights_are_those_of_a_chat_that_never_had_the_person(store, run):
    talks = small_talk(60, members=[*MEMBERS, "leaver"])
    await overhear(store, talks)
    await overhear(store, [[it for it in talk if it[0] != "leaver"] for talk in talks], OTHER)
    await run(force=True)
    tainted = await store.versions.live(GROUP)
    weights = (tainted.folder / WEIGHTS).read_bytes()

    await store.erasure.forget_person(GROUP, "leaver")
    assert not tainted.folder.exists()
    (rebuild,) = await store.jobs.unfinished()
    assert rebuild.is_forced
    await run()  # joins the rebuild
    await run(OTHER, force=True)
    rebuilt, never = [(await store.versions.live(it)).folder / WEIGHTS for it in (GROUP, OTHER)]
    assert rebuilt.read_bytes() == never.read_bytes() != weights


async def test_a_voice_keeps_its_base_when_the_starter_is_upgraded(
    store, run, headline_model, monkeypatch
):
    await overhear(store, small_talk(12))
    await run(force=True)
    monkeypatch.setattr(order, "starter_for", lambda *_: headline_model)  # which could not serve
    assert (await run(force=True)).verdict == "promoted"
    (base,) = (store.home / shelves.BASES).iterdir()
    assert {it.provenance.base_version for it in await store.versions.of(GROUP)} == {base.name}


async def test_a_result_is_dropped_if_the_chat_got_another_base_meanwhile(
    store, run, chat_model, monkeypatch
):
    async def swap_base(*arguments):
        outcome = await to_thread(order.carry_out, *arguments)
        await store.chats.use_model(GROUP, "chat", chat_model)
        return outcome

    monkeypatch.setattr(job, "retrain_in_child", swap_base)
    await overhear(store, small_talk(12))
    assert "another base" in (await run(force=True)).text
    assert not folders(store)


async def test_a_damaged_live_version_is_replaced(store, run):
    await overhear(store, small_talk(150))
    await run()
    ((await store.versions.live(GROUP)).folder / WEIGHTS).write_bytes(b"")
    assert (await run()).verdict == "promoted"


async def test_a_fault_is_explained_to_the_operator_and_not_to_the_chat(store, run, tmp_path):
    await overhear(store, small_talk(12))
    (tmp_path / "starter" / WEIGHTS).write_bytes(b"")
    result = await run(reason="asked", force=True)
    (notice,) = await store.jobs.take_notices("telegram")
    assert "damaged" in result.text
    assert str(tmp_path) not in notice.text
    assert not await store.jobs.unfinished()


async def test_a_disk_too_full_to_keep_the_base_promotes_nothing(store, run, monkeypatch):
    def fill_up(source, target, **_):
        if shelves.BASES in Path(target).parts:
            raise OSError(errno.ENOSPC, "No space left on device", target)
        return copy(source, target)

    copy = shutil.copyfile
    monkeypatch.setattr(shutil, "copyfile", fill_up)
    await overhear(store, small_talk(12))
    result = await run(force=True)
    assert result.verdict == "failed" and "disk's space" in result.text
    assert not folders(store) and not list((store.home / shelves.BASES).iterdir())


async def test_a_version_holds_no_members_text(store, run):
    await overhear(store, [*small_talk(12), [("ann", "psst swordfish"), ("bo", "ok swordfish")]])
    result = await run(force=True)
    files = [it for it in (await store.versions.live(GROUP)).folder.rglob("*") if it.is_file()]
    assert not any(b"swordfish" in file.read_bytes() for file in files)
    assert "psst" not in result.text


def test_retrain_force_reaches_the_terminal_and_models_manages_the_result(cli, settings):
    assert "No chat is due" in cli("retrain").stderr
    cli("chat", input="hello\nahoy there\nahoy again\n/teach ping => pong\n")
    assert "--force" in cli("retrain", "--chat", "terminal").stderr
    assert "Version 1 is live" in cli("retrain", "--force").stdout
    shown = json.loads(cli("models", "show", "--json").stdout)
    assert read_info(settings.home / shown["folder"]).version == shown["model_version"]
    assert "live" in cli("models", "list").stdout
    assert "no version 0" in cli("models", "show", 0).stderr

    assert "base model" in cli("models", "rollback").stdout
    assert "live" not in cli("models", "list").stdout
    assert "unproven" in cli("models", "show", 1).stdout
    assert cli("models", "rollback", 7).exit_code == 1
    assert "version 1" in cli("models", "rollback", 1).stdout


def test_piped_chat_sees_its_retrain_through(cli, settings):
    chatted = cli("chat", input="hello\nahoy there\n/retrain force\n")
    assert len(chatted.stdout.splitlines()) == 3
    assert "Version 1 is live" in chatted.stderr


async def test_a_strangers_direct_chat_is_retrained_only_by_name(store, cli, settings):
    direct = Chat("telegram", "7", is_direct=True)
    await store.consents.give(direct, "7")
    await store.rules.teach(direct, "7", "ping", "ping", "pong")
    assert (await to_thread(cli, "retrain", "--force")).exit_code == 1
    assert "is live" in (await to_thread(cli, "retrain", "--force", "--chat", direct.key)).stdout
