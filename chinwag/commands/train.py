"""`chinwag train`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal

import typer

from chinwag.commands import data
from chinwag.commands.options import DeviceOption, SeedOption
from core.errors import ChinwagError
from core.shapes import Kind


def train(
    kind: Annotated[Kind, typer.Argument(metavar="chat|headline|text")],
    files: data.FilesArgument,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The model folder to write.")],
    minutes: Annotated[float, typer.Option(metavar="N", help="Train for at most this long.")] = 10,
    base: Annotated[
        str | None,
        typer.Option("--from", metavar="MODEL|starter", help="Fine-tune this model."),
    ] = None,
    vocabulary: Annotated[
        Literal["subword", "word", "char"] | None,
        typer.Option(help="What a token is; by default char for text, and else subword."),
    ] = None,
    attention: Annotated[
        Literal["multihead", "additive", "none"] | None,
        typer.Option(help="By default multihead for chat, none for headlines, additive for text."),
    ] = None,
    teacher_forcing: Annotated[
        float,
        typer.Option(
            min=0, max=1, metavar="RATIO", help="How often chat reads the true last token."
        ),
    ] = 1.0,
    speaker: data.SpeakerOption = None,
    chat: data.ChatOption = None,
    column: data.ColumnOption = None,
    allow_discord: data.AllowDiscordOption = False,
    seed: SeedOption = None,
    device: DeviceOption = None,
) -> None:
    """Train a model. Run the same command again to resume an interrupted run."""
    from chinwag.settings import load_settings
    from core.model_folder import REPORT, read_model
    from core.starters import starter_for
    from training.corpus import read_corpus
    from training.destination import check_destination
    from training.readers import Tally

    if not minutes > 0:
        raise ChinwagError("--minutes must be more than 0.")
    if base and (vocabulary or attention):
        raise ChinwagError(
            "--from keeps that model's vocabulary and attention. Drop one or the other."
        )
    if attention not in (None, "none", own := "multihead" if kind == "chat" else "additive"):
        raise ChinwagError(f"For a {kind} model, --attention is {own} or none.")
    if teacher_forcing < 1 and kind != "chat":
        raise ChinwagError("--teacher-forcing is for chat models only. Leave it out.")
    check_destination(out)
    parent = read_model(Path(base), kind).folder if base and base != "starter" else None

    tally, reading = Tally(), data.read_options(speaker, chat, column, allow_discord)
    with closing(read_corpus(kind, files, tally, reading)) as corpus:
        for line in tally.lines():
            typer.echo(line, err=True)
        if not corpus.examples:
            raise ChinwagError(
                "There is nothing to train on. `chinwag data show` shows what was read."
            )
        if base == "starter":
            parent = starter_for(kind, " ".join(corpus.sample(50_000)))

        # torch is imported last, so that mistakes show at once.
        from training.progress import progress_bar
        from training.run import train_model
        from training.setup import Options

        options = Options(
            minutes, parent, vocabulary, None if attention is None else attention != "none",
            teacher_forcing, seed or 0, load_settings(device=device).device,
        )  # fmt: skip
        try:
            with progress_bar() as on_step:
                info = train_model(corpus, out, options, on_step)
        except KeyboardInterrupt:
            typer.echo("Stopped. Run the same command to go on from here.", err=True)
            raise

    score = info.scores.get("bits_per_byte")
    result = f"{score:.2f} bits per byte on held-out data" if score else "too little data to score"
    command = {"chat": "chat", "headline": "headline", "text": "write"}[kind]
    typed = f'"{out}"' if " " in str(out) else out
    print(f"Wrote {out}: {result}. See {out / REPORT}, or try: chinwag {command} --model {typed}")
