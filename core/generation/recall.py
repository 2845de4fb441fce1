"""A starter's own written replies, looked up by the message that each was written for."""

import gzip
import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple
from weakref import WeakValueDictionary

import numpy as np

from core.generation.text_index import TextIndex
from core.language import fold, words
from core.model_folder import WRITTEN

MOST_RECALLED = 16
OPENING_AS_ANSWER = 0.6


class Written(NamedTuple):
    before: str  # the bot's previous turn, or empty if the message opens the conversation
    message: str
    reply: str


class Recalled(NamedTuple):
    message: str
    reply: str
    closeness: float  # of the two messages, from 0 to 1
    aptness: float  # of what came before them, likewise; `closeness` includes it


class Recall:
    def __init__(self, befores: list[str], messages: list[str], replies: list[str]) -> None:
        self._asked, self._replies = np.array([messages, replies], np.dtypes.StringDType())
        self._messages = TextIndex(messages)
        self._befores = TextIndex(befores)
        self._has_before = np.array([bool(before) for before in befores])

    def closest(self, turns: Sequence[str], at_least: float) -> list[Recalled]:
        """What was written for the messages most like the last turn."""
        message, before = fold(turns[-1]), fold(turns[-2]) if len(turns) > 1 else ""
        similarities = self._messages.similarities(message)
        rows = np.flatnonzero(similarities >= at_least)
        # "Yes" means nothing alone: it is less likely an opening than an answer, and a follow-up
        # is only as apt as the question before it.
        is_answer = before.endswith("?") and "?" not in message and len(words(message)) <= 3
        is_follow_up = self._has_before[rows]
        aptness = np.where(is_follow_up, 0.0, OPENING_AS_ANSWER if is_answer else 1.0)
        if before and is_follow_up.any():
            aptness += np.sqrt(self._befores.similarities(before)[rows])
        closeness = similarities[rows] * aptness
        return [
            Recalled(self._asked[rows[i]], self._replies[rows[i]], closeness[i], aptness[i])
            for i in closeness.argsort(kind="stable")[-MOST_RECALLED:]
            if closeness[i] >= at_least
        ]


_IN_USE = WeakValueDictionary[bytes, Recall]()


def load_recall(folder: Path) -> Recall | None:
    """Models with the same written replies, such as a starter and its voices, share one index."""
    path = folder / WRITTEN
    if not path.exists():
        return None
    digest = hashlib.sha256(compressed := path.read_bytes()).digest()
    if (recall := _IN_USE.get(digest)) is None:
        recall = _IN_USE[digest] = Recall(*_columns(compressed))
    return recall


def read_written(folder: Path) -> list[Written]:
    path = folder / WRITTEN
    return list(map(Written, *_columns(path.read_bytes()))) if path.exists() else []


def write_written(folder: Path, written: Iterable[Written]) -> None:
    lines = (
        f"{fold(row.before)}\t{fold(row.message)}\t{' '.join(row.reply.split())}" for row in written
    )
    (folder / WRITTEN).write_bytes(gzip.compress("\n".join(lines).encode(), mtime=0))


def _columns(compressed: bytes) -> list[list[str]]:
    cells = gzip.decompress(compressed).decode().replace("\n", "\t").split("\t")
    return [cells[column::3] for column in range(3)]
