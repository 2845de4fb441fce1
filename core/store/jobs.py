"""The queue of retrains. Any process may add to it; one job runs at a time across all of them."""

import secrets
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Literal

from sqlalchemy import ColumnElement, Row, case, func, insert, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from core.errors import ChinwagError
from core.events import Chat, Notice
from core.store.chats import Chats, chat_of
from core.store.cipher import Cipher
from core.store.database import Database
from core.store.schema import chats, jobs, meta, now

Reason = Literal["asked", "due", "rebuild", "operator"]
JobState = Literal["queued", "running", "done", "failed", "cancelled"]

PAIRS_PER_RETRAIN = 200
CHAT_RETRAINS_PER_HOUR = 3
RETRAINS_PER_HOUR = 12
FAILED_REBUILDS_PER_DAY = 3
PRESUMED_DEAD = timedelta(seconds=30)  # without a heartbeat

_LOST = "The retrain was interrupted, so nothing has changed. /retrain starts it again."
_ONE_CLAIMANT = update(meta).where(meta.c.name == "key_fingerprint").values(value=meta.c.value)
_JOBS = select(jobs, chats.c.is_direct, chats.c.server_id).join(chats, chats.c.chat == jobs.c.chat)


@dataclass(frozen=True, slots=True)
class Job:
    id: int
    chat: Chat
    reason: Reason
    is_forced: bool
    state: JobState
    workspace: Path  # all that the job writes goes in here, so that erasure can find it
    queued_at: datetime
    started_at: datetime | None
    pairs: int | None

    @property
    def model_folder(self) -> Path:
        return self.workspace / "model"


class Jobs:
    def __init__(self, database: Database, cipher: Cipher, chats: Chats, voices: Path) -> None:
        self._database = database
        self._cipher = cipher
        self._chats = chats
        self._voices = voices

    async def queue(
        self, chat: Chat, reason: Reason, *, force: bool = False, thread_id: str | None = None
    ) -> int:
        """A chat has one waiting job at most, so asking again gives the same job's id."""
        async with self._database.write(lock_chat=chat.key) as connection:
            await self._chats.add(connection, chat)
            if reason in ("asked", "due"):
                await _check_limits(connection, chat)
            return await enqueue(connection, chat.key, reason, force=force, thread_id=thread_id)

    async def claim(self, job_id: int | None = None) -> Job | None:
        """Start the oldest waiting job, or the one named. None if another is running."""
        running = jobs.c.state == "running"
        waiting = select(jobs.c.id).where(jobs.c.state == "queued").order_by(jobs.c.id).limit(1)
        if job_id is not None:
            waiting = waiting.where(jobs.c.id == job_id)
        async with self._database.write() as connection:
            await connection.execute(_ONE_CLAIMANT)
            await self._bury_dead(connection)
            if await connection.scalar(select(jobs.c.id).where(running)):
                return None
            claimed = await connection.scalar(
                update(jobs)
                .where(jobs.c.id == waiting.scalar_subquery(), jobs.c.state == "queued")
                .values(state="running", started_at=now(), alive_at=now())
                .returning(jobs.c.id)
            )
        return None if claimed is None else await self.get(claimed)

    async def heartbeat(self, job_id: int) -> bool:
        """Say that a job is alive. False means that it was cancelled, and must stop."""
        return await self._update_running(job_id, alive_at=now())

    async def finish(
        self,
        job_id: int,
        state: Literal["done", "failed", "queued"],
        *,
        notice: str | None = None,
        pairs: int | None = None,
    ) -> bool:
        """End a running job, or put it back. The chat is told `notice`, unless it was cancelled."""
        sealed = None if notice is None else self._cipher.encrypt(notice)
        return await self._update_running(job_id, state=state, notice=sealed, pairs=pairs)

    async def get(self, job_id: int) -> Job | None:
        return next(iter(await self._where(jobs.c.id == job_id)), None)

    async def of(self, chat: Chat) -> list[Job]:
        """Oldest first."""
        return await self._where(jobs.c.chat == chat.key)

    async def unfinished(self) -> list[Job]:
        return await self._where(jobs.c.state.in_(["queued", "running"]))

    async def take_notices(self, platform: str) -> list[Notice]:
        """The results that this platform's chats have not been told. Each is handed out once."""
        untold = _JOBS.where(jobs.c.notice.is_not(None), jobs.c.chat.startswith(platform))
        notices = []
        for row in await self._database.fetch(untold.order_by(jobs.c.id)):
            take = update(jobs).where(jobs.c.id == row.id, jobs.c.notice.is_not(None))
            async with self._database.write() as connection:
                if (await connection.execute(take.values(notice=None))).rowcount:
                    text = self._cipher.decrypt(row.notice)
                    notices.append(Notice(chat_of(row), text, row.thread_id))
        return notices

    async def _bury_dead(self, connection: AsyncConnection) -> None:
        """A rebuild is owed to the chat, so it starts afresh. Any other job is reported lost."""
        dead = update(jobs).where(
            jobs.c.state == "running", jobs.c.alive_at < now() - PRESUMED_DEAD
        )
        buried = dead.values(state="failed", notice=self._cipher.encrypt(_LOST))
        for job in await connection.execute(buried.returning(jobs)):
            if job.reason == "rebuild" and await _may_try_again(connection, job.chat):
                await connection.execute(
                    update(jobs).where(jobs.c.id == job.id).values(notice=None)
                )
                await enqueue(connection, job.chat, "rebuild", force=job.is_forced)

    async def _update_running(self, job_id: int, **values: object) -> bool:
        running = update(jobs).where(jobs.c.id == job_id, jobs.c.state == "running")
        async with self._database.write() as connection:
            return (await connection.execute(running.values(values))).rowcount > 0

    async def _where(self, condition: ColumnElement[bool]) -> list[Job]:
        rows = await self._database.fetch(_JOBS.where(condition).order_by(jobs.c.id))
        return [self._job(row) for row in rows]

    def _job(self, row: Row[*tuple[Any, ...]]) -> Job:
        return Job(
            id=row.id,
            chat=chat_of(row),
            reason=row.reason,
            is_forced=row.is_forced,
            state=row.state,
            workspace=self._voices / row.folder,
            queued_at=row.queued_at,
            started_at=row.started_at,
            pairs=row.pairs,
        )


