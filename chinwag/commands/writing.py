"""`chinwag headline` and `chinwag write`."""

from typing import Annotated

import typer

from chinwag.commands.options import DeviceOption, ModelOption, SeedOption, TemperatureOption
from core.errors import ChinwagError


def headline(
    start: Annotated[
        list[str] | None, typer.Argument(metavar="[WORDS]", help="How the headline begins.")
    ] = None,
    words: Annotated[int | None, typer.Option(metavar="N", help="Add exactly N words.")] = None,
    count: Annotated[int, typer.Option("-n", "--count", help="How many different ones.")] = 1,
    model: ModelOption = None,
    temperature: TemperatureOption = None,
    seed: SeedOption = None,
    device: DeviceOption = None,
) -> None:
    """Make up headlines, one a line."""
    from chinwag.settings import load_settings
    from core.chat.guard import is_safe, printable
    from core.generation.hardware import resolve_device
    from core.generation.headlines import write_headlines
    from core.generation.loading import load_model
    from core.starters import starter_for

    settings = load_settings(
        headline_model=model, temperature=temperature, seed=seed, device=device
    )
    beginning = " ".join(start or ())
    folder = settings.headline_model or starter_for("headline", beginning)
    writer = load_model(folder, resolve_device(settings.device), "headline")
    headlines = write_headlines(writer, beginning, words, count, settings.decoding, is_safe)
    if not headlines:
        raise ChinwagError("No headline fit to print came of that. Try other words.")
    print(printable("\n".join(headlines)))
    if len(headlines) < count:
        typer.echo(f"The model found only {len(headlines)} different headlines.", err=True)


def write(
    start: Annotated[
        list[str] | None, typer.Argument(metavar="[TEXT]", help="The text to continue.")
    ] = None,
    chars: Annotated[int, typer.Option(metavar="N", help="How many characters to add.")] = 300,
    model: ModelOption = None,
    temperature: TemperatureOption = None,
    seed: SeedOption = None,
    device: DeviceOption = None,
) -> None:
    """Continue a text, character by character."""
    from chinwag.settings import load_settings
    from core.chat.guard import is_safe, printable
    from core.generation.hardware import resolve_device
    from core.generation.loading import load_model
    from core.starters import starter_for

    settings = load_settings(text_model=model, temperature=temperature, seed=seed, device=device)
    beginning = " ".join(start or ())
    folder = settings.text_model or starter_for("text", beginning)
    writer = load_model(folder, resolve_device(settings.device), "text")
    print(printable(writer.write(beginning, chars, settings.decoding, is_safe)))
