"""`chinwag logs pairs`: what a retrain would learn from, and what it would leave out."""

import json
import sys

from chinwag.retraining.chats import known_chat
from chinwag.settings import Settings
from chinwag.storage import open_store
from training.learning.chat_log import read_chat_log
from training.learning.curate import curate
from training.readers.records import as_record
from training.tally import Tally


async def print_pairs(settings: Settings, key: str | None) -> None:
    tally, total, held_out = Tally(), 0, 0
    async with open_store(settings) as store:
        chats = [it.chat for it in await store.chats.all()]
        for chat in [await known_chat(store, key)] if key else chats:
            pairs = curate(await read_chat_log(store, chat), tally).pairs
            for pair in pairs:
                print(json.dumps(as_record(pair.conversation()), ensure_ascii=False))
            total += len(pairs)
            held_out += sum(pair.is_held_out for pair in pairs)
    summary = f"Pairs: {total:,}, of which a retrain holds out {held_out:,}."
    print(*tally.lines(), summary, sep="\n", file=sys.stderr)
