"""ChatterBot with its defaults, but read-only, so that a reply costs it no writes."""

from pathlib import Path

from chatterbot import ChatBot
from chatterbot.trainers import ListTrainer

from benchmarks.stopwatch import Timed, time_replies


def run(database: str, conversations: list[list[str]], messages: list[str]) -> Timed:
    if not Path(database).exists():
        _train(Path(database), conversations)
    bot = _open(Path(database))
    return time_replies(lambda message: bot.get_response(message).text, messages)


def _train(database: Path, conversations: list[list[str]]) -> None:
    draft = database.with_suffix(".draft")
    for leftover in draft.parent.glob(f"{draft.name}*"):
        leftover.unlink()
    bot = _open(draft)
    trainer = ListTrainer(bot, show_training_progress=False)
    for turns in conversations:
        trainer.train(turns)
    bot.storage.close()  # which folds SQLite's write-ahead log into the file
    draft.rename(database)


def _open(database: Path) -> ChatBot:
    return ChatBot("peer", database_uri=f"sqlite:///{database}", read_only=True)
