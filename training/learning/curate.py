"""A chat's log as the pairs that a retrain learns from and is judged on."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from core.chat.guard import comparable
from training.conversation import Conversation
from training.learning.chat_log import BOT, ChatLog, Sieve
from training.learning.raids import without_raids
from training.pairs import Message, pair_messages
from training.tally import Tally

CONTEXT_TURNS = 3
MAX_PAIRS = 6_000  # the newest; a retrain has no time for more
HELD_OUT_ONE_IN = 6
LONG_STRETCH = 12  # pairs, after which talk that never pauses is cut
CUT_ONE_IN = 6
AUTHOR_FLOOR = 30  # pairs that anyone may have
COPIES_FLOOR = 15  # times that any reply may occur
COPIES_SHARE = 0.01


@dataclass(frozen=True, slots=True)
class Pair:
    context: tuple[str, ...]  # oldest first
    reply: str
    author: str  # for a reply of the bot's, the person whom it answered
    origin: Literal["written", "liked", "taught"] = "written"
    is_held_out: bool = False

    def conversation(self, turns: int = CONTEXT_TURNS) -> Conversation:
        context = self.context[-turns:]
        return Conversation((*context, self.reply), (len(context),))


@dataclass(frozen=True, slots=True)
class Material:
    pairs: list[Pair]  # oldest first, and lessons last
    regulars: set[str] | None  # None in a direct chat, where there is nobody to defend against


def curate(log: ChatLog, tally: Tally) -> Material:
    """Nothing here depends on row numbers or the clock, so erased rows leave no trace."""
    sieve = Sieve(log, tally)
    messages, regulars = sieve.messages(), None
    if not log.chat.is_direct:
        messages, regulars = without_raids(messages, tally)
    pairs = list(_held_out_by_stretch(_paired(messages, tally)))
    pairs += [Pair((message,), reply, who, "taught") for who, message, reply in sieve.lessons()]

    copies = max(COPIES_FLOOR, int(COPIES_SHARE * min(len(pairs), MAX_PAIRS)))
    pairs = _newest(
        pairs, copies, lambda it: comparable(it.reply), "copy of a frequent reply", tally
    )
    if not log.chat.is_direct:
        cap = _author_cap(pairs[-MAX_PAIRS:])
        pairs = _newest(pairs, cap, lambda it: it.author, "pair past one author's share", tally)
    pairs = _newest(pairs, MAX_PAIRS, lambda _: "", f"pair before the last {MAX_PAIRS:,}", tally)
    return Material(pairs, regulars)


def _paired(messages: Sequence[Message], tally: Tally) -> list[tuple[float, Pair]]:
    """Each pair with the start of its stretch, in the order that the replies were logged."""
    places = {message.id: place for place, message in enumerate(messages)}
    found = {}
    for thread in pair_messages(messages, tally):
        for index in thread.targets:
            before, turn = thread.turns[max(0, index - CONTEXT_TURNS) : index], thread.turns[index]
            pair = Pair(tuple(it.text for it in before), turn.text, turn.author)
            if turn.author == BOT:
                pair = replace(pair, author=before[-1].author, origin="liked")
            found[places[turn.ids[0]]] = thread.stretch, pair
    return [found[place] for place in sorted(found)]


def _held_out_by_stretch(pairs: Sequence[tuple[float, Pair]]) -> Iterator[Pair]:
    """The hash of its first pair decides a stretch's side, so later talk never moves it."""
    current, length, is_held_out = None, 0, False
    for stretch, pair in pairs:
        digest = hashlib.sha256(f"{pair.context[-1]}\n{pair.reply}".encode()).digest()
        length = length + 1 if stretch == current else 0
        if not length or (length >= LONG_STRETCH and digest[0] % CUT_ONE_IN == 0):
            current, is_held_out = stretch, digest[1] % HELD_OUT_ONE_IN == 0
        # The bot's own words would flatter the model that wrote them.
        yield replace(pair, is_held_out=is_held_out and pair.origin == "written")


def _author_cap(pairs: Sequence[Pair]) -> int:
    """Whoever wrote most may have a third of the pairs, or as many as the runner-up."""
    _, *others = sorted(Counter(pair.author for pair in pairs).values(), reverse=True) or [0]
    return max(AUTHOR_FLOOR, sum(others) // 2, *others)


def _newest(
    pairs: Sequence[Pair], most: int, kind: Callable[[Pair], str], reason: str, tally: Tally
) -> list[Pair]:
    seen = Counter[str]()
    kept = []
    for pair in reversed(pairs):
        seen[key := kind(pair)] += 1
        if seen[key] <= most:
            kept.append(pair)
        else:
            tally.skip(reason)
    return kept[::-1]
