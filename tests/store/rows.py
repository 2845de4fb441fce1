"""Shorthand for putting things in a store."""

import itertools
import shutil
from datetime import UTC, datetime, timedelta

from core.events import Chat, Message
from core.store.log import Said
from core.store.versions import Provenance

GROUP = Chat("telegram", "-100")
OTHER = Chat("telegram", "-200")
CHANNEL = Chat("discord", "31", server_id="3")

_ids = itertools.count(1)


def message(text, person="ann", chat=GROUP, *, days_ago=0, addressed=True, id=None, **more):
    sent_at = datetime.now(UTC) - timedelta(days=days_ago)
    return Message(chat, id or str(next(_ids)), person, text, sent_at, addressed, **more)


async def exchange(store, text, reply="ok", person="ann", chat=GROUP, version=None, **more):
    """Log a message and its reply, and return the reply's id."""
    asked = message(text, person, chat, **more)
    await store.log.add([(asked, "pending")])
    said = Said(reply, "generated", "abc", version and version.id)
    await store.log.add_reply(asked, said, f"r{asked.id}", 1.0)
    return f"r{asked.id}"


async def train(store, people, chat=GROUP, *, proven=True, model=None, language="en"):
    """Promote a version, whose folder is a copy of `model` or else empty."""
    job = await store.jobs.claim(await store.jobs.queue(chat, "operator"))
    if model:
        shutil.copytree(model, job.model_folder)
    else:
        job.model_folder.mkdir(parents=True)
    made = Provenance(f"v{job.id}", "base", language, 0, 300, proven, {"bits_per_byte": 1.5})
    version = await store.versions.promote(job, made, people)
    await store.jobs.finish(job.id, "done")
    await store.retention.sweep()
    return version


async def texts(store, chat=None):
    return [logged.text for logged in await store.log.read(chat)]
