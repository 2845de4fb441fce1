import asyncio
from datetime import timedelta

import pytest

from bots.discord.outgoing import render
from core.events import Reply
from core.store import departures
from tests.bots.logged import logged_texts
from tests.standins import ALICE, BOB, eventually
from tests.standins.discord_rooms import HISTORY, MENTION, SEND, user


async def test_the_menu_hides_learning_unless_discord_permits_it(discord, run_bot):
    async with run_bot(discord):
        assert {"chat", "headline", "teach", "forgetme"} <= discord.menu.keys()
        assert "retrain" not in discord.menu
    async with run_bot(discord, discord_training_permitted=True):
        await eventually(lambda: "retrain" in discord.menu)


async def test_what_is_not_meant_for_the_bot_gets_no_answer(discord, run_bot):
    discord.message_content = True
    channel = discord.channel()
    async with run_bot(discord):
        channel.edit(channel.say("just chatting"), f"{MENTION} hello")
        channel.say("@everyone hello")
        channel.say("/help")
        channel.say(f"{MENTION} hello", author=user(9) | {"bot": True})
        channel.say(f"{MENTION} hello", webhook_id="9")
        channel.say(f"{MENTION} a thread's name", type=18)
        question = channel.say(f"hello {MENTION}")
        answer = await channel.next_reply()
        unpinged = channel.say("and you?", reply_to=answer, ping=False)
        await channel.next_reply()
    assert [reply.reply_to for reply in channel.replies] == [question.id, unpinged.id]


async def test_listed_channels_get_an_answer_to_everything(discord, run_bot):
    discord.message_content = True
    listed = discord.channel()
    other = listed.guild.channel()
    async with run_bot(discord, discord_channels=listed.id):
        other.say("hello")
        listed.say("@everyone hello")
        question = listed.say("hello")
        await listed.next_reply()
    assert [reply.reply_to for reply in listed.replies + other.replies] == [question.id]


async def test_without_the_intent_it_gives_the_mend_and_answers_mentions(discord, run_bot, caplog):
    listed = discord.channel()
    async with run_bot(discord, discord_channels=listed.id):
        assert (await listed.ask("hello")).text
    assert "Switch on Message Content Intent" in caplog.text


async def test_a_thread_is_answered_in_place_with_its_channels_rules(discord, run_bot):
    channel = discord.channel()
    thread = channel.thread()
    async with run_bot(discord, allowed_chats=channel.key):
        await thread.ask("/teach what is the password => swordfish")
        assert (await thread.ask("what is the password")).text == "swordfish"
    assert channel.replies == []


async def test_a_typed_command_checks_the_authors_roles(discord, run_bot):
    channel = discord.channel(admins=[ALICE])
    async with run_bot(discord):
        for person, word in ((ALICE, "swordfish"), (BOB, "hijacked")):
            channel.say(f"{MENTION} /teach what is the password => {word}", by=person)
            await channel.next_reply()
        assert (await channel.ask("what is the password")).text == "swordfish"


async def test_what_is_for_one_person_is_shown_to_them_alone(discord, run_bot, monkeypatch):
    channel = discord.channel(admins=[ALICE])
    elsewhere = discord.channel()
    async with run_bot(discord, allowed_chats=channel.key):
        assert (await channel.ask("/forgetme")).is_private
        monkeypatch.setattr("bots.discord.adapter._is_private", lambda _: False)
        assert (await channel.ask("/forgetme")).is_private  # even if it was deferred in public
        assert not (await channel.ask("/chat hello")).is_private
        assert (await elsewhere.ask("/chat hello")).is_private
    assert not any(interaction.is_thinking for interaction in discord.interactions.values())


async def test_a_refusal_is_shown_to_the_asker_alone(discord, run_bot):
    channel = discord.channel(admins=[ALICE])
    discord.fail("delete_original", 503)  # the public placeholder must go first
    async with run_bot(discord):
        refusal = await channel.ask("/teach a => b", by=BOB)
        assert "admins" in refusal.text
        assert refusal.is_private
        assert not (await channel.ask("/teach a => b", by=ALICE)).is_private


