import itertools
import time
from datetime import timedelta

import aiohttp
import pytest

from bots.telegram.outgoing import render
from core.events import Chat, Reply
from core.store import departures
from tests.bots.logged import logged_texts
from tests.standins import ALICE, BOB, Post, eventually
from tests.standins.telegram import ANONYMOUS_ADMIN, BOT, TOKEN
from tests.store.rows import train

FORWARDED = {"type": "hidden_user", "date": 1, "sender_user_name": "Someone"}


async def test_the_menu_shows_admin_commands_to_admins_only(telegram, run_bot):
    async with run_bot(telegram) as bot:
        await eventually(lambda: len(telegram.menus) == 3)
        assert telegram.menus["default"] == [c.name for c in bot.engine.commands("telegram")]
    assert "teach" in telegram.menus["all_chat_administrators"]
    assert "teach" not in telegram.menus["all_group_chats"]
    assert "headline" in telegram.menus["all_group_chats"]


async def test_what_is_not_meant_for_the_bot_gets_no_answer(telegram, run_bot):
    telegram.privacy_mode = False
    group = telegram.group()
    another_bot = {"id": 9, "is_bot": True, "first_name": "Other"}
    topic_start = {"message_id": 7, "date": 1, "chat": group.payload, "from": BOT}
    topic_start["forum_topic_created"] = {"name": "Talk", "icon_color": 0}
    async with run_bot(telegram):
        group.edit(group.say("just chatting"), "@chinwag_bot hello")
        group.say("/help@other_bot")
        group.say("@chinwag_bot_fan hello, write to me@chinwag_bot")
        group.say("@chinwag_bot hello", **{"from": another_bot})
        group.say("in a topic", topic=7, reply_to=Post(7, "", topic_start))
        group.say("/help", forward_origin=FORWARDED)
        meant = [group.say("/HELP@Chinwag_Bot"), group.say("hello @CHINWAG_BOT")]
        await eventually(lambda: len(group.replies) >= 2)
    assert [reply.reply_to for reply in group.replies] == [post.id for post in meant]


async def test_a_reply_stays_in_its_topic_but_a_plain_thread_is_no_topic(telegram, run_bot):
    group = telegram.group()
    async with run_bot(telegram):
        assert (await group.ask("hello", topic=7)).request["message_thread_id"] == 7
        request = (await group.ask("hello", message_thread_id=8)).request
    assert "message_thread_id" not in request
    assert request["reply_parameters"]["allow_sending_without_reply"]
    assert request["link_preview_options"] == {"is_disabled": True}


async def test_one_greeting_says_which_ways_of_addressing_work(telegram, run_bot):
    group = telegram.group()
    async with run_bot(telegram):
        group.add_bot()
        assert "privacy mode hides" in (await group.next_reply()).text
        assert "privacy mode hides" in (await group.ask("/help")).text
        group.set_bot_status("administrator")
        assert "Mention @chinwag_bot" in (await group.ask("/help")).text
    async with run_bot(telegram):
        assert "Mention @chinwag_bot" in (await group.ask("/help")).text
    assert len(group.replies) == 4


async def test_an_anonymous_admin_is_answered_but_has_no_rights(telegram, run_bot):
    group = telegram.group(admins=[ANONYMOUS_ADMIN["id"]])
    anonymously = {"from": ANONYMOUS_ADMIN, "sender_chat": group.payload}
    async with run_bot(telegram):
        await group.ask("/teach what is the password => swordfish", **anonymously)
        assert (await group.ask("what is the password", **anonymously)).text != "swordfish"


async def test_when_the_admins_cannot_be_checked_it_says_so(telegram, run_bot):
    telegram.missing = {"getChatMember"}
    async with run_bot(telegram):
        assert "couldn't check" in (await telegram.group().ask("/teach a => b")).text


async def test_a_vote_is_answered_with_a_toast(telegram, run_bot):
    group = telegram.group()
    async with run_bot(telegram):
        toast = await group.press(await group.ask("hello"), "👍", by=BOB)
    assert toast.is_private
    assert len(group.replies) == 1


async def test_an_edit_changes_the_log_and_gets_no_second_answer(telegram, run_bot):
    direct = telegram.direct()
    async with run_bot(telegram) as bot:
        question = direct.say("helo")
        await direct.next_reply()
        direct.edit(question, "hello, corrected")
        await direct.ask("bye")
        texts = await logged_texts(bot.engine.store)
    assert "hello, corrected" in texts
    assert "helo" not in texts
    assert len(direct.replies) == 2


