"""The kinds of model, and the sizes of each network. A model folder stores them."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["chat", "headline", "text"]


@dataclass(frozen=True, slots=True)
class Seq2SeqShape:
    vocabulary: int
    embedding: int = 256
    encoder: int = 192  # each way
    hidden: int = 384
    layers: int = 1
    heads: int = 4  # 0 for no attention
    matcher: int = 128
    context_turns: int = 3
    context_tokens: int = 48


@dataclass(frozen=True, slots=True)
class LanguageModelShape:
    vocabulary: int
    embedding: int
    hidden: int
    attention: int = 0  # the width of the additive attention, or 0 for none
    window: int = 64  # how many states it can look back on

    @property
    def state_sizes(self) -> list[tuple[int, ...]]:
        """One row's part of each array in the state of `LanguageModel.step`."""
        past = [(self.window, self.attention), (self.window, self.hidden), (self.window,)]
        return [(self.hidden,), (self.hidden,), *(past if self.attention else [])]


Shape = Seq2SeqShape | LanguageModelShape
