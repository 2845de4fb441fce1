"""`chinwag serve` as a process."""

import asyncio
import json
import os
import random
import shutil
import sys
from collections import Counter
from contextlib import AsyncExitStack

import pytest

from chinwag.settings import load_settings
from chinwag.storage import open_store
from core.model_folder import WEIGHTS
from tests.standins import ALICE, BOB, Service, eventually
from tests.standins.discord import TOKEN as DISCORD_TOKEN
from tests.standins.telegram import TOKEN as TELEGRAM_TOKEN
from tests.tiny import PAIRS

KILLS = int(os.environ.get("CHINWAG_TEST_KILLS", 2))
BURST = int(os.environ.get("CHINWAG_TEST_BURST", 20))  # the most messages between two kills

needs_signals = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM")


async def read_log(**flags):
    async with open_store(load_settings(**flags)) as store:
        return await store.log.read()


async def health(service):
    return json.loads((await service.get("/healthz"))[1])


async def is_unwell(service, part):
    return (await health(service))[part] != "ok"


@needs_signals
async def test_one_process_serves_both_platforms_and_outlives_either(
    telegram, discord, models, cli
):
    direct, group, channel = telegram.direct(), telegram.group(), discord.channel()
    env = models | {"CHINWAG_LOG_LEVEL": "debug"}
    async with Service(telegram, discord, env=env) as service:
        assert (await direct.ask("hello from a direct message")).text
        assert (await group.ask("/chat hello from a group")).text
        assert (await channel.ask("hello from a channel")).text
        for room in (group, channel):
            headline = await room.ask("/headline crime has become")
            assert headline.text.lower().startswith("crime has become")
        status, _ = await service.get("/healthz")
        assert status == 200
        assert 'events_total{platform="telegram"} 3' in (await service.get("/metrics"))[1]

        await discord.stop()
        await eventually(lambda: is_unwell(service, "discord"))
        assert (await direct.ask("hello with the other down")).text
        await discord.start()
        await eventually(lambda: discord.is_connected)

        await telegram.revoke()
        await eventually(lambda: "Telegram rejected the token" in service.log)
        assert "rejected the token" in (await health(service))["telegram"]
        assert (await service.get("/healthz"))[0] == 503

        discord.fail("send", delay=0.3)
        for _ in range(3):
            channel.tell("hello before the end")
        await eventually(lambda: discord.calls["send"] == 2)
        assert await service.stop() == 0
    assert len(channel.replies) == 5

    for announced in ("models on c", "@chinwag_bot", "discord.com/oauth2/authorize?client_id="):
        assert announced in service.log
    for private in (TELEGRAM_TOKEN, DISCORD_TOKEN, "hello", "crime", "Traceback"):
        assert private not in service.log
    shown = (await asyncio.to_thread(cli, "logs", "show")).stdout
    for text in ("from a direct message", "from a group", "from a channel", "crime has become"):
        assert text in shown


@pytest.mark.timeout(180 + 20 * KILLS)
async def test_killed_at_random_moments_it_logs_each_message_once_and_answers_it(telegram, models):
    dice = random.Random(7)
    groups = [telegram.group() for _ in range(8)]
    asked = []

    def ask():
        group = dice.choice(groups)
        asked.append((group.key, group.tell(f"hello {len(asked)}", by=dice.randrange(1, 99)).id))

    def answered():
        return Counter((group.key, r.reply_to) for group in groups for r in group.replies)

    service = Service(telegram, env=models)
    for kill in range(KILLS):
        ask()  # while it is down
        if kill % 5 == 4:  # somewhere in its start-up and recovery
            await service.launch()
            await asyncio.sleep(dice.uniform(0, 3))
        else:
            await service.start()
        for _ in range(dice.randrange(3, BURST)):
            ask()
            await asyncio.sleep(dice.expovariate(40))
        await service.kill()
    async with service:
        await eventually(lambda: answered().keys() == set(asked))

    logged = [(row.chat, int(row.message_id)) for row in await read_log() if not row.is_bot]
    assert sorted(logged) == sorted(asked)
    repeats = answered().total() - len(asked)
    assert repeats <= KILLS * len(groups)  # a chat has one reply in flight at a time
    print(f"{KILLS} kills, {len(asked)} messages, {repeats} replies sent twice")


