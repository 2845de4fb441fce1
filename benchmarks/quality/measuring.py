"""Measuring through the command line, as a user would."""

import json
from collections.abc import Sequence

from benchmarks.shell import chinwag

TEXTBOOK = "--vocabulary word --attention none --teacher-forcing 0.5"


def scores(*arguments: object) -> dict[str, float]:
    return json.loads(chinwag("eval", *arguments, "--json"))


def replies(messages: Sequence[str], *flags: object) -> list[str]:
    lines = "\n".join(json.dumps({"turns": [message]}) for message in messages)
    output = chinwag("reply", "--seed", 0, *flags, stdin=lines)
    return [json.loads(line)["reply"] for line in output.splitlines()]


def show(name: str, figures: dict[str, float]) -> None:
    print(
        f"{name}: " + ", ".join(f"{key} {value:.4g}" for key, value in figures.items()), flush=True
    )
