"""The whole loop against a real `chinwag serve`: chat, opt in, retrain, change, forget, gone."""

from asyncio import to_thread

from tests.standins import ALICE, BOB, Service, Telegram

GREETING = "Hi there! Good to see you."


async def test_a_group_teaches_the_bot_its_talk_and_a_member_takes_theirs_back(settings, cli):
    async def say_hello(room):
        await room.ask("/reset")
        return (await room.ask("hello")).text

    async with Telegram() as telegram, Service(telegram, args=["--seed", 0]) as service:
        group, other = telegram.group(admins=[ALICE]), telegram.group()
        assert await say_hello(group) == GREETING
        await group.press(await group.ask("/start"), "Learn", by=BOB)
        await group.ask("/optin")
        for asker, answerer in ((ALICE, BOB), (BOB, ALICE)):
            await group.ask("/reset")
            hello = group.tell("hello", by=asker)
            await group.next_reply()
            await group.ask("/chat Sleep tight!", by=answerer, reply_to=hello)

        assert "queued" in (await group.ask("/retrain force")).text
        assert await say_hello(other) == GREETING  # it keeps answering meanwhile
        result = await group.next_reply(seconds=150)
        assert "Version 1 is live" in result.text
        assert await say_hello(group) == "Sleep tight!"
        assert "this chat's version 1" in (await group.ask("/why")).text
        assert await say_hello(other) == GREETING

        (folder,) = settings.home.glob("voices/*")
        assert "Forgotten" in (await group.ask("/forgetme confirm", by=BOB)).text
        assert not folder.exists()
        assert "no pairs" in (await group.next_reply(seconds=150)).text  # the rebuild
        assert await say_hello(group) == GREETING
    logged = (await to_thread(cli, "logs", "show")).stdout
    assert f"{BOB}:" not in logged
    assert "tight" not in service.log
