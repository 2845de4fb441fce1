"""Measuring through the command line, as a user would."""

import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

RUNS = Path("runs")
TEXTBOOK = "--vocabulary word --attention none --teacher-forcing 0.5"


def chinwag(*arguments: object, stdin: str | None = None) -> str:
    command = [sys.executable, "-m", "chinwag", *map(str, arguments)]
    done = subprocess.run(
        command, input=stdin, stdout=subprocess.PIPE, encoding="utf-8", check=True
    )
    return done.stdout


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
