import json
import shutil
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest

from core import starters
from core.chat import context
from core.errors import ChinwagError
from core.events import Chat, Edit, Joined, Moved, Notice
from core.generation.generator import Generator
from core.model_folder import read_info
from core.starters import starter_for
from core.store import database
from tests.store.rows import CHANNEL, GROUP, OTHER, train

HELLO = "Hi there! Good to see you."


async def test_an_exchange_is_answered_and_logged_with_its_model(room, chat_model):
    assert await room.say("hello") == HELLO
    asked, answered = await room.log()
    assert (asked.text, asked.state, answered.text) == ("hello", "answered", HELLO)
    assert (answered.source, answered.reply_to_id) == ("generated", asked.message_id)
    assert answered.model_version == read_info(chat_model).version and answered.latency_ms > 0


async def test_a_redelivered_message_is_not_answered_twice(room):
    hello = room.message("hello")
    assert await room.deliver(hello, hello) == [HELLO]
    assert await room.deliver(hello) == []


async def test_after_a_crash_only_fresh_messages_and_withdrawals_are_answered(room, open_room):
    stale, fresh = room.message("hello", minutes_ago=60), room.message("good night")
    shed, leaving = room.message("hello"), room.message("/optout", minutes_ago=600)
    assert await room.engine.accept([stale, fresh, shed, leaving]) == [fresh, shed, leaving]
    await room.engine.skip(shed)
    assert await (await open_room()).engine.unanswered("telegram") == [fresh, leaving]
    assert len(await room.log()) == 4


async def test_a_batch_that_failed_half_way_is_answered_once_when_retried(room, monkeypatch):
    async def fail(edit):
        raise database.StoreError("locked")

    batch = [room.message("hello"), Edit(GROUP, "1", "typo")]
    with monkeypatch.context() as patch, pytest.raises(ChinwagError):
        patch.setattr(room.store.log, "edit", fail)
        await room.engine.accept(batch)
    assert await room.deliver(*batch) == [HELLO]
    assert await room.deliver(*batch) == []


async def test_a_supergroup_keeps_its_welcome_and_its_lessons(open_room):
    room, supergroup = await open_room(allowed_chats="-100"), Chat("telegram", "-100999")
    worker = (await open_room(allowed_chats="-100")).engine
    await room.say("/teach ping => pong")
    await room.deliver(room.message("hello"), Moved(GROUP, supergroup))
    assert await room.next_door(supergroup).say("ping") == "pong"
    assert await (await open_room(supergroup, allowed_chats="-100")).say("ping") == "pong"
    assert await room.log() == await room.engine.unanswered("telegram") == []
    await worker.tidy()
    assert worker.allows(supergroup)


async def test_an_undelivered_reply_is_logged_as_such_and_is_no_context(room, model_calls):
    room.is_reachable = False
    await room.say("hello")
    await room.say("good night")
    assert [it.state for it in await room.log() if it.is_bot] == ["undelivered"] * 2
    assert model_calls[-1][1] == ["good night"]


@pytest.mark.parametrize("allowed", ["telegram:-100,discord:3", "-100 31"])
async def test_other_chats_are_neither_answered_nor_logged(open_room, allowed):
    room = await open_room(allowed_chats=allowed)
    assert await room.say("hello") and await room.next_door(CHANNEL).say("hello")
    assert await room.next_door(OTHER).say("hello") is None
    assert await room.next_door(OTHER).log() == []


async def test_context_follows_the_thread_until_reset(room, model_calls):
    await room.say("hello")
    await room.say("/help")
    await room.say("it is raining", thread_id="7")
    await room.next_door(OTHER).say("good night")
    await room.say("/chat how are you?")
    await room.say("/reset")
    await room.say("tell me a joke")
    assert [turns for _, turns, _ in model_calls[1:]] == [
        ["it is raining"],
        ["good night"],
        ["hello", HELLO, "how are you?"],
        ["tell me a joke"],
    ]


async def test_a_reply_follows_its_chain_even_when_cold(room, model_calls, monkeypatch):
    await room.say("hello")
    greeting = room.last_id
    await room.say("good night", "bob")
    answer = await room.say("how are you?", reply_to_id=greeting)
    chain = room.last_id
    await room.say("it is raining", "bob")
    monkeypatch.setattr(context, "GOES_COLD", timedelta(0))
    await room.say("thanks", reply_to_id=chain)
    await room.say("anyone?")
    assert model_calls[-2][1] == ["hello", HELLO, "how are you?", answer, "thanks"]
    assert model_calls[-1][1] == ["anyone?"]


async def test_it_chimes_in_by_chance_without_storing_the_bystander(room):
    assert await room.say("hello", "bob", addressed=False) is None
    await room.say("/settings chance 100%")
    assert await room.say("hello", "bob", addressed=False) == HELLO
    assert [it.text for it in await room.log() if not it.is_bot] == ["chance 100%"]
    assert "hello" not in await room.say("/why")


