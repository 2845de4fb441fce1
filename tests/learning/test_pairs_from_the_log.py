import json

from core.events import TERMINAL, TERMINAL_USER, Deletion, Edit
from core.store.log import Said
from tests.learning.talk import curated, exchanges, overhear
from tests.store.rows import CHANNEL, GROUP, exchange, message


async def agree(store, *people):
    for person in people:
        await store.consents.give(GROUP, person)


async def vote(store, reply_id, person, value):
    await store.history.vote(GROUP, await store.history.find(GROUP, reply_id), person, value, "")


async def test_a_person_is_a_target_and_the_bot_only_context(store):
    await agree(store, "ann")
    await exchange(store, "hello", "Hi! Tea?")
    await exchange(store, "yes please", "Here you are.")
    (pair,), _ = await curated(store)
    assert (pair.context, pair.reply) == (("hello", "Hi! Tea?"), "yes please")


async def test_every_turn_needs_consent_and_so_does_the_bots_reply_to_it(store):
    await agree(store, "ann")
    await exchange(store, "my secret", "Your secret?", "bo")
    await exchange(store, "what was that", "Nothing.")
    await exchange(store, "oh well", "Indeed.")
    (pair,), skipped = await curated(store)
    assert (pair.context, pair.reply) == (("what was that", "Nothing."), "oh well")
    assert skipped["message from someone who has not opted in"] == 1
    assert skipped["reply to a message that is left out"] == 1


async def test_a_reply_is_learned_while_those_who_opted_in_vote_it_up(store):
    await agree(store, "ann", "bo")
    reply = await exchange(store, "hello", "Ahoy!")
    await vote(store, reply, "stranger", 1)
    assert await exchanges(store) == []
    await vote(store, reply, "ann", 1)
    assert await exchanges(store) == [("hello", "Ahoy!")]
    await vote(store, reply, "bo", -1)
    assert await exchanges(store) == []


async def test_a_lesson_needs_its_teachers_consent_even_as_context(store):
    await agree(store, "ann")
    await store.rules.teach(GROUP, "ann", "ping", "ping", "pong")
    await store.rules.teach(GROUP, "bo", "ding", "ding", "dong")
    await store.log.add([(asked := message("ding"), "pending")])
    await store.log.add_reply(asked, Said("dong", "taught"), "reply", 1.0)
    await exchange(store, "how odd")
    assert await exchanges(store) == [("ping", "pong")]


async def test_talk_runs_on_across_a_command_but_not_across_reset(store):
    async def say(text, reply="ok", **more):
        await exchange(store, text, reply, TERMINAL_USER, TERMINAL, **more)

    await say("hello", "Tea?")
    await say("", "Thanks!", command="good")
    await say("yes", "Milk?")
    await say("", "Afresh.", command="reset")
    await say("new subject")
    assert await exchanges(store, TERMINAL) == [("Tea?", "yes")]


async def test_forwarded_blocked_and_private_text_is_left_out(store):
    await store.rules.block(GROUP, "turnip", "turnip")
    replies = ["call 0171 555 0199 or ann@example.org now", "a fine turnip", "https://example.org"]
    await overhear(store, [[("ann", "well?"), ("bo", reply)] for reply in replies])
    await exchange(store, "hello")
    await exchange(store, "someone else's words", is_forwarded=True)
    assert await exchanges(store) == [("well?", "call or now")]


async def test_edits_and_deletions_are_followed(store):
    await overhear(store, [[("ann", "tea?"), ("bo", "yse")], [("ann", "jam?"), ("bo", "no")]])
    _, typo, _, regret = (row.message_id for row in await store.log.read(GROUP))
    await store.log.edit(Edit(GROUP, typo, "yes"))
    await store.log.delete(Deletion(GROUP, (regret,)))
    assert await exchanges(store) == [("tea?", "yes")]


async def test_discord_gives_no_pairs_without_the_switch(store):
    await store.consents.give(CHANNEL, "ann")
    await store.rules.teach(CHANNEL, "ann", "ping", "ping", "pong")
    for text in ("hello", "how are you"):
        await exchange(store, text, chat=CHANNEL)
    assert await exchanges(store, CHANNEL) == []


def test_logs_pairs_prints_what_train_reads(cli, settings, tmp_path):
    cli("chat", input="hello\n/why\nhow are you?\n/teach ping => pong\n")
    printed = cli("logs", "pairs")
    assert [json.loads(line) for line in printed.stdout.splitlines()] == [
        {"turns": ["hello", "Hi there! Good to see you.", "how are you?"], "targets": [2]},
        {"turns": ["ping", "pong"]},
    ]
    assert "Skipped 3: command" in printed.stderr
    (tmp_path / "pairs.jsonl").write_text(printed.stdout)
    assert cli("data", "show", "pairs.jsonl").stdout == printed.stdout
