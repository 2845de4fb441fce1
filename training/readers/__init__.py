"""Streams training data out of files and folders, recognising each format by its content."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

from training.conversation import Conversation
from training.readers.folders import sources_in
from training.readers.headlines import has_headline_column, read_headline_file
from training.readers.options import ReadOptions
from training.readers.pair_tables import read_pair_table
from training.readers.records import is_json, read_records
from training.readers.source import Source, UnknownFormat
from training.tally import Tally

__all__ = ["ReadOptions", "Tally", "read_conversations", "read_headlines", "read_text"]

T = TypeVar("T")
_DEFAULTS = ReadOptions()


def read_conversations(
    paths: Sequence[Path], tally: Tally, options: ReadOptions = _DEFAULTS
) -> Iterator[Conversation]:
    for path in paths:
        for source in sources_in(path, tally):
            yield from (read_records if is_json(source) else read_pair_table)(source, tally)


def read_headlines(
    paths: Sequence[Path], tally: Tally, options: ReadOptions = _DEFAULTS
) -> Iterator[str]:
    for path in paths:
        for source in sources_in(path, tally):
            yield from read_headline_file(source, tally, options.column)


def read_text(
    paths: Sequence[Path], tally: Tally, options: ReadOptions = _DEFAULTS
) -> Iterator[str]:
    for path in paths:
        for source in sources_in(path, tally):
            for _, line in source.lines():
                tally.read["lines"] += 1
                yield line