async def enqueue(
    connection: AsyncConnection,
    chat: str,
    reason: Reason,
    *,
    force: bool,
    thread_id: str | None = None,
) -> int:
    """Add a job, or join the chat's waiting one. The caller holds the chat's lock."""
    waiting = update(jobs).where(jobs.c.chat == chat, jobs.c.state == "queued")
    joined = waiting.values(
        is_forced=True if force else jobs.c.is_forced,
        reason=case((jobs.c.reason == "rebuild", "rebuild"), else_=reason)
        if reason in ("rebuild", "operator")
        else jobs.c.reason,
    )
    if job_id := await connection.scalar(joined.returning(jobs.c.id)):
        return job_id
    added = insert(jobs).values(
        chat=chat,
        thread_id=thread_id,
        reason=reason,
        is_forced=force,
        state="queued",
        folder=secrets.token_hex(8),
        queued_at=now(),
    )
    return (await connection.execute(added.returning(jobs.c.id))).scalar_one()


async def _may_try_again(connection: AsyncConnection, chat: str) -> bool:
    """A rebuild that takes the whole server down must not do so at every start."""
    failures = select(func.count()).where(
        jobs.c.chat == chat,
        jobs.c.reason == "rebuild",
        jobs.c.state == "failed",
        jobs.c.started_at > now() - timedelta(days=1),
    )
    return (await connection.execute(failures)).scalar_one() < FAILED_REBUILDS_PER_DAY


async def _check_limits(connection: AsyncConnection, chat: Chat) -> None:
    last_hour = select(func.count(), func.count().filter(jobs.c.chat == chat.key)).where(
        jobs.c.queued_at > now() - timedelta(hours=1), jobs.c.reason.in_(["asked", "due"])
    )
    everywhere, here = (await connection.execute(last_hour)).one()
    if here >= CHAT_RETRAINS_PER_HOUR or everywhere >= RETRAINS_PER_HOUR:
        raise ChinwagError("That is as many retrains as I do in an hour. Try again later.")
