"""What the engine and its commands work with."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from core.chat.rulebook import Rulebooks
from core.chat.voices import Voice, Voices
from core.errors import ChinwagError
from core.generation.generator import Generator
from core.generation.options import Decoding
from core.model_folder import DamagedModel
from core.shapes import Kind
from core.store import Store
from core.store.chats import ChatRecord

Result = TypeVar("Result")


@dataclass(frozen=True, slots=True)
class Config:
    """The operator's choices."""

    decoding: Decoding = field(default_factory=Decoding)
    models: Mapping[Kind, Path] = field(default_factory=dict)  # in place of the starters
    pinned_model: Path | None = None  # speaks even in a chat that has a voice of its own
    allowed_chats: frozenset[str] = frozenset()  # empty allows all
    operator_contact: str | None = None


class Services:
    def __init__(self, store: Store, generator: Generator, config: Config) -> None:
        self.store = store
        self.generator = generator
        self.config = config
        self.rulebooks = Rulebooks(store.rules)
        self.voices = Voices(store.versions, config.models, config.pinned_model, generator.forget)

    async def with_model(
        self, record: ChatRecord, kind: Kind, text: str, use: Callable[[Path], Awaitable[Result]]
    ) -> tuple[Result, Voice]:
        """Call `use` with the chat's model, or the next best if that one can't be loaded."""
        async for voice in self.voices.in_turn(record, kind, text):
            try:
                return await use(voice.folder), voice
            except DamagedModel as error:
                self.voices.report_damage(error)
        raise ChinwagError("My model can't be loaded. Whoever runs me will find why in my log.")
