"""What the engine keeps in memory: little, and nothing of someone who was forgotten."""

import gc
import tracemalloc

import pytest

from core.chat import rulebook
from core.chat.guard import Guard
from core.chat.taught import TaughtReplies
from core.events import Chat
from tests.store.rows import CHANNEL, OTHER


def is_in_memory(*halves):
    """The word comes in halves, so that the test holds no copy of it."""
    gc.collect()
    found = gc.get_objects()
    for _ in range(3):  # containers of nothing but text are not tracked, so they must be opened
        found = gc.get_referents(*found)
        if any(type(it) is str and "".join(halves) in it for it in found):
            return True
        found = [it for it in found if type(it) in (tuple, dict) and not gc.is_tracked(it)]
    return False


async def test_nothing_of_a_forgotten_member_stays_in_memory(room):
    await room.say("/teach the password => it is {}{}".format("quince", "bucket"))
    await room.say("the password")
    await room.say("hello", "bob")
    room.sent.clear()
    assert is_in_memory("quince", "bucket")
    await room.say("/forgetme confirm")
    assert not is_in_memory("quince", "bucket")


async def test_what_the_operator_erased_leaves_memory_though_its_chat_stays_quiet(
    room, monkeypatch
):
    await room.say("/teach the password => it is {}{}".format("walnut", "ladder"))
    await room.store.erasure.forget_person(room.chat, "ann")
    assert is_in_memory("walnut", "ladder")
    monkeypatch.setattr(rulebook, "CACHE_SECONDS", 0)
    await room.next_door(OTHER).say("hello")
    assert not is_in_memory("walnut", "ladder")


async def test_a_lesson_forgotten_while_another_channel_reads_the_rules_is_gone(
    room, open_room, monkeypatch
):
    await room.next_door(CHANNEL).say("/teach ping => pong")
    await room.next_door(CHANNEL).say("/neversay kale")
    rules = (await open_room()).store.rules
    books, read_blocked = rulebook.Rulebooks(rules), rules.blocked

    async def forget_meanwhile(chat):
        await room.store.erasure.forget_person(CHANNEL, "ann")
        books.drop(CHANNEL)
        return await read_blocked(chat)

    with monkeypatch.context() as patch:
        patch.setattr(rules, "blocked", forget_meanwhile)
        await books.of(Chat("discord", "32", server_id=CHANNEL.server_id))
    assert not (await books.of(CHANNEL)).taught.lessons


@pytest.mark.parametrize("text", ["tea?", "is it time for tea? " * 14, "喝茶吗" * 90 + "🍵"])
def test_a_books_size_is_what_it_takes_in_memory(text):
    tracemalloc.start()
    try:
        taught = TaughtReplies((f"{text} {n}", f"{n} {text}") for n in range(500))
        guard = Guard(f"{text} {n}" for n in range(500))
        taken, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert taught.size + guard.size == pytest.approx(taken, rel=0.3)
