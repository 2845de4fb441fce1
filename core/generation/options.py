"""How to decode. Kept free of heavy imports, since settings and the command line need it."""

from dataclasses import dataclass
from typing import Literal

from core.errors import ChinwagError

Device = Literal["auto", "cpu", "cuda"]
Strategy = Literal["sample", "greedy", "beam"]

MAX_HEADLINE_WORDS = 30
MAX_HEADLINES = 1_000
MAX_WRITE_CHARS = 100_000


@dataclass(frozen=True, slots=True)
class Decoding:
    strategy: Strategy = "sample"
    temperature: float = 0.6
    top_k: int = 20
    top_p: float = 1.0
    candidates: int = 16  # samples to choose among, or the width of the beam
    recall: bool = True
    seed: int | None = None

    def __post_init__(self) -> None:
        for name, is_valid, wanted in (
            ("temperature", 0 <= self.temperature <= 2, "from 0 to 2"),
            ("top-k", 1 <= self.top_k <= 1000, "from 1 to 1000"),
            ("top-p", 0 < self.top_p <= 1, "above 0 and at most 1"),
            ("candidates", 1 <= self.candidates <= 64, "from 1 to 64"),
            ("seed", self.seed is None or self.seed >= 0, "0 or more"),
        ):
            if not is_valid:
                raise ChinwagError(f"The {name} setting must be {wanted}.")
