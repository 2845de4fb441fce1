"""Choosing the reply to a message: a fixed one, a taught one, or the model's best."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from core.chat.guard import Guard, comparable
from core.chat.self_harm import help_for, mentions_self_harm
from core.chat.taught import TaughtReplies
from core.events import Source
from core.generation.generator import Generator
from core.generation.options import Decoding
from core.generation.results import Choice
from core.language import is_chinese

MAX_MESSAGE_CHARS = 4_096

NOTHING_SAID = "Yes? Say something and I'll answer."
TOO_LONG = f"That's more than I can read. Keep it to {MAX_MESSAGE_CHARS:,} characters."
LOST_FOR_WORDS = ("I'm lost for words. Try me another way?", "我不知道该怎么说，换个说法试试？")


@dataclass(frozen=True, slots=True)
class Picked:
    text: str
    source: Source
    choice: Choice | None = None
    lesson: str | None = None  # the key of a taught reply


def set_reply(message: str, guard: Guard, taught: TaughtReplies | None = None) -> Picked | None:
    """The reply that needs no model, if this message has one."""
    if mentions_self_harm(message[: 2 * MAX_MESSAGE_CHARS]):
        return Picked(help_for(message), "fixed")
    if len(message) > MAX_MESSAGE_CHARS:
        return Picked(TOO_LONG, "fixed")
    if not message.strip():
        return Picked(NOTHING_SAID, "fixed")
    if taught and (key := taught.key_for(message)) is not None:
        _, reply = taught.lessons[key]
        if guard.allows(reply):
            return Picked(reply, "taught", lesson=key)
    return None


async def model_reply(
    generator: Generator,
    model: Path,
    turns: Sequence[str],
    decoding: Decoding,
    guard: Guard,
    *,
    said: Sequence[str] = (),
    voted_down: Collection[str] = (),
) -> Picked:
    vetoed = {comparable(text) for text in voted_down}

    def allow(text: str) -> bool:
        return guard.allows(text) and not (vetoed and comparable(text) in vetoed)

    choice = await generator.reply(model, turns, decoding, allow, said)
    if choice.candidates:
        return Picked(choice.candidates[0].text, choice.candidates[0].source, choice)
    excuse = LOST_FOR_WORDS[is_chinese(turns[-1])]
    return Picked("…" if guard.blocks(excuse) else excuse, "fixed")


def language_sample(turns: Sequence[str]) -> str:
    """The latest turn that shows which language is being spoken, as `666` or `ok` does not."""
    for turn in reversed(turns):
        letters = "".join(filter(str.isalpha, turn[:200])).lower()
        if letters.strip("h") not in ("", "ok", "lol", "aha", "emm", "emmm"):
            return turn[:200]
    return ""
