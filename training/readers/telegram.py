"""Telegram Desktop's JSON export, of one chat or of a whole account."""

import re
from collections import OrderedDict, deque
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from core.errors import ChinwagError
from training.pairs import LINK_REACH, Message
from training.readers.json_stream import JsonStream, open_json
from training.readers.source import Source
from training.readers.speakers import Speakers
from training.readers.speech import FORWARDED, SERVICE, UNDATED, spoken
from training.tally import Tally
from training.turns import tidy

_ACCOUNT = re.compile(r'"(?:personal_information|(?:left_|frequent_)?(?:chats|contacts))"\s*:\s*\{')
_CHAT = re.compile(
    r'"(?:date_unixtime|from_id|actor_id|text_entities)"\s*:'
    r'|"type"\s*:\s*"(?:personal_chat|private_group|(?:private|public)_supergroup)"'
    r'|"type"\s*:\s*"(?:message|service)"\s*,\s*"date"'
)
_LISTED = 50


@dataclass
class _Chat:
    position: int
    name: str = ""
    id: str = ""
    type: str = ""
    size: int = 0

    def __str__(self) -> str:
        return f"  {self.name or '(no name)'} (id {self.id}, {self.size:,} messages)"


def is_telegram(source: Source) -> bool:
    head = source.head
    is_chat = '"messages"' in head and _CHAT.search(head)
    return head.startswith("{") and bool(is_chat or _ACCOUNT.search(head))


def read_telegram(
    source: Source, tally: Tally, speakers: Speakers, chat: str | None
) -> Iterator[Message]:
    is_account = bool(_ACCOUNT.search(source.head))
    position = _choose(source, tally, chat).position if is_account else 0
    with open_json(source) as stream:
        for index, _ in enumerate(_chats(stream) if is_account else [None]):
            for _ in stream.fields("messages"):
                if index == position:
                    yield from _messages(stream, tally, speakers)
                else:
                    deque(stream.values(), maxlen=0)  # whole messages skip fastest
        stream.expect_end()


def _chats(stream: JsonStream) -> Iterator[None]:
    """Stops before each chat of an account."""
    for _ in stream.fields("chats", "left_chats"):
        for _ in stream.fields("list"):
            yield from stream.items()


def _choose(source: Source, tally: Tally, wanted: str | None) -> _Chat:
    with open_json(source) as stream:
        chats = [_describe(stream, position) for position, _ in enumerate(_chats(stream))]
    choices = [chat for chat in chats if not chat.type.endswith("_channel")]
    if not choices:
        raise ChinwagError(f"{source} holds no chats. Export it again with a chat ticked.")
    matches = [
        chat
        for chat in choices
        if wanted is None or tidy(wanted).casefold() in (chat.name.casefold(), chat.id)
    ]
    if len(matches) == 1:
        if others := sum(chat.size for chat in chats) - matches[0].size:
            tally.skip("message in another chat or a channel", count=others)
        return matches[0]
    if wanted is None:
        problem = "is a whole account. Name one chat with --chat"
    elif matches:
        problem = f"has several chats called '{wanted}'. Give --chat the id of one"
    else:
        problem = f"has no chat called '{wanted}'. Give --chat one of these"
    listed = sorted(matches or choices, key=lambda chat: -chat.size)
    more = [f"  and {len(listed) - _LISTED:,} smaller ones"] if len(listed) > _LISTED else []
    raise ChinwagError("\n".join([f"{source} {problem}:", *map(str, listed[:_LISTED]), *more]))


def _describe(stream: JsonStream, position: int) -> _Chat:
    chat = _Chat(position)
    for key in stream.fields("name", "id", "type", "messages"):
        if key == "messages":
            chat.size = sum(1 for _ in stream.values())
        else:
            setattr(chat, key, tidy(str(stream.value() or "")))
    return chat


def _messages(stream: JsonStream, tally: Tally, speakers: Speakers) -> Iterator[Message]:
    # In a forum, a message that answers nobody links to the message that opened its topic.
    topics: set[str] = set()
    topic_of: OrderedDict[str, Hashable] = OrderedDict()
    for index, record in enumerate(stream.objects(tally)):
        id = str(record.get("id", f"#{index}"))
        link = record.get("reply_to_message_id")
        reply_to = None if link is None else f"{record.get('reply_to_peer_id', '')}{link}"
        topic: Hashable = None
        if reply_to in topics:
            topic, reply_to = reply_to, None
        elif reply_to:
            topic = topic_of.get(reply_to)
        if topic:
            topic_of[id] = topic
            if len(topic_of) > LINK_REACH:
                topic_of.popitem(last=False)

        if record.get("type") == "service" or "action" in record:
            tally.skip(SERVICE)
            if record.get("action") == "topic_created":
                topics.add(id)
        elif "forwarded_from" in record:
            tally.skip(FORWARDED)
        elif record.get("via_bot") or record.get("inline_bot_buttons"):
            tally.skip("message written by a bot")
        elif (time := _time(record)) is None:
            tally.skip(UNDATED, stream.place)
        elif text := _speech(record.get("text"), tally):
            author = str(record.get("from_id") or record.get("from"))
            is_target = speakers.is_wanted(str(record.get("from") or author), author)
            yield Message(id, author, time, text, reply_to, is_target, topic)


def _time(record: dict[str, Any]) -> float | None:
    try:
        if "date_unixtime" in record:
            return float(record["date_unixtime"])
        return datetime.fromisoformat(record["date"]).replace(tzinfo=UTC).timestamp()
    except (KeyError, TypeError, ValueError, OverflowError):
        return None


def _speech(text: Any, tally: Tally) -> str:
    """Text is a string, or a list of strings and entities."""
    if not isinstance(text, list):
        return spoken("" if text is None else str(text), tally)
    entities = [part if isinstance(part, dict) else {"text": part} for part in text]
    own = [entity for entity in entities if entity.get("type") != "blockquote"]
    joined = "".join(str(entity.get("text") or "") for entity in own)
    if len(own) < len(entities) and not joined.strip():
        tally.skip(FORWARDED)
        return ""
    return spoken(joined, tally)
