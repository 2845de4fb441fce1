"""`chinwag backup` and `chinwag restore`."""

from pathlib import Path
from typing import Annotated

import typer


def backup(
    destination: Annotated[
        Path, typer.Argument(help="A file, or a folder to put a dated file in.")
    ] = Path(),
) -> None:
    """Save the database and the models to one file. The bot may keep running."""
    import asyncio

    from chinwag.settings import load_settings
    from chinwag.storage import open_store
    from core.store.backup import back_up

    settings = load_settings()

    async def run() -> Path:
        async with open_store(settings) as store:
            return await back_up(store, destination)

    typer.echo(asyncio.run(run()))
    typer.echo(
        f"Backed up {settings.home}.\n"
        f"The key ({'CHINWAG_KEY' if settings.key else settings.key_file}) is not in the backup, "
        "and restoring needs it. Keep a copy of it, apart from your backups.",
        err=True,
    )


def restore(
    file: Annotated[Path, typer.Argument(help="A file that `chinwag backup` made.")],
    replace: Annotated[
        bool, typer.Option("--replace", help="Discard the data that is here now.")
    ] = False,
) -> None:
    """Put a backup in place, without what has been forgotten since. Stop the bot first."""
    import asyncio

    import core.store.restore
    from chinwag.settings import load_settings
    from chinwag.storage import store_options

    options = store_options(load_settings())
    restored = asyncio.run(core.store.restore.restore(file, replace=replace, **options))
    typer.echo(f"Restored the backup of {restored.made_at[:16].replace('T', ' ')} UTC.")
    if restored.set_aside:
        typer.echo(
            f"The old database is now {restored.set_aside}. "
            "It is deleted at the next request to forget, or after 30 days.",
            err=True,
        )
    if restored.erasures is None:
        typer.echo(
            "There was no database here to say who has asked to be forgotten since then. "
            "Tell your chats, so that anyone who did can send /forgetme again.",
            err=True,
        )
    else:
        typer.echo(f"Requests to forget carried out again: {restored.erasures}.", err=True)