async def test_the_library_keeps_nothing_for_chats_that_have_gone_quiet(
    discord, run_bot, monkeypatch
):
    monkeypatch.setattr("bots.discord.client.BUCKET_IDLE_SECONDS", 0.01)
    async with run_bot(discord, candidates=1) as bot:
        for batch in range(10):
            await asyncio.gather(*(discord.direct(batch * 20 + n + 1).ask("hi") for n in range(20)))
        assert len(bot.client.http._buckets) <= 256  # below which it doesn't tidy
        assert not bot.client._connection._view_store._views


async def test_a_rate_limit_is_remembered_while_it_holds(discord, run_bot, monkeypatch):
    monkeypatch.setattr("bots.discord.client.BUCKET_IDLE_SECONDS", -1)
    async with run_bot(discord) as bot:
        bucket = bot.client.http.get_ratelimit("a channel")
        bucket.expires = asyncio.get_running_loop().time() + 60
        assert not bucket.is_inactive()
        bucket.expires -= 61
        assert bucket.is_inactive()


async def test_a_command_is_deferred_even_while_its_channel_is_stuck(discord, run_bot):
    channel = discord.channel()
    discord.fail("send", delay=0.5)
    async with run_bot(discord):
        channel.tell("hello")
        channel.tell("/help")
        await eventually(lambda: discord.calls["callback"])
        assert channel.replies == []


async def test_a_command_whose_interaction_expired_is_answered_in_the_channel(discord, run_bot):
    discord.fail("callback", 404)
    async with run_bot(discord):
        assert "webhook_id" not in (await discord.channel().ask("/chat hello")).payload


async def test_edits_and_deletions_reach_the_log(discord, run_bot):
    channel = discord.channel()
    thread = channel.thread()
    async with run_bot(discord) as bot:
        posts = [channel.tell(text) for text in ("helo", "single", "bulk 1", "bulk 2")]
        archived = thread.tell("archived")
        await eventually(lambda: len(channel.replies + thread.replies) == 5)
        thread.archive()
        channel.edit(posts[0], f"{MENTION} hello, corrected")
        channel.delete(posts[1])
        channel.delete(*posts[2:])
        thread.delete(archived)

        async def is_up_to_date():
            texts = set(await logged_texts(bot.engine.store))
            gone = {"helo", "single", "bulk 1", "bulk 2", "archived"}
            return "hello, corrected" in texts and texts.isdisjoint(gone)

        await eventually(is_up_to_date)


async def test_a_new_server_is_greeted(discord, run_bot):
    async with run_bot(discord) as bot:
        await bot.client.wait_until_ready()
        assert "Mention me" in (await discord.channel(is_new_to_bot=True).next_reply()).text


async def test_a_dropped_gateway_is_resumed_and_nothing_is_missed(discord, run_bot):
    channel = discord.channel()
    async with run_bot(discord) as bot:
        discord.sessions[0].outbox = type(discord.sessions[0].outbox)()  # the line goes dead
        channel.tell("hello")
        await discord.drop_gateway()
        await channel.next_reply()
        await eventually(lambda: bot.problem is None)
    assert (discord.calls["identify"], discord.calls["resume"], len(channel.replies)) == (1, 1, 1)


async def test_a_rate_limit_from_cloudflare_is_waited_out(discord, run_bot):
    discord.fail("send", 429, retry_after=0.1, is_from_proxy=True)
    async with run_bot(discord):
        assert (await discord.direct().ask("hello")).text


