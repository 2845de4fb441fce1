"""What the speed benchmarks are given, and the table that they fill."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from training.conversation import Conversation
from training.readers import Tally, read_conversations

HEADING = "| What | Chinwag | Beside | Result | Target | Met |\n|---|---|---|---|---|---|"


@dataclass(frozen=True)
class Bench:
    data: Path
    device: Literal["cpu", "cuda"]
    minutes: float  # of Joey NMT's training
    messages: int  # that each peer answers
    log_rows: int

    def file(self, name: str) -> Path:
        return self.data / "bench" / f"{name}.jsonl.gz"

    def conversations(self, name: str) -> list[Conversation]:
        return list(read_conversations([self.file(name)], Tally()))


def row(
    what: str, ours: str, beside: str, result: str, target: str = "", is_met: bool = False
) -> str:
    verdict = ("yes" if is_met else "NO") if target else ""
    return f"| {what} | {ours} | {beside} | {result} | {target} | {verdict} |"


def ratio_row(what: str, ours: str, beside: str, ratio: float, target: float | None = None) -> str:
    wanted = f"{target:g}x" if target else ""
    return row(what, ours, beside, f"{ratio:.2f}x", wanted, ratio >= (target or 0))