async def test_after_an_outage_the_backlog_is_logged_and_only_the_fresh_answered(telegram, run_bot):
    group = telegram.group()
    telegram.has_webhook = True
    for n in range(150):
        group.tell(f"old {n}", age=3 * 3600)
    fresh = group.tell("hello", age=20)
    async with run_bot(telegram) as bot:
        await group.next_reply()
        texts = await logged_texts(bot.engine.store)
    assert [reply.reply_to for reply in group.replies] == [fresh.id]
    assert sum(text.startswith("old") for text in texts) == 150


async def test_a_fresh_backlog_is_not_paced_like_a_flood(telegram, run_bot, monkeypatch):
    monkeypatch.setattr("bots.dispatch.FLOOD", 1)
    monkeypatch.setattr("bots.dispatch.FLOOD_PAUSE_SECONDS", 600)
    group = telegram.group()
    asked = [group.tell("hello", age=20).id for _ in range(3)]
    async with run_bot(telegram):
        assert [(await group.next_reply()).reply_to for _ in asked] == asked


async def test_a_redelivered_update_is_answered_once(telegram, run_bot):
    group = telegram.group()
    async with run_bot(telegram):
        question = group.tell("hello")
        await group.next_reply()
        telegram.push(message=question.payload)
        await group.ask("bye")
    assert len(group.replies) == 2


async def test_nothing_is_lost_when_update_ids_start_again_lower(telegram, run_bot, monkeypatch):
    monkeypatch.setattr("bots.telegram.adapter.POLL_SECONDS", 1)
    direct = telegram.direct()
    async with run_bot(telegram):
        await direct.ask("hello")
        polls = telegram.calls["getUpdates"]
        await eventually(lambda: telegram.calls["getUpdates"] > polls)  # a quiet spell
        telegram.fail("getUpdates", delay=0.1)
        telegram._news.set()
        await eventually(lambda: not telegram._faults["getUpdates"])
        telegram.update_ids = itertools.count(7)
        assert (await direct.ask("hello")).text


async def test_an_update_that_the_library_cannot_parse_blocks_no_other(telegram, run_bot):
    telegram.push(message={"message_id": 1, "date": time.time(), "chat": {}}, is_checked=False)
    async with run_bot(telegram):
        assert (await telegram.direct().ask("hello")).text


async def test_polling_survives_errors_and_rate_limits(telegram, run_bot):
    telegram.fail("getUpdates", 502, is_from_proxy=True)
    telegram.fail("getUpdates", 500)
    telegram.fail("getUpdates", 429, retry_after=0.1)
    async with run_bot(telegram):
        assert (await telegram.direct().ask("hello")).text


async def test_a_second_poller_is_reported_until_it_has_gone(telegram, run_bot):
    url = f"{telegram.env['CHINWAG_TELEGRAM_API_URL']}/bot{TOKEN}/getUpdates"
    async with run_bot(telegram) as bot, aiohttp.ClientSession() as rival:
        await eventually(lambda: telegram.calls["getUpdates"] == 2)
        await rival.post(url)
        await eventually(lambda: telegram.calls["getUpdates"] == 4)
        assert "Another program is polling" in bot.problem
        await telegram.direct().ask("hello")
        assert bot.problem is None


async def test_once_blocked_it_stops_sending_until_it_is_let_back(telegram, run_bot):
    direct = telegram.direct()
    for _ in range(5):
        direct.say("hello")
    direct.bot_status = "kicked"
    async with run_bot(telegram) as bot:
        await telegram.direct(BOB).ask("hello")
        await bot.dispatcher.idle()
        assert telegram.calls["sendMessage"] == 2
        direct.set_bot_status("member")
        assert (await direct.ask("hello")).text


async def test_a_missing_right_is_logged_and_not_retried(telegram, run_bot, caplog):
    group = telegram.group()
    group.bot_may_post = False
    async with run_bot(telegram):
        group.tell("hello")
        await eventually(lambda: "right to post" in caplog.text)
        group.bot_may_post = True
        await group.ask("hello")
    assert telegram.calls["sendMessage"] == 2


