"""What people in a chat see when the database, a model or a retrain fails under a running bot."""

import asyncio
import multiprocessing
import sqlite3
from contextlib import asynccontextmanager, closing

import pytest

from chinwag.retraining.worker import run_jobs
from chinwag.settings import load_settings
from core.events import Chat
from core.model_folder import WEIGHTS
from core.store import database
from tests.bots.logged import logged_texts
from tests.learning.talk import overhear, small_talk
from tests.standins import eventually
from tests.store.rows import train
from tests.tiny import PAIRS

LONG = "你好" * 900  # too long to fit in the room that is left on a page


@asynccontextmanager
async def locked(store):
    with closing(sqlite3.connect(store.home / database.SQLITE_FILE)) as other:
        other.execute("BEGIN IMMEDIATE")
        yield


@asynccontextmanager
async def full(store):
    async def allow(pages):
        pragma = f"PRAGMA max_page_count={pages}"
        await store.database.commit(lambda it: it.exec_driver_sql(pragma).all())

    await allow(1)
    yield
    await allow(1_000_000)


@pytest.mark.parametrize(("fault", "mend"), [(locked, "Another program"), (full, "disk space")])
async def test_messages_wait_while_the_database_is_unwell(
    platform, run_bot, monkeypatch, fault, mend
):
    monkeypatch.setattr(database, "LOCK_WAIT_SECONDS", 0.05)
    direct = platform.direct()
    async with run_bot(platform) as bot:
        await direct.ask("hello")
        await bot.dispatcher.idle()
        async with fault(bot.engine.store):
            direct.tell(LONG)
            await eventually(lambda: mend in (bot.problem or ""))
            assert platform.platform == "discord" or platform.unconfirmed
        await direct.next_reply()
        assert bot.problem is None
        assert await logged_texts(bot.engine.store) == ["hello", LONG]


async def test_the_last_good_model_outlasts_a_killed_retrain_and_a_damaged_successor(
    telegram, run_bot, chat_model, monkeypatch, caplog
):
    async def speaker():
        await group.ask("/reset")
        assert (await group.ask("hello")).text == dict(PAIRS)["hello"]
        return (await group.ask("/why")).text

    monkeypatch.setattr("bots.adapter.NOTICE_SECONDS", 0.05)
    group = telegram.group()
    chat = Chat.from_key(group.key)
    async with run_bot(telegram) as bot:
        store = bot.engine.store
        await train(store, [], chat, model=chat_model)
        await overhear(store, small_talk(20), chat)
        await group.ask("/retrain force")
        worker = asyncio.create_task(run_jobs(store, load_settings(), bot.engine.allows))
        try:
            (child,) = await eventually(multiprocessing.active_children)
            child.kill()
            assert "nothing has changed" in (await group.next_reply()).text
        finally:
            worker.cancel()
            await asyncio.wait([worker])
        assert "version 1" in await speaker()

        successor = await train(store, [], chat, model=chat_model)
        (successor.folder / WEIGHTS).write_bytes(b"torn")
        assert "version 1" in await speaker()
    assert "is damaged" in caplog.text
