"""Counts over the log. None of them decrypts a message."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import func, literal_column, select, union_all

from core.events import TERMINAL, TERMINAL_USER, Chat
from core.store.database import Database
from core.store.jobs import PAIRS_PER_RETRAIN
from core.store.schema import EPOCH, IS_TALK, consents, jobs, messages, now, taught, votes


@dataclass(frozen=True, slots=True)
class ChatTotals:
    chat: str
    messages: int
    replies: int
    undelivered: int
    people: int
    thumbs_up: int
    thumbs_down: int
    mean_latency_ms: float | None
    last_at: datetime


class Statistics:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def totals(self, chat: Chat | None = None) -> list[ChatTotals]:
        """In parts, since one query would look up each row through an index, in random order."""
        counted = select(
            messages.c.chat,
            func.count().filter(~messages.c.is_bot),
            func.count().filter(messages.c.is_bot),
            func.count(messages.c.person.distinct()),
            func.max(messages.c.sent_at),
        ).group_by(messages.c.chat)
        unindexed = messages.c.chat.concat(literal_column("''"))
        delivery = (
            select(
                unindexed,
                func.count().filter(messages.c.state == "undelivered"),
                func.avg(messages.c.latency_ms),
            )
            .where(messages.c.is_bot)
            .group_by(unindexed)
        )
        thumbs = select(
            votes.c.chat,
            func.count().filter(votes.c.value > 0),
            func.count().filter(votes.c.value < 0),
        ).group_by(votes.c.chat)
        if chat is not None:
            counted = counted.where(messages.c.chat == chat.key)
            delivery = delivery.where(messages.c.chat == chat.key)
            thumbs = thumbs.where(votes.c.chat == chat.key)
        async with self._database.read() as connection:
            voted = {key: (up, down) for key, up, down in await connection.execute(thumbs)}
            sent = {key: (lost, ms) for key, lost, ms in await connection.execute(delivery)}
            rows = await connection.execute(counted.order_by(messages.c.chat))
        totals = []
        for key, said, replies, people, last_at in rows:
            (lost, latency), (up, down) = sent.get(key, (0, None)), voted.get(key, (0, 0))
            totals.append(ChatTotals(key, said, replies, lost, people, up, down, latency, last_at))
        return totals

    async def fresh_material(self, chat: Chat) -> int:
        """At most this many pairs are new since the last retrain: pairing leaves some out.

        It is asked often of every group, so it stops counting once there are enough.
        """
        agreed = select(consents.c.person).where(
            consents.c.chat == chat.key, consents.c.counts_from <= now()
        )
        last_run = select(func.max(jobs.c.started_at)).where(
            jobs.c.chat == chat.key, jobs.c.state == "done"
        )
        async with self._database.read() as connection:
            since = await connection.scalar(last_run) or EPOCH
            written, liked, lessons = (
                select(table.c.person).where(
                    table.c.chat == chat.key,
                    table.c.person.in_([TERMINAL_USER] if chat.key == TERMINAL.key else agreed),
                )
                for table in (messages, votes, taught)
            )
            parts = (
                written.where(
                    ~messages.c.is_bot,
                    ~messages.c.is_forwarded,
                    IS_TALK,
                    messages.c.sent_at > since,
                ),
                liked.join(messages).where(votes.c.value > 0, messages.c.sent_at > since),
                lessons.where(taught.c.taught_at > since),
            )
            fresh = union_all(*parts).limit(PAIRS_PER_RETRAIN).subquery()
            return await connection.scalar(select(func.count()).select_from(fresh)) or 0
