"""`chinwag retrain`."""

from typing import Annotated

import typer

from chinwag.commands.logs import ChatOption
from chinwag.commands.options import DeviceOption, SeedOption


def retrain(
    chat: ChatOption = None,
    force: Annotated[
        bool, typer.Option("--force", help="Train on any number of pairs, and skip the proof.")
    ] = False,
    seed: SeedOption = None,
    device: DeviceOption = None,
) -> None:
    """Retrain every chat that is due, or one, from its log."""
    import asyncio

    from chinwag.retraining.on_request import retrain_chats
    from chinwag.settings import load_settings

    asyncio.run(retrain_chats(load_settings(seed=seed, device=device), chat, force=force))
