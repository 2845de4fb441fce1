"""How the last few turns become the encoder's input, the same in training and in chat."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from core.shapes import Seq2SeqShape
from core.vocabulary import END, PAD

Ints = NDArray[np.int64]

MAX_REPLY_TOKENS = 96
NO_MESSAGE = [END]  # the source under which the model gives a reply's prior probability


def join_turns(turns: Sequence[Sequence[int]], shape: Seq2SeqShape) -> list[int]:
    """The newest tokens that fit, oldest first, with END after each turn."""
    source = [token for turn in turns[-shape.context_turns :] for token in (*turn, END)]
    return source[-shape.context_tokens :]


def pad(rows: Sequence[Sequence[int]], width: int = 1) -> Ints:
    """Stack rows, filling out the short ones with PAD to the longest, or to `width`."""
    padded = np.full((len(rows), max(width, *map(len, rows))), PAD, dtype=np.int64)
    for target, row in zip(padded, rows, strict=True):
        target[: len(row)] = row
    return padded


def turn_ages(source: Ints) -> Ints:
    """For each token of source (B, S): 0 in the newest turn, 1 in the one before, and so on."""
    ends_ahead = np.cumsum((source == END)[:, ::-1], axis=1)[:, ::-1]
    return np.maximum(ends_ahead - 1, 0)
