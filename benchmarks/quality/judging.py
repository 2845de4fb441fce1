"""The judged rows: a shuffled sheet that hides who wrote what, and the count of its labels."""

import json
import random
from collections import Counter, defaultdict
from pathlib import Path

from benchmarks.quality.baseline import nearest_replies
from benchmarks.quality.measuring import TEXTBOOK, replies
from benchmarks.shell import RUNS, chinwag
from core.language import fold
from training.evaluate import exchanges
from training.readers import Tally, read_conversations, read_headlines
from training.readers.records import as_record
from training.starters.mixes import everyday
from training.starters.recipes import EVERYDAY

MESSAGES = Path(__file__).parent / "messages"
SHEET, KEY, LABELS = (RUNS / "judging" / name for name in ("sheet.tsv", "key.json", "labels.tsv"))
COUNT = 100
BEGINNINGS = (
    "washington dc is",
    "today in new york",
    "the school district has",
    "crime has become",
)


def write_sheet(data: Path) -> None:
    """Write runs/judging/sheet.tsv. Give a judge that and rubric.md, and nothing else."""
    rng = random.Random(0)
    talk = exchanges(read_conversations([data / "bench/personachat_valid.jsonl.gz"], Tally()))
    real = rng.sample(talk, COUNT)
    sets = {
        name: (MESSAGES / f"{name}.txt").read_text("utf-8").splitlines() for name in ("en", "zh")
    }
    sets["personachat"] = [exchange.context[-1] for exchange in real]

    writers = defaultdict(list)  # each distinct row is judged once, whoever wrote it
    for name, messages in sets.items():
        systems = {
            "default": replies(messages),
            "no recall": replies(messages, "--no-recall"),
            "nearest message": nearest_replies(messages),
        }
        if name != "zh":
            systems["textbook"] = replies(messages, "--model", _textbook(), "--strategy", "greedy")
        if name == "personachat":
            systems["the person"] = [exchange.reply for exchange in real]
        for system, answers in systems.items():
            for row in zip(messages, answers, strict=True):
                writers[row].append(f"{name}, {system}")

    published = rng.sample(
        list(read_headlines([data / "starter/headlines_valid.txt.gz"], Tally())), 30
    )
    for system, headlines in (("starter", made_up_headlines()), ("published", published)):
        for headline in headlines:
            writers["HEADLINE", headline].append(f"headlines, {system}")

    rows = rng.sample(list(writers), len(writers))
    SHEET.parent.mkdir(parents=True, exist_ok=True)
    SHEET.write_text("".join(f"{n}\t{a}\t{b}\n" for n, (a, b) in enumerate(rows)), "utf-8")
    KEY.write_text(json.dumps([writers[row] for row in rows]), "utf-8")


def tally() -> None:
    """Count runs/judging/labels.tsv, which has a row number and a label on each line."""
    labels = dict(map(int, line.split()) for line in LABELS.read_text("utf-8").splitlines())
    counts: dict[str, Counter[int]] = defaultdict(Counter)
    for row, systems in enumerate(json.loads(KEY.read_bytes())):
        for system in systems:
            counts[system][labels[row]] += 1
    for system, count in sorted(counts.items()):
        ones, twos = (count[label] / count.total() for label in (1, 2))
        print(f"{system}: 1 or better {ones + twos:.0%}, 2 {twos:.0%}, of {count.total()}")


def made_up_headlines() -> list[str]:
    """Sixty from nothing, and ten from each beginning."""
    asked = [("", 60), *((start, 10) for start in BEGINNINGS)]
    return [
        headline
        for start, count in asked
        for headline in chinwag("headline", start, "-n", count, "--seed", 0).splitlines()
    ]


def new_headline_share(data: Path) -> float:
    known = set(map(fold, read_headlines([data / "starter/headlines_train.txt.gz"], Tally())))
    headlines = made_up_headlines()
    return sum(fold(headline) not in known for headline in headlines) / len(headlines)


def _textbook() -> Path:
    """The textbook model, after two minutes on the replies that the English starter learned."""
    model, data = RUNS / "textbook", RUNS / "everyday-en.jsonl"
    if not model.exists():
        talk = everyday(sorted(EVERYDAY.glob("en/*.jsonl")))
        data.parent.mkdir(exist_ok=True)
        data.write_text("".join(json.dumps(as_record(it)) + "\n" for it in talk), "utf-8")
        chinwag("train", "chat", data, "--out", model, "--minutes", 2, *TEXTBOOK.split())
    return model
