"""A data folder whose log has any number of rows, written straight into the tables."""

import asyncio
import json
import random
import shutil
import zlib
from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import islice
from pathlib import Path
from typing import Any

from sqlalchemy import insert

from benchmarks.shell import KEY, RUNS
from benchmarks.table import Bench
from core.chat.guard import comparable
from core.chat.taught import MAX_LESSONS, MAX_MESSAGE_CHARS
from core.events import Chat
from core.store import open_store, schema
from core.store.cipher import Cipher

GROUPS = [Chat("telegram", f"-100{number}") for number in range(10)]
MEMBERS = [str(number) for number in range(1, 21)]
ROWS_PER_DIRECT_CHAT = 100
SPAN = timedelta(days=20)

Row = dict[str, Any]


def filled_home(bench: Bench, rows: int) -> Path:
    """Kept between runs, so work on a copy. Half of the rows are in groups, and half direct."""
    home = RUNS / f"log-{rows}-{zlib.crc32(Path(schema.__file__).read_bytes()):08x}"
    if not home.exists():
        draft = home.with_suffix(".draft")
        shutil.rmtree(draft, ignore_errors=True)
        texts = [turn for it in bench.conversations("dailydialog_train") for turn in it.turns]
        asyncio.run(_fill(draft, rows, texts))
        draft.rename(home)
    return home


async def _fill(home: Path, rows: int, texts: Sequence[str]) -> None:
    cipher, rng = Cipher(KEY), random.Random(0)
    direct = [
        Chat("telegram", str(1_000 + number), is_direct=True)
        for number in range(max(1, rows // 2 // ROWS_PER_DIRECT_CHAT))
    ]
    async with open_store(home, home / "key", key=KEY) as store:
        for group in GROUPS:
            for member in MEMBERS:
                await store.consents.give(group, member)
        async with store.database.write() as connection:
            await store.chats.add(connection, *direct)
            await connection.execute(insert(schema.taught), _lessons(rows, texts, cipher))
            messages = _messages(rows, direct, texts, cipher, rng)
            while page := list(islice(messages, 10_000)):
                await connection.execute(insert(schema.messages), page)
                await connection.execute(insert(schema.votes), [*map(_vote, page[1::20])])


def _messages(
    rows: int, direct: Sequence[Chat], texts: Sequence[str], cipher: Cipher, rng: random.Random
) -> Iterator[Row]:
    start = schema.now() - SPAN
    reasons = {"score": -1.0, "runners_up": [(it, -2.0) for it in texts[:3]], "attended": []}
    for number in range(1, rows, 2):
        chat = rng.choice(rng.choice((GROUPS, direct)))
        at = rng.randrange(1, len(texts))
        message = dict.fromkeys(schema.messages.c.keys()) | {
            "id": number,
            "chat": chat.key,
            "thread_id": "",
            "message_id": str(number),
            "is_bot": False,
            "person": chat.id if chat.is_direct else rng.choice(MEMBERS),
            "text": cipher.encrypt(texts[at - 1]),
            "sent_at": start + SPAN * (number / rows),
            "state": "answered",
        }
        yield message | {"is_addressed": True, "is_forwarded": False}
        yield message | {
            "id": number + 1,
            "message_id": str(number + 1),
            "reply_to_id": str(number),
            "is_bot": True,
            "text": cipher.encrypt(texts[at]),
            "state": "sent",
            "source": "generated",
            "model_version": "benchmark",
            "latency_ms": 10.0,
            "reasons": cipher.encrypt(json.dumps(reasons)),
        }


def _vote(reply: Row) -> Row:
    voter = {"chat": reply["chat"], "person": reply["person"]}
    return voter | {"reply": reply["id"], "value": 1, "prompt_digest": reply["reply_to_id"]}


def _lessons(rows: int, texts: Sequence[str], cipher: Cipher) -> list[Row]:
    """With a million rows, the first group has been taught nearly all that a chat may be."""
    count = min(rows // 100, MAX_LESSONS - 10)
    short = {comparable(text): text for text in texts if len(text) < MAX_MESSAGE_CHARS}
    return [
        {
            "scope": GROUPS[0].scope,
            "chat": GROUPS[0].key,
            "digest": cipher.digest("rule", key),
            "person": MEMBERS[0],
            "message": cipher.encrypt(message),
            "reply": cipher.encrypt(f"Lesson {number}"),
            "taught_at": schema.now(),
        }
        for number, (key, message) in enumerate(islice(short.items(), count))
    ]
