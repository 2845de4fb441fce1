"""`chinwag logs`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

ChatOption = Annotated[
    str | None,
    typer.Option("--chat", metavar="CHAT", help="Only this chat, such as telegram:-100123."),
]

app = typer.Typer(help="Read the conversation log, or erase from it.", no_args_is_help=True)


@app.command()
def show(
    chat: ChatOption = None,
    last: Annotated[
        int, typer.Option("--last", "-n", min=1, max=10**9, help="How many of the latest messages.")
    ] = 100,
) -> None:
    """Print the latest messages and replies."""
    from chinwag import log_reports

    log_reports.show(chat, last)


@app.command()
def export(
    chat: ChatOption = None,
    format: Annotated[
        Literal["jsonl", "csv"] | None, typer.Option(help="By default, as --out ends, or jsonl.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A new file, in place of standard output.")
    ] = None,
) -> None:
    """Write every message, decrypted. An export is beyond the reach of /forgetme."""
    from chinwag import log_reports

    is_named_csv = out is not None and out.suffix.lower() == ".csv"
    log_reports.export(chat, out, is_csv=format == "csv" if format else is_named_csv)


@app.command()
def stats(
    chat: ChatOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Count each chat's messages, replies and thumbs."""
    from chinwag import log_reports

    log_reports.stats(chat, as_json=as_json)


@app.command()
def pairs(chat: ChatOption = None) -> None:
    """Print the pairs that may be learned, as JSON Lines, and count what was left out."""
    import asyncio

    from chinwag.retraining.pairs_report import print_pairs
    from chinwag.settings import load_settings

    asyncio.run(print_pairs(load_settings(), chat))


@app.command()
def forget(
    chat: Annotated[str, typer.Option("--chat", metavar="CHAT", help="Such as telegram:-100123.")],
    person: Annotated[
        str | None, typer.Option(metavar="ID", help="Only this person, as `logs show` names them.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
) -> None:
    """Do as /forgetme or /forgetchat would, for someone who can't ask in the chat."""
    import asyncio

    from chinwag.retraining.chats import known_chat
    from chinwag.settings import load_settings
    from chinwag.storage import open_store
    from core.chat.phrasing import counted

    async def erase() -> None:
        async with open_store(load_settings()) as store:
            place = await known_chat(store, chat)
            if person is None:
                erased = await store.erasure.forget_chat(place)
            else:
                erased = await store.erasure.forget_person(place, person)
        versions = counted(len(erased.models), "model version")
        print(f"Deleted {counted(erased.messages, 'message')} and {versions}.")
        if person is not None and not erased.messages:
            hint = (
                f"No message there was from {person}. People go by the ids in `chinwag logs show`."
            )
            typer.echo(hint, err=True)

    if not yes:
        whose = "everything" if person is None else f"all of {person}'s"
        typer.confirm(f"Delete {whose} in {chat} for good?", abort=True, err=True)
    asyncio.run(erase())
