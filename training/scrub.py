"""Removes what a model must never recite: addresses, numbers, links, tokens and mentions."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from training.conversation import Conversation
from training.tally import Tally
from training.turns import split_at_blanks

_TOP_DOMAINS = (
    "com|org|net|edu|gov|io|gg|ly|ai|app|dev|xyz|info|biz|tv|cc|cn|ru|ua|uk|de|fr|nl|br|jp|eu"
)
_ADDRESS = r"[!-~]*[\w/=#]"  # the rest of a link, less the punctuation that follows it

# Each pattern can start only where a run of its characters starts, which keeps the scan linear.
_PRIVATE = re.compile(
    rf"""
      <(?:@[!&]?|\#)\d+>                                               # Discord's mentions
    | (?<![a-z])(?:(?:https?|ftp|tg)://|www\.)
        (?u:[^\s\u3000-\u9fff\uff00-\uffef]*[\w/=#](?<![\u3000-\u9fff]))   # links
    | (?<![\w.+%-])[\w.+%-]++@[\w-]++(?:\.[\w-]++)++                   # e-mail addresses
    | (?<![\w.-])(?:[a-z0-9-]++\.)+                                    # bare links
        (?: [a-z]{{2,}}/{_ADDRESS} | (?-i:{_TOP_DOMAINS})\b(?!') )
    | (?<![\w.:+/=-])(?=[a-z_.:+/=-]*+\d)(?=[\d_.:+/=-]*+[a-z])        # keys and tokens
        (?=[\w.:+/=-]*?[a-z0-9]{{16}}|[\w:-]{{32}})[\w.:+/=-]{{19,}}[\w=]
    | (?<![\w@])@(?:\w[\w.]*\w|\w|(?u:[^\W\u3000-\u9fff]++|\w{{1,12}}+(?=\s|$)))  # mentions
    | (?<![a-z])(?-i:[A-Z]{{2}}\d\d(?:\ ?[A-Z\d]{{4}}){{3,7}}(?:\ ?\d{{1,3}})?)\b  # bank accounts
    | (?P<number>(?u:[+(]{{0,2}}\d(?:[\ ().\-\u2010-\u2015]{{0,3}}+\d){{6,}}+))
    """,
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
# A cheap test that lets most messages skip the patterns above.
_SUSPECT = re.compile(r"[@\d]|\.\w\w|://")
_HARMLESS_NUMBER = re.compile(
    r"""
      \(?(?:19|20)\d\d(?:\ ?[-.\u2010-\u2015]\ ?(?:(?:19|20)\d\d|[01]?\d[-.][0-3]?\d))  # years
    | [0-3]?\d[-.][0-3]?\d[-.](?:19|20)\d\d                            # dates
    | \d{1,3}(?:[.\ ]?000){2,}                                         # round amounts
    | \d\.\d+                                                          # decimals
    """,
    re.VERBOSE,
)
_STRAY_SPACE = re.compile(r" (?=[,.!?;:](?: |$))")


def scrub(text: str) -> str:
    """The text without its private details, or "" if they were all that it said."""
    if not _SUSPECT.search(text):
        return text
    scrubbed = _PRIVATE.sub(_replacement, text)
    if scrubbed == text:
        return text
    scrubbed = _STRAY_SPACE.sub("", " ".join(scrubbed.split())).lstrip(",:; ")
    return scrubbed if scrubbed.strip(".,:;!?()<>-。，：！？ ") else ""


def scrub_conversations(
    conversations: Iterable[Conversation], tally: Tally
) -> Iterator[Conversation]:
    for conversation in conversations:
        turns = tuple(map(scrub, conversation.turns))
        if turns == conversation.turns:
            yield conversation
            continue
        tally.scrubbed += sum(map(str.__ne__, turns, conversation.turns))
        if blanks := turns.count(""):
            tally.skip("turn with nothing left after scrubbing", count=blanks)
        yield from split_at_blanks(replace(conversation, turns=turns))


def _replacement(match: re.Match[str]) -> str:
    number = match["number"]
    return number if number and _HARMLESS_NUMBER.fullmatch(number) else " "
