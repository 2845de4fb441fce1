"""`chinwag eval`."""

import json
from typing import Annotated

import typer

from chinwag.commands import data
from chinwag.commands.options import (
    DeviceOption,
    ModelOption,
    NoRecallOption,
    SeedOption,
    StrategyOption,
)
from core.errors import ChinwagError
from core.shapes import Kind


def evaluate(
    files: data.FilesArgument,
    model: ModelOption = None,
    kind: Annotated[
        Kind | None,
        typer.Option(
            help="Which starter to score without --model; by default, what the files suit."
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    sample: Annotated[
        int,
        typer.Option(min=0, metavar="N", help="Rank and reply to N messages at most; 0 for all."),
    ] = 2000,
    strategy: StrategyOption = None,
    no_recall: NoRecallOption = False,
    speaker: data.SpeakerOption = None,
    chat: data.ChatOption = None,
    column: data.ColumnOption = None,
    allow_discord: data.AllowDiscordOption = False,
    seed: SeedOption = None,
    device: DeviceOption = None,
) -> None:
    """Score a model on files that it was not trained on."""
    from chinwag.settings import load_settings
    from core.generation.hardware import resolve_device
    from core.generation.loading import load_model
    from core.generation.replier import Replier
    from core.model_folder import read_info
    from core.starters import starter_for
    from training.conversation import Conversation
    from training.corpus import likely_kind, read_items, texts_of
    from training.evaluate import DISTRACTORS, evaluate_chat, evaluate_writer, exchanges
    from training.readers import Tally

    settings = load_settings(
        strategy=strategy, recall=False if no_recall else None, seed=seed, device=device
    )
    options = data.read_options(speaker, chat, column, allow_discord)
    kind = kind or (read_info(model).kind if model else likely_kind(files, options))
    tally = Tally()
    items = list(read_items(kind, files, tally, options))
    for line in tally.lines():
        typer.echo(line, err=True)
    if not items:
        raise ChinwagError("There is nothing to score. `chinwag data show` shows what was read.")

    some_text = " ".join(text for item in items[:500] for text in texts_of(item))
    folder = model or settings.models[kind] or starter_for(kind, some_text)
    typer.echo(f"Scoring the {kind} model {folder.resolve().name}.", err=True)
    loaded = load_model(folder, resolve_device(settings.device), kind)
    if isinstance(loaded, Replier):
        talk = exchanges(item for item in items if isinstance(item, Conversation))
        scores = evaluate_chat(loaded, talk, settings.decoding, sample or None)
        if scores["distractors"] < DISTRACTORS:
            typer.echo(f"Too few replies to rank each among {DISTRACTORS} others.", err=True)
    else:
        scores = evaluate_writer(loaded, [item for item in items if isinstance(item, str)])
    scores = {name: round(value, 4) for name, value in scores.items()}
    print(json.dumps(scores) if as_json else "\n".join(f"{k:15}{v}" for k, v in scores.items()))
