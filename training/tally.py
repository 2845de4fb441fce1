"""What was read and what was left out, so that nothing is dropped silently."""

from collections import Counter
from dataclasses import dataclass, field

CONSENT_NOTICE = "This is private talk: everyone in it must have agreed to be learned from."


@dataclass
class Tally:
    read: Counter[str] = field(default_factory=Counter)  # by unit, such as "rows"
    skipped: Counter[str] = field(default_factory=Counter)  # by reason
    first_skipped: dict[str, str] = field(default_factory=dict)  # by reason, a file and line
    legacy_files: dict[str, str] = field(default_factory=dict)  # by encoding, the first
    scrubbed: int = 0
    has_private_talk: bool = False

    def skip(self, reason: str, where: object = "", count: int = 1) -> None:
        self.skipped[reason] += count
        if where and reason not in self.first_skipped:
            self.first_skipped[reason] = str(where)

    def lines(self) -> list[str]:
        lines = []
        if self.read:
            counts = (_count(count, unit) for unit, count in self.read.items())
            lines.append(f"Read {', '.join(counts)}.")
        for reason, count in self.skipped.most_common():
            where = self.first_skipped.get(reason)
            lines.append(f"Skipped {count:,}: {reason}" + (f" (first: {where})" if where else ""))
        for encoding, file in self.legacy_files.items():
            lines.append(f"Took {file} for {encoding}. If letters are wrong, save it as UTF-8.")
        if self.scrubbed:
            lines.append(f"Scrubbed private details from {_count(self.scrubbed, 'turns')}.")
        if self.has_private_talk:
            lines.append(CONSENT_NOTICE)
        return lines


def _count(count: int, unit: str) -> str:
    return f"{count:,} {unit.removesuffix('s') if count == 1 else unit}"
