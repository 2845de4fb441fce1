"""Messages into conversations, for chat exports and the log alike.

A message answers the one it links to. Without a link it answers the one before it, unless the
chat had gone quiet. One person's consecutive messages are one turn.
"""

from collections import OrderedDict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from training.conversation import Conversation
from training.tally import Tally

IDLE_GAP = 3600.0  # seconds of silence after which a message answers nothing
MAX_TURNS = 20  # in a thread; the next thread starts with the turn that ended this one
MAX_MERGED = 1000  # characters, past which one person's run of messages starts afresh
LINK_REACH = 50_000  # how many messages back a reply link is followed
_MAX_TOPICS = 1000


class Message(NamedTuple):
    id: Hashable
    author: str
    time: float  # seconds
    text: str  # blank if it was said but can't be used: then nothing is paired across it
    reply_to: Hashable = None
    is_target: bool = True  # whether it may be learned as a reply, or is only context
    topic: Hashable = None  # messages in different topics never answer each other by time


class Turn(NamedTuple):
    author: str
    text: str
    ids: tuple[Hashable, ...]
    time: float  # of its last message
    is_target: bool


@dataclass(frozen=True, slots=True)
class Thread:
    """Turns that each answer the one before. The first is only context."""

    turns: tuple[Turn, ...]
    stretch: float  # when the talk that it is part of began, after an idle gap

    @property
    def targets(self) -> tuple[int, ...]:
        return tuple(index for index, turn in enumerate(self.turns) if index and turn.is_target)

    def conversation(self) -> Conversation:
        return Conversation(tuple(turn.text for turn in self.turns), self.targets)


def pair_messages(messages: Iterable[Message], tally: Tally) -> Iterator[Thread]:
    """The threads of one chat, from its messages in the order they were sent."""
    for turns, stretch, is_continued in _chains(messages):
        thread = Thread(tuple(turns), stretch)
        if thread.targets:
            yield thread
        elif count := sum(len(turn.ids) for turn in turns[is_continued:]):
            reason = "with no reply to learn" if len(turns) > 1 else "that nobody answered in time"
            tally.skip(f"message {reason}", count=count)


class _Chain(NamedTuple):
    turns: list[Turn]
    stretch: float
    is_continued: bool = False  # its first turn is also in an earlier chain


def _chains(messages: Iterable[Message]) -> Iterator[_Chain]:
    recent: OrderedDict[Hashable, Turn] = OrderedDict()
    open_chains: dict[Hashable, _Chain] = {}  # by topic, least recently active first
    stretch = last_time = float("-inf")
    for message in messages:
        if abs(message.time - last_time) > IDLE_GAP:
            stretch = message.time
        last_time = message.time
        chain = open_chains.pop(message.topic, None)
        if not message.text:
            yield from [chain] if chain else []
            continue
        turn = Turn(message.author, message.text, (message.id,), message.time, message.is_target)
        last = chain.turns[-1] if chain else None
        answered = _answered(message, last, recent)
        if chain and answered is last and _extend(chain.turns, turn):
            open_chains[message.topic] = chain
        else:
            yield from [chain] if chain else []
            context = [answered] if answered and answered.author != turn.author else []
            chain = open_chains[message.topic] = _Chain([*context, turn], stretch, bool(context))
        recent[message.id] = chain.turns[-1]
        if len(recent) > LINK_REACH:
            recent.popitem(last=False)
        if len(open_chains) > _MAX_TOPICS:
            yield open_chains.pop(next(iter(open_chains)))
    yield from open_chains.values()


def _answered(message: Message, last: Turn | None, recent: dict[Hashable, Turn]) -> Turn | None:
    if message.reply_to is None:
        return last if last and abs(message.time - last.time) <= IDLE_GAP else None
    return last if last and message.reply_to in last.ids else recent.get(message.reply_to)


def _extend(turns: list[Turn], turn: Turn) -> bool:
    """Add the turn, or merge it into the same person's last, if there is room."""
    last = turns[-1]
    if last.author != turn.author:
        if len(turns) < MAX_TURNS:
            turns.append(turn)
        return turns[-1] is turn
    if last.is_target != turn.is_target or len(last.text) + len(turn.text) >= MAX_MERGED:
        return False
    text, ids = f"{last.text} {turn.text}", last.ids + turn.ids
    turns[-1] = Turn(turn.author, text, ids, turn.time, turn.is_target)
    return True
