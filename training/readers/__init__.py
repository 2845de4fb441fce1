"""Streams training data out of files and folders, recognising each format by its content."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

from training.conversation import Conversation
from training.readers.conversations import conversations_in, is_export
from training.readers.encoding import LEGACY
from training.readers.folders import sources_in
from training.readers.headlines import has_headline_column, headlines_in
from training.readers.options import ReadOptions
from training.readers.source import OTHER_KIND, Source, UnknownFormat
from training.readers.speakers import Speakers
from training.tally import Tally

__all__ = ["ReadOptions", "Tally", "read_conversations", "read_headlines", "read_text"]

T = TypeVar("T")
_DEFAULTS = ReadOptions()
_CHUNK = 1 << 16  # characters; a longer line comes in several chunks


def read_conversations(
    paths: Sequence[Path], tally: Tally, options: ReadOptions = _DEFAULTS
) -> Iterator[Conversation]:
    groups = [sources_in(path, tally) for path in paths]
    given = [source for sources in groups for source in sources]
    speakers = Speakers(options.speaker)
    read = partial(conversations_in, given=given, tally=tally, options=options, speakers=speakers)
    for sources in groups:
        yield from _read_each(sources, read, tally)
    speakers.check_found()


def read_headlines(
    paths: Sequence[Path], tally: Tally, options: ReadOptions = _DEFAULTS
) -> Iterator[str]:
    def read(source: Source) -> Iterator[str]:
        _refuse_export(source)
        return headlines_in(source, tally, options.column)

    for sources in [sources_in(path, tally) for path in paths]:
        # Any text passes for a list of headlines, so beside real tables it is taken for notes.
        tables = [source for source in sources if has_headline_column(source, options.column)]
        for source in sources:
            if tables and source not in tables:
                tally.skip("file without a headline column", source)
        yield from _read_each(tables or sources, read, tally)


def read_text(
    paths: Sequence[Path], tally: Tally, options: ReadOptions = _DEFAULTS
) -> Iterator[str]:
    """Consecutive chunks that keep their line ends. Each file starts on a new line."""
    chunk = "\n"

    def read(source: Source) -> Iterator[str]:
        nonlocal chunk
        _refuse_export(source)
        with source.open_text() as file:
            yield from [] if chunk.endswith("\n") else ["\n"]
            for chunk in iter(partial(file.readline, _CHUNK), ""):
                tally.read["characters"] += len(chunk)
                yield chunk

    for sources in [sources_in(path, tally) for path in paths]:
        yield from _read_each(sources, read, tally)


def _read_each(
    sources: list[Source], read: Callable[[Source], Iterator[T]], tally: Tally
) -> Iterator[T]:
    """A folder may hold files of other kinds, as long as that is not all that it holds."""
    unknown: list[UnknownFormat] = []
    for source in sources:
        try:
            if not source.is_zip and not source.head:
                raise UnknownFormat(f"{source} is empty. Check that it was saved.")
            yield from read(source)
            if not source.is_zip and source.encoding in LEGACY:
                tally.legacy_files.setdefault(LEGACY[source.encoding], str(source))
        except UnknownFormat as error:
            unknown.append(error)
            tally.skip(OTHER_KIND, source)
    if len(unknown) == len(sources):
        raise unknown[0]


def _refuse_export(source: Source) -> None:
    if is_export(source):
        raise UnknownFormat(f"{source} is a chat export, which can train only a chat model.")
