"""ConvoKit's utterances.jsonl: trees of replies, in any order."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator

from training.conversation import Conversation
from training.pairs import Message, pair_messages
from training.readers.json_stream import json_records
from training.readers.source import Source
from training.readers.speakers import Speakers
from training.tally import Tally
from training.turns import tidy

_KEYS = [re.compile(rf'"(?:{key})"\s*:') for key in ("reply[-_]to", "conversation_id|root", "text")]
_REMOVED = ("", "[deleted]", "[removed]")


def is_convokit(source: Source) -> bool:
    return source.head.startswith(("{", "[")) and all(key.search(source.head) for key in _KEYS)


def read_convokit(source: Source, tally: Tally, speakers: Speakers) -> Iterator[Conversation]:
    messages = {message.id: message for message in _utterances(source, tally, speakers)}
    replies: defaultdict[Hashable, list[Message]] = defaultdict(list)
    for message in messages.values():
        replies[message.reply_to if message.reply_to in messages else None].append(message)
    for root in replies.pop(None, []):
        for thread in pair_messages(_depth_first(root, replies), tally):
            yield thread.conversation()
    if count := sum(map(len, replies.values())):
        tally.skip("utterance in a loop of replies", source, count)


def _utterances(source: Source, tally: Tally, speakers: Speakers) -> Iterator[Message]:
    for place, record in json_records(source):
        tally.read["utterances"] += 1
        if not isinstance(record, dict) or "id" not in record:
            tally.skip("not valid JSON" if record is None else "record without an id", place)
        elif (text := tidy(str(record.get("text") or ""))) in _REMOVED:
            tally.skip("blank or missing turn", place)
        else:
            id, link = str(record["id"]), record.get("reply-to", record.get("reply_to"))
            speaker = str(record.get("speaker", record.get("user", id)))
            reply_to = None if link is None else str(link)
            yield Message(id, speaker, 0.0, text, reply_to, speakers.is_wanted(speaker))


def _depth_first(root: Message, replies: dict[Hashable, list[Message]]) -> Iterator[Message]:
    pending = [root]
    while pending:
        yield (message := pending.pop())
        pending.extend(reversed(replies.pop(message.id, [])))
