"""Finding the texts most like a query, by TF-IDF cosine over character n-grams."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from core.generation.runtime import Floats

_MARKS = r"!-/:-@\[-`{-~。、“”…"
_PUNCTUATION = re.compile(f"[ {_MARKS}](?:[ {_MARKS}]+|(?<! ))")  # a lone space needs no replacing
_FIRST_IDEOGRAPH = 0x2E80
_MIX = np.uint32(0x9E3779B1)


class TextIndex:
    """Texts must be folded. It is built in NumPy, quickly enough to do at every start."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._size = len(texts)
        features, postings = _features(texts)
        self._postings = postings.astype(np.min_scalar_type(self._size))
        self._starts = np.flatnonzero(np.r_[True, features[1:] != features[:-1], True])
        self._features = features[self._starts[:-1]] if len(features) else features
        counts = np.diff(self._starts)[: len(self._features)]
        squares = np.repeat(self._squared_idf(counts), counts)
        self._norms = np.sqrt(np.bincount(self._postings, squares, self._size) + 1e-9, dtype="f")

    def similarities(self, query: str) -> Floats:
        """The cosine, from 0 to 1, of each text with the query."""
        features, _ = _features([query])
        first = self._starts[np.searchsorted(self._features, features, "left")]
        last = self._starts[np.searchsorted(self._features, features, "right")]
        squares = self._squared_idf(last - first)
        postings = [self._postings[start:end] for start, end in zip(first, last, strict=True)]
        dots = np.zeros(self._size, np.float32)
        weights = squares / np.sqrt(squares.sum() + 1e-9)
        np.add.at(
            dots, np.concatenate([self._postings[:0], *postings]), weights.repeat(last - first)
        )
        return np.divide(dots, self._norms, out=dots)

    def _squared_idf(self, counts: NDArray[np.intp]) -> Floats:
        return ((np.log((1 + self._size) / (1 + counts)) + 1) ** 2).astype(np.float32)


def _features(texts: Sequence[str]) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
    """The distinct (hashed n-gram, text) pairs, sorted: 4-grams, and 1- and 2-grams in Chinese."""
    joined = _PUNCTUATION.sub(" ", " " + " \n ".join(texts).replace("'", "") + " \n\n\n")
    points = np.frombuffer(joined.encode("utf-32-le", errors="replace"), np.uint32)
    owners = np.cumsum(points == ord("\n"), dtype=np.uint32)
    count = len(points) - 3
    hashes = np.zeros(count, np.uint32)
    is_wide = points[:count] >= _FIRST_IDEOGRAPH
    is_inside = np.ones(count, bool)
    keys = []
    for offset in range(4):
        hashes = (hashes + points[offset : offset + count]) * _MIX
        is_inside &= points[offset : offset + count] != ord("\n")
        if offset == 2:  # a word of one letter has no 4-gram of its own
            wanted = (points[:count] == ord(" ")) & (points[2 : 2 + count] == ord(" "))
        else:
            wanted = (
                is_wide if offset < 2 else ~is_wide & (points[1 : 1 + count] < _FIRST_IDEOGRAPH)
            )
        wanted = wanted & is_inside
        keys.append(hashes[wanted].astype(np.uint64) << np.uint64(32) | owners[:count][wanted])
    pairs = np.concatenate(keys)
    pairs.sort()
    pairs = pairs[np.r_[True, pairs[1:] != pairs[:-1]][: len(pairs)]]
    return (pairs >> np.uint64(32)).astype(np.uint32), pairs.astype(np.uint32)