async def test_blank_and_overlong_messages_get_a_sentence(room):
    assert "Say something" in await room.say("\u200b ")
    assert "4,096" in await room.say("ha" * 100_000)
    assert max(len(it.text) for it in await room.log()) == 4097


async def test_an_unknown_command_is_left_to_other_bots_unless_it_is_addressed(room):
    assert await room.say("/weather", addressed=False) is None
    assert "Did you mean /optout?" in await room.say("/opt_out")
    assert "/help" in await room.next_door(Chat("telegram", "5", is_direct=True)).say("/weather")


async def test_joining_a_group_greets_it_and_asks_for_consent(room):
    (greeting,) = await room.deliver(Joined(GROUP))
    assert room.addressing_help in greeting
    await room.press(room.sent[-1].buttons[0].data, "bob")
    assert list(await room.store.consents.learnable(GROUP)) == ["bob"]


async def test_a_notice_passes_through_the_guard(room):
    await room.say("/neversay kale")
    news = Notice(GROUP, "Version 1 is live.\nAfter: eat kale\nAfter: @everyone")
    assert await room.deliver(news) == ["Version 1 is live."]


async def test_a_version_from_another_process_goes_live_in_its_chat_only(
    room, open_room, model_calls, chat_model
):
    await room.say("hello")
    version = await train((await open_room()).store, ["ann"], model=chat_model)
    await room.say("hello")
    assert "this chat's version 1" in await room.say("/why")
    await room.next_door(OTHER).say("hello")
    await room.say("你好！")
    assert "base model" in await room.say("/rollback")
    await room.say("hello")
    assert [model == version.folder for model, _, _ in model_calls] == [0, 1, 0, 0, 0]


async def test_chinese_gets_the_chinese_starter_with_no_setting(
    open_room, model_calls, chat_model, tmp_path, monkeypatch
):
    monkeypatch.setattr(starters, "FOLDER", tmp_path)
    for text in ("English", "中文"):
        shutil.copytree(chat_model, starter_for("chat", text))
    room = await open_room(model=None)
    for line in ("hello", "你好", "666", "good night"):
        await room.say(line)
    languages = [model == starter_for("chat", "中文") for model, _, _ in model_calls]
    assert languages == [False, True, True, False]


async def test_the_last_good_version_stands_in_for_a_damaged_one(room, chat_model, caplog):
    good = await train(room.store, [], model=chat_model)
    damaged = await train(room.store, [], model=chat_model)
    (damaged.folder / "weights.safetensors").write_bytes(b"torn")
    assert await room.say("hello") == HELLO
    await room.say("hello")
    assert (await room.log())[-1].version_id == good.id
    assert caplog.text.count("is damaged") == 1


@pytest.fixture
def private_model(chat_model, tmp_path):
    folder = shutil.copytree(chat_model, tmp_path / "friends")
    info = json.loads((folder / "model.json").read_text())
    (folder / "model.json").write_text(json.dumps(info | {"is_private": True}))
    return folder


async def test_a_private_model_serves_only_named_chats_and_they_are_told(
    open_room, private_model, model_calls
):
    with pytest.raises(ChinwagError, match="only chats that you name"):
        await open_room(model=private_model)
    room = await open_room()
    await room.store.chats.use_model(GROUP, "chat", private_model)
    for place, is_private in ((room, True), (room.next_door(OTHER), False)):
        await place.say("hello")
        assert (model_calls[-1][0] == private_model) == is_private
        assert ("can't reach that export" in await place.say("/privacy")) == is_private


async def test_a_fault_is_reported_without_the_text(room, monkeypatch, caplog):
    async def fail(self, model, turns, *rest):
        raise ValueError(turns[-1])

    monkeypatch.setattr(Generator, "reply", fail)
    secret = "swordfish"
    assert "went wrong" in await room.say(secret)
    assert "ValueError" in caplog.text and "in fail" in caplog.text and secret not in caplog.text
    assert await room.engine.unanswered("telegram") == []


async def test_a_locked_database_gets_an_apology_that_names_no_path(open_room, monkeypatch, home):
    monkeypatch.setattr(database, "LOCK_WAIT_SECONDS", 0.05)
    room = await open_room()
    (lesson,) = await room.engine.accept([room.message("/teach ping => pong")])
    with closing(sqlite3.connect(home / "chinwag.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        await room.engine.respond(lesson, room)
    assert room.sent[-1].text.startswith("I can't reach my memory")
    assert await room.say("ping") != "pong"


async def test_the_starter_stands_in_for_a_model_that_has_gone(open_room, headline_model, tmp_path):
    folder = shutil.copytree(headline_model, tmp_path / "gone")
    room = await open_room(headline_model=folder)
    await room.say("/headline crime")
    shutil.rmtree(folder)
    assert (await room.say("/headline crime")).startswith("Crime ")
    assert (await room.log())[-1].model_version == read_info(starter_for("headline")).version
