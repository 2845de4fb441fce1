"""The tables. Text that people wrote is binary, and encrypted. A change here needs a migration."""

from datetime import UTC, datetime

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
    func,
    or_,
)

from core.events import TALK

REVISION = "0001"  # the newest migration
EPOCH = datetime.fromtimestamp(0, UTC)


class Moment(TypeDecorator[datetime]):
    """A time as Unix seconds, since SQLite has no time zones."""

    impl = Double
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> float | None:
        return None if value is None else value.timestamp()

    def process_result_value(self, value: float | None, dialect: Dialect) -> datetime | None:
        return None if value is None else datetime.fromtimestamp(value, UTC)


def now() -> datetime:
    return datetime.now(UTC)


RowId = BigInteger().with_variant(Integer, "sqlite")
metadata = MetaData()

meta = Table(
    "meta",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

chats = Table(
    "chats",
    metadata,
    Column("chat", Text, primary_key=True),  # Chat.key, as in every other table
    Column("is_direct", Boolean, nullable=False),
    Column("server_id", Text),
    Column("settings", Text),  # JSON
    Column("live_version_id", BigInteger),
    Column("chat_model", Text),  # the operator's choices of folder for this chat
    Column("headline_model", Text),
    Column("text_model", Text),
)
SCOPE = func.coalesce("discord:" + chats.c.server_id, chats.c.chat)  # Chat.scope

messages = Table(
    "messages",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("chat", Text, nullable=False),
    Column("thread_id", Text, nullable=False),  # empty outside topics and threads
    Column("message_id", Text),  # the platform's; null for a reply that was not delivered
    Column("reply_to_id", Text),
    Column("is_bot", Boolean, nullable=False),
    Column("person", Text),  # who wrote it, or whom the bot was answering
    Column("command", Text),
    Column("text", LargeBinary, nullable=False),
    Column("sent_at", Moment, nullable=False),
    Column("state", Text, nullable=False),
    Column("is_addressed", Boolean),
    Column("is_forwarded", Boolean),
    Column("source", Text),
    Column("model_version", Text),  # the model folder's content hash
    Column("version_id", BigInteger),  # set when a chat's own version wrote the reply
    Column("latency_ms", Double),
    Column("reasons", LargeBinary),  # JSON, for /why
    Column("taught_in", Text),  # for a taught reply, where and by whom, even once it is untaught
    Column("taught_by", Text),
    UniqueConstraint("chat", "message_id", "is_bot", name="messages_once"),
    Index("messages_by_thread", "chat", "is_bot", "thread_id", "id"),
    Index("messages_by_person", "chat", "person", "is_bot", "sent_at"),
    Index("messages_by_parent", "chat", "reply_to_id", "is_bot"),
    Index("messages_by_state", "state", "sent_at"),
    sqlite_autoincrement=True,
)
Index(
    "messages_by_teacher",
    messages.c.taught_in,
    messages.c.taught_by,
    sqlite_where=messages.c.taught_in.is_not(None),  # naming PostgreSQL would import its dialect
)
IS_TALK = or_(*(messages.c.command == command for command in TALK))

votes = Table(
    "votes",
    metadata,
    Column("reply", RowId, ForeignKey("messages.id", ondelete="CASCADE"), primary_key=True),
    Column("person", Text, primary_key=True),
    Column("chat", Text, nullable=False),
    Column("value", Integer, nullable=False),  # 1 or -1
    Column("prompt_digest", Text, nullable=False),
    Index("votes_by_prompt", "chat", "prompt_digest"),
)

consents = Table(
    "consents",
    metadata,
    Column("chat", Text, primary_key=True),
    Column("person", Text, primary_key=True),
    Column("covers_listening", Boolean, nullable=False),
    Column("given_at", Moment, nullable=False),
    Column("counts_from", Moment, nullable=False),
)

taught = Table(
    "taught",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("scope", Text, nullable=False),  # Chat.scope
    Column("digest", Text, nullable=False),
    Column("chat", Text, nullable=False),
    Column("person", Text),
    Column("message", LargeBinary, nullable=False),
    Column("reply", LargeBinary, nullable=False),
    Column("taught_at", Moment, nullable=False),
    UniqueConstraint("scope", "digest", name="taught_once"),
    Index("taught_by_person", "chat", "person"),
)

blocked = Table(
    "blocked",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("scope", Text, nullable=False),
    Column("digest", Text, nullable=False),
    Column("chat", Text, nullable=False),
    Column("phrase", LargeBinary, nullable=False),
    Column("blocked_at", Moment, nullable=False),
    UniqueConstraint("scope", "digest", name="blocked_once"),
)

versions = Table(
    "versions",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("chat", Text, nullable=False),
    Column("number", Integer, nullable=False),
    Column("folder", Text),  # null once pruned; the row stays so that erasure finds its replies
    Column("model_version", Text, nullable=False),
    Column("base_version", Text, nullable=False),
    Column("language", Text),  # of the starter it grew from; null for the operator's own base
    Column("seed", BigInteger, nullable=False),
    Column("pairs", Integer, nullable=False),
    Column("is_proven", Boolean, nullable=False),
    Column("figures", Text, nullable=False),  # JSON: the gate's numbers
    Column("created_at", Moment, nullable=False),
    UniqueConstraint("chat", "number", name="versions_once"),
    sqlite_autoincrement=True,
)

contributors = Table(
    "contributors",
    metadata,
    Column("version_id", RowId, ForeignKey("versions.id", ondelete="CASCADE"), primary_key=True),
    Column("person", Text, primary_key=True),
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("chat", Text, nullable=False),
    Column("thread_id", Text),
    Column("reason", Text, nullable=False),
    Column("is_forced", Boolean, nullable=False),
    Column("state", Text, nullable=False),
    Column("folder", Text, nullable=False),
    Column("queued_at", Moment, nullable=False),
    Column("started_at", Moment),
    Column("alive_at", Moment),
    Column("pairs", Integer),  # how many it found, promoted or not
    Column("notice", LargeBinary),  # its result in words, until the chat has been told
    Index("jobs_by_chat", "chat"),
    Index("jobs_by_state", "state"),
    sqlite_autoincrement=True,
)

erasures = Table(
    "erasures",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("chat", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("person_digest", Text),  # a keyed hash, so that the record names nobody
    Column("erased_at", Moment, nullable=False),
    Column("was_costly", Boolean, nullable=False),  # it deleted a version or stopped a retrain
    Index("erasures_by_person", "chat", "person_digest"),
)

retractions = Table(
    "retractions",
    metadata,
    Column("nonce", LargeBinary, primary_key=True),  # of a text that was deleted or replaced
    sqlite_with_rowid=False,
)
