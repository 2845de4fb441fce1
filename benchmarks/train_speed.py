"""Training on DailyDialog beside Joey NMT: tokens a second, and time to the same loss."""

import copy
import multiprocessing
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from unittest.mock import patch

import torch

from benchmarks.peers.environment import run_peer
from benchmarks.table import Bench, ratio_row, row
from core.generation.hardware import usable_cores
from core.vocabulary import END, PAD
from training import machine, trainer
from training.batches import Examples
from training.corpus import Corpus
from training.setup import Options, Setup, set_up

VALIDATION_CONVERSATIONS = 300
TARGET = 8
SPEED_UPS = (2, 4, 6, TARGET, 12, 16, 24, 32, 48)  # how much shorter than Joey's a run may be


@dataclass(frozen=True)
class Run:
    seconds: float
    tokens: int
    loss: float

    @property
    def rate(self) -> float:
        return self.tokens / self.seconds

    def __str__(self) -> str:
        return f"{self.loss:.3f} nats in {self.seconds:.1f} s"


def beside_joey(bench: Bench) -> Iterator[str]:
    held_out = bench.conversations("dailydialog_valid")[:VALIDATION_CONVERSATIONS]
    with closing(Corpus("chat", bench.conversations("dailydialog_train"))) as corpus:
        setup = set_up(corpus, Options(), held_out)
    joey = _joey(setup, bench)
    ours = _ours(setup, bench, TARGET)
    runs = {str(machine.fast_dtype(torch.device(bench.device))).removeprefix("torch."): ours}
    if "float32" not in runs:
        runs["float32"] = _ours(setup, bench, TARGET, in_float32=True)
    for precision, run in runs.items():
        yield ratio_row(
            f"Target tokens a second, {precision}", f"{run.rate:,.0f} ({run})",
            f"Joey NMT: {joey.rate:,.0f}", run.rate / joey.rate, 5,
        )  # fmt: skip

    what, beside = "Time to the same validation loss", f"Joey NMT: {joey}"
    if shortest := _shortest_run(setup, bench, ours, joey.loss):
        ratio = joey.seconds / shortest.seconds
        yield row(what, str(shortest), beside, f"{ratio:.1f}x", f"{TARGET}x", ratio >= TARGET)
    else:
        yield row(what, "not reached", beside, f"under {SPEED_UPS[0]}x", f"{TARGET}x")


def _shortest_run(setup: Setup, bench: Bench, first: Run, loss: float) -> Run | None:
    """The rate decays to zero over a run, so each length has to be a run of its own."""
    start = SPEED_UPS.index(TARGET)
    if first.loss > loss:
        longer = (_ours(setup, bench, speed_up) for speed_up in SPEED_UPS[start - 1 :: -1])
        return next((run for run in longer if run.loss <= loss), None)
    shortest = first
    for speed_up in SPEED_UPS[start + 1 :]:
        if (run := _ours(setup, bench, speed_up)).loss > loss:
            break
        shortest = run
    return shortest


def _ours(setup: Setup, bench: Bench, speed_up: float, *, in_float32: bool = False) -> Run:
    """In a new process, so that no run finds its kernels compiled by the one before."""
    minutes = 0.99 * bench.minutes / speed_up  # the last step ends after the time is up
    timed = replace(setup, plan=replace(setup.plan, minutes=minutes))
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_fit, timed, bench.device, in_float32).result()


def _fit(setup: Setup, device: str, in_float32: bool) -> Run:
    machine.prepare_process()
    network = copy.deepcopy(setup.network).to(device)  # torch shares tensors between processes
    with _float32() if in_float32 else ExitStack():
        history = trainer.fit(network, setup.training, None, setup.plan)
    with _float32():
        return Run(history.seconds, history.tokens, trainer.mean_loss(network, setup.validation))


def _float32() -> ExitStack:
    patches = ExitStack()
    for module in (machine, trainer):
        patches.enter_context(patch.object(module, "fast_dtype", lambda _: torch.float32))
    return patches


def _joey(setup: Setup, bench: Bench) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        # Joey NMT's four special tokens stand in for the first four ids.
        words = map(str, range(END + 1, len(setup.vocabulary)))
        Path(folder, "vocabulary.txt").write_text("\n".join(words))
        _write_pairs(Path(folder, "training"), setup.training)
        _write_pairs(Path(folder, "validation"), setup.validation)
        result = run_peer(
            "joey", folder=folder, shape=asdict(setup.network.shape), seconds=60 * bench.minutes,
            warm_up=trainer.WARM_UP, decay=trainer.DECAY,
            device=bench.device, threads=usable_cores(),
        )  # fmt: skip
    return Run(**result)


def _write_pairs(stem: Path, examples: Examples) -> None:
    with stem.with_suffix(".src").open("w") as src, stem.with_suffix(".trg").open("w") as trg:
        for batch in examples.batches(2048, None):
            src.writelines(map(_line, batch.source.tolist()))
            trg.writelines(map(_line, batch.targets.tolist()))


def _line(tokens: list[int]) -> str:
    """Token ids as words. Joey NMT adds the last END itself."""
    words = ("</s>" if token == END else str(token) for token in tokens if token != PAD)
    return " ".join(words).removesuffix(" </s>") + "\n"
