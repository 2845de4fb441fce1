"""Which continuations go on: drawn at random, or the best of a beam.

A row stands for `copies` candidates that are the same so far, so a shared beginning is computed
once. Both functions take each row's options (B, K), best first and -inf where banned, and return
the rows that go on, the option that each took, and its copies.
"""

import numpy as np

from core.generation.options import Decoding
from core.generation.runtime import Floats
from core.source import Ints

NEGLIGIBLE = 0.01  # of the best option's chance: a model that is sure of itself is not led astray


def sample(
    options: Floats, copies: Ints, decoding: Decoding, rng: np.random.Generator
) -> tuple[Ints, Ints, Ints]:
    rows = np.repeat(np.arange(len(options)), copies * np.isfinite(options[:, 0]))
    options = options[rows]
    chances = np.exp((options - options[:, :1]) / decoding.temperature)
    chances[chances < NEGLIGIBLE] = 0
    totals = chances.cumsum(axis=1)
    if decoding.top_p < 1:
        chances[totals - chances >= decoding.top_p * totals[:, -1:]] = 0
        totals = chances.cumsum(axis=1)
    columns = (totals < rng.random((len(rows), 1)) * totals[:, -1:]).sum(axis=1)
    counts = np.bincount(rows * options.shape[1] + columns)
    taken = counts.nonzero()[0]
    return *np.divmod(taken, options.shape[1]), counts[taken]


def beam(options: Floats, copies: Ints, so_far: Floats, groups: Ints) -> tuple[Ints, Ints, Ints]:
    """Each group keeps as many continuations as it has copies, so it narrows as they finish."""
    totals = (options + so_far[:, None]).ravel()
    group_of = np.repeat(groups, options.shape[1])
    order = np.lexsort((-totals, group_of))
    rank = np.arange(len(order)) - np.searchsorted(group_of[order], group_of[order])
    widths = np.bincount(groups, weights=copies)
    taken = order[(rank < widths[group_of[order]]) & np.isfinite(totals[order])]
    return *np.divmod(taken, options.shape[1]), np.ones_like(taken)
