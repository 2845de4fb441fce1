"""Each chat's line of model versions, which one is live, and whose words each was made from."""

import json
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from sqlalchemy import ColumnElement, Row, func, insert, select, update

from core.errors import ChinwagError
from core.events import Chat
from core.store.database import Database
from core.store.jobs import Job
from core.store.schema import chats, contributors, jobs, now, versions

MAX_VOICES = 50
VERSIONS_PER_VOICE = 4


@dataclass(frozen=True, slots=True)
class Provenance:
    """What a version was made from, and how it scored."""

    model_version: str
    base_version: str
    language: Literal["en", "zh"] | None  # the starter's; None for a base of the operator's
    seed: int
    pairs: int
    is_proven: bool
    figures: Mapping[str, float]


@dataclass(frozen=True, slots=True)
class Version:
    id: int
    chat: str
    number: int
    folder: Path
    created_at: datetime
    is_live: bool
    provenance: Provenance


class Versions:
    def __init__(self, database: Database, voices: Path) -> None:
        self._database = database
        self._voices = voices

    async def of(self, chat: Chat) -> list[Version]:
        """Oldest first."""
        return await self._where(versions.c.chat == chat.key)

    async def all(self) -> list[Version]:
        return await self._where()

    async def live(self, chat: Chat) -> Version | None:
        return next((version for version in await self.of(chat) if version.is_live), None)

    async def has_room_for(self, chat: Chat) -> bool:
        others = select(func.count(versions.c.chat.distinct())).where(versions.c.chat != chat.key)
        async with self._database.read() as connection:
            return (await connection.scalar(others) or 0) < MAX_VOICES

    async def promote(
        self, job: Job, provenance: Provenance, people: Collection[str]
    ) -> Version | None:
        """Make the model in `job.model_folder` live. None if the job was cancelled meanwhile."""
        still_running = select(jobs.c.chat).where(jobs.c.id == job.id, jobs.c.state == "running")
        async with self._database.write(lock_chat=job.chat.key) as connection:
            chat = await connection.scalar(still_running.with_for_update())  # it may have moved
            if chat is None:
                return None
            in_chat = versions.c.chat == chat
            newest = await connection.scalar(select(func.max(versions.c.number)).where(in_chat))
            added = insert(versions).values(
                asdict(provenance)
                | {
                    "chat": chat,
                    "number": (newest or 0) + 1,
                    "folder": job.workspace.name,
                    "figures": json.dumps(dict(provenance.figures)),
                    "created_at": now(),
                }
            )
            version_id = await connection.scalar(added.returning(versions.c.id))
            if people:
                rows = [{"version_id": version_id, "person": person} for person in set(people)]
                await connection.execute(insert(contributors), rows)
            voice = update(chats).where(chats.c.chat == chat)
            await connection.execute(voice.values(live_version_id=version_id))
            surplus = (
                select(versions.c.id)
                .where(in_chat, versions.c.folder.is_not(None))
                .order_by(versions.c.number.desc())
                .offset(VERSIONS_PER_VOICE)
            )
            pruned = update(versions).where(versions.c.id.in_(surplus))
            await connection.execute(pruned.values(folder=None))
        return next(iter(await self._where(versions.c.id == version_id)), None)

    async def roll_back(self, chat: Chat, number: int | None = None) -> Version | None:
        """Go to a version, by default the one before the live one. 0 and None are the base."""
        kept = {version.number: version for version in await self.of(chat)}
        if number is None:
            live = next((version for version in kept.values() if version.is_live), None)
            if live is None:
                raise ChinwagError("This chat is on its base model, so there is nothing to undo.")
            number = max((older for older in kept if older < live.number), default=0)
        if number and number not in kept:
            choices = ", ".join(["0 (the base model)", *map(str, kept)])
            raise ChinwagError(f"This chat has no such version. Choose from {choices}.")
        # Looked up again under the lock, in case an erasure has just deleted it.
        chosen = select(versions.c.id).where(
            versions.c.chat == chat.key, versions.c.number == number, versions.c.folder.is_not(None)
        )
        async with self._database.write(lock_chat=chat.key) as connection:
            voice = update(chats).where(chats.c.chat == chat.key)
            await connection.execute(voice.values(live_version_id=chosen.scalar_subquery()))
        return await self.live(chat)

    async def _where(self, *conditions: ColumnElement[bool]) -> list[Version]:
        query = (
            select(versions, chats.c.live_version_id)
            .join(chats, chats.c.chat == versions.c.chat)
            .where(versions.c.folder.is_not(None), *conditions)
            .order_by(versions.c.chat, versions.c.number)
        )
        return [self._version(row) for row in await self._database.fetch(query)]

    def _version(self, row: Row[*tuple[Any, ...]]) -> Version:
        provenance = Provenance(
            row.model_version,
            row.base_version,
            row.language,
            row.seed,
            row.pairs,
            row.is_proven,
            json.loads(row.figures),
        )
        folder = self._voices / row.folder / "model"
        is_live = row.id == row.live_version_id
        return Version(row.id, row.chat, row.number, folder, row.created_at, is_live, provenance)
