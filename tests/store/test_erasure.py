import random
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest

from core.events import TERMINAL, TERMINAL_USER, Chat
from core.store import departures, open_store, retention
from core.store.archive import COPIES
from core.store.chats import ChatSettings
from core.store.log import Said
from tests.store.rows import CHANNEL, GROUP, OTHER, exchange, message, texts, train


async def test_forgetting_a_person_leaves_everyone_else_and_every_other_chat(store):
    for person, chat in (("ann", GROUP), ("bob", GROUP), ("ann", OTHER)):
        await store.consents.give(chat, person)
        await exchange(store, f"{person} in {chat.id}", f"to {person}", person, chat)
        await store.rules.teach(chat, person, person, person, "lesson")
    bobs = (await store.history.recent(GROUP, None))[0]
    await store.history.vote(GROUP, bobs, "ann", -1, "x")

    erased = await store.erasure.forget_person(GROUP, "ann")

    assert erased.messages == 2
    assert await texts(store) == ["bob in -100", "to bob", "ann in -200", "to ann"]
    assert [lesson.person for lesson in await store.rules.lessons(GROUP)] == ["bob"]
    assert await store.history.votes(GROUP) == []
    assert list(await store.consents.given(GROUP)) == ["bob"]
    assert list(await store.consents.given(OTHER)) == ["ann"]


@pytest.mark.parametrize("verb", ["opt_out", "forget_person"])
async def test_withdrawing_deletes_tainted_versions_and_falls_back_to_a_clean_one(store, verb):
    for person in ("ann", "bob"):
        await store.consents.give(GROUP, person)
    clean = await train(store, ["bob"])
    tainted = await train(store, ["ann", "bob"], proven=False)
    await exchange(store, "hi", "from clean", "bob", version=clean)
    await exchange(store, "ho", "from tainted", "bob", version=tainted)

    for _ in range(2):
        await getattr(store.erasure, verb)(GROUP, "ann")

    assert (await store.versions.live(GROUP)).id == clean.id
    assert clean.folder.exists() and not tainted.folder.parent.exists()
    assert await texts(store) == ["hi", "from clean", "ho"]
    assert [(job.reason, job.is_forced) for job in await store.jobs.unfinished()] == [
        ("rebuild", True)
    ]


async def test_replies_of_a_pruned_version_are_still_erased(store):
    await store.consents.give(GROUP, "ann")
    oldest = await train(store, ["ann"])
    await exchange(store, "hi", "from the oldest", "bob", version=oldest)
    while oldest.folder.exists():
        await train(store, ["bob"])
    await store.erasure.opt_out(GROUP, "ann")
    assert await texts(store) == ["hi"]


async def test_only_someone_who_agreed_can_cancel_a_running_retrain(store):
    await store.consents.give(GROUP, "ann")
    made = (await train(store, [])).provenance
    job = await store.jobs.claim(await store.jobs.queue(GROUP, "asked"))
    job.model_folder.mkdir(parents=True)

    await store.erasure.forget_person(GROUP, "stranger")
    assert await store.jobs.heartbeat(job.id) and job.workspace.exists()

    await store.erasure.opt_out(GROUP, "ann")
    assert not await store.jobs.heartbeat(job.id) and not job.workspace.exists()
    assert await store.versions.promote(job, made, ["ann"]) is None


async def test_withdrawing_over_and_over_stops_resetting_the_voice(store):
    await store.consents.give(GROUP, "bob")
    resets = 0
    for _ in range(5):
        await store.consents.give(GROUP, "troll")
        await train(store, await store.consents.learnable(GROUP))
        resets += bool((await store.erasure.forget_person(GROUP, "troll")).models)
    assert resets == 2
    assert (await store.versions.live(GROUP)).number == 3


async def test_forgetting_a_chat_leaves_nothing_and_queues_nothing(store):
    await store.consents.give(GROUP, "ann")
    await store.rules.block(GROUP, "kale", "kale")
    await store.chats.configure(GROUP, ChatSettings(listen=True))
    version = await train(store, ["ann"])
    await exchange(store, "hello")
    await store.jobs.queue(GROUP, "asked")

    await store.erasure.forget_chat(GROUP)

    assert await texts(store) == await store.rules.blocked(GROUP) == []
    assert await store.versions.all() == await store.jobs.unfinished() == []
    assert await store.consents.given(GROUP) == {}
    assert (await store.chats.get(GROUP)).settings == ChatSettings()
    assert not version.folder.exists()


async def test_a_message_sent_after_the_request_is_spared(store):
    before, asking, after = (message(text) for text in ("before", "confirm", "after"))
    await store.log.add([(it, "pending") for it in (before, asking, after)])
    await store.erasure.forget_person(GROUP, "ann", asking.id)
    assert await texts(store) == ["after"]


async def test_erasures_are_repeated_on_an_older_copy(store, tmp_path):
    async with open_store(tmp_path / "older", tmp_path / "key") as older:
        for copy in (store, older):
            await exchange(copy, "from ann", person="ann")
            await exchange(copy, "from bob", person="bob")
        await store.erasure.forget_person(GROUP, "ann")
        await store.erasure.forget_person(GROUP, "someone who came later")
        records = await store.erasure.records()

        assert await older.erasure.replay(records) == 2
        assert await texts(older) == ["from bob", "ok"]
        assert await older.erasure.replay(records) == 0


