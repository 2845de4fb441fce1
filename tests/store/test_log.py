import asyncio
from dataclasses import astuple

from core.events import Chat, Deletion, Edit
from core.store import log
from core.store.chats import ChatSettings
from tests.store.rows import CHANNEL, GROUP, OTHER, exchange, message, texts, train


async def test_a_message_is_new_only_once(store):
    hello = message("hello")
    assert await store.log.add([(hello, "pending"), (hello, "pending")]) == [True, False]
    assert await store.log.add([(hello, "pending")]) == [False]
    assert await store.log.add([(message("hi", chat=OTHER, id=hello.id), "pending")]) == [True]


async def test_two_processes_given_the_same_messages_log_each_once(store, reopen):
    arrivals = [[(message(f"m{n}"), "pending")] for n in range(40)]
    async with reopen() as second:
        adds = [it.log.add(arrival) for arrival in arrivals for it in (store, second)]
        results = await asyncio.gather(*adds)
    assert sum(is_new for (is_new,) in results) == 40
    assert sorted(await texts(store)) == sorted(f"m{n}" for n in range(40))


async def test_any_text_comes_back_as_it_went_in(store):
    odd = ["", "你好 🙂", "a\0b", "'; DROP TABLE messages; --", "x" * 4096]
    await store.log.add([(message(text), "pending") for text in odd])
    assert await texts(store) == odd


async def test_an_unanswered_message_is_found_again_whole(store):
    waiting = message("still there?", chat=CHANNEL, command="chat", thread_id="9", reply_to_id="8")
    await store.log.add([(waiting, "pending")])
    await exchange(store, "answered", chat=CHANNEL)
    assert await store.log.pending("discord") == [waiting]
    assert await store.log.pending("telegram") == []


async def test_edits_and_deletions_are_followed(store):
    await exchange(store, "tpyo", "first reply", id="1")
    await exchange(store, "secret", "echo of the secret", id="2")
    await store.log.edit(Edit(GROUP, "1", "typo"))
    await store.log.delete(Deletion(GROUP, ("2",)))
    assert await texts(store) == ["typo", "first reply"]


async def test_an_edit_that_adds_a_quotation_marks_the_message(store):
    await exchange(store, "my words", "a reply", id="1")
    await store.log.edit(Edit(GROUP, "1", "> their words", is_forwarded=True))
    assert (await store.log.read(GROUP))[0].is_forwarded


async def test_ordinary_messages_are_kept_only_with_listening_and_consent_to_it(store):
    await store.consents.give(GROUP, "ann", covers_listening=True)
    await store.consents.give(GROUP, "bob")
    await store.consents.give(OTHER, "cat", covers_listening=True)

    async def overhear(when):
        heard = [message(f"{who} {when}", who, addressed=False) for who in ("ann", "bob", "cat")]
        await store.log.add([(it, "overheard") for it in heard])

    await overhear("before")
    await store.chats.configure(GROUP, ChatSettings(listen=True))
    await overhear("after")
    assert await texts(store) == ["ann after"]
    await store.consents.give(GROUP, "ann", covers_listening=False)
    assert await texts(store) == []


async def test_pages_give_every_row_in_order(store, monkeypatch):
    monkeypatch.setattr(log, "PAGE_ROWS", 4)
    sent = [message(str(n), chat=GROUP if n % 2 else OTHER) for n in range(11)]
    await store.log.add([(it, "pending") for it in sent])
    assert await texts(store) == [str(n) for n in range(11)]
    assert await texts(store, GROUP) == ["1", "3", "5", "7", "9"]
    latest = [it.text async for page in store.log.pages(last=5) for it in page]
    assert latest == ["6", "7", "8", "9", "10"]


async def test_a_vote_can_change_and_the_majority_decides(store):
    reply = await store.history.find(GROUP, await exchange(store, "hi", "go away"))
    await store.history.vote(GROUP, reply, "ann", 1, "hi")
    await store.history.vote(GROUP, reply, "ann", -1, "hi")
    assert await store.history.voted_down(GROUP, "hi") == ["go away"]
    assert await store.history.voted_down(GROUP, "bye") == []
    assert await store.history.voted_down(OTHER, "hi") == []
    await store.history.vote(GROUP, reply, "bob", 1, "hi")
    assert await store.history.voted_down(GROUP, "hi") == []


