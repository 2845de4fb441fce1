"""The one decoding loop, for both networks and every runtime.

It drives *strands*: generators that say what each of their rows reads next, and are sent what the
network made of it. `search` finds texts and `dictate` scores given ones. Strands that are decoded
together share each step, most of whose cost is the same for any number of rows.
"""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.generation.options import Decoding
from core.generation.runtime import Cursor, Floats
from core.generation.sampling import beam, sample
from core.source import Ints, pad
from core.vocabulary import END, FIRST_BYTE, FIRST_PIECE, START, Vocabulary

SPARE_OPTIONS = 4  # fetched beyond top-k, to stand in for banned ones
CERTAIN = np.log(0.9)

# Given the tokens so far (B, T), and the next ones' ids and log-probabilities (B, K): which to ban.
Rule = Callable[[Ints, Ints, Floats], NDArray[np.bool_]]


@dataclass(frozen=True, slots=True)
class Hypothesis:
    group: int  # the row that it grew from, of the cursor that decoding began with
    tokens: list[int]  # with END, if it finished
    log_prob: float
    attention: Any  # as `Cursor.attention` gives it

    @property
    def is_finished(self) -> bool:
        return self.tokens[-1] == END


class Ask(NamedTuple):
    rows: Ints  # of the cursor, to go on from
    tokens: Ints
    targets: Ints
    keep: int  # as in `Cursor.step`


class Answer(NamedTuple):
    cursor: Cursor
    first: int  # the strand's rows lie in the cursor from here on
    log_probs: Floats
    tokens: Ints


Strand = Generator[Ask, Answer, list[Hypothesis]]


def decode(cursor: Cursor, *strands: Strand) -> list[list[Hypothesis]]:
    """Run the strands to their ends, and return what each found."""
    found: dict[Strand, list[Hypothesis]] = {}
    answers: dict[Strand, Any] = dict.fromkeys(strands)
    while True:
        asks = {}
        for strand, answer in answers.items():
            try:
                asks[strand] = strand.send(answer)
            except StopIteration as end:
                found[strand] = end.value
        if not asks:
            return [found[strand] for strand in strands]
        *arrays, keeps = zip(*asks.values(), strict=True)
        rows, tokens, targets = map(np.concatenate, arrays)
        cursor, log_probs, ids = cursor.step(rows, tokens, targets, max(keeps))
        answers, first = {}, 0
        for strand, ask in asks.items():
            own = slice(first, first + len(ask.rows))
            answers[strand], first = Answer(cursor, first, log_probs[own], ids[own]), own.stop


def search(
    groups: Ints,
    last_tokens: Ints,
    decoding: Decoding,
    rng: np.random.Generator,
    vocabulary: Vocabulary,
    max_tokens: int,
    rule: Rule,
    lag: float | None = None,
) -> Strand:
    """Grow distinct candidates from some rows of the cursor, which are yet to read `last_tokens`.

    A sample that falls `lag` nats behind the mean of its group is given up.
    """
    is_sampled = decoding.strategy == "sample" and decoding.temperature > 0
    keep = min(len(vocabulary), decoding.top_k + SPARE_OPTIONS)
    width = decoding.candidates if is_sampled or decoding.strategy == "beam" else 1
    rows, copies = groups, np.full_like(groups, width)
    history = np.empty((len(groups), 0), np.int64)
    log_probs = np.zeros(len(groups), np.float32)
    ends = np.full(len(groups) * width, END)
    hypotheses = []

    while len(rows):
        # END is the target, so that it always has a column, and a rule can make a row stop.
        cursor, first, options, tokens = yield Ask(rows, last_tokens, ends[: len(rows)], keep)
        is_banned = rule(history, tokens, options)
        is_banned[:, :-1] |= tokens[:, :-1] < FIRST_BYTE
        options[is_banned] = -np.inf
        best = np.arange(len(rows))[:, None], (-options).argsort()[:, : decoding.top_k]
        options, tokens = options[best], tokens[best]

        if is_sampled:
            rows, columns, copies = sample(options, copies, decoding, rng)
        else:
            rows, columns, copies = beam(options, copies, log_probs, groups)
        groups, last_tokens = groups[rows], tokens[rows, columns]
        log_probs = log_probs[rows] + options[rows, columns]
        history = np.concatenate([history[rows], last_tokens[:, None]], axis=1)
        rows += first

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
        ask = Ask(rows, columns[length - 1, :live], columns[length, :live], 0)
        cursor, first, options, _ = yield ask
        log_probs[:live] += options[:, -1]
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

    def rule(history: Ints, tokens: Ints, log_probs: Floats) -> NDArray[np.bool_]:
        banned = np.zeros(tokens.shape, bool)
        if (starts := history.shape[1] - stem) <= 0:
            return banned
        same_stem = history[:, :starts] == history[:, starts, None]
        for offset in range(1, stem):
            same_stem &= history[:, offset : starts + offset] == history[:, starts + offset, None]
        for row, start in zip(*same_stem.nonzero(), strict=True):
            if (follower := history[row, start + stem]) >= FIRST_PIECE:
                banned[row] |= (tokens[row] == follower) & (log_probs[row] < CERTAIN)
        return banned

    return rule