@pytest.mark.parametrize("is_large", [False, True])
async def test_no_trace_of_erased_rows_stays_in_any_file(tmp_path, monkeypatch, is_large):
    if is_large:
        monkeypatch.setattr(retention, "SCRUB_AT_ONCE_BYTES", 0)
    home, dice = tmp_path / "home", random.Random(1)
    people = [f"person-{n:04}" for n in range(10)]
    async with open_store(home, tmp_path / "key") as store:
        talk = [message("x" * dice.randint(5, 300), dice.choice(people)) for _ in range(3000)]
        await store.log.add([(it, "pending") for it in talk])
        with closing(sqlite3.connect(home / "chinwag.db")) as file:
            theirs = "SELECT text FROM messages WHERE person < ?"
            traces = [sealed[:24] for (sealed,) in file.execute(theirs, [people[7]])][::10]
        traces += [person.encode() for person in people[:7]]
        (home / COPIES).mkdir()
        (home / COPIES / "schema-0000.db").write_bytes(traces[0])

        def found():
            disk = b"".join(path.read_bytes() for path in home.rglob("*.db*"))
            return sum(trace in disk for trace in traces)

        assert found() == len(traces)
        for person in people[:7]:
            await store.erasure.forget_person(GROUP, person)
        if is_large:
            await store.retention.tidy()
        assert found() == 0


async def test_old_rows_expire_unless_they_are_talk_kept_with_consent(store):
    await store.consents.give(GROUP, "ann")
    await store.consents.give(CHANNEL, "ann")
    old = [
        message("agreed", days_ago=31),
        message("terminal", TERMINAL_USER, TERMINAL, days_ago=31),
        message("recent", "bob", days_ago=29),
        message("never agreed", "bob", days_ago=31),
        message("anonymous", None, days_ago=31),
        message("agreed elsewhere", chat=OTHER, days_ago=31),
        message("a command", days_ago=31, command="teach"),
        message("no permission from Discord", chat=CHANNEL, days_ago=31),
    ]
    await store.log.add([(it, "answered") for it in old])
    await store.retention.tidy()
    assert await texts(store) == ["agreed", "terminal", "recent"]
    assert await store.chats.find(OTHER.key) is None


async def test_a_full_chat_drops_its_oldest_rows_and_a_floods_first(store, monkeypatch):
    monkeypatch.setattr(retention, "ROWS_PER_CHAT", 3)
    await store.consents.give(GROUP, "ann")
    sent = [message(str(n), days_ago=2) for n in range(5)] + [message("other", chat=OTHER)]
    sent += [message("flood", person, days_ago=1) for person in ("troll", None)]
    await store.log.add([(it, "answered") for it in sent])
    await store.retention.tidy()
    assert await texts(store) == ["2", "3", "4", "other"]


async def recite(store, chat, key, reply):
    asked = message(key, "cat", chat)
    await store.log.add([(asked, "pending")])
    await store.log.add_reply(asked, Said(reply, "taught", lesson=key), f"r{asked.id}", 1.0)


@pytest.mark.parametrize("since", ["kept", "untaught", "replaced"])
async def test_a_forgotten_lesson_leaves_no_copy_among_the_replies_to_others(store, since):
    next_door = Chat("discord", "32", server_id="3")
    for chat in (CHANNEL, GROUP):
        await store.rules.teach(chat, "ann", "where", "where", "at Ann's")
    await store.rules.teach(CHANNEL, "bob", "when", "when", "at eight")
    for chat in (CHANNEL, next_door, GROUP):
        await recite(store, chat, "where", "at Ann's")
    await recite(store, next_door, "when", "at eight")
    if since == "untaught":
        await store.rules.unteach(CHANNEL, "where")
    elif since == "replaced":
        await store.rules.teach(CHANNEL, "bob", "where", "where", "at Bob's")

    async def replies():
        return [(it.chat, it.text) for it in await store.log.read() if it.is_bot]

    await store.erasure.forget_person(CHANNEL, "ann")
    assert await replies() == [(GROUP.key, "at Ann's"), (next_door.key, "at eight")]
    await store.chats.move(GROUP, OTHER)
    await store.erasure.forget_person(OTHER, "ann")
    await store.erasure.forget_chat(CHANNEL)
    assert await replies() == []


async def test_a_chat_is_forgotten_a_while_after_the_bot_left_for_good(store, monkeypatch):
    spoke, rejoined = OTHER, Chat("telegram", "-300")
    for chat in (GROUP, CHANNEL, spoke, rejoined):
        await store.consents.give(chat, "ann")
        await exchange(store, "hello", chat=chat)
    version = await train(store, ["ann"])
    for chat in (GROUP, Chat("discord", "32", server_id="3"), spoke, rejoined):
        await store.departures.note(chat)
    await exchange(store, "still there?", chat=spoke)
    await store.departures.cancel(rejoined.scope)

    await store.departures.forget_overdue()
    assert len(await texts(store)) == 10
    monkeypatch.setattr(departures, "RETENTION", timedelta(0))
    await store.departures.forget_overdue()
    assert {it.chat for it in await store.log.read()} == {spoke.key, rejoined.key}
    assert not version.folder.exists()


async def test_a_late_message_under_the_old_id_costs_a_supergroup_nothing(store):
    await store.chats.configure(GROUP, ChatSettings(listen=True))
    version = await train(store, ["ann"])
    await store.chats.move(GROUP, OTHER)
    await exchange(store, "late")
    await store.chats.move(GROUP, OTHER)
    assert (await store.versions.live(OTHER)).id == version.id
    assert (await store.chats.get(OTHER)).settings.listen
    assert await texts(store, OTHER) == ["late", "ok"]
