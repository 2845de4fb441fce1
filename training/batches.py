"""What the trainer consumes, and the length bucketing that keeps padding out of it."""

import math
import weakref
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile
from typing import Protocol

import numpy as np

from core.source import MAX_REPLY_TOKENS, Ints, pad
from core.vocabulary import END

IN_MEMORY_BYTES = 16 << 20
POOL = 16_384  # examples sorted by length at a time
SOURCE_ALLOWANCE = 4  # source tokens in a batch, for each target token


@dataclass(frozen=True, slots=True)
class Batch:
    inputs: Ints  # (B, T)
    targets: Ints  # (B, T), PAD where there is nothing to predict
    source: Ints | None = None  # (B, S), for chat
    replies: Ints | None = None  # (B, R), the targets' folded words, for the matcher


class Examples(Protocol):
    @property
    def tokens(self) -> int:
        """Target tokens in one pass."""

    def batches(self, size: int, rng: np.random.Generator | None) -> Iterator[Batch]:
        """One pass in batches of about `size` target tokens: shuffled and varied, given `rng`."""


class TokenRows:
    """Millions of token sequences in two bytes a token, on disk once there are many."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115 - closed by the finaliser
        weakref.finalize(self, self._file.close)
        self._ends = array("q", [0])
        self._is_at_end = True

    def __len__(self) -> int:
        return len(self._ends) - 1

    def __getitem__(self, row: int) -> Sequence[int]:
        self._is_at_end = False
        self._file.seek(self._ends[row])
        return array("H", self._file.read(self._ends[row + 1] - self._ends[row]))

    def append(self, tokens: Sequence[int]) -> None:
        if not self._is_at_end:  # seeking would flush the buffer at every row
            self._file.seek(self._ends[-1])
            self._is_at_end = True
        self._ends.append(self._ends[-1] + self._file.write(array("H", tokens)))


def as_target(tokens: Sequence[int]) -> list[int]:
    """The tokens and END, or only the beginning of a very long text, which has not ended."""
    return [*tokens, END][:MAX_REPLY_TOKENS]


def shifted(first_inputs: Sequence[int], targets: Sequence[Sequence[int]]) -> tuple[Ints, Ints]:
    """Inputs and targets (B, T), where each input is the token before its target."""
    padded = pad(targets)
    return np.column_stack([first_inputs, padded[:, :-1]]), padded


def pools(count: int, rng: np.random.Generator | None) -> Iterator[list[int]]:
    order = np.arange(count) if rng is None else rng.permutation(count)
    for pool in np.array_split(order, math.ceil(count / POOL) or 1):
        yield pool.tolist()


def bucket(
    lengths: Sequence[tuple[int, int]], size: int, rng: np.random.Generator | None
) -> list[list[int]]:
    """Group the indices of (target, source) lengths, so that each group is alike in both."""

    def coarse_first(index: int) -> tuple[int, int]:
        target, source = lengths[index]
        band = int(math.log(target + 4, 1.15))
        return band, source if band % 2 else -source  # neighbours across bands stay alike

    groups: list[list[int]] = []
    widest = 0.0
    for index in sorted(range(len(lengths)), key=coarse_first):
        target, source = lengths[index]
        width = max(target, source / SOURCE_ALLOWANCE)
        widest = max(widest, width)
        # Whole multiples of eight rows give the matrix kernels fewer shapes to compile.
        if not groups or (len(groups[-1]) % 8 == 0 and (len(groups[-1]) + 4) * widest > size):
            groups.append([])
            widest = width
        groups[-1].append(index)
    return groups if rng is None else [groups[i] for i in rng.permutation(len(groups))]
