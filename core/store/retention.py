"""What the store lets go of, and making sure that it has left the disk."""

import asyncio
import logging
import math
import shutil
from collections.abc import Iterable
from datetime import timedelta
from pathlib import Path

from sqlalchemy import ColumnElement, Select, and_, delete, exists, func, or_, select, union
from sqlalchemy.ext.asyncio import AsyncConnection

from core.events import TERMINAL
from core.store.consents import Consents
from core.store.database import Database, StoreError
from core.store.schema import (
    EPOCH,
    IS_TALK,
    chats,
    consents,
    jobs,
    messages,
    meta,
    now,
    taught,
    versions,
    votes,
)

logger = logging.getLogger(__name__)

RETENTION = timedelta(days=30)  # for rows without consent
IN_USE = timedelta(minutes=15)  # a row this new may be awaiting its answer
ROWS_PER_CHAT = 50_000
ROWS_PER_DIRECT_CHAT = 10_000
ROWS_PER_DELETE = 5_000  # so that replies are logged in between
# Writers wait while the file is rewritten, so a larger one is left to `tidy`.
SCRUB_AT_ONCE_BYTES = 32_000_000
SCRUB_AGAIN_BYTES = 2_000_000  # within a minute of the last time, or /optout could stall the bot

_OWED = meta.c.name == "scrubbing_owed"


class Retention:
    def __init__(self, database: Database, consents: Consents, voices: Path, copies: Path) -> None:
        self._database = database
        self._consents = consents
        self._voices = voices
        self._copies = copies
        self._scrubbed_at = EPOCH

    async def tidy(self) -> None:
        """Expire old rows, trim each chat to its bound, and finish what an erasure left."""
        cutoff = now() - RETENTION
        is_kept = and_(IS_TALK, self._consents.covers(messages.c.chat, messages.c.person))
        await self._delete(select(messages.c.id).where(messages.c.sent_at < cutoff, ~is_kept))
        await self._trim_chats(spared=or_(is_kept, messages.c.sent_at > now() - IN_USE))
        async with self._database.write() as connection:
            is_over = jobs.c.state.not_in(["queued", "running"])
            latest = select(func.max(jobs.c.id)).group_by(jobs.c.chat)
            await connection.execute(
                delete(jobs).where(is_over, jobs.c.queued_at < cutoff, jobs.c.id.not_in(latest))
            )
            await connection.execute(delete(chats).where(~_is_in_use()))
        old = [it for it in self._copies.glob("*") if it.stat().st_mtime < cutoff.timestamp()]
        await asyncio.to_thread(_remove, old)
        await self.sweep(at_any_size=True)

    async def owe_scrubbing(self, connection: AsyncConnection) -> None:
        """Note, in the transaction that erases, that traces are left until the next sweep."""
        await connection.execute(self._database.mark("scrubbing_owed", now()))

    async def sweep(self, *, at_any_size: bool = False) -> None:
        """Remove model folders that nothing refers to, and the traces of erased rows."""
        found = await asyncio.to_thread(lambda: list(self._voices.glob("*")))
        in_use = union(
            select(versions.c.folder), select(jobs.c.folder).where(jobs.c.state == "running")
        )
        async with self._database.read() as connection:
            wanted = set(await connection.scalars(in_use))
            owed = await connection.scalar(select(meta.c.value).where(_OWED))
        unwanted = [folder for folder in found if folder.name not in wanted]
        await asyncio.to_thread(_remove, unwanted + list(self._copies.glob("*") if owed else ()))
        is_soon = now() - self._scrubbed_at < timedelta(minutes=1)
        max_bytes = (
            math.inf if at_any_size else SCRUB_AGAIN_BYTES if is_soon else SCRUB_AT_ONCE_BYTES
        )
        try:
            if owed and await self._scrub(max_bytes):
                self._scrubbed_at = now()
                async with self._database.write() as connection:
                    await connection.execute(delete(meta).where(_OWED, meta.c.value == owed))
        except StoreError as error:
            logger.warning("Erased rows are deleted, but not yet scrubbed from disk. %s", error)

    async def _scrub(self, max_bytes: float) -> bool:
        """Rewrite the file: secure_delete misses the copies that rebalancing a B-tree leaves."""
        if not self._database.is_sqlite:
            return await self._vacuum_postgres(max_bytes)
        async with self._database.write() as connection:
            run = connection.exec_driver_sql
            size = await run(
                "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            )
            is_small = size.scalar_one() <= max_bytes
            if is_small:
                await run("VACUUM")
            is_busy = (await run("PRAGMA wal_checkpoint(TRUNCATE)")).one()[0]
        return is_small and not is_busy

    async def _vacuum_postgres(self, max_bytes: float) -> bool:
        async with self._database.read() as connection:
            await connection.execution_options(isolation_level="AUTOCOMMIT")
            size = await connection.scalar(select(func.pg_total_relation_size("messages")))
            is_small = size <= max_bytes
            if is_small:
                names = ", ".join(table.name for table in (messages, votes, taught, consents, jobs))
                await connection.exec_driver_sql(f"VACUUM {names}")
        return is_small

    async def _trim_chats(self, spared: ColumnElement[bool]) -> None:
        """Rows that are `spared` go last, so that a flood can't push out what members gave."""
        sizes = select(messages.c.chat, func.count().label("rows")).group_by(messages.c.chat)
        large = sizes.having(func.count() > min(ROWS_PER_CHAT, ROWS_PER_DIRECT_CHAT)).subquery()
        query = select(large, chats.c.is_direct).join(chats, chats.c.chat == large.c.chat)
        async with self._database.read() as connection:
            found = (await connection.execute(query)).all()
        for chat, rows, is_direct in found:
            bound = ROWS_PER_DIRECT_CHAT if is_direct and chat != TERMINAL.key else ROWS_PER_CHAT
            if rows > bound:
                ids = select(messages.c.id).where(messages.c.chat == chat)
                await self._delete(ids.order_by(spared, messages.c.id).limit(rows - bound))

    async def _delete(self, message_ids: Select[int]) -> None:
        async with self._database.read() as connection:
            ids = (await connection.scalars(message_ids)).all()
        for start in range(0, len(ids), ROWS_PER_DELETE):
            async with self._database.write() as connection:
                page = messages.c.id.in_(ids[start : start + ROWS_PER_DELETE])
                await connection.execute(delete(messages).where(page))


def _is_in_use() -> ColumnElement[bool]:
    choices = (chats.c.settings, chats.c.chat_model, chats.c.headline_model, chats.c.text_model)
    return or_(
        *(column.is_not(None) for column in choices),
        *(exists().where(it.c.chat == chats.c.chat) for it in (messages, consents, versions, jobs)),
    )


def _remove(paths: Iterable[Path]) -> None:
    """What can't be removed now, such as a file that Windows holds open, goes at the next sweep."""
    for path in paths:
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink(missing_ok=True)
