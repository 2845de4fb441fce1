"""What the generator hands back for a message."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Candidate:
    text: str
    source: Literal["generated", "recalled"]
    score: float


@dataclass(frozen=True, slots=True)
class Choice:
    """The candidates that passed the guard, best first. There may be none."""

    candidates: tuple[Candidate, ...]
    model_version: str
    attended: tuple[tuple[str, float], ...]  # words that the best one rested on, heaviest first
