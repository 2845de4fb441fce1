"""Made-up talk for a group, regular enough that a tiny model can learn it in a second."""

import itertools
import random
from datetime import UTC, datetime, timedelta

from core.events import Message
from core.store.chats import ChatSettings
from tests.store.rows import GROUP
from training.learning.chat_log import read_chat_log
from training.learning.curate import curate
from training.tally import Tally

MEMBERS = ["ann", "bo", "cy", "di", "ed"]
THINGS = ["tea", "jam", "rain", "cake", "soup", "golf", "rum", "hay", "figs", "ice", "oats", "pie"]
ASKS = ["any {}?", "is it {}?", "more {}?", "how is the {}?", "who has {}?"]
ANSWERS = ["aye, {}", "no {} here", "{} at ten", "all the {}", "not my {}", "good old {}"]

_ids = itertools.count(1)
_WEEK_AGO = datetime.now(UTC).replace(hour=0, minute=0) - timedelta(days=8)


def small_talk(pairs, seed=0, members=MEMBERS):
    """Talks of one pair each, as lists of (author, text)."""
    dice = random.Random(seed)
    talks = []
    for _ in range(pairs):
        thing, (asker, answerer) = dice.choice(THINGS), dice.sample(members, 2)
        texts = (dice.choice(ASKS).format(thing), dice.choice(ANSWERS).format(thing))
        talks.append(list(zip((asker, answerer), texts, strict=True)))
    return talks


async def overhear(store, talks, chat=GROUP, *, day=0, hours_apart=1.1):
    """Log talks among people who have all opted in. Day 0 is a week ago."""
    await store.chats.configure(chat, ChatSettings(listen=True))
    for author in {author for talk in talks for author, _ in talk}:
        await store.consents.give(chat, author, covers_listening=True)
    arrivals = []
    for number, talk in enumerate(talks):
        at = _WEEK_AGO + timedelta(days=day, hours=number * hours_apart)
        for author, text in talk:
            arrivals.append((Message(chat, f"t{next(_ids)}", author, text, at, False), "overheard"))
    await store.log.add(arrivals)


async def curated(store, chat=GROUP):
    """The pairs, and the counts of what was left out."""
    tally = Tally()
    return curate(await read_chat_log(store, chat), tally).pairs, tally.skipped


async def exchanges(store, chat=GROUP):
    return [(pair.context[-1], pair.reply) for pair in (await curated(store, chat))[0]]
