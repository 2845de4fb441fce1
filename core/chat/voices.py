"""Which model speaks in a chat, and which stands in when that one is damaged."""

import logging
import time
from collections.abc import AsyncIterator, Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from core.errors import ChinwagError
from core.language import is_chinese
from core.model_folder import DamagedModel, read_info
from core.shapes import Kind
from core.starters import starter_for
from core.store.chats import ChatRecord
from core.store.versions import Version, Versions

logger = logging.getLogger(__name__)

RETRY_SECONDS = 300


@dataclass(frozen=True, slots=True)
class Voice:
    folder: Path
    version: Version | None = None  # None for a model that the chat did not train


class Voices:
    def __init__(
        self,
        versions: Versions,
        defaults: Mapping[Kind, Path],
        pinned: Path | None,
        unload: Callable[[Path], None],
    ) -> None:
        self._versions = versions
        self._defaults = defaults
        self._pinned = pinned
        self._unload = unload
        self._live: dict[str, Version] = {}  # no larger than the bound on voices
        self._retry_at: dict[Path, float] = {}

    async def in_turn(self, record: ChatRecord, kind: Kind, text: str) -> AsyncIterator[Voice]:
        """The model for this text, and after it those to fall back on."""
        async for voice in self._candidates(record, kind, text):
            if self._retry_at.get(voice.folder, 0) < time.monotonic():
                yield voice

    def report_damage(self, error: DamagedModel) -> None:
        logger.error("%s The last good model stands in.", error)
        moment = time.monotonic()
        self._retry_at = {folder: at for folder, at in self._retry_at.items() if at > moment}
        self._retry_at[error.folder] = moment + RETRY_SECONDS

    async def live(self, record: ChatRecord) -> Version | None:
        """The record is read for each message, so another process's promotion shows at once."""
        known = self._live.get(record.chat.key)
        if record.live_version_id == (known and known.id):
            return known
        if known is not None:
            self._unload(self._live.pop(record.chat.key).folder)
        if live := await self._versions.live(record.chat):
            self._live[record.chat.key] = live
        return live

    async def knows_private_talk(self, record: ChatRecord) -> bool:
        """Whether a model that serves this chat learned from an export, which erasure misses."""
        chosen = [self._pinned, *{**self._defaults, **record.models}.values()]
        live = await self.live(record)
        if live is not None and live.provenance.language is None:  # its base may have been swapped
            chosen.append(live.folder)
        return any(_is_private(folder) for folder in chosen if folder is not None)

    async def _candidates(self, record: ChatRecord, kind: Kind, text: str) -> AsyncIterator[Voice]:
        if kind == "chat" and self._pinned is not None:
            yield Voice(self._pinned)
        elif kind == "chat" and (live := await self.live(record)) and _speaks(live, text):
            yield Voice(live.folder, live)
            for version in reversed(await self._versions.of(record.chat)):
                if version.number < live.number and _speaks(version, text):
                    yield Voice(version.folder, version)
        if base := record.models.get(kind) or self._defaults.get(kind):
            yield Voice(base)
        yield Voice(starter_for(kind, text))


def _speaks(version: Version, text: str) -> bool:
    """A voice grown from one language's starter leaves the other language to its own."""
    language = version.provenance.language
    return language is None or not text or (language == "zh") == is_chinese(text)


def _is_private(folder: Path) -> bool:
    try:
        return read_info(folder).is_private
    except ChinwagError:
        return False
