"""Who has agreed, in which chat, that the bot may learn from them."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, and_, delete, exists, or_, select, true

from core.events import TERMINAL, TERMINAL_USER, Chat
from core.store.chats import Chats, chat_of
from core.store.cipher import Cipher
from core.store.database import Database
from core.store.schema import EPOCH, chats, consents, erasures, messages, now

# Withdrawing resets the group's voice, so whoever does that twice in this time sits it out.
COOLING_OFF = timedelta(days=30)


@dataclass(frozen=True, slots=True)
class Consent:
    covers_listening: bool  # their ordinary messages too, not only what they say to the bot
    given_at: datetime
    counts_from: datetime


class Consents:
    def __init__(
        self, database: Database, cipher: Cipher, chats: Chats, *, discord_training_permitted: bool
    ) -> None:
        self._database = database
        self._cipher = cipher
        self._chats = chats
        self._discord_training_permitted = discord_training_permitted

    def may_learn_on(self, platform: str) -> bool:
        return platform != "discord" or self._discord_training_permitted

    async def give(self, chat: Chat, person: str, *, covers_listening: bool = False) -> Consent:
        given_at = now()
        recent_resets = select(erasures.c.erased_at).where(
            erasures.c.chat == chat.key,
            erasures.c.person_digest == self._cipher.digest("person", person),
            erasures.c.was_costly,
            erasures.c.erased_at > given_at - COOLING_OFF,
        )
        async with self._database.write() as connection:
            await self._chats.add(connection, chat)
            resets = (await connection.scalars(recent_resets)).all()
            must_wait = len(resets) >= 2 and not chat.is_direct
            stored = await connection.execute(
                self._database.insert(consents)
                .values(
                    chat=chat.key,
                    person=person,
                    covers_listening=covers_listening,
                    given_at=given_at,
                    counts_from=max(resets) + COOLING_OFF if must_wait else given_at,
                )
                .on_conflict_do_update(
                    index_elements=["chat", "person"], set_={"covers_listening": covers_listening}
                )
                .returning(consents.c.covers_listening, consents.c.given_at, consents.c.counts_from)
            )
            if not covers_listening:
                overheard = messages.c.state == "overheard"
                theirs = and_(messages.c.chat == chat.key, messages.c.person == person)
                await connection.execute(delete(messages).where(theirs, overheard))
            return Consent(*stored.one())

    async def given(self, chat: Chat) -> dict[str, Consent]:
        if chat.key == TERMINAL.key:
            return {TERMINAL_USER: Consent(False, EPOCH, EPOCH)}
        if not self.may_learn_on(chat.platform):
            return {}
        query = select(consents).where(consents.c.chat == chat.key)
        return {
            row.person: Consent(row.covers_listening, row.given_at, row.counts_from)
            for row in await self._database.fetch(query)
        }

    async def learnable(self, chat: Chat) -> dict[str, Consent]:
        """The people whose messages, votes and taught replies may be trained on right now."""
        given = await self.given(chat)
        moment = now()
        return {person: it for person, it in given.items() if it.counts_from <= moment}

    async def groups(self) -> list[Chat]:
        """The groups in which someone may be learned from right now."""
        agreed = select(consents.c.chat).where(consents.c.counts_from <= now())
        query = select(chats).where(~chats.c.is_direct, chats.c.chat.in_(agreed))
        found = map(chat_of, await self._database.fetch(query.order_by(chats.c.chat)))
        return [chat for chat in found if self.may_learn_on(chat.platform)]

    def covers(self, chat: ColumnElement[str], person: ColumnElement[str]) -> ColumnElement[bool]:
        """SQL for: this person's rows in this chat are kept with their consent."""
        agreed = exists().where(consents.c.chat == chat, consents.c.person == person)
        permitted = true() if self.may_learn_on("discord") else ~chat.startswith("discord:")
        return or_(chat == TERMINAL.key, and_(agreed, permitted))
