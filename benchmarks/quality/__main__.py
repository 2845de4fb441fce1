"""`python -m benchmarks.quality`. DATA holds the public data, in starter/ and bench/."""

import random
from pathlib import Path

import typer

from benchmarks.quality import judging
from benchmarks.quality.baseline import nearest_scores
from benchmarks.quality.measuring import TEXTBOOK, scores, show
from benchmarks.quality.shortcuts import mean_full_score
from benchmarks.shell import RUNS, chinwag
from core.model_folder import read_info
from training.evaluate import exchanges
from training.readers import Tally, read_conversations

# From the textbook model to the default one, an improvement at a time.
LADDER = {
    "textbook": TEXTBOOK,
    "forced": "--vocabulary word --attention none",
    "subwords": "--attention none",
    "default": "",
}


def starters(data: Path, sample: int = 2000) -> None:
    """Score the bundled models, and the nearest-message baseline."""
    personachat = data / "bench/personachat_valid.jsonl.gz"
    show("chat-en", scores(personachat, "--sample", sample))
    talk = exchanges(read_conversations([personachat], Tally()))
    show("nearest message", nearest_scores(talk, sample or len(talk)))
    headlines = scores(data / "starter/headlines_valid.txt.gz", "--kind", "headline")
    show("headline-en", {**headlines, "new": judging.new_headline_share(data)})
    show("text-shakespeare", scores(_shakespeare(data)[1], "--kind", "text"))


def shortcuts(data: Path, sample: int = 2000) -> None:
    """Score the replies with and without the shortcuts, under two seeds to show the noise."""
    talk = exchanges(read_conversations([data / "bench/personachat_valid.jsonl.gz"], Tally()))
    messages = [it.context[-1] for it in random.Random(0).sample(talk, sample)]
    for name, is_on in (("with", True), ("without", False)):
        means = (mean_full_score(messages, seed, takes_shortcuts=is_on) for seed in range(2))
        show(name, {f"seed {seed}": value for seed, value in enumerate(means)})


def chat(data: Path, minutes: float = 4, only: list[str] | None = None) -> None:
    """Train each rung of the ladder on DailyDialog, and score it."""
    for name in only or LADDER:
        out = RUNS / f"dailydialog-{name}-{minutes:g}"
        training, validation = (
            data / f"bench/dailydialog_{part}.jsonl.gz" for part in ("train", "valid")
        )
        chinwag(
            "train", "chat", training, "--out", out, "--minutes", minutes, *LADDER[name].split()
        )
        strategy = "greedy" if name == "textbook" else "sample"
        figures = scores(validation, "--model", out, "--strategy", strategy, "--sample", 500)
        show(name, {**figures, "tokens": read_info(out).training["tokens"]})


def text(data: Path, minutes: float = 2, only: list[str] | None = None) -> None:
    """Train on tiny Shakespeare with and without attention, and score on its last tenth."""
    first, last = _shakespeare(data)
    for attention in only or ("additive", "none"):
        out = RUNS / f"shakespeare-{attention}"
        chinwag(
            "train", "text", first, "--out", out, "--minutes", minutes, "--attention", attention
        )
        show(
            attention, {**scores(last, "--model", out), "tokens": read_info(out).training["tokens"]}
        )


def _shakespeare(data: Path) -> tuple[Path, Path]:
    whole = (data / "starter/tiny_shakespeare.txt").read_bytes()
    cut = int(len(whole) * 0.9)
    RUNS.mkdir(exist_ok=True)
    first, last = RUNS / "shakespeare-first.txt", RUNS / "shakespeare-last.txt"
    first.write_bytes(whole[:cut])
    last.write_bytes(whole[cut:])
    return first, last


if __name__ == "__main__":
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    for command in (starters, shortcuts, chat, text, judging.tally):
        app.command()(command)
    app.command("sheet")(judging.write_sheet)
    app()
