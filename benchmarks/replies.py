"""One default reply, beside the same weights in eager torch and beside the peers."""

import asyncio
import random
import shutil
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from statistics import mean, median

from benchmarks.peers.environment import HOME, run_peer
from benchmarks.stopwatch import Timed, time_replies
from benchmarks.table import Bench, ratio_row, row
from core.chat.guard import Guard
from core.chat.replying import model_reply, set_reply
from core.generation.generator import Generator
from core.generation.hardware import usable_cores
from core.generation.loading import load_model
from core.generation.options import Decoding
from core.model_folder import GRAPHS
from core.starters import starter_for
from training.evaluate import Exchange, chat_bits_per_byte, exchanges

HELD_OUT = ("personachat_valid", "dailydialog_valid")
ROUNDS = 4


def beside_eager(bench: Bench) -> Iterator[str]:
    import torch

    starter, talk = starter_for("chat"), _talk(bench, 20 * bench.messages)
    messages = held_out_messages(bench, 3 * bench.messages)
    ours = _ours(starter, bench, messages)
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder, "model")  # without its graphs, a model runs on torch
        shutil.copytree(starter, plain, ignore=shutil.ignore_patterns(GRAPHS))
        tries = []
        for threads in sorted({1, usable_cores()}):
            torch.set_num_threads(threads)
            tries.append(_ours(plain, bench, messages))
        eager = min(tries, key=lambda timed: median(timed["seconds"]))
        bits, eager_bits = (
            chat_bits_per_byte(load_model(model, bench.device, "chat"), talk)
            for model in (starter, plain)
        )
    yield _compared(ours, "Eager float32 torch", eager, 3)
    change = bits / eager_bits - 1
    yield row(
        "Its bits per byte", f"{bits:.4f}", f"Eager float32 torch: {eager_bits:.4f}",
        f"{change:+.2%}", "within 1%", abs(change) <= 0.01,
    )  # fmt: skip


def beside_smollm(bench: Bench) -> Iterator[str]:
    """In turns, since a shared machine's speed drifts over the minutes that the peer takes."""
    messages = held_out_messages(bench, ROUNDS * bench.messages)
    ours, theirs = Timed(seconds=[], replies=[]), Timed(seconds=[], replies=[])
    for some in (messages[start::ROUNDS] for start in range(ROUNDS)):
        peer = run_peer("smollm", messages=some, device=bench.device, threads=usable_cores())
        for total, timed in ((theirs, peer), (ours, _ours(starter_for("chat"), bench, some))):
            total["seconds"] += timed["seconds"]
            total["replies"] += timed["replies"]
    yield _compared(ours, f"SmolLM2-135M-Instruct in {peer['precision']}", theirs, 50)


def beside_chatterbot(bench: Bench) -> Iterator[str]:
    messages = held_out_messages(bench, bench.messages)
    peer = ask_chatterbot(bench, messages)
    yield _compared(_ours(starter_for("chat"), bench, messages), "ChatterBot", peer, 10)


def ask_chatterbot(bench: Bench, messages: Sequence[str]) -> Timed:
    """It is trained the first time, and its database is kept."""
    corpus = "dailydialog_train"
    database = HOME / f"chatterbot-{zlib.crc32(bench.file(corpus).read_bytes()):08x}.sqlite3"
    talk = [] if database.exists() else [it.turns for it in bench.conversations(corpus)]
    return run_peer("chatterbot", database=database, conversations=talk, messages=messages)


def _talk(bench: Bench, count: int) -> list[Exchange]:
    talk = exchanges(it for name in HELD_OUT for it in bench.conversations(name))
    return random.Random(0).sample(talk, count)


def held_out_messages(bench: Bench, count: int) -> list[str]:
    return [exchange.context[-1] for exchange in _talk(bench, count)]


def _ours(model: Path, bench: Bench, messages: Sequence[str]) -> Timed:
    """All that the engine does between reading its log and sending."""
    guard = Guard()
    with asyncio.Runner() as loop, closing(Generator(bench.device)) as generator:

        def answer(message: str) -> str:
            picked = set_reply(message, guard) or loop.run(
                model_reply(generator, model, [message], Decoding(), guard)
            )
            return picked.text

        return time_replies(answer, messages)


def _compared(ours: Timed, name: str, theirs: Timed, target: float) -> str:
    ratio = median(theirs["seconds"]) / median(ours["seconds"])
    return ratio_row("One reply", _summary(ours), f"{name}: {_summary(theirs)}", ratio, target)


def _summary(timed: Timed) -> str:
    middle, average = (1e3 * measure(timed["seconds"]) for measure in (median, mean))
    words = mean(len(reply.split()) for reply in timed["replies"])
    return f"{middle:,.1f} ms (mean {average:,.1f}; {words:.0f} words)"
