"""From launch to the first line of output, beside the time that importing torch takes."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.shell import isolated
from benchmarks.table import Bench, ratio_row

ROUNDS = 7


def beside_torch(bench: Bench) -> Iterator[str]:
    chat = ["-m", "chinwag", "chat", "--device", bench.device]
    rounds = []
    for _ in range(1 + ROUNDS):
        with tempfile.TemporaryDirectory() as home:
            commands = (["-c", "import torch; print()"], ["-m", "chinwag", "--help"], chat, chat)
            rounds.append([_first_line(command, Path(home)) for command in commands])
    torch, help, first_chat, later_chat = map(median, zip(*rounds[1:], strict=True))
    for what, seconds, target in (
        ("`chinwag --help`", help, 5),
        ("Launch to first reply in `chinwag chat`", later_chat, 1),
        ("The same, in a new data folder", first_chat, 1),
    ):
        beside = f"`import torch`: {1e3 * torch:,.0f} ms"
        yield ratio_row(what, f"{1e3 * seconds:,.0f} ms", beside, torch / seconds, target)


def _first_line(arguments: list[str], home: Path) -> float:
    start = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, "-u", *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        **isolated(home),
    ) as process:
        process.stdin.write(b"How was your day?\n")
        process.stdin.close()
        line = process.stdout.readline()
        seconds = time.perf_counter() - start
        process.stdout.read()
    if process.returncode or not line:
        sys.exit(f"python {' '.join(arguments)} failed.")
    return seconds