async def test_a_send_that_is_never_confirmed_is_repeated_only_once(
    telegram, run_bot, monkeypatch, caplog
):
    monkeypatch.setattr("bots.telegram.client.TIMEOUT_SECONDS", 0.5)
    telegram.fail("sendMessage", delay=600, times=5)
    async with run_bot(telegram):
        telegram.direct().tell("hello")
        await eventually(lambda: "gave no answer" in caplog.text)
    assert telegram.calls["sendMessage"] == 2


@pytest.mark.parametrize("earlier", [[], ["hello"], ["hello", "/forgetchat confirm"]])
async def test_an_allowed_group_stays_allowed_as_a_supergroup(telegram, run_bot, earlier, caplog):
    caplog.set_level("INFO", "bots")
    group = telegram.group(kind="group")
    async with run_bot(telegram, allowed_chats=group.key):
        for text in earlier:
            await group.ask(text)
        supergroup = group.become_supergroup()
        await supergroup.ask("hello")
        await supergroup.ask("/forgetchat confirm")
    async with run_bot(telegram, allowed_chats=group.key):
        supergroup.tell("hello")
        await supergroup.next_reply(seconds=10)
    assert "Ignoring" not in caplog.text


async def test_a_group_keeps_what_it_had_when_it_becomes_a_supergroup(
    telegram, run_bot, chat_model
):
    group = telegram.group(kind="group")
    async with run_bot(telegram) as bot:
        store = bot.engine.store
        await group.ask("/optin", by=BOB)
        await train(store, [str(BOB)], Chat.from_key(group.key), model=chat_model)
        await store.jobs.take_notices("telegram")
        await group.ask("/teach what is the password => swordfish", by=ALICE)
        group.tell("what is the password")  # still unanswered when the id changes
        supergroup = group.become_supergroup()
        assert (await supergroup.next_reply()).text == "swordfish"
        assert (await supergroup.ask("what is the password")).text == "swordfish"
        await supergroup.ask("hello")
        assert "this chat's version 1" in (await supergroup.ask("/why")).text
        assert list(await store.consents.given(Chat.from_key(supergroup.key))) == [str(BOB)]


async def test_no_command_can_be_made_to_ping_someone(
    telegram, run_bot, headline_model, text_model, monkeypatch
):
    monkeypatch.setattr("bots.dispatch.FLOOD_PAUSE_SECONDS", 0)
    group = telegram.group()
    async with run_bot(telegram, headline_model=headline_model, text_model=text_model) as bot:
        for command in bot.engine.commands("telegram"):
            for text in ("@victim", "@victim => @victim", "list") if command.argument else [""]:
                await group.ask(f"/{command.name} {text}")
    for reply in group.replies:
        assert reply.text.count("@victim") <= len(reply.request.get("entities", [])), reply.text


@pytest.mark.parametrize(
    "live", ["@someone", "/forgetme", "#tag", "$USD", "example.com", "a@b.org", "10.0.0.1"]
)
def test_what_telegram_would_make_tappable_is_set_as_code(live):
    text, (entity,) = render(Reply(f"😀 *see* {live} and/or 3.5, e.g. now."))
    units = text.encode("utf-16-le")[2 * entity.offset : 2 * (entity.offset + entity.length)]
    assert units.decode("utf-16-le") == live


def test_the_bots_own_commands_stay_tappable():
    assert render(Reply("Try /help", is_fixed=True)) == ("Try /help", [])


def test_a_long_reply_is_cut_between_characters():
    assert render(Reply("😀" * 5_000))[0] == "😀" * 2_047 + "…"


async def test_a_command_that_may_be_another_bots_is_not_stored(telegram, run_bot):
    telegram.privacy_mode = False
    group = telegram.group()
    async with run_bot(telegram) as bot:
        group.say("/remind call the doctor")
        await group.ask("hello")
        assert await logged_texts(bot.engine.store) == ["hello"]


async def test_a_group_that_removed_the_bot_for_good_is_forgotten(telegram, run_bot, monkeypatch):
    monkeypatch.setattr(departures, "RETENTION", timedelta(0))
    gone, back = telegram.group(), telegram.group()
    async with run_bot(telegram) as bot:
        for group, text in ((gone, "hello"), (back, "bye")):
            await group.ask(text)
            group.set_bot_status("kicked")
        back.add_bot()
        await back.next_reply()
        await bot.dispatcher.idle()
        await bot.engine.tidy()
        assert await logged_texts(bot.engine.store) == ["bye"]