async def test_missing_rights_are_worked_around_or_not_hammered(discord, run_bot):
    channel = discord.channel()
    async with run_bot(discord) as bot:
        channel.deny(HISTORY)
        assert (await channel.ask("hello")).reply_to is None
        channel.deny(SEND)
        sends = discord.calls["send"]
        for _ in range(5):
            channel.tell("hello")
        await discord.direct().ask("hello")
        await bot.dispatcher.idle()
        assert discord.calls["send"] == sends + 2
        channel.deny(0)
        assert (await channel.ask("hello")).reply_to


async def test_after_a_restart_a_command_left_unanswered_is_checked_and_answered(
    discord, run_bot, monkeypatch
):
    monkeypatch.setattr("bots.adapter.DRAIN_SECONDS", 0.05)
    channel = discord.channel(admins=[ALICE])
    discord.fail("send", delay=600)
    async with run_bot(discord):
        channel.tell("hello")
        channel.tell("/teach what is the password => swordfish", by=ALICE)
        channel.tell("/teach what is the password => hijacked", by=BOB)
        channel.tell("/forgetme")
        channel.tell("what is the password")
        await eventually(lambda: discord.calls["send"] and discord.calls["callback"] == 3)
    async with run_bot(discord):
        await eventually(lambda: "swordfish" in [reply.text for reply in channel.replies])
    assert not any("forget" in label.lower() for r in channel.replies for label in r.buttons)


async def test_it_shards_when_discord_says_so(discord, run_bot, monkeypatch):
    async def no_wait(*_, **__):
        """The library leaves five seconds between shards."""

    monkeypatch.setattr("discord.Client.before_identify_hook", no_wait)
    discord.shards = 2
    channels = {}
    while len(channels) < 2:
        channel = discord.channel()
        channels[discord.shard_of(channel.guild)] = channel
    async with run_bot(discord):
        for channel in channels.values():
            assert (await channel.ask("hello")).text


async def test_a_crash_loop_cannot_use_up_the_days_sessions(discord, run_bot):
    discord.starts_left = 5
    async with run_bot(discord, waits=False) as bot:
        await eventually(lambda: "reset its token" in bot.problem)
    assert discord.calls["identify"] == 0


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("**a** _b_ ||c|| `d` ~~e~~", r"\*\*a\*\* \_b\_ \|\|c\|\| \`d\` \~\~e\~\~"),
        ("# a\n> b\n-# c\nwell-made", "\\# a\n\\> b\n\\-# c\nwell-made"),
        ("<@1> <t:1> [a](b)", r"\<@1> \<t:1> \[a](b)"),
        (
            "@everyone http://a.b discord.gg/c",
            "@\u200beveryone http:\u200b//a.b discord.\u200bgg/c",
        ),
    ],
)
def test_text_stays_text(text, shown):
    assert render(Reply(text)) == shown


def test_the_bots_own_links_stay_whole():
    assert render(Reply("https://a.org/b_c", is_fixed=True)) == "https://a.org/b_c"


def test_escaping_cannot_push_a_reply_past_the_limit():
    assert len(render(Reply("*" * 1_500))) == 2_000


async def test_a_quotation_is_marked_as_someone_elses_words(discord, run_bot):
    direct = discord.direct()
    async with run_bot(discord) as bot:
        for text in ("> what Bob said\nreally?", ">_< 2 > 1"):
            await direct.ask(text)
        logged = await bot.engine.store.log.read()
    assert [it.is_forwarded for it in logged if not it.is_bot] == [True, False]


async def test_a_server_that_removed_the_bot_is_forgotten(discord, run_bot, monkeypatch):
    monkeypatch.setattr(departures, "RETENTION", timedelta(0))
    channel = discord.channel()
    async with run_bot(discord) as bot:
        await channel.ask("hello")
        discord.dispatch("GUILD_DELETE", {"id": str(channel.guild.id)}, channel.guild)
        await discord.direct().ask("bye")
        await bot.dispatcher.idle()
        await bot.engine.tidy()
        assert await logged_texts(bot.engine.store) == ["bye"]
