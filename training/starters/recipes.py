"""Each starter's data, sizes and schedule. A stage starts from the one before it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from core.shapes import Kind
from training.corpus import Item
from training.readers import Tally, read_headlines, read_text
from training.starters.mixes import background, everyday

EVERYDAY = Path("everyday")
OWN_HEADLINE_COPIES = 5


@dataclass(frozen=True)
class Stage:
    public: Mapping[str, float]  # the share to use of each public file
    plan: Mapping[str, float]
    own: str | None = None  # a pattern of files under EVERYDAY
    sizes: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Recipe:
    kind: Kind
    stages: tuple[Stage, ...]
    title: str
    limits: str


RECIPES = {
    "chat-en": Recipe(
        "chat",
        (
            Stage(
                own="en/basics.jsonl",
                public={
                    "en_self_dialogue.jsonl.gz": 0.7,
                    "en_byu_chitchat.jsonl.gz": 1,
                    "en_synthetic_persona.jsonl.gz": 1,
                    "en_topical_chat.jsonl.gz": 1,
                    "en_chatterbot.jsonl.gz": 1,
                    "en_personality_chat.jsonl.gz": 0.2,
                },
                sizes={"layers": 2},
                plan={
                    "steps": 7500,
                    "batch_tokens": 3072,
                    "learning_rate": 3e-3,
                    "dropout": 0.05,
                    "weight_decay": 0.1,
                },
            ),
            Stage(
                own="en/*.jsonl",
                public={
                    "en_self_dialogue.jsonl.gz": 0.02,
                    "en_byu_chitchat.jsonl.gz": 0.1,
                    "en_synthetic_persona.jsonl.gz": 0.3,
                },
                plan={"steps": 2600, "batch_tokens": 2048, "learning_rate": 2e-3, "dropout": 0.1},
            ),
        ),
        "English chat",
        "It makes small talk and knows almost no facts. It reads the last three turns, at most 48 "
        "tokens of them, and remembers nothing earlier. It can mistake good news for bad, and "
        "garble a word that it has not met.",
    ),
    "chat-zh": Recipe(
        "chat",
        (
            Stage(
                own="zh/*.jsonl",
                public={
                    "zh_kdconv.jsonl.gz": 0.5,
                    "zh_xpersona.jsonl.gz": 1,
                    "zh_chatterbot.jsonl.gz": 1,
                    "zh_personality_chat.jsonl.gz": 0.1,
                },
                sizes={"embedding": 192, "encoder": 128, "hidden": 256, "matcher": 96},
                plan={
                    "steps": 2400,
                    "batch_tokens": 1536,
                    "learning_rate": 4e-3,
                    "dropout": 0.2,
                    "weight_decay": 0.2,
                },
            ),
            Stage(
                own="zh/*.jsonl",
                public={"zh_kdconv.jsonl.gz": 0.1, "zh_xpersona.jsonl.gz": 1},
                plan={"steps": 2000, "batch_tokens": 1536, "dropout": 0.25, "weight_decay": 0.3},
            ),
        ),
        "Chinese chat",
        "It makes small talk in simplified Chinese and knows almost no facts. It has far less data "
        "than the English model, so it leans more on recall and garbles more without it.",
    ),
    "headline-en": Recipe(
        "headline",
        (
            Stage(
                public={"headlines_train.txt.gz": 1},
                sizes={"embedding": 256, "hidden": 640},
                plan={
                    "steps": 5600,
                    "batch_tokens": 4096,
                    "learning_rate": 4e-3,
                    "dropout": 0.1,
                    "weight_decay": 0.1,
                },
            ),
            Stage(
                own="headlines/*.txt",
                public={"headlines_train.txt.gz": 1},
                plan={"steps": 1900, "batch_tokens": 4096, "learning_rate": 2e-3, "dropout": 0.2},
            ),
            Stage(
                own="headlines/*.txt",
                public={"headlines_train.txt.gz": 1},
                plan={"steps": 1500, "batch_tokens": 4096, "learning_rate": 1e-3, "dropout": 0.03},
            ),
        ),
        "English headlines",
        "Its only real news is from 2014, so that year's names keep coming up. What it writes "
        "about real people and companies is made up, and must never be passed off as news.",
    ),
    "text-shakespeare": Recipe(
        "text",
        (
            Stage(
                public={"tiny_shakespeare.txt": 0.9},
                plan={"steps": 2500},
            ),
        ),
        "Shakespeare",
        "It has the look of a play, and no meaning beyond a few words. It has not read the last "
        "tenth of its text, which is kept for scoring.",
    ),
    "text-journey": Recipe(
        "text",
        (
            Stage(
                public={"zh_journey_to_the_west.txt.gz": 1},
                sizes={"embedding": 128, "hidden": 256},
                plan={"steps": 1600, "learning_rate": 8e-3, "dropout": 0.05},
            ),
        ),
        "Journey to the West",
        "It has the novel's voice and cast, and no meaning beyond a phrase.",
    ),
}


def own_files(stage: Stage) -> list[Path]:
    return sorted(EVERYDAY.glob(stage.own)) if stage.own else []


def stage_data(
    kind: Kind, stage: Stage, data: Path
) -> tuple[Iterable[Item], Iterable[Item] | None]:
    """What to train on, and what to validate on if that is not a share of the same."""
    if kind == "chat":
        own = own_files(stage)
        training = chain(everyday(own, held_out=False), background(data, stage.public))
        return training, everyday(own, held_out=True)
    ((name, share),) = stage.public.items()
    if kind == "headline":
        own = own_files(stage)
        made_up = list(read_headlines(own, Tally())) * OWN_HEADLINE_COPIES if own else []
        return chain(read_headlines([data / name], Tally()), made_up), None
    text = "".join(read_text([data / name], Tally()))
    return text[: int(len(text) * share)].splitlines(keepends=True), None
