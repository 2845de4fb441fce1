"""Which continuations go on: drawn at random, or the best of a beam.

A row stands for `copies` candidates that are the same so far, so a shared beginning is computed
once. Both functions take each row's log-probabilities (B, V), -inf where banned, and return the
rows that go on, the token that each took, and its copies.
"""

import math

import numpy as np

from core.generation.options import Decoding
from core.generation.runtime import Floats
from core.source import Ints

# Of the best option's chance. A model that is sure of itself is not led astray, and few options
# are left to sort, which is far quicker than finding the top k among all.
NEGLIGIBLE = 0.01


def sample(
    log_probs: Floats, copies: Ints, decoding: Decoding, rng: np.random.Generator
) -> tuple[Ints, Ints, Ints]:
    best = log_probs.max(axis=1)
    floors = best + decoding.temperature * math.log(NEGLIGIBLE)
    is_option = log_probs >= floors.clip(min=-1e9)[:, None]
    if decoding.temperature > 1 and decoding.top_k < log_probs.shape[1]:  # thousands would be left
        is_option &= log_probs >= np.partition(log_probs, -decoding.top_k)[:, [-decoding.top_k]]

    # All the options lie in one line, row after row, and each row's best first.
    options = is_option.ravel().nonzero()[0]
    rows, values = options // log_probs.shape[1], log_probs.take(options)
    order = np.lexsort((-values, rows))
    totals = np.zeros(len(options) + 1)  # of the chances before each
    np.exp((values[order] - best[rows]) / decoding.temperature).cumsum(dtype=float, out=totals[1:])
    bounds = rows.searchsorted(np.arange(len(best) + 1))
    starts, stops = bounds[:-1], np.minimum(bounds[1:], bounds[:-1] + decoding.top_k)
    low, high = totals[starts], totals[stops]
    if decoding.top_p < 1:
        high = totals[totals.searchsorted(low + decoding.top_p * (high - low))]

    copies = copies * (starts < stops)
    draws = low.repeat(copies) + (high - low).repeat(copies) * rng.random(copies.sum())
    counts = np.bincount(totals.searchsorted(draws, "right") - 1)
    taken = counts.nonzero()[0]
    return rows[taken], options[order[taken]] % log_probs.shape[1], counts[taken]


def beam(
    log_probs: Floats, copies: Ints, so_far: Floats, groups: Ints, top_k: int
) -> tuple[Ints, Ints, Ints]:
    """Each group keeps as many continuations as it has copies, so it narrows as they finish."""
    widths = np.bincount(groups, weights=copies)
    keep = min(top_k, int(widths.max()), log_probs.shape[1])
    tokens = log_probs.argpartition(-keep)[:, -keep:]
    totals = (np.take_along_axis(log_probs, tokens, axis=1) + so_far[:, None]).ravel()
    group_of = np.repeat(groups, keep)
    order = np.lexsort((-totals, group_of))
    rank = np.arange(len(order)) - np.searchsorted(group_of[order], group_of[order])
    taken = order[(rank < widths[group_of[order]]) & np.isfinite(totals[order])]
    return taken // keep, tokens.ravel()[taken], np.ones_like(taken)
