import asyncio


async def test_the_operator_can_forget_someone_while_the_bot_runs(room, cli, monkeypatch):
    await room.say("/teach good night => Ann's own words")
    await room.say("hello", by="bob")
    command = ("logs", "forget", "--chat", room.chat.key, "--person", "ann")

    assert (await asyncio.to_thread(cli, *command, input="n\n")).exit_code == 1
    assert {row.person for row in await room.log()} == {"ann", "bob"}

    assert (await asyncio.to_thread(cli, *command, "--yes")).exit_code == 0
    assert {row.person for row in await room.log()} == {"bob"}
    monkeypatch.setattr("core.chat.rulebook.CACHE_SECONDS", 0)
    assert await room.say("good night", by="bob") == "Sleep tight!"
