"""Time and memory for a huge Telegram export: `python -m benchmarks.big_export [--train]`."""

import json
import os
import random
import subprocess
import sys
import tempfile
import textwrap
import time
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import Any

import typer

from benchmarks.shell import command_line, isolated

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]


def write_export(path: Path, count: int, seed: int = 0) -> None:
    """A group's history as Telegram Desktop lays it out, at about 350 bytes a message."""
    with path.open("w", encoding="utf-8") as file:
        file.write('{\n "name": "Big", "type": "private_supergroup", "id": 1,\n "messages": [\n')
        for message in _messages(count, random.Random(seed)):
            record = json.dumps(message, ensure_ascii=False, separators=(",\n ", ": "))
            file.write(textwrap.indent(record, "  ") + (",\n" if message["id"] < count else "\n"))
        file.write(" ]\n}\n")


def _messages(count: int, rng: random.Random) -> Iterator[dict[str, Any]]:
    words = ["".join(rng.choices(_SYLLABLES, k=rng.randint(1, 3))) for _ in range(30_000)]
    words[20:24] = "😂", "привет", "12", "https://example.org/a"
    zipf = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    now = 1_500_000_000
    for id in range(1, count + 1):
        now += 7200 if rng.random() < 0.01 else rng.randint(1, 60)
        member = int(rng.expovariate(0.15))
        text = " ".join(rng.choices(words, cum_weights=zipf, k=rng.randint(1, 16)))
        message = {
            "id": id,
            "type": "message",
            "date": time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(now)),
            "date_unixtime": str(now),
            "from": f"Member {member}",
            "from_id": f"user{100_000_000 + member}",
            "text": [{"type": "bold", "text": text}] if rng.random() < 0.05 else text,
            "text_entities": [{"type": "plain", "text": text}],
        }
        if rng.random() < 0.2:
            message["reply_to_message_id"] = id - rng.randint(1, 20)
        yield message


def _measure(home: Path, *arguments: object) -> str:
    command = command_line(*arguments)
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, **isolated(home))
    if sys.platform == "win32":
        code, usage = process.wait(), ""
    else:
        _, code, used = os.wait4(process.pid, 0)
        megabytes = used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        usage = f", {used.ru_utime + used.ru_stime:.1f} s of CPU, {megabytes:,.0f} MB at most"
    if code:
        sys.exit(f"{' '.join(command)} failed")
    return f"{time.perf_counter() - start:.1f} s{usage}"


def main(messages: int = 3_000_000, train: bool = False, minutes: float = 0.5) -> None:
    with tempfile.TemporaryDirectory() as folder:
        export, model = Path(folder, "result.json"), Path(folder, "model")
        write_export(export, messages)
        print(f"{messages:,} messages, {export.stat().st_size / 1e6:,.0f} MB")
        print("data show:", _measure(export.parent, "data", "show", export))
        if train:
            flags = ["--from", "starter", "--minutes", minutes, "--out", model]
            print("train chat:", _measure(export.parent, "train", "chat", export, *flags))


if __name__ == "__main__":
    typer.run(main)
