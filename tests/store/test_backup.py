import asyncio
import shutil
import sqlite3
import zipfile
from contextlib import closing
from datetime import timedelta

import pytest

from core.errors import ChinwagError
from core.events import Chat, Deletion, Edit
from core.store import departures, open_store, retention, schema
from core.store.archive import COPIES
from core.store.backup import back_up
from core.store.database import SQLITE_FILE
from core.store.restore import STAGING, restore
from tests.store.future import add_migration
from tests.store.rows import CHANNEL, GROUP, OTHER, exchange, texts, train


@pytest.fixture
def put_back(tmp_path, database_url):
    async def put_back(path, replace=True, **options):
        home, key_file = tmp_path / "home", tmp_path / "key"
        return await restore(
            path, home, key_file, database_url=database_url, replace=replace, **options
        )

    return put_back


@pytest.fixture
async def backup(reopen, tmp_path):
    """Two members have talked in a group, and its voice is made from both."""
    async with reopen() as store:
        for person in ("ann", "bob"):
            await store.consents.give(GROUP, person)
            await exchange(store, f"{person} speaks", f"to {person}", person)
        await exchange(store, "elsewhere", chat=OTHER)
        version = await train(store, ["ann", "bob"])
        (version.folder / "weights").write_text("learned")
        return await back_up(store, tmp_path)


EVERYTHING = ["ann speaks", "to ann", "bob speaks", "to bob", "elsewhere", "ok"]


async def test_a_clean_machine_needs_only_the_backup_and_the_key(backup, tmp_path):
    home, key_file = tmp_path / "new", tmp_path / "new-key"
    with pytest.raises(ChinwagError, match="key is missing"):
        await restore(backup, home, key_file)
    assert not any(home.iterdir())

    key_file.write_text((tmp_path / "key").read_text())
    assert (await restore(backup, home, key_file)).erasures is None

    async with open_store(home, key_file) as store:
        assert await texts(store) == EVERYTHING
        assert ((await store.versions.live(GROUP)).folder / "weights").read_text() == "learned"


async def test_a_move_to_another_database_leaves_no_copy_beyond_erasure(tmp_path, database_url):
    home, key_file = tmp_path / "home", tmp_path / "key"
    new_url = database_url or f"sqlite:///{tmp_path / 'other.db'}"
    async with open_store(home, key_file) as store:
        for person in ("ann", "bob"):
            await exchange(store, f"{person} speaks", f"to {person}", person)
        saved = await back_up(store, tmp_path)
        await store.erasure.forget_person(GROUP, "ann")

    restored = await restore(saved, home, key_file, database_url=new_url)

    assert restored.set_aside.exists()
    async with open_store(home, key_file, database_url=new_url) as store:
        assert await texts(store) == ["bob speaks", "to bob"]
        await store.erasure.forget_person(GROUP, "bob")
    assert not list(home.rglob(f"{SQLITE_FILE}*"))


async def test_a_backup_holds_models_but_no_key_text_or_stray_file(backup, reopen, tmp_path):
    async with reopen() as store:
        for name in ("bases/abc/model.json", "exports/result.json", "voices/unfinished/model.json"):
            (store.home / name).parent.mkdir(parents=True)
            (store.home / name).write_text("{}")
        await back_up(store, backup)
    with zipfile.ZipFile(backup) as archive:
        names = [name for name in archive.namelist() if name.endswith(".json") and "/" in name]
        content = b"".join(map(archive.read, archive.namelist()))
    assert names == ["bases/abc/model.json"]
    assert b"ann speaks" not in content
    assert (tmp_path / "key").read_bytes().strip() not in content


async def test_what_was_forgotten_since_stays_forgotten(backup, reopen, put_back):
    async with reopen() as store:
        await store.erasure.forget_person(GROUP, "ann")
        await store.erasure.forget_chat(OTHER)
        await exchange(store, "newer than the backup", person="bob")

    for _ in range(2):  # the restored database remembers the requests too
        assert (await put_back(backup)).erasures == 2
        async with reopen() as store:
            assert await texts(store) == ["bob speaks", "to bob"]
            assert list(await store.consents.given(GROUP)) == ["bob"]
            assert await store.versions.all() == []
            assert [job.reason for job in await store.jobs.unfinished()] == ["rebuild"]
            assert not list(store.home.rglob("weights"))


async def test_forgetting_holds_after_the_group_became_a_supergroup(backup, reopen, put_back):
    supergroup = Chat("telegram", "-100999")
    async with reopen() as store:
        await store.chats.move(GROUP, supergroup)
        await store.erasure.forget_person(supergroup, "ann")
    await put_back(backup)
    async with reopen() as store:
        assert await texts(store, supergroup) == ["bob speaks", "to bob"]
        assert await texts(store, GROUP) == []


