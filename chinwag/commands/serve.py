from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from chinwag.commands.options import DeviceOption, ModelOption, SeedOption
from core.errors import ChinwagError


class Part(StrEnum):
    TELEGRAM = "telegram"
    DISCORD = "discord"
    WORKER = "worker"


def serve(
    model: ModelOption = None,
    headline_model: Annotated[
        Path | None, typer.Option(metavar="MODEL", help="The model behind /headline.")
    ] = None,
    text_model: Annotated[
        Path | None, typer.Option(metavar="MODEL", help="The model behind /write.")
    ] = None,
    only: Annotated[
        list[Part] | None,
        typer.Option(metavar="PART", help="Run only telegram, discord or worker. May be repeated."),
    ] = None,
    device: DeviceOption = None,
    seed: SeedOption = None,
) -> None:
    """Run the bot on every platform that has a token."""
    import asyncio

    from chinwag.program_log import start_logging
    from chinwag.settings import WHERE_TO_GET_A_TOKEN, load_settings

    settings = load_settings(
        model=model, headline_model=headline_model, text_model=text_model, device=device, seed=seed
    )
    accounts = {"telegram": settings.telegram, "discord": settings.discord}
    missing = [name for name in only or accounts if name in accounts and not accounts[name]]
    if missing and (only or not any(accounts.values())):
        steps = " ".join(WHERE_TO_GET_A_TOKEN[name] for name in missing)
        raise ChinwagError(f"There is no bot token. {steps} `chinwag chat` needs none.")

    from chinwag import service

    start_logging(settings)
    asyncio.run(service.serve(settings, only or list(Part)))
