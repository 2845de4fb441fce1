"""One retrain, from a chat's log to a candidate and the verdict on it. It changes nothing else."""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from core.chat.guard import Guard
from core.chat.taught import TaughtReplies
from core.generation.options import Decoding, Device
from core.generation.recall import read_written
from core.generation.replier import Replier, Request
from core.language import is_chinese
from core.model_folder import read_info, read_model
from training.conversation import Conversation
from training.learning.chat_log import ChatLog
from training.learning.curate import Pair, curate
from training.learning.gate import Figures, load_replier, measure
from training.learning.phrases import SharedPhrases
from training.tally import Tally

LEAST_PAIRS = 100
LEAST_HELD_OUT = 8
GENERAL_HELD_OUT = 300
SAMPLES = 3
SAMPLE_CHARS = 80
SAMPLE_CHOICE = 8  # messages tried, so that those whose reply changed can be shown

Language = Literal["en", "zh"]


@dataclass(frozen=True, slots=True)
class Order:
    log: ChatLog
    out: Path
    own_base: Path | None  # the operator's choice, in place of a starter
    starters: Mapping[Language, Path]
    live: Path | None = None  # None is the base
    to_beat: Path | None = None
    is_forced: bool = False
    seed: int = 0
    device: Device = "auto"


class Sample(NamedTuple):
    message: str
    before: str
    after: str


@dataclass(frozen=True, slots=True)
class Candidate:
    version: str
    base: Path
    language: Language | None  # None for a base of the operator's
    seed: int
    people: set[str]
    figures: Figures | None  # None if it was forced, since it has then learned all of the talk
    samples: list[Sample] = field(default_factory=list)

    @property
    def objection(self) -> str | None:
        return self.figures.objection if self.figures else None


@dataclass(frozen=True, slots=True)
class Outcome:
    pairs: int
    tally: Tally
    candidate: Candidate | None = None  # None if there was too little to learn from


def retrain(order: Order, on_progress: Callable[[float], None] = lambda _: None) -> Outcome:
    tally = Tally()
    material = curate(order.log, tally)
    language = None if order.own_base else _main_language(material.pairs)
    pairs = [it for it in material.pairs if language != "en" or not is_chinese(it.reply)]
    if others := len(material.pairs) - len(pairs):
        tally.skip("pair in Chinese, which is not this chat's main language", count=others)
    training = [pair for pair in pairs if order.is_forced or not pair.is_held_out]
    can_prove = len(pairs) >= LEAST_PAIRS and len(pairs) - len(training) >= LEAST_HELD_OUT
    if not training or not (order.is_forced or can_prove):
        return Outcome(len(pairs), tally)

    from training.learning.fine_tune import fine_tune  # torch comes last, and only in this process

    base = order.own_base or order.starters[language or "en"]
    general = _general_talk(base, order.seed)
    shared = None
    if material.regulars is not None:
        shared = SharedPhrases(training, material.regulars, (it.turns[-1] for it in general))
    info = fine_tune(
        read_model(base, "chat"),
        training,
        general[GENERAL_HELD_OUT:],
        shared,
        order.out,
        seed=order.seed,
        device=order.device,
        on_step=lambda history: on_progress(history.progress),
    )
    figures = None
    if not order.is_forced:
        to_beat = _if_grown_from(base, order.to_beat)
        figures = measure(order.out, to_beat, base, pairs, general[:GENERAL_HELD_OUT])
    candidate = Candidate(info.version, base, language, order.seed, order.log.people, figures)
    if not candidate.objection:
        messages = _sample_messages(pairs, shared, general)
        candidate.samples.extend(_samples(order, order.live or base, messages))
    return Outcome(len(pairs), tally, candidate)


def _main_language(pairs: Sequence[Pair]) -> Language:
    return "zh" if 2 * sum(is_chinese(pair.reply) for pair in pairs) > len(pairs) else "en"


def _general_talk(base: Path, seed: int) -> list[Conversation]:
    """The starter's written replies, which are the only general talk that every machine has."""
    written = read_written(base)
    random.Random(seed).shuffle(written)
    turns = (tuple(row) if row.before else row[1:] for row in written)
    return [Conversation(it, (len(it) - 1,)) for it in turns]


def _if_grown_from(base: Path, version: Path | None) -> Path:
    """A version of another base, or in the other language, is no measure for this one."""
    return version if version and read_info(version).parent == read_info(base).version else base


def _sample_messages(
    pairs: Sequence[Pair], shared: SharedPhrases | None, general: Sequence[Conversation]
) -> list[str]:
    """The chat is shown these, so in a group none may be one member's own words."""
    own = (pair.context[-1] for pair in reversed(pairs) if len(pair.context[-1]) <= SAMPLE_CHARS)
    quotable = [message for message in own if not (shared and shared.withheld(message))]
    openers = [it.turns[0] for it in general[: 4 * SAMPLE_CHOICE] if len(it.turns) == 2]
    return list(dict.fromkeys([*quotable, *openers, "hello"]))[:SAMPLE_CHOICE]


def _samples(order: Order, live: Path, messages: Sequence[str]) -> list[Sample]:
    allow = Guard(order.log.blocked).allows
    taught = TaughtReplies((it.message, it.reply) for it in order.log.lessons)
    messages = [it for it in messages if taught.key_for(it) is None]  # no model answers those
    if not messages:
        return []
    requests = [Request([message], allow) for message in messages]

    def replies(model: Replier) -> list[str]:
        choices = model.reply(requests, Decoding(), np.random.default_rng(0))
        return [choice.candidates[0].text if choice.candidates else "…" for choice in choices]

    old, new = load_replier(live), load_replier(order.out)  # together, they share a recall index
    samples = map(Sample, messages, replies(old), replies(new))
    return sorted(samples, key=lambda sample: sample.before == sample.after)[:SAMPLES]
