"""A starter's own written replies, looked up by the message that each was written for."""

import gzip
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from core.generation.text_index import TextIndex
from core.language import fold
from core.model_folder import WRITTEN

MOST_RECALLED = 6


class Written(NamedTuple):
    before: str  # the bot's previous turn, or empty if the message opens the conversation
    message: str
    reply: str


class Recall:
    def __init__(self, written: Sequence[Written]) -> None:
        self._replies = np.array([row.reply for row in written], np.dtypes.StringDType())
        self._messages = TextIndex([row.message for row in written])
        self._follow_ups = np.flatnonzero([bool(row.before) for row in written])
        self._befores = TextIndex([row.before for row in written if row.before])

    def replies(self, turns: Sequence[str], at_least: float) -> dict[str, float]:
        """The replies written for messages most like the last turn, each with its closeness."""
        closeness = self._messages.similarities(fold(turns[-1]))
        # "Yes" means nothing alone: a follow-up is only as close as the question before it.
        before = fold(turns[-2]) if len(turns) > 1 else ""
        closeness[self._follow_ups] *= np.sqrt(self._befores.similarities(before))
        close = np.flatnonzero(closeness >= at_least)
        closest = close[np.argsort(closeness[close], kind="stable")[-MOST_RECALLED:]]
        return {self._replies[row]: float(closeness[row]) for row in closest}


def load_recall(folder: Path) -> Recall | None:
    """Models with the same written replies, such as a starter and its voices, share one index."""
    path = folder / WRITTEN
    return _index(path.read_bytes()) if path.exists() else None


def read_written(folder: Path) -> list[Written]:
    path = folder / WRITTEN
    return _parse(path.read_bytes()) if path.exists() else []


def write_written(folder: Path, written: Iterable[Written]) -> None:
    lines = (
        f"{fold(row.before)}\t{fold(row.message)}\t{' '.join(row.reply.split())}" for row in written
    )
    (folder / WRITTEN).write_bytes(gzip.compress("\n".join(lines).encode(), mtime=0))


@lru_cache(maxsize=2)
def _index(compressed: bytes) -> Recall:
    return Recall(_parse(compressed))


def _parse(compressed: bytes) -> list[Written]:
    lines = gzip.decompress(compressed).decode().split("\n")
    return [Written._make(line.split("\t")) for line in lines]
