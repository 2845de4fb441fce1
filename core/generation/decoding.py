"""The one decoding loop, for both networks and every runtime.

It drives *strands*: generators that say what each of their rows reads next, and are sent what the
network made of it. `search` finds texts and `dictate` scores given ones. Strands that are decoded
together share each step, most of whose cost is the same for any number of rows.
"""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from core.generation.options import Decoding
from core.generation.runtime import Cursor, Floats
from core.generation.sampling import beam, sample
from core.source import Ints, pad
from core.vocabulary import END, FIRST_BYTE, FIRST_PIECE, START, Vocabulary

CERTAIN = np.log(0.9)
BANNED = -np.inf
COLDEST = 1e-6  # any lower temperature is as good as none

# Given the tokens so far (B, T), it bans some of the next ones' log-probabilities (B, V) in place.
Rule = Callable[[Ints, Floats], None]


@dataclass(frozen=True, slots=True)
class Hypothesis:
    group: int  # the row that it grew from, of the cursor that decoding began with
    tokens: list[int]  # with END, if it finished
    log_prob: float
    attention: Any  # as `Cursor.attention` gives it

    @property
    def is_finished(self) -> bool:
        return self.tokens[-1] == END


# A strand yields the cursor's rows to go on from, and the token that each reads. It is sent the new
# cursor, where its own rows begin in that, and their log-probabilities (B, V) for the next token.
# Those are megabytes in a batch, so everyone lets go of them before the next step makes more.
Strand = Generator[tuple[Ints, Ints], tuple[Cursor, int, Floats], list[Hypothesis]]


def decode(cursor: Cursor, *strands: Strand) -> list[list[Hypothesis]]:
    """Run the strands to their ends, and return what each found."""
    found: dict[Strand, list[Hypothesis]] = {}
    answers: dict[Strand, Any] = dict.fromkeys(strands)
    while True:
        asks = {}
        for strand in list(answers):
            try:
                asks[strand] = strand.send(answers.pop(strand))
            except StopIteration as end:
                found[strand] = end.value
        if not asks:
            return [found[strand] for strand in strands]
        cursor, log_probs = cursor.step(*map(np.concatenate, zip(*asks.values(), strict=True)))
        first = 0
        for strand, (rows, _) in asks.items():
            answers[strand] = cursor, first, log_probs[first : first + len(rows)]
            first += len(rows)
        del log_probs


def search(
    groups: Ints,
    last_tokens: Ints,
    decoding: Decoding,
    rng: np.random.Generator,
    max_tokens: int,
    rule: Rule,
    lag: float | None = None,
) -> Strand:
    """Grow distinct candidates from some rows of the cursor, which are yet to read `last_tokens`.

    A sample that falls `lag` nats behind the mean of its group is given up.
    """
    is_sampled = decoding.strategy == "sample" and decoding.temperature > COLDEST
    width = decoding.candidates if is_sampled or decoding.strategy == "beam" else 1
    rows, copies = groups, np.full_like(groups, width)
    history = np.empty((len(groups), 0), np.int64)
    log_probs = np.zeros(len(groups), np.float32)
    hypotheses = []

    while len(rows):
        cursor, first, options = yield rows, last_tokens
        options[:, :END] = options[:, END + 1 : FIRST_BYTE] = BANNED
        rule(history, options)
        if is_sampled:
            rows, last_tokens, copies = sample(options, copies, decoding, rng)
        else:
            rows, last_tokens, copies = beam(options, copies, log_probs, groups, decoding.top_k)
        groups, log_probs = groups[rows], log_probs[rows] + options[rows, last_tokens]
        history = np.concatenate([history[rows], last_tokens[:, None]], axis=1)
        rows += first
        del options

        goes_on = last_tokens != END if history.shape[1] < max_tokens else np.zeros(len(rows), bool)
        hypotheses += [
            Hypothesis(
                int(groups[i]), history[i].tolist(), float(log_probs[i]), cursor.attention(rows[i])
            )
            for i in (~goes_on).nonzero()[0]
        ]
        if lag and is_sampled:
            means = np.bincount(groups, log_probs)[groups] / np.bincount(groups)[groups]
            goes_on &= log_probs > means - lag
        if not goes_on.all():
            rows, groups, copies, last_tokens, log_probs, history = (
                array[goes_on] for array in (rows, groups, copies, last_tokens, log_probs, history)
            )
    return hypotheses


def dictate(texts: Sequence[tuple[int, list[int]]]) -> Strand:
    """Score each (group, tokens) as if it had been found from START, in that row of the cursor."""
    if not texts:
        return []
    # With the longest first, the rows that go on are always the first so many.
    order = sorted(range(len(texts)), key=lambda index: -len(texts[index][1]))
    columns = pad([[START, *texts[index][1]] for index in order]).T.copy()
    rows, log_probs = np.array([texts[index][0] for index in order]), np.zeros(len(texts))
    live, scored = len(texts), {}
    for length in range(1, len(columns)):
        cursor, first, options = yield rows, columns[length - 1, :live]
        log_probs[:live] += options[np.arange(live), columns[length, :live]]
        del options
        while live and len((text := texts[order[live - 1]])[1]) == length:
            live -= 1
            attention = cursor.attention(first + live)
            scored[order[live]] = Hypothesis(*text, float(log_probs[live]), attention)
        rows = np.arange(first, first + live)
    return [scored[index] for index in range(len(texts))]


def score(cursor: Cursor, texts: Sequence[tuple[int, list[int]]]) -> list[float]:
    """The log-probability of each text, as `dictate` takes them."""
    return [hypothesis.log_prob for hypothesis in decode(cursor, dictate(texts))[0]]


def no_repeats(vocabulary: Vocabulary) -> Rule:
    """Ban what would complete an n-gram for the second time, unless the model is sure of it."""
    stem = 11 if vocabulary.is_characters else 2

    def rule(history: Ints, log_probs: Floats) -> None:
        if (starts := history.shape[1] - stem) <= 0:
            return
        same_stem = history[:, :starts] == history[:, starts, None]
        for offset in range(1, stem):
            same_stem &= history[:, offset : starts + offset] == history[:, starts + offset, None]
        for row, start in zip(*same_stem.nonzero(), strict=True):
            follower = history[row, start + stem]
            if follower >= FIRST_PIECE and log_probs[row, follower] < CERTAIN:
                log_probs[row, follower] = BANNED

    return rule
