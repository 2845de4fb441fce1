"""`chinwag data show`, and the flags of every command that reads training data."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from core.shapes import Kind

if TYPE_CHECKING:
    from training.readers import ReadOptions

FilesArgument = Annotated[
    list[Path], typer.Argument(metavar="FILE...", help="Files, folders or zip archives.")
]
SpeakerOption = Annotated[
    str | None, typer.Option("--speaker", metavar="NAME", help="Learn only this person's replies.")
]
ChatOption = Annotated[
    str | None,
    typer.Option("--chat", metavar="NAME", help="The chat to take from a whole Telegram account."),
]
ColumnOption = Annotated[
    str | None, typer.Option("--column", metavar="NAME", help="The column that holds headlines.")
]
AllowDiscordOption = Annotated[
    bool,
    typer.Option(
        "--discord-training-permitted",
        help="You hold Discord's permission to train on its messages.",
    ),
]

app = typer.Typer(help="Look at training data.", no_args_is_help=True)


def read_options(
    speaker: str | None, chat: str | None, column: str | None, allow_discord: bool
) -> "ReadOptions":
    from chinwag.settings import load_settings
    from training.readers import ReadOptions

    is_permitted = allow_discord or load_settings().discord_training_permitted
    return ReadOptions(speaker, chat, column, is_permitted)


@app.command()
def show(
    files: FilesArgument,
    kind: Annotated[Kind, typer.Option(help="The model it is for.")] = "chat",
    speaker: SpeakerOption = None,
    chat: ChatOption = None,
    column: ColumnOption = None,
    allow_discord: AllowDiscordOption = False,
) -> None:
    """Print what training would read, before scrubbing, as JSON Lines."""
    from training import readers
    from training.readers.records import as_record

    tally = readers.Tally()
    options = read_options(speaker, chat, column, allow_discord)
    records: Iterator[dict[str, Any]]
    if kind == "chat":
        records = map(as_record, readers.read_conversations(files, tally, options))
    else:
        read = readers.read_headlines if kind == "headline" else readers.read_text
        records = ({"text": text} for text in read(files, tally, options))
    encode = json.JSONEncoder(ensure_ascii=False).encode
    sys.stdout.buffer.writelines(f"{encode(record)}\n".encode() for record in records)
    sys.stdout.flush()
    for line in tally.lines():
        typer.echo(line, err=True)
