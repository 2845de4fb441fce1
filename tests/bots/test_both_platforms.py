"""Promises that hold alike on Telegram and Discord."""

from bots import dispatch
from core.events import Chat, Notice
from tests.bots.logged import logged_texts
from tests.standins import ALICE, BOB, eventually


async def test_direct_messages_and_groups_are_answered_with_typing_shown(platform, run_bot):
    direct, group = platform.direct(), platform.group()
    async with run_bot(platform):
        assert (await direct.ask("hello")).reply_to is None
        question = group.tell("hello")
        answer = await group.next_reply()
        assert answer.reply_to == question.id
        follow_up = group.say("how are you?", reply_to=answer)
        assert (await group.next_reply()).reply_to == follow_up.id
    assert direct.times_typing == group.times_typing == 1


async def test_only_admins_may_teach_and_the_platform_is_asked_each_time(platform, run_bot):
    group = platform.group(admins=[ALICE])
    admins = getattr(group, "guild", group).admins
    async with run_bot(platform):
        await group.ask("/teach what is the password => swordfish", by=ALICE)
        await group.ask("/teach what is the password => hijacked", by=BOB)
        admins.remove(ALICE)
        await group.ask("/teach what is the password => demoted", by=ALICE)
        assert (await group.ask("what is the password", by=BOB)).text == "swordfish"


async def test_a_button_works_and_nonsense_in_its_data_does_no_harm(platform, run_bot, caplog):
    direct = platform.direct()
    async with run_bot(platform):
        await direct.ask("/teach what is the password => swordfish")
        question = await direct.ask("/forgetchat")
        await direct.press(question, data="💥:-1:x")
        assert (await direct.ask("what is the password")).text == "swordfish"
        await direct.press(question, "forget")
        assert (await direct.ask("what is the password")).text != "swordfish"
    assert "Could not handle" not in caplog.text


async def test_chats_that_are_not_allowed_get_no_answer(platform, run_bot, caplog):
    caplog.set_level("INFO", "bots")
    ours, theirs = platform.group(), platform.group()
    async with run_bot(platform, allowed_chats=ours.key):
        theirs.tell("hello")
        await ours.ask("hello")
    assert theirs.replies == []
    assert f"Ignoring {theirs.key}," in caplog.text


async def test_replies_keep_their_order_and_a_slow_chat_holds_up_no_other(platform, run_bot):
    slow, quick = platform.group(), platform.group()
    platform.fail(platform.SEND, delay=0.7)
    async with run_bot(platform):
        questions = [slow.tell(f"hello {n}", by=ALICE + n % 3) for n in range(8)]
        await eventually(lambda: platform.calls[platform.SEND])
        await quick.ask("hello")
        assert slow.replies == []
        await eventually(lambda: len(slow.replies) == 8)
    assert [reply.reply_to for reply in slow.replies] == [question.id for question in questions]


async def test_a_flood_is_paced_and_bounded_and_others_go_ahead(platform, run_bot, monkeypatch):
    monkeypatch.setattr(dispatch, "FLOOD", 3)
    monkeypatch.setattr(dispatch, "MAX_WAITING_IN_CHAT", 10)
    monkeypatch.setattr(dispatch, "FLOOD_PAUSE_SECONDS", 0.1)
    flooded = platform.group()
    platform.fail(platform.SEND, delay=0.3)
    async with run_bot(platform):
        for n in range(40):
            flooded.tell(f"spam {n}", by=BOB)
        bystander = flooded.tell("hello", by=ALICE)
        await eventually(lambda: len(flooded.replies) >= 6)
    assert bystander.id in [reply.reply_to for reply in flooded.replies[:2]]
    assert flooded.replies[5].at - flooded.replies[3].at >= 0.19
    assert len(flooded.replies) <= 11
    async with run_bot(platform) as bot:  # what was shed doesn't come back
        assert await bot.engine.unanswered(platform.platform) == []


async def test_a_request_to_be_forgotten_is_not_shed(platform, run_bot, monkeypatch):
    monkeypatch.setattr(dispatch, "MAX_WAITING_IN_CHAT", 3)
    direct = platform.direct()
    platform.fail(platform.SEND, delay=0.2)
    async with run_bot(platform) as bot:
        for text in ["hello"] * 6 + ["/forgetme confirm"]:
            direct.tell(text)
        await direct.next_reply()
        await bot.dispatcher.idle()
        assert "hello" not in await logged_texts(bot.engine.store)


