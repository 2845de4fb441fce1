"""The first schema. Revisions are numbered, so that a newer database is known by its name."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

ROW_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "blocked",
        sa.Column("id", ROW_ID, nullable=False),
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("chat", sa.Text(), nullable=False),
        sa.Column("phrase", sa.LargeBinary(), nullable=False),
        sa.Column("blocked_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("scope", "digest", name="blocked_once"),
    )
    op.create_table(
        "chats",
        sa.Column("chat", sa.Text(), nullable=False),
        sa.Column("is_direct", sa.Boolean(), nullable=False),
        sa.Column("server_id", sa.Text()),
        sa.Column("settings", sa.Text()),
        sa.Column("live_version_id", sa.BigInteger()),
        sa.Column("chat_model", sa.Text()),
        sa.Column("headline_model", sa.Text()),
        sa.Column("text_model", sa.Text()),
        sa.PrimaryKeyConstraint("chat"),
    )
    op.create_table(
        "consents",
        sa.Column("chat", sa.Text(), nullable=False),
        sa.Column("person", sa.Text(), nullable=False),
        sa.Column("covers_listening", sa.Boolean(), nullable=False),
        sa.Column("given_at", sa.Double(), nullable=False),
        sa.Column("counts_from", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("chat", "person"),
    )
    op.create_table(
        "erasures",
        sa.Column("id", ROW_ID, nullable=False),
        sa.Column("chat", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("person_digest", sa.Text()),
        sa.Column("erased_at", sa.Double(), nullable=False),
        sa.Column("was_costly", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("erasures_by_person", "erasures", ["chat", "person_digest"])
    op.create_table(
        "jobs",
        sa.Column("id", ROW_ID, nullable=False),
        sa.Column("chat", sa.Text(), nullable=False),
        sa.Column("thread_id", sa.Text()),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("is_forced", sa.Boolean(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("folder", sa.Text(), nullable=False),
        sa.Column("queued_at", sa.Double(), nullable=False),
        sa.Column("started_at", sa.Double()),
        sa.Column("alive_at", sa.Double()),
        sa.Column("pairs", sa.Integer()),
        sa.Column("notice", sa.LargeBinary()),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("jobs_by_chat", "jobs", ["chat"])
    op.create_index("jobs_by_state", "jobs", ["state"])
    op.create_table(
        "messages",
        sa.Column("id", ROW_ID, nullable=False),
        sa.Column("chat", sa.Text(), nullable=False),
        sa.Column("thread_id", sa.Text(), nullable=False),
        sa.Column("message_id", sa.Text()),
        sa.Column("reply_to_id", sa.Text()),
        sa.Column("is_bot", sa.Boolean(), nullable=False),
        sa.Column("person", sa.Text()),
        sa.Column("command", sa.Text()),
        sa.Column("text", sa.LargeBinary(), nullable=False),
        sa.Column("sent_at", sa.Double(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("is_addressed", sa.Boolean()),
        sa.Column("is_forwarded", sa.Boolean()),
        sa.Column("source", sa.Text()),
        sa.Column("model_version", sa.Text()),
        sa.Column("version_id", sa.BigInteger()),
        sa.Column("latency_ms", sa.Double()),
        sa.Column("reasons", sa.LargeBinary()),
        sa.Column("taught_in", sa.Text()),
        sa.Column("taught_by", sa.Text()),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("chat", "message_id", "is_bot", name="messages_once"),
        sqlite_autoincrement=True,
    )
    op.create_index("messages_by_parent", "messages", ["chat", "reply_to_id", "is_bot"])
    op.create_index("messages_by_person", "messages", ["chat", "person", "is_bot", "sent_at"])
    op.create_index("messages_by_state", "messages", ["state", "sent_at"])
    op.create_index(
        "messages_by_teacher",
        "messages",
        ["taught_in", "taught_by"],
        sqlite_where=sa.text("taught_in IS NOT NULL"),
    )
    op.create_index("messages_by_thread", "messages", ["chat", "is_bot", "thread_id", "id"])
    op.create_table(
        "meta",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "retractions",
        sa.Column("nonce", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("nonce"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "taught",
        sa.Column("id", ROW_ID, nullable=False),
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("chat", sa.Text(), nullable=False),
        sa.Column("person", sa.Text()),
        sa.Column("message", sa.LargeBinary(), nullable=False),
        sa.Column("reply", sa.LargeBinary(), nullable=False),
        sa.Column("taught_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("scope", "digest", name="taught_once"),
    )
    op.create_index("taught_by_person", "taught", ["chat", "person"])
    op.create_table(
        "versions",
        sa.Column("id", ROW_ID, nullable=False),
        sa.Column("chat", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("folder", sa.Text()),
        sa.Column("model_version", sa.Text(), nullable=False),
        sa.Column("base_version", sa.Text(), nullable=False),
        sa.Column("language", sa.Text()),
        sa.Column("seed", sa.BigInteger(), nullable=False),
        sa.Column("pairs", sa.Integer(), nullable=False),
        sa.Column("is_proven", sa.Boolean(), nullable=False),
        sa.Column("figures", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("chat", "number", name="versions_once"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "contributors",
        sa.Column("version_id", ROW_ID, nullable=False),
        sa.Column("person", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["version_id"], ["versions.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("version_id", "person"),
    )
    op.create_table(
        "votes",
        sa.Column("reply", ROW_ID, nullable=False),
        sa.Column("person", sa.Text(), nullable=False),
        sa.Column("chat", sa.Text(), nullable=False),
        sa.Column("value", sa.Integer(), nullable=False),
        sa.Column("prompt_digest", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["reply"], ["messages.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("reply", "person"),
    )
    op.create_index("votes_by_prompt", "votes", ["chat", "prompt_digest"])