@needs_signals
async def test_each_part_can_be_its_own_process(telegram, discord, chat_model):
    env = telegram.env | discord.env
    async with (
        Service(telegram, args=["--only", "telegram", "--model", chat_model], env=env) as first,
        Service(args=["--only", "worker"], env=env) as worker,
    ):
        assert (await telegram.direct().ask("hello")).text == dict(PAIRS)["hello"]
        await eventually(lambda: "/healthz" in worker.log)
        assert await health(worker) == {"ok": True, "database": "ok"}
        assert (await health(first)).keys() == {"ok", "database", "telegram"}
        assert await worker.stop() == 0
    assert not discord.calls


@needs_signals
async def test_three_processes_share_one_postgresql(telegram, discord, models, scratch_postgres):
    env = models | {"CHINWAG_DATABASE_URL": scratch_postgres}
    group, channel = telegram.group(), discord.channel()
    parts = [
        Service(telegram, args=["--only", "telegram"], env=env),
        Service(discord, args=["--only", "discord"], env=env),
        Service(args=["--only", "worker"], env=env),
    ]
    async with AsyncExitStack() as running:
        await asyncio.gather(*map(running.enter_async_context, parts))  # each finds no schema yet
        for person in (ALICE, BOB):
            await group.ask("/optin", by=person)
        hello = group.tell("hello", by=ALICE)
        await group.next_reply()
        await group.ask("/chat Sleep tight!", by=BOB, reply_to=hello)
        assert "queued" in (await group.ask("/retrain force")).text
        assert (await channel.ask("hello")).text == dict(PAIRS)["hello"]

        assert "Version 1 is live" in (await group.next_reply(seconds=150)).text
        await group.ask("hello")
        assert "this chat's version 1" in (await group.ask("/why")).text
        assert ["Retraining" in part.log for part in parts] == [False, False, True]
        assert [(await health(part))["ok"] for part in parts] == [True] * 3
        assert await asyncio.gather(*(part.stop() for part in parts)) == [0] * 3
    assert {row.chat for row in await read_log(database_url=scratch_postgres)} == {
        group.key,
        channel.key,
    }


async def test_a_lost_key_or_a_damaged_model_stops_it_and_costs_no_message(
    telegram, run_bot, chat_model, tmp_path
):
    async def failure(*args):
        service = Service(telegram, args=args)
        await service.launch()
        assert await service.wait() == 1
        assert "Traceback" not in service.log
        return service.log

    direct = telegram.direct()
    async with run_bot(telegram):
        await direct.ask("/teach what is the password => swordfish")
    direct.tell("what is the password")

    damaged = shutil.copytree(chat_model, tmp_path / "damaged")
    (damaged / WEIGHTS).write_bytes(b"torn")
    assert "is damaged" in await failure("--model", damaged)
    key_file = load_settings().key_file
    mislaid = key_file.rename(tmp_path / "mislaid")
    assert str(key_file) in await failure("--model", chat_model)

    mislaid.rename(key_file)
    async with run_bot(telegram):
        assert (await direct.next_reply()).text == "swordfish"


async def test_with_only_wrong_tokens_it_says_so_and_stops(telegram, discord, models):
    wrong = {"TELEGRAM_BOT_TOKEN": "1:wrong-token", "DISCORD_BOT_TOKEN": "wrong-token"}
    service = Service(telegram, discord, env=models | wrong)
    await service.launch()
    assert await service.wait() == 1
    assert "Telegram rejected the token" in service.log
    assert "Discord rejected the token" in service.log
    assert "wrong-token" not in service.log
    assert "Traceback" not in service.log


@pytest.mark.parametrize("args", [[], ["--only", "telegram"]])
def test_with_no_token_it_says_how_to_get_one(args, cli):
    result = cli("serve", *args)
    assert result.exit_code != 0
    assert "@BotFather" in result.stderr
