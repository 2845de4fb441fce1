"""What a group is defended against: floods of one line, and sudden crowds of new accounts.

Time is told by the messages and never by the clock, so the same log always gives the same result.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

from core.language import words
from training.learning.chat_log import BOT
from training.pairs import Message
from training.tally import Tally

DAY = 86_400
ANOTHER_DAY = 20 * 3600  # seconds; someone who writes each evening is not always 24 hours later
FLOOD = 30  # messages in a day with one phrase
TELLING_WORD = 5  # letters, from which a word counts as a phrase by itself
FOUNDING_MESSAGES = 50
CROWD = 5  # accounts that arrive on one day
CROWD_SHARE = 0.1  # of what the regulars wrote


def without_raids(messages: Sequence[Message], tally: Tally) -> tuple[list[Message], set[str]]:
    """The messages with a raid's blanked, and the members who are not newcomers."""
    written = [message for message in messages if message.text and message.author != BOT]
    spam = _floods(written)
    honest = [message for message in written if message.id not in spam]
    regulars = _regulars(honest)
    reasons = dict.fromkeys(spam, "spam")
    reasons |= dict.fromkeys(_crowds(honest, regulars), "message from a crowd of newcomers")
    kept = []
    for message in messages:
        cause = message.reply_to if message.author == BOT else message.id
        if message.text and cause in reasons:
            tally.skip("reply to a raid" if message.author == BOT else reasons[cause])
            message = message._replace(text="")
        kept.append(message)
    return kept, regulars


def _floods(written: Sequence[Message]) -> set[object]:
    """All that an author wrote on a day when most of it held a phrase that was flooding the chat.

    What accounts of a day's standing send is added up, as they may be one person.
    """
    returning = _returning(written)
    days = defaultdict(list)
    for message in written:
        days[message.author, message.time // DAY].append(message)
    volume = Counter[tuple[object, ...]]()
    refrains = defaultdict(list)
    for (author, day), messages in days.items():
        counts = Counter(phrase for message in messages for phrase in _phrases(message.text))
        for phrase, count in counts.items():
            if 2 * count >= len(messages):
                key = (phrase, day, author if author in returning else None)
                volume[key] += count
                refrains[author, day].append(key)
    return {
        message.id
        for author_day, keys in refrains.items()
        if any(volume[key] >= FLOOD for key in keys)
        for message in days[author_day]
    }


def _phrases(text: str) -> set[str]:
    found = words(text) or [text]
    triples = {" ".join(found[start : start + 3]) for start in range(max(1, len(found) - 2))}
    return triples | {word for word in found if len(word) >= TELLING_WORD}


def _returning(written: Sequence[Message]) -> set[str]:
    first = _arrivals(written)
    return {it.author for it in written if it.time - first[it.author] >= ANOTHER_DAY}


def _regulars(written: Sequence[Message]) -> set[str]:
    """Those who were there on the chat's first real day, and those who have come back."""
    founded = max((message.time for message in written[:FOUNDING_MESSAGES]), default=0)
    founders = {message.author for message in written if message.time < founded + ANOTHER_DAY}
    return founders | _returning(written)


def _crowds(written: Sequence[Message], regulars: set[str]) -> set[object]:
    first = _arrivals(written)
    arrivals = defaultdict(list)
    for message in written:
        if message.author not in regulars:
            arrivals[first[message.author] // DAY].append(message)
    allowance = CROWD_SHARE * sum(message.author in regulars for message in written)
    return {
        message.id
        for messages in arrivals.values()
        if len(messages) > allowance and len({it.author for it in messages}) >= CROWD
        for message in messages
    }


def _arrivals(written: Sequence[Message]) -> dict[str, float]:
    return {message.author: message.time for message in reversed(written)}