async def test_many_chats_at_once_cannot_overfill_the_queue(platform, run_bot, monkeypatch):
    monkeypatch.setattr(dispatch, "MAX_WAITING", 6)
    groups = [platform.group() for _ in range(3)]
    platform.fail(platform.SEND, delay=0.3, times=3)
    async with run_bot(platform):
        for group in groups * 8:
            group.tell("hello")
        await eventually(lambda: all(group.replies for group in groups))
    assert sum(len(group.replies) for group in groups) <= 6


async def test_with_the_queue_full_only_a_request_to_be_forgotten_gets_in(
    platform, run_bot, monkeypatch
):
    monkeypatch.setattr(dispatch, "MAX_WAITING", 2)
    *talkers, leaver = (platform.direct(ALICE + n) for n in range(6))
    platform.fail(platform.SEND, delay=0.5, times=2)
    async with run_bot(platform):
        for talker in talkers:
            talker.tell("hello")
        assert "Forgotten" in (await leaver.ask("/forgetme confirm")).text
    assert [len(talker.replies) for talker in talkers] == [1, 1, 0, 0, 0]


async def test_a_rate_limit_in_one_chat_slows_no_other(platform, run_bot):
    limited, other = platform.group(), platform.group()
    platform.fail(platform.SEND, 429, retry_after=2)
    async with run_bot(platform):
        question = limited.tell("hello")
        await eventually(lambda: platform.calls[platform.SEND])
        await other.ask("hello")
        assert limited.replies == []
        assert (await limited.next_reply()).at - question.at >= 2
    assert platform.calls[platform.SEND] == 3


async def test_the_menu_is_registered_despite_a_passing_fault(platform, run_bot):
    is_telegram = platform.platform == "telegram"
    platform.fail("setMyCommands" if is_telegram else "commands", 503, times=2)
    async with run_bot(platform):
        assert await eventually(lambda: platform.menus if is_telegram else platform.menu)


async def test_a_reply_survives_rate_limits_and_server_errors(platform, run_bot):
    direct = platform.direct()
    platform.fail(platform.SEND, 503, times=2)
    platform.fail(platform.SEND, 503, is_from_proxy=True)
    platform.fail(platform.SEND, 429, retry_after=0.3)
    async with run_bot(platform):
        question = direct.tell("hello")
        assert (await direct.next_reply()).at - question.at >= 0.3
    assert len(direct.replies) == 1


async def test_a_reply_survives_a_send_that_times_out(platform, run_bot, monkeypatch):
    monkeypatch.setattr("bots.telegram.client.TIMEOUT_SECONDS", 0.5)
    monkeypatch.setattr("bots.discord.outgoing.TIMEOUT_SECONDS", 0.5)
    direct = platform.direct()
    platform.fail(platform.SEND, delay=600)
    async with run_bot(platform):
        await direct.ask("hello")
    assert len(direct.replies) == 1


async def test_calls_that_are_not_essential_may_be_missing(platform, run_bot):
    platform.missing = {"setMyCommands", "sendChatAction", "deleteWebhook", "getChatMember"}
    platform.missing |= {"commands", "typing", "sharding"}
    async with run_bot(platform):
        assert (await platform.group().ask("hello")).text


async def test_a_platform_that_is_down_at_the_start_is_waited_for(platform, run_bot):
    await platform.stop()
    async with run_bot(platform, waits=False) as bot:
        await eventually(lambda: "can't be reached" in bot.problem)
        await platform.start()
        await eventually(lambda: platform.is_connected and not bot.problem)
        assert (await platform.direct().ask("hello")).text


async def test_a_revoked_token_is_reported_in_a_sentence(platform, run_bot):
    async with run_bot(platform) as bot:
        await platform.revoke()
        await eventually(lambda: "rejected the token" in (bot.problem or ""))


async def test_an_event_that_cannot_be_stored_takes_no_other_with_it(platform, run_bot):
    group = platform.group()
    async with run_bot(platform) as bot:
        accept = bot.engine.accept

        async def choke(events):
            if any(event.text == "poison" for event in events):
                raise ValueError
            return await accept(events)

        bot.engine.accept = choke
        before, _, after = (group.tell(text) for text in ("hello", "poison", "hello"))
        await eventually(lambda: len(group.replies) == 2)
    assert [reply.reply_to for reply in group.replies] == [before.id, after.id]


async def test_news_from_the_worker_reaches_its_chat(platform, run_bot, monkeypatch):
    monkeypatch.setattr("bots.adapter.NOTICE_SECONDS", 0.02)
    group = platform.group()
    async with run_bot(platform) as bot:
        news = [Notice(Chat(platform.platform, str(group.id)), "I have learned something.")]

        async def hand_out(_):
            return [news.pop()] if news else []

        bot.engine.notices = hand_out
        assert (await group.next_reply()).text == "I have learned something."
