"""Forgetting: a person's rows or a chat's, and every model version that was made from them."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from sqlalchemy import (
    ColumnElement,
    Table,
    and_,
    delete,
    func,
    insert,
    select,
    true,
    union,
    update,
)
from sqlalchemy.ext.asyncio import AsyncConnection

from core.events import TERMINAL, Chat
from core.store.cipher import Cipher
from core.store.database import Database
from core.store.jobs import enqueue
from core.store.retention import Retention
from core.store.schema import (
    blocked,
    chats,
    consents,
    contributors,
    erasures,
    jobs,
    messages,
    now,
    taught,
    versions,
    votes,
)

Kind = Literal["optout", "forgetme", "forgetchat"]


@dataclass(frozen=True, slots=True)
class Erased:
    messages: int
    models: tuple[Path, ...]  # the folders of the deleted versions
    is_rebuilding: bool


@dataclass(frozen=True, slots=True)
class ErasureRecord:
    """Enough to erase the same rows again from a restored backup."""

    chat: str
    kind: Kind
    person_digest: str | None
    erased_at: datetime


RECORDS = select(*(erasures.c[name] for name in ErasureRecord.__slots__)).order_by(erasures.c.id)


class Erasure:
    def __init__(
        self, database: Database, cipher: Cipher, retention: Retention, voices: Path
    ) -> None:
        self._database = database
        self._cipher = cipher
        self._retention = retention
        self._voices = voices

    async def opt_out(self, chat: Chat, person: str) -> Erased:
        return await self._erase(chat.key, "optout", person)

    async def forget_person(self, chat: Chat, person: str, asked_in: str | None = None) -> Erased:
        """Messages that came after the one `asked_in`, and still wait for an answer, are spared."""
        return await self._erase(chat.key, "forgetme", person, asked_in)

    async def forget_chat(self, chat: Chat, asked_in: str | None = None) -> Erased:
        return await self._erase(chat.key, "forgetchat", None, asked_in)

    async def records(self) -> list[ErasureRecord]:
        return [ErasureRecord(*row) for row in await self._database.fetch(RECORDS)]

    async def replay(self, records: Iterable[ErasureRecord]) -> int:
        """Carry out the erasures that this database has not seen, and count them."""
        known = {(it.kind, it.person_digest, it.erased_at) for it in await self.records()}
        missed = [it for it in records if (it.kind, it.person_digest, it.erased_at) not in known]
        for record in missed:
            person = await self._person_behind(record)
            if person is not None or record.kind == "forgetchat":
                await self._erase(record.chat, record.kind, person, at=record.erased_at)
            else:  # nothing of theirs is here, but an older backup may yet be restored
                async with self._database.write() as connection:
                    await _note(connection, record, was_costly=False)
        return len(missed)

    async def _erase(
        self,
        chat: str,
        kind: Kind,
        person: str | None,
        asked_in: str | None = None,
        at: datetime | None = None,
    ) -> Erased:
        digest = person and self._cipher.digest("person", person)
        async with self._database.write(lock_chat=chat) as connection:
            stopped = await _stop_jobs(connection, chat, person)
            dropped = await _drop_versions(connection, chat, person)
            count = await _delete_rows(connection, chat, kind, person, asked_in)
            was_costly = bool(stopped or dropped)
            is_rebuilding = was_costly and await _has_others(connection, chat)
            if is_rebuilding:
                force = any(is_forced for _, is_forced in stopped + dropped)
                await enqueue(connection, chat, "rebuild", force=force)
            await _note(connection, ErasureRecord(chat, kind, digest, at or now()), was_costly)
            await self._retention.owe_scrubbing(connection)
        await self._retention.sweep()
        folders = tuple(self._voices / folder / "model" for folder, _ in dropped if folder)
        return Erased(count, folders, is_rebuilding)

    async def _person_behind(self, record: ErasureRecord) -> str | None:
        tables = (messages, votes, consents, taught)
        everyone = union(
            *(select(table.c.person).where(table.c.chat == record.chat) for table in tables),
            select(messages.c.taught_by).where(messages.c.taught_in == record.chat),
            select(contributors.c.person).join(versions).where(versions.c.chat == record.chat),
        )
        async with self._database.read() as connection:
            for person in await connection.scalars(everyone):
                if person and self._cipher.digest("person", person) == record.person_digest:
                    return person
        return None


def _rows_of(table: Table, chat: str, person: str | None) -> ColumnElement[bool]:
    return and_(table.c.chat == chat, true() if person is None else table.c.person == person)


async def _stop_jobs(
    connection: AsyncConnection, chat: str, person: str | None
) -> list[tuple[str | None, bool]]:
    """Cancel a retrain that may have read the rows. Someone who never agreed can't stop one."""
    if person is not None and chat != TERMINAL.key:
        counted = select(consents).where(
            _rows_of(consents, chat, person), consents.c.counts_from <= now()
        )
        if await connection.scalar(counted) is None:
            return []
    states = ["running", "queued"] if person is None else ["running"]
    cancel = update(jobs).where(jobs.c.chat == chat, jobs.c.state.in_(states))
    stopped = await connection.execute(
        cancel.values(state="cancelled").returning(jobs.c.folder, jobs.c.is_forced)
    )
    return [(folder, is_forced) for folder, is_forced in stopped]


