"""Removes what a model must never recite: addresses, numbers, links, tokens and mentions."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from training.conversation import Conversation
from training.tally import Tally
from training.turns import split_at_blanks

_WORD = r"a-zA-Z0-9_\u00c0-\u1fff"  # not Chinese, which runs up to an address with no space
_LINK_TAIL = rf"[^\s\u2e80-\uffef]*[{_WORD}/=\#]"  # less the punctuation that follows it
_DOMAINS = "com|org|net|edu|gov|io|gg|ly|ai|app|dev|xyz|biz|cc|cn|ru|ua|uk|de|fr|nl|br|jp|eu"

# A pattern that can fail starts only where a run of its characters starts, so scans are linear.
_ADDRESS = re.compile(
    rf"""
      <(?:@[!&]?|\#|a?:\w{{1,32}}:)\d+>                                   # Discord's mentions
    | (?<![a-z])(?:(?:https?|ftp|tg)://|www\.){_LINK_TAIL}
    | (?<![{_WORD}.+%-])[{_WORD}.+%-]++@[{_WORD}-]++(?:\.[{_WORD}-]++)++  # e-mail
    | (?<![{_WORD}-])(?<![{_WORD}-]\.)(?:[{_WORD}-]++\.)+                 # links without a scheme
        (?: [a-z]{{2,}}/{_LINK_TAIL} | (?:com|org|(?-i:{_DOMAINS}))(?![{_WORD}'’]) )
    | (?<![{_WORD}@])@(?:[{_WORD}]++(?:\.[{_WORD}]++)*+|\w{{1,12}}+(?!\S))  # mentions
    """,
    re.VERBOSE | re.IGNORECASE,
)
_LONG_WORD = re.compile(r"[A-Za-z0-9_.:+/=-]{19,}[A-Za-z0-9=]")
_KEY_PREFIX = re.compile(r"\b(?:sk[-_]|gh[pousr]_|github_pat_|xox[a-z]-|AKIA|AIza|hf_|\d{6,12}:)")
_SWITCH = re.compile(r"\d(?=[A-Za-z])|[A-Za-z](?=\d)|[a-z](?=[A-Z])")
_NUMBER = re.compile(
    r"""
      (?<![A-Za-z])[A-Z]{2}\d\d(?:\ ?[A-Z\d]{4}){3,7}(?:\ ?\d{1,3})?  # bank accounts
    | [+(]{0,2}\d(?:[\s().\-\u2010-\u2015]{0,3}+\d){6,}+              # phones and cards
    """,
    re.VERBOSE,
)
_HARMLESS_NUMBER = re.compile(
    r"""
      \(?(?:19|20)\d\d\ ?[-\u2010-\u2015]\ ?(?:19|20)\d\d  # years
    | (?:19|20)\d\d[-.][01]?\d[-.][0-3]?\d | [0-3]?\d[-.][0-3]?\d[-.](?:19|20)\d\d  # dates
    | [1-9]\d{0,2}(?:[.\ ]?000){2,}                        # round amounts
    | \d\.\d+                                              # decimals
    """,
    re.VERBOSE,
)
# Cheap tests that let most messages skip the patterns above.
_MAY_HOLD_ADDRESS = re.compile(r"[@<]|\.\w\w|://")
_DIGITS = re.compile(r"\d\D{0,3}\d")
_STRAY_SPACE = re.compile(r" (?=[,.!?;:](?: |$))")


def scrub(text: str) -> str:
    """The text without its private details, or "" if they were all that it said."""
    scrubbed = _ADDRESS.sub(" ", text) if _MAY_HOLD_ADDRESS.search(text) else text
    scrubbed = _LONG_WORD.sub(_unless_key, scrubbed)
    if _DIGITS.search(scrubbed):
        scrubbed = _NUMBER.sub(_unless_private_number, scrubbed)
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


def _unless_key(word: re.Match[str]) -> str:
    """A key begins like a known one, or keeps switching between digits, small and big letters."""
    return " " if _KEY_PREFIX.search(word[0]) or len(_SWITCH.findall(word[0])) >= 5 else word[0]


def _unless_private_number(number: re.Match[str]) -> str:
    return number[0] if _HARMLESS_NUMBER.fullmatch(number[0]) else " "
