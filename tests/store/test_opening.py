import asyncio
import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from core.errors import ChinwagError
from core.store import database, migrate, open_store, schema
from core.store.database import StoreError
from tests.store.future import add_migration
from tests.store.rows import GROUP, exchange, message, texts


async def test_the_migrations_build_the_schema_that_the_code_uses(store):
    def inspect(connection):
        context = MigrationContext.configure(connection)
        return context.get_current_revision(), compare_metadata(context, schema.metadata)

    async with store.database.write() as connection:
        assert await connection.run_sync(inspect) == (schema.REVISION, [])  # made without them
        await connection.run_sync(schema.metadata.drop_all)
        await connection.execute(text("DROP TABLE alembic_version"))
        await connection.run_sync(migrate.upgrade)
        assert await connection.run_sync(inspect) == (schema.REVISION, [])


async def test_processes_that_start_together_share_one_schema_and_key(reopen):
    async def start(n):
        async with reopen() as store:
            await exchange(store, str(n))

    await asyncio.gather(*map(start, range(3)))
    async with reopen() as store:
        assert sorted(await texts(store)) == ["0", "1", "2", "ok", "ok", "ok"]


async def test_a_newer_schema_is_refused(store, reopen):
    async with store.database.write() as connection:
        await connection.execute(text("UPDATE alembic_version SET version_num = '0999'"))
    with pytest.raises(ChinwagError, match="newer Chinwag"):
        async with reopen():
            pass


async def test_a_failed_upgrade_changes_nothing(store, reopen, tmp_path, monkeypatch):
    await exchange(store, "precious")
    add_migration(tmp_path, monkeypatch, "op.drop_table('votes'); op.drop_table('messages'); 1 / 0")
    with pytest.raises(ZeroDivisionError):
        async with reopen():
            pass
    assert await texts(store) == ["precious", "ok"]


async def test_a_lost_or_wrong_key_is_explained_and_nothing_is_overwritten(store, reopen, tmp_path):
    await exchange(store, "precious")
    key = (tmp_path / "key").read_text()
    (tmp_path / "key").unlink()
    for given, problem in ((None, "key is missing"), ("another", "not the one")):
        with pytest.raises(ChinwagError, match=problem):
            async with reopen(key=given):
                pass
    assert not (tmp_path / "key").exists()
    async with reopen(key=key.strip()) as again:
        assert await texts(again) == ["precious", "ok"]


@pytest.fixture
async def sqlite_store(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "LOCK_WAIT_SECONDS", 0.05)
    async with open_store(tmp_path / "home", tmp_path / "key") as store:
        yield store


async def test_no_text_is_on_disk_in_the_clear(sqlite_store):
    store = sqlite_store
    await exchange(store, "zebra one", "zebra two")
    await store.rules.teach(GROUP, "ann", "zebra three", "zebra three", "zebra four")
    await store.rules.block(GROUP, "zebra five", "zebra five")
    await store.history.vote(GROUP, (await store.history.recent(GROUP, None))[0], "a", -1, "zebra")
    disk = b"".join(path.read_bytes() for path in store.home.iterdir())
    assert b"telegram:-100" in disk and b"zebra" not in disk


async def test_a_locked_database_is_explained_and_the_message_can_be_added_later(sqlite_store):
    arrival = [(message("patient"), "pending")]
    with closing(sqlite3.connect(sqlite_store.home / "chinwag.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(StoreError, match=r"locked.*Another program"):
            await sqlite_store.log.add(arrival)
    assert await sqlite_store.log.add(arrival) == [True]


async def test_a_full_disk_is_explained_and_loses_nothing(sqlite_store):
    await exchange(sqlite_store, "precious")

    await sqlite_store.database.commit(
        lambda it: it.exec_driver_sql("PRAGMA max_page_count=1").all()
    )
    with pytest.raises(StoreError, match=r"full.*Free some disk space"):
        await sqlite_store.log.add([(message("x" * 4000), "pending") for _ in range(20)])
    assert await texts(sqlite_store) == ["precious", "ok"]


@pytest.mark.parametrize(
    ("url", "problem"),
    [
        ("mysql://user:hunter2@127.0.0.1/x", "must look like"),
        ("hunter2", "must look like"),
        ("sqlite://", "must look like"),
        ("postgresql://user:hunter2@127.0.0.1:{unused}/x", "database is running"),
        ("sqlite:///{folder}/rubbish.db", "Restore a backup"),
    ],
)
async def test_a_bad_database_is_explained_without_its_password(
    tmp_path, unused_tcp_port, url, problem
):
    (tmp_path / "rubbish.db").write_text("not a database" * 100)
    url = url.format(unused=unused_tcp_port, folder=tmp_path)
    with pytest.raises(ChinwagError, match=problem) as caught:
        async with open_store(tmp_path, tmp_path / "key", database_url=url):
            pass
    assert "hunter2" not in str(caught.value)


async def test_a_postgresql_database_that_was_never_created_is_named(scratch_postgres, tmp_path):
    with pytest.raises(ChinwagError, match=r"does not exist.*Create it"):
        async with open_store(tmp_path, tmp_path / "key", database_url=scratch_postgres + "_not"):
            pass