async def _drop_versions(
    connection: AsyncConnection, chat: str, person: str | None
) -> list[tuple[str | None, bool]]:
    """Delete the versions made from the rows, and all they said. Gives (folder, was forced)."""
    tainted = select(versions.c.id).where(versions.c.chat == chat)
    if person is not None:
        tainted = tainted.join(contributors).where(contributors.c.person == person)
    ids = (await connection.scalars(tainted)).all()
    if not ids:
        return []
    await connection.execute(
        delete(messages).where(messages.c.chat == chat, messages.c.version_id.in_(ids))
    )
    dropped = await connection.execute(
        delete(versions)
        .where(versions.c.id.in_(ids))
        .returning(versions.c.folder, versions.c.is_proven)
    )
    newest_clean = select(func.max(versions.c.id)).where(
        versions.c.chat == chat, versions.c.folder.is_not(None)
    )
    orphaned = update(chats).where(chats.c.chat == chat, chats.c.live_version_id.in_(ids))
    await connection.execute(orphaned.values(live_version_id=newest_clean.scalar_subquery()))
    return [(folder, not is_proven) for folder, is_proven in dropped]


async def _delete_rows(
    connection: AsyncConnection, chat: str, kind: Kind, person: str | None, asked_in: str | None
) -> int:
    await connection.execute(delete(consents).where(_rows_of(consents, chat, person)))
    # A retrain's result quotes messages and replies.
    await connection.execute(update(jobs).where(jobs.c.chat == chat).values(notice=None))
    doomed = delete(messages).where(_rows_of(messages, chat, person))
    if kind == "optout":  # what they said to the bot stays until it expires, like anyone's
        return (await connection.execute(doomed.where(messages.c.state == "overheard"))).rowcount

    await connection.execute(delete(votes).where(_rows_of(votes, chat, person)))
    await connection.execute(delete(taught).where(_rows_of(taught, chat, person)))
    if kind == "forgetchat":
        await connection.execute(delete(blocked).where(blocked.c.chat == chat))
        await connection.execute(update(chats).where(chats.c.chat == chat).values(settings=None))
    asking = select(messages.c.id).where(
        messages.c.chat == chat, messages.c.message_id == asked_in, ~messages.c.is_bot
    )
    if asked_in is not None and (row_id := await connection.scalar(asking)):
        doomed = doomed.where(~and_(messages.c.state == "pending", messages.c.id > row_id))
    count = (await connection.execute(doomed)).rowcount
    # Replies that gave their lessons to someone else, in any channel of the server.
    recitals = delete(messages).where(messages.c.taught_in == chat)
    await connection.execute(
        recitals if person is None else recitals.where(messages.c.taught_by == person)
    )
    return count


async def _has_others(connection: AsyncConnection, chat: str) -> bool:
    return await connection.scalar(select(consents).where(consents.c.chat == chat)) is not None


async def _note(connection: AsyncConnection, record: ErasureRecord, was_costly: bool) -> None:
    """The record replaces the same person's older ones, unless those count towards cooling off."""
    same = (
        erasures.c.chat == record.chat,
        erasures.c.kind == record.kind,
        erasures.c.person_digest == record.person_digest,
    )
    await connection.execute(delete(erasures).where(*same, ~erasures.c.was_costly))
    await connection.execute(
        insert(erasures).values(
            chat=record.chat,
            kind=record.kind,
            person_digest=record.person_digest,
            erased_at=record.erased_at,
            was_costly=was_costly,
        )
    )
