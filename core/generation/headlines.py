"""Finished headlines that begin with the user's words."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from core.errors import ChinwagError
from core.generation.decoding import BANNED, Rule, no_repeats
from core.generation.options import MAX_HEADLINE_WORDS, MAX_HEADLINES, Decoding
from core.generation.runtime import Floats
from core.generation.title_case import SMALL_WORDS, title_case
from core.generation.writer import Writer
from core.language import is_chinese
from core.source import Ints
from core.vocabulary import END, Vocabulary

MAX_START_CHARS = 200
SAMPLES_PER_HEADLINE = 24
MOST_SAMPLES = 64
PATIENCE = 8  # rounds that bring no good headline, before flawed ones will do
FEWEST_WORDS = 5
WORD_BONUS = 1.0  # nats. Ranked by the mean instead, long names that it knows by heart always win

_DANGLING = SMALL_WORDS | {
    "from",
    "with",
    "is",
    "are",
    "its",
    "his",
    "their",
    "after",
    "about",
    "that",
}
_CLUTTER = re.compile(
    r"\s[-–—|]+\s|\||\.\.|…|\.(com|net|org)\b|[(\[\ufffd]|[,:;&-]$", re.IGNORECASE
)


def write_headlines(
    writer: Writer,
    start: str,
    words: int | None,
    count: int,
    decoding: Decoding,
    allow: Callable[[str], bool],
) -> list[str]:
    """Up to `count` different headlines; fewer only if the model has no more in it."""
    _check(writer.vocabulary, start, words, count)
    prompt = _as_the_model_would_spell(writer, start)
    rng = np.random.default_rng(decoding.seed)
    rule = _word_rule(writer.vocabulary, prompt, words)
    decoding = replace(decoding, candidates=min(MOST_SAMPLES, SAMPLES_PER_HEADLINE * count))
    known = writer.vocabulary.encode(prompt)
    good: dict[str, None] = {}
    old: dict[str, None] = {}  # copies of training headlines, which are all that a tiny model has
    flawed: dict[str, None] = {}
    fruitless = 0
    while len(good) < count and fruitless < PATIENCE:
        points = {}
        for hypothesis in writer.continuations(prompt, decoding, rng, 40 + 5 * (words or 0), rule):
            headline = title_case(writer.vocabulary.decode(known + hypothesis.tokens))
            added = len(headline.split()) - len(prompt.split())
            if headline and headline not in good and words in (None, added) and allow(headline):
                if hypothesis.is_finished and _reads_finished(headline, prompt, words):
                    points[headline] = hypothesis.log_prob + WORD_BONUS * added
                else:
                    flawed[headline] = None
        ranked = sorted(points, key=lambda headline: -points[headline])
        fresh = [headline for headline in ranked if headline not in writer.seen]
        old |= dict.fromkeys(headline for headline in ranked if headline not in fresh)
        good |= dict.fromkeys(fresh[: 1 + count // 4])
        fruitless = 0 if fresh else fruitless + 1
        if not fresh:
            decoding = replace(decoding, temperature=min(1.0, decoding.temperature * 1.15))
    return [*(good | old | flawed)][:count]


def _check(vocabulary: Vocabulary, start: str, words: int | None, count: int) -> None:
    if len(start) > MAX_START_CHARS:
        raise ChinwagError(
            f"That is too long to begin a headline. Use at most {MAX_START_CHARS} characters."
        )
    if words is not None and not 1 <= words <= MAX_HEADLINE_WORDS:
        raise ChinwagError(f"Ask for 1 to {MAX_HEADLINE_WORDS} more words.")
    if not 1 <= count <= MAX_HEADLINES:
        raise ChinwagError(f"Ask for 1 to {MAX_HEADLINES:,} headlines.")
    known = [vocabulary.knows(c) or vocabulary.knows(c.swapcase()) for c in start if c.isalpha()]
    if known and np.mean(known) < 0.5:
        raise ChinwagError(
            "The headline model has not learned that script. Try words in the language that it "
            "was trained on; the bundled one knows English."
        )


def _as_the_model_would_spell(writer: Writer, start: str) -> str:
    """People type "dc" and "iphone", and the model has only read "DC" and "iPhone"."""
    typed = start.split()
    words = title_case(start + " more").split()[:-1]  # its last word will not be the last
    respellings = [
        (index, spelling)
        for index, word in enumerate(typed)
        if word.islower() and word not in SMALL_WORDS
        for spelling in (word.upper(), word[0] + word[1:].capitalize())
    ]
    if not respellings:
        return " ".join(words)
    trials = [words] + [[*words[:i], spelling, *words[i + 1 :]] for i, spelling in respellings]
    tokens = [writer.vocabulary.encode(" ".join(trial)) for trial in trials]
    plain, *respelled = writer.log_probs(tokens)
    for log_prob, (index, spelling) in sorted(zip(respelled, respellings, strict=True)):
        if log_prob > plain + 2:
            words[index] = spelling
    return " ".join(words)


def _word_rule(vocabulary: Vocabulary, prompt: str, words: int | None) -> Rule:
    """Leave the user's last word whole, add at least one, and stop after `words` if it is given."""
    repeats = no_repeats(vocabulary)
    starts_word = vocabulary.starts_word
    needs_space = bool(prompt) and not vocabulary.is_characters and not is_chinese(prompt[-1])

    def rule(history: Ints, log_probs: Floats) -> None:
        repeats(history, log_probs)
        if history.shape[1] == 0:
            log_probs[:, END] = log_probs[:, needs_space & ~starts_word] = BANNED
        elif words is not None:
            is_full = starts_word[history].sum(axis=1) >= words
            # Where the last word is whole, anything but END would be junk that is tacked onto it.
            is_whole = is_full & starts_word[log_probs.argmax(axis=1)]
            log_probs[~is_full, END] = log_probs[is_full[:, None] & starts_word] = BANNED
            log_probs[is_whole, END + 1 :] = BANNED

    return rule


def _reads_finished(headline: str, prompt: str, words: int | None) -> bool:
    """Not cut short, not left inside a quotation, and with no site's name tacked on."""
    own = headline[len(prompt) :]
    opened = len(re.findall(r"(?:^|\s)['\"‘“]", own))
    closed = len(re.findall(r"(?<!s)['’](?!\w)|\S[\"”](?!\w)", own))
    is_long_enough = (
        words is not None or is_chinese(headline) or len(headline.split()) >= FEWEST_WORDS
    )
    return (
        is_long_enough
        and opened == closed
        and not _CLUTTER.search(own)
        and headline.split()[-1].lower() not in _DANGLING
    )