async def test_totals_count_each_chat_apart(store):
    reply = await store.history.find(GROUP, await exchange(store, "hi"))
    for person, value in (("ann", 1), ("bob", -1), ("cat", -1)):
        await store.history.vote(GROUP, reply, person, value, "hi")
    unlucky = message("hello", "bob")
    await store.log.add([(unlucky, "pending"), (message("anyone?", chat=OTHER), "pending")])
    await store.log.add_reply(unlucky, log.Said("lost", "generated"), None, 3.0)
    totals = await store.statistics.totals()
    assert [astuple(it)[:-1] for it in totals] == [
        (GROUP.key, 2, 2, 1, 2, 1, 2, 2.0),
        (OTHER.key, 1, 0, 0, 1, 0, 0, None),
    ]
    assert await store.statistics.totals(OTHER) == totals[1:]


async def test_a_chat_knows_whether_it_has_rules_or_votes(store):
    next_door = Chat("discord", "32", server_id="3")

    async def has(chat):
        record = await store.chats.get(chat)
        return record.has_rules, record.has_votes

    await store.rules.block(next_door, "kale", "kale")
    assert (await has(CHANNEL))[0]  # before the channel has a row of its own
    await store.rules.teach(OTHER, "ann", "ping", "ping", "pong")
    for chat in (CHANNEL, OTHER, GROUP):
        reply_id = await exchange(store, "hi", chat=chat)
    assert await has(CHANNEL) == await has(OTHER) == (True, False)
    await store.history.vote(GROUP, await store.history.find(GROUP, reply_id), "ann", -1, "hi")
    assert await has(GROUP) == (False, True)


async def test_a_supergroup_inherits_everything_and_may_reuse_message_ids(store):
    supergroup = Chat("telegram", "-100999")
    await exchange(store, "old", "old reply", id="1")
    await store.consents.give(GROUP, "ann")
    await store.rules.teach(GROUP, "ann", "ping", "ping", "pong")
    await store.chats.configure(GROUP, ChatSettings(chance=0.5))
    version = await train(store, ["ann"])
    await exchange(store, "early", "early reply", chat=supergroup, id="1")
    await store.consents.give(supergroup, "ann")

    for _ in range(2):  # Telegram announces it in both chats
        await store.chats.move(GROUP, supergroup)

    assert await texts(store, supergroup) == ["old", "old reply", "early", "early reply"]
    assert list(await store.consents.learnable(supergroup)) == ["ann"]
    assert [lesson.reply for lesson in await store.rules.lessons(supergroup)] == ["pong"]
    assert (await store.chats.get(supergroup)).settings.chance == 0.5
    assert (await store.versions.live(supergroup)).id == version.id
    assert await store.chats.find(GROUP.key) is None


async def test_a_move_is_remembered_though_nothing_was_stored(store):
    await store.chats.move(GROUP, OTHER)
    await store.erasure.forget_chat(OTHER)
    await store.retention.tidy()
    assert await store.chats.moves() == {GROUP.key: OTHER.key}


async def test_only_groups_with_a_consent_that_counts_are_listed(store):
    for chat in (GROUP, CHANNEL, Chat("telegram", "7", is_direct=True)):
        await store.consents.give(chat, "ann")
    await exchange(store, "no consent", chat=OTHER)
    assert await store.consents.groups() == [GROUP]


async def test_fresh_material_counts_consenting_talk_since_the_last_retrain(store):
    await store.consents.give(GROUP, "ann")
    await exchange(store, "old news")
    await train(store, ["ann"])
    liked = await store.history.find(GROUP, await exchange(store, "one"))
    await store.history.vote(GROUP, liked, "ann", 1, "one")
    await store.rules.teach(GROUP, "ann", "three", "three", "3")
    await exchange(store, "no consent", person="bob")
    await exchange(store, "", command="help")
    assert await store.statistics.fresh_material(GROUP) == 3
