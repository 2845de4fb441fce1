"""The one decoding loop, for both networks and every runtime, and its forced twin, `score`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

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
    group: int  # the cursor's row that it grew from
    tokens: list[int]  # with END, if it finished
    log_prob: float
    attention: Any  # as `Cursor.attention` gives it

    @property
    def is_finished(self) -> bool:
        return self.tokens[-1] == END


def decode(
    cursor: Cursor,
    last_tokens: Ints,
    decoding: Decoding,
    rng: np.random.Generator,
    vocabulary: Vocabulary,
    max_tokens: int,
    rule: Rule,
) -> list[Hypothesis]:
    """Grow distinct candidates from each row of the cursor, which is yet to read `last_tokens`."""
    is_greedy = decoding.strategy == "greedy" or (
        decoding.strategy == "sample" and decoding.temperature == 0
    )
    is_sampled = decoding.strategy == "sample" and not is_greedy
    keep = min(len(vocabulary), decoding.top_k + SPARE_OPTIONS)
    groups = np.arange(len(last_tokens))
    copies = np.full_like(groups, 1 if is_greedy else decoding.candidates)
    history = np.empty((len(groups), 0), np.int64)
    log_probs = np.zeros(len(groups), np.float32)
    hypotheses = []

    while len(groups):
        ends = np.full_like(groups, END)
        cursor, options, tokens, end_log_probs = cursor.step(last_tokens, ends, keep)
        options[tokens < FIRST_BYTE] = -np.inf
        # END always has a column of its own, so that a rule can make a row stop.
        options, tokens = np.column_stack([options, end_log_probs]), np.column_stack([tokens, ends])
        options[rule(history, tokens, options)] = -np.inf
        best = np.arange(len(groups))[:, None], np.argsort(-options)[:, : decoding.top_k]
        options, tokens = options[best], tokens[best]

        if is_sampled:
            rows, columns, copies = sample(options, copies, decoding, rng)
        else:
            rows, columns, copies = beam(options, copies, log_probs, groups)
        groups, last_tokens = groups[rows], tokens[rows, columns]
        log_probs = log_probs[rows] + options[rows, columns]
        history = np.column_stack([history[rows], last_tokens])

        is_over = (last_tokens == END) | (history.shape[1] >= max_tokens)
        if is_over.any():
            hypotheses += [
                Hypothesis(
                    int(groups[i]),
                    history[i].tolist(),
                    float(log_probs[i]),
                    cursor.attention(rows[i]),
                )
                for i in is_over.nonzero()[0]
            ]
            rows, groups, copies, last_tokens, log_probs, history = (
                array[~is_over] for array in (rows, groups, copies, last_tokens, log_probs, history)
            )
        cursor = cursor.select(rows)
    return hypotheses


def score(cursor: Cursor, groups: Ints, texts: Sequence[list[int]]) -> list[Hypothesis]:
    """Each text as if it had been decoded from START, out of its group's row of the cursor.

    Texts of one group share a row for as long as they begin alike.
    """
    lengths, log_probs = np.array([len(text) for text in texts]), np.zeros(len(texts))
    live, rows, tokens = np.arange(len(texts)), groups, np.full_like(groups, START)
    scored = {}
    for length, column in enumerate(pad(texts).T, start=1):
        wanted = column[live]
        _, first, shared = np.unique(rows << 32 | wanted, return_index=True, return_inverse=True)
        cursor, _, _, gains = cursor.select(rows[first]).step(tokens[first], wanted[first], 1)
        log_probs[live] += gains[shared]
        is_over = lengths[live] == length
        for index, row in zip(live[is_over], shared[is_over], strict=True):
            scored[index] = Hypothesis(
                groups[index], texts[index], log_probs[index], cursor.attention(row)
            )
        live, rows, tokens = live[~is_over], shared[~is_over], wanted[~is_over]
    return [scored[index] for index in range(len(texts))]


def no_repeats(vocabulary: Vocabulary) -> Rule:
    """Ban what would complete an n-gram for the second time, unless the model is sure of it."""
    stem = 11 if vocabulary.is_characters else 2

    def rule(history: Ints, tokens: Ints, log_probs: Floats) -> NDArray[np.bool_]:
        starts = history.shape[1] - stem
        if starts <= 0:
            return np.zeros(tokens.shape, bool)
        same_stem = history[:, :starts] == history[:, starts, None]
        for offset in range(1, stem):
            same_stem &= history[:, offset : starts + offset] == history[:, starts + offset, None]
        followers = np.where(same_stem, history[:, stem:], -1)  # (B, T - stem)
        repeats = (tokens[:, :, None] == followers[:, None, :]).any(axis=2)
        return repeats & (tokens >= FIRST_PIECE) & (log_probs < CERTAIN)

    return rule
