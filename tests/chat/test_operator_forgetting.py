import asyncio


async def test_the_operator_can_forget_someone_while_the_bot_runs(room, cli, monkeypatch):
    await room.say("/teach good night => Ann's own words")
    await room.say("hello", by="bob")
    await room.say("/neversay kale")
    command = ("logs", "forget", "--chat", room.chat.key, "--person", "ann")

    assert (await asyncio.to_thread(cli, *command, input="n\n")).exit_code == 1
    assert {row.person for row in await room.log()} == {"ann", "bob"}

    assert (await asyncio.to_thread(cli, *command, "--yes")).exit_code == 0
    assert {row.person for row in await room.log()} == {"bob"}
    monkeypatch.setattr("core.chat.rulebook.CACHE_SECONDS", 0)
    assert await room.say("good night", by="bob") == "Sleep tight!"


async def test_a_new_lesson_does_not_bring_back_those_that_the_operator_erased(room):
    await room.say("/teach good night => Ann's own words")
    await room.store.erasure.forget_chat(room.chat)
    await room.say("/teach ping => pong")
    assert await room.say("good night") == "Sleep tight!"
