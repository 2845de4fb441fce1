"""The unit of chat data, between the readers and the trainer."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Conversation:
    """Turns whose speakers alternate. A conversation is never split across train and validation."""

    turns: tuple[str, ...]
    targets: tuple[int, ...] | None = None  # the turns to learn; None means all but the first
    is_background: bool = False  # teaches the language, but is not the bot's own voice

    @property
    def target_indices(self) -> Sequence[int]:
        return range(1, len(self.turns)) if self.targets is None else self.targets
