"""The data of one run, read once and kept on disk, so that it may be larger than memory."""

import hashlib
import json
import math
import random
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from core.shapes import Kind
from training.conversation import Conversation
from training.readers import ReadOptions, Tally, read_conversations, read_headlines, read_text
from training.readers.source import UnknownFormat
from training.scrub import scrub_conversations

Item = Conversation | str  # a conversation, a headline, or the next passage of a text

SAMPLE_CHARS = 6_000_000  # ample for learning a vocabulary
VALIDATION_SHARE = 0.05
VALIDATION_EXAMPLES = 1000
TEXT_EXAMPLE_CHARS = 40
TEXT_BLOCK_CHARS = 500


class Corpus:
    def __init__(self, kind: Kind, items: Iterable[Item]) -> None:
        self.kind = kind
        self.is_private = False
        self.deepest_context = 1
        self.chars = 0
        self._rows = 0
        self._lowest = (1.0, 0)  # the least of the items' lots, and that item's rows
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as the corpus
        digest = hashlib.sha256()
        for item in items:
            record: Any = item
            if isinstance(item, Conversation):
                record = [item.turns, item.targets, item.is_background]
                self.deepest_context = max([self.deepest_context, *item.target_indices])
            rows = len(item.target_indices) if isinstance(item, Conversation) else 1
            self._rows += rows
            self._lowest = min(self._lowest, (_lot(item), rows))
            self.chars += sum(map(len, texts_of(item)))
            line = json.dumps(record, ensure_ascii=False).encode(errors="replace") + b"\n"
            digest.update(line)
            self._spool.write(line)
        self.fingerprint = digest.hexdigest()[:16]

    def close(self) -> None:
        self._spool.close()

    @property
    def examples(self) -> int:
        return -(-self.chars // TEXT_EXAMPLE_CHARS) if self.kind == "text" else self._rows

    def sample(self, chars: int = SAMPLE_CHARS) -> list[str]:
        """An even sample of the texts, or all of a small corpus."""
        rng, share = random.Random(0), chars / max(self.chars, 1)
        return [t for item in self._items(lambda: rng.random() < share) for t in texts_of(item)]

    def __iter__(self) -> Iterator[Item]:
        return self._items(lambda: True)

    def split(self) -> Iterator[tuple[Item, bool]]:
        """Each item, and whether it is held out: by its hash, or in blocks throughout a text."""
        share = min(VALIDATION_SHARE, VALIDATION_EXAMPLES / self.examples)
        if self.kind != "text":
            lot, rows = self._lowest
            if rows <= self._rows / 4:  # a few long conversations may all miss the share
                share = max(share, math.nextafter(lot, 1))
            yield from ((item, is_held_out(item, share)) for item in self)
            return
        period, position = round(1 / share), 0
        for passage in map(str, self):
            while passage:
                block, offset = divmod(position, TEXT_BLOCK_CHARS)
                part, passage = (
                    passage[: TEXT_BLOCK_CHARS - offset],
                    passage[TEXT_BLOCK_CHARS - offset :],
                )
                position += len(part)
                yield part, block % period == 3  # early, so that a short text has one too

    def _items(self, wanted: Callable[[], bool]) -> Iterator[Item]:
        self._spool.seek(0)
        for line in self._spool:
            if not wanted():
                continue
            record = json.loads(line)
            if isinstance(record, str):
                yield record
            else:
                turns, targets, is_background = record
                yield Conversation(
                    tuple(turns), None if targets is None else tuple(targets), is_background
                )


def read_items(
    kind: Kind, files: Sequence[Path], tally: Tally, options: ReadOptions
) -> Iterator[Item]:
    if kind == "chat":
        return read_conversations(files, tally, options)
    return (read_headlines if kind == "headline" else read_text)(files, tally, options)


def read_corpus(kind: Kind, files: Sequence[Path], tally: Tally, options: ReadOptions) -> Corpus:
    """What `chinwag train` learns from: talk is scrubbed of private details first."""
    if kind != "chat":
        return Corpus(kind, read_items(kind, files, tally, options))
    corpus = Corpus(kind, scrub_conversations(read_conversations(files, tally, options), tally))
    corpus.is_private = tally.has_private_talk
    return corpus


def likely_kind(files: Sequence[Path], options: ReadOptions) -> Kind:
    """Files that hold no talk are headlines, unless they have the paragraphs of running text."""
    try:
        next(read_conversations(files, Tally(), options), None)
    except UnknownFormat:
        lines = list(islice(read_text(files, Tally(), options), 200))
        has_paragraphs = sum(line.isspace() for line in lines) > len(lines) / 20
        return "text" if has_paragraphs else "headline"
    return "chat"


def is_held_out(item: Item, share: float) -> bool:
    """Copies of an item always fall on the same side."""
    return _lot(item) < share


def _lot(item: Item) -> float:
    return zlib.crc32("\n".join(texts_of(item)[:2]).encode(errors="replace")) / 2**32


def texts_of(item: Item) -> tuple[str, ...]:
    return (item,) if isinstance(item, str) else item.turns
