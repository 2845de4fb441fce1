"""The bot's recent exchanges in a conversation, and what people thought of them."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import Row, Select, and_, bindparam, func, select

from core.events import Chat
from core.store.batching import Batcher
from core.store.cipher import Cipher
from core.store.database import Database
from core.store.log import Said
from core.store.schema import messages, votes

RECENT_EXCHANGES = 12

_reply, _prompt = messages.alias("reply"), messages.alias("prompt")
_EXCHANGES = (
    select(
        _reply.c.id,
        _reply.c.message_id,
        _reply.c.command,
        _reply.c.sent_at,
        _reply.c.text,
        _reply.c.source,
        _reply.c.model_version,
        _reply.c.version_id,
        _reply.c.reasons,
        _prompt.c.text,
        _prompt.c.reply_to_id,
    )
    .outerjoin_from(
        _reply,
        _prompt,
        and_(
            _prompt.c.chat == _reply.c.chat,
            _prompt.c.message_id == _reply.c.reply_to_id,
            ~_prompt.c.is_bot,
        ),
    )
    .where(_reply.c.chat == bindparam("chat"), _reply.c.is_bot, _reply.c.message_id.is_not(None))
)
_NAMED = _EXCHANGES.where(_reply.c.message_id == bindparam("reply_id"))
_RECENT = (
    _EXCHANGES.where(_reply.c.thread_id == bindparam("thread_id"))
    .order_by(_reply.c.id.desc())
    .limit(RECENT_EXCHANGES)
)
_UP_TO = _RECENT.where(
    _reply.c.id
    <= select(messages.c.id)
    .where(
        messages.c.chat == bindparam("chat"),
        messages.c.message_id == bindparam("reply_id"),
        messages.c.is_bot,
    )
    .scalar_subquery()
)
_VOTED_DOWN = (
    select(votes.c.chat, votes.c.prompt_digest, messages.c.text)
    .join(messages)
    .where(
        votes.c.chat.in_(bindparam("chats", expanding=True)),
        votes.c.prompt_digest.in_(bindparam("digests", expanding=True)),
    )
    .group_by(votes.c.chat, votes.c.prompt_digest, messages.c.id)
    .having(func.sum(votes.c.value) < 0)
)


@dataclass(frozen=True, slots=True)
class Exchange:
    id: int
    reply_id: str
    command: str | None
    at: datetime
    said: Said
    prompt: str | None  # None if it was never stored, or has been deleted
    follows_id: str | None  # the message that the prompt replied to

    @property
    def is_model_text(self) -> bool:
        return self.said.model_version is not None


@dataclass(frozen=True, slots=True)
class Vote:
    reply: int  # the id of a LoggedMessage
    person: str
    value: int


class History:
    def __init__(self, database: Database, cipher: Cipher) -> None:
        self._database = database
        self._cipher = cipher
        self._vetoes = Batcher(self._find_vetoes)

    async def recent(
        self, chat: Chat, thread_id: str | None, up_to: str | None = None
    ) -> list[Exchange]:
        """Newest first: a thread's last exchanges, or those that end with the reply `up_to`."""
        query = _RECENT if up_to is None else _UP_TO
        return await self._exchanges(query, chat, thread_id=thread_id or "", reply_id=up_to)

    async def find(self, chat: Chat, reply_id: str) -> Exchange | None:
        return next(iter(await self._exchanges(_NAMED, chat, reply_id=reply_id)), None)

    async def vote(
        self, chat: Chat, exchange: Exchange, person: str, value: Literal[1, -1], prompt_key: str
    ) -> None:
        """A person has one vote on a reply, and a second changes it."""
        cast = self._database.insert(votes).values(
            reply=exchange.id,
            person=person,
            chat=chat.key,
            value=value,
            prompt_digest=self._cipher.digest("prompt", prompt_key),
        )
        async with self._database.write() as connection:
            await connection.execute(
                cast.on_conflict_do_update(
                    index_elements=["reply", "person"], set_={"value": value}
                )
            )

    async def votes(self, chat: Chat) -> list[Vote]:
        query = select(votes.c.reply, votes.c.person, votes.c.value).where(votes.c.chat == chat.key)
        return [Vote(*row) for row in await self._database.fetch(query)]

    async def voted_down(self, chat: Chat, prompt_key: str) -> list[str]:
        """The replies to this message that have more thumbs down than up."""
        return await self._vetoes((chat.key, self._cipher.digest("prompt", prompt_key)))

    async def _find_vetoes(self, prompts: list[tuple[str, str]]) -> list[list[str]]:
        keys, digests = zip(*prompts, strict=True)
        rows = await self._database.fetch(_VOTED_DOWN, {"chats": keys, "digests": digests})
        return [
            [self._cipher.decrypt(row.text) for row in rows if row[:2] == prompt]
            for prompt in prompts
        ]

    async def _exchanges(
        self, query: Select[*tuple[Any, ...]], chat: Chat, **named: str | None
    ) -> list[Exchange]:
        rows = await self._database.fetch(query, {"chat": chat.key, **named})
        return [self._exchange(row) for row in rows]

    def _exchange(self, row: Row[*tuple[Any, ...]]) -> Exchange:
        id, reply_id, command, at, text, source, model, version_id, reasons, prompt, follows = row
        decrypt = self._cipher.decrypt
        said = Said(decrypt(text), source, model, version_id, reasons and decrypt(reasons))
        return Exchange(id, reply_id, command, at, said, prompt and decrypt(prompt), follows)