async def test_what_was_deleted_edited_or_untaught_since_does_not_come_back(
    reopen, put_back, tmp_path
):
    supergroup = Chat("telegram", "-100999")
    async with reopen() as store:
        for name in ("deleted", "edited", "previewed"):
            await exchange(store, name, f"to {name}", id=name)
        for name in ("untaught", "retaught", "kept"):
            await store.rules.teach(GROUP, "ann", name, name, "old")
        for name in ("unblocked", "blocked twice"):
            await store.rules.block(GROUP, name, name)
        older = await back_up(store, tmp_path / "older.zip")
        await store.log.delete(Deletion(GROUP, ("deleted",)))
        await store.log.edit(Edit(GROUP, "edited", "new words"))
        await store.log.edit(Edit(GROUP, "previewed", "previewed"))
        await store.chats.move(GROUP, supergroup)
        await store.rules.unteach(supergroup, "untaught")
        await store.rules.teach(supergroup, "ann", "retaught", "retaught", "new")
        await store.rules.unblock(supergroup, "unblocked")
        await store.rules.block(supergroup, "blocked twice", "blocked twice")
        newer = await back_up(store, tmp_path / "newer.zip")

    async def after(backup):
        await put_back(backup)
        async with reopen() as store:
            assert await store.rules.blocked(supergroup) == ["blocked twice"]
            return await texts(store), [it.reply for it in await store.rules.lessons(supergroup)]

    untouched = ["to edited", "previewed", "to previewed"]
    assert await after(older) == await after(older) == (untouched, ["old"])
    assert await after(newer) == (["new words", *untouched], ["new", "old"])


async def test_what_has_expired_since_does_not_come_back(reopen, put_back, tmp_path, monkeypatch):
    async with reopen() as store:
        await store.consents.give(CHANNEL, "ann")
        await exchange(store, "agreed", chat=CHANNEL)
        await exchange(store, "never agreed")
        backup = await back_up(store, tmp_path)
    monkeypatch.setattr(retention, "RETENTION", timedelta(0))
    await put_back(backup, discord_training_permitted=True)
    async with reopen() as store:
        assert await texts(store) == ["agreed", "ok"]


async def test_a_chat_that_was_left_since_is_still_forgotten_in_time(
    backup, reopen, put_back, monkeypatch
):
    async with reopen() as store:
        await store.departures.note(GROUP)
    await put_back(backup)
    monkeypatch.setattr(departures, "RETENTION", timedelta(0))
    async with reopen() as store:
        await store.departures.forget_overdue()
        assert await texts(store) == ["elsewhere", "ok"]


@pytest.mark.parametrize("is_downgrade", [False, True])
async def test_the_backup_made_before_a_migration_restores(
    backup, reopen, put_back, tmp_path, monkeypatch, is_downgrade
):
    saved = tmp_path / "home" / COPIES / f"schema-{schema.REVISION}.zip"
    add_migration(tmp_path, monkeypatch, "op.add_column('votes', sa.Column('later', sa.Text))")
    async with reopen() as store:
        await store.log.delete(Deletion(OTHER, ((await store.log.read(OTHER))[0].message_id,)))
    shutil.rmtree(tmp_path / "home" / "voices")
    if is_downgrade:
        monkeypatch.undo()

    await put_back(saved)

    async with reopen() as store:
        assert ((await store.versions.live(GROUP)).folder / "weights").read_text() == "learned"
        await exchange(store, "later")
        assert await texts(store) == [*EVERYTHING[:4], "later", "ok"]


async def test_the_log_carries_on_after_a_restore(backup, reopen, put_back):
    await put_back(backup)
    async with reopen() as store:
        await exchange(store, "later")
        assert await texts(store) == [*EVERYTHING, "later", "ok"]
        assert (await train(store, ["bob"])).number == 2


async def test_a_refused_restore_changes_nothing(backup, reopen, put_back, tmp_path):
    async with reopen() as store:
        await exchange(store, "newer")
        with pytest.raises(ChinwagError, match="Stop the bot"):
            await put_back(backup)
    with pytest.raises(ChinwagError, match="--replace"):
        await put_back(backup, replace=False)
    whole = backup.read_bytes()
    for content, cause in [
        (whole[:-100], "not a whole backup"),
        (whole[:500] + bytes(50) + whole[550:], "damaged"),
    ]:
        backup.write_bytes(content)
        with pytest.raises(ChinwagError, match=cause):
            await put_back(backup)
    async with reopen() as store:
        assert await texts(store) == [*EVERYTHING, "newer", "ok"]
        assert not (store.home / STAGING).exists()


async def test_a_backup_made_during_talk_is_whole(reopen, tmp_path):
    async with reopen() as serving, reopen() as store:
        await exchange(serving, "first")
        talk = asyncio.gather(*(exchange(serving, str(number)) for number in range(50)))
        backup = await back_up(store, tmp_path)
        await talk
    await restore(backup, tmp_path / "new", tmp_path / "key")
    async with open_store(tmp_path / "new", tmp_path / "key") as store:
        logged = await store.log.read()
    answered = {row.message_id for row in logged if row.state == "answered"}
    assert answered and answered == {row.reply_to_id for row in logged if row.is_bot}


def test_the_commands_mend_a_damaged_or_too_new_database(cli, home, tmp_path):
    made = cli("backup", "saved.zip")
    assert made.stdout == "saved.zip\n" and "apart from your backups" in made.stderr

    with closing(sqlite3.connect(home / SQLITE_FILE)) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    assert cli("backup").exit_code == 1
    assert cli("restore", "saved.zip").exit_code == 0

    (home / SQLITE_FILE).write_text("scrambled" * 500)
    assert cli("restore", "saved.zip").exit_code == 1
    assert "/forgetme again" in cli("restore", "saved.zip", "--replace").stderr
    assert cli("backup").exit_code == 0


def test_a_backup_never_overwrites_another_kind_of_file(cli, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert "is not a backup" in cli("backup", "notes.txt").stderr
    assert (tmp_path / "notes.txt").read_text() == "mine"
