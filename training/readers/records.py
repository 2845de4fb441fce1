"""Conversations as JSON records: lists of turns, ShareGPT and OpenAI-style `messages`."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from typing import Any

from core.errors import ChinwagError
from training.conversation import Conversation
from training.readers.columns import pair_columns
from training.readers.json_stream import json_records
from training.readers.source import Place, Source, UnknownFormat
from training.tally import Tally
from training.turns import split_at_blanks, tidy

_JSON_START = re.compile(
    r"""(?:\[\s*+)*+\{\s*(?:["'“}]|\w+\s*:)"""  # an object, even one that will prove invalid
    r"""|(?:\[\s*+)++(?:"(?:[^"\\\n]|\\.)*+"\s*[,\]]|\]|$)"""  # a list of turns
)
_TURNS_KEYS = (
    "turns",
    "conversations",
    "conversation",
    "messages",
    "dialog",
    "dialogue",
    "data",
    "pairs",
)
_TEXT_KEYS = ("content", "value", "text", "message", "utterance")
_UNSPOKEN_ROLES = ("system", "developer", "tool", "function", "function_call", "observation")
_GIVE_UP_AFTER = 100  # records, if none of them is a conversation


def is_json(source: Source) -> bool:
    return bool(_JSON_START.match(source.head))


def as_record(conversation: Conversation) -> dict[str, Any]:
    """The form that `read_records` reads back."""
    turns, targets = conversation.turns, list(conversation.target_indices)
    is_default = len(targets) == len(turns) - 1
    return {"turns": turns} if is_default else {"turns": turns, "targets": targets}


def read_records(source: Source, tally: Tally) -> Iterator[Conversation]:
    records = json_records(source)
    first = next(records, None)
    if first is None:
        return
    if _is_turn(first[1]):  # the file is one conversation
        tally.read["records"] += 1
        yield from from_turns([first[1], *(turn for _, turn in records)], first[0], tally)
        return
    is_known = False
    for count, (place, record) in enumerate(chain([first], records), 1):
        tally.read["records"] += 1
        found = list(_turn_lists(record))
        for turns, targets in found:
            yield from from_turns(turns, place, tally, targets)
        if not found:
            tally.skip("not valid JSON" if record is None else "record without turns", place)
        is_known = is_known or bool(found)
        if not is_known and count == _GIVE_UP_AFTER:
            break
    if not is_known:
        raise UnknownFormat(
            f"{first[0]} is not a conversation in JSON. "
            'Write each as {"turns": ["a message", "its reply"]}.'
        )


def from_turns(
    raw_turns: Iterable[Any], place: Place, tally: Tally, targets: Any = None
) -> Iterator[Conversation]:
    """Conversations from strings, or from messages that have a role."""
    turns = tuple(_spoken(list(raw_turns), place, tally))
    if blanks := turns.count(""):
        tally.skip("blank or missing turn", place, blanks)
    conversation = Conversation(turns, _checked(targets, len(turns), place))
    parts = list(split_at_blanks(conversation))
    if not parts:
        tally.skip("conversation without a reply", place)
    yield from parts


def _turn_lists(record: Any) -> Iterator[tuple[list[Any], Any]]:
    """Each list of turns in a record, with its targets."""
    if isinstance(record, list):
        if not record or any(map(_is_turn, record)):
            yield record, None
        else:
            yield from chain.from_iterable(map(_turn_lists, record))
    elif isinstance(record, dict):
        fields = {key.casefold(): value for key, value in record.items()}
        if key := next((key for key in _TURNS_KEYS if isinstance(fields.get(key), list)), None):
            for turns, _ in _turn_lists(fields[key]):
                yield turns, fields.get("targets")
        elif columns := pair_columns(tuple(record)):
            values = list(record.values())
            message, reply = [values[index] for index in columns[0]], values[columns[1]]
            is_choice = isinstance(reply, list) and all(isinstance(it, str) for it in reply)
            for each in reply if is_choice else [reply]:
                yield [message, _text(each)], None


def _is_turn(value: Any) -> bool:
    return isinstance(value, str) or (_role(value) is not None and not pair_columns(tuple(value)))


def _role(turn: Any) -> str | None:
    if not isinstance(turn, dict):
        return None
    role = turn.get("role", turn.get("from", turn.get("speaker")))
    return None if role is None else str(role).casefold()


def _spoken(turns: list[Any], place: Place, tally: Tally) -> Iterator[str]:
    if not any(isinstance(turn, dict) for turn in turns):
        yield from map(_text, turns)
        return
    said = [turn for turn in turns if _role(turn) not in _UNSPOKEN_ROLES]
    if len(said) < len(turns):
        tally.skip("system or tool message", place, len(turns) - len(said))
    for role, run in groupby(said, _role):
        texts = [_text(turn) for turn in run]
        yield from texts if role is None else [tidy(" ".join(texts))]


def _text(content: Any) -> str:
    if isinstance(content, str):
        return tidy(content)
    if isinstance(content, dict):
        return _text(next((content[key] for key in _TEXT_KEYS if key in content), None))
    if isinstance(content, list):  # parts, some of which are pictures
        return tidy(" ".join(map(_text, content)))
    return "" if content is None else str(content)


def _checked(targets: Any, count: int, place: Place) -> tuple[int, ...] | None:
    if targets is None:
        return None
    if isinstance(targets, list) and all(type(i) is int and 0 < i < count for i in targets):
        return tuple(sorted(set(targets)))
    raise ChinwagError(
        f'{place}: "targets" must list positions of turns, from 1 to {count - 1}. '
        "Mend it, or remove it to learn every reply."
    )
