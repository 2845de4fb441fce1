"""The `chinwag` command: its table of commands, and the one place that words errors."""

import gc
import io
import sys
from typing import Annotated

import typer

from chinwag.commands import (
    backup,
    chat,
    data,
    doctor,
    evaluate,
    logs,
    models,
    reply,
    retrain,
    serve,
    train,
    writing,
)
from core.errors import ChinwagError


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"chinwag {version('chinwag')}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="A Telegram and Discord chatbot with its own small neural models.",
        add_completion=False,
        context_settings={"help_option_names": ["-h", "--help"]},
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(_options)
    app.command()(chat.chat)
    app.command()(serve.serve)
    app.command()(reply.reply)
    app.command()(writing.headline)
    app.command()(writing.write)
    app.command()(train.train)
    app.command("eval")(evaluate.evaluate)
    app.command()(retrain.retrain)
    app.command()(doctor.doctor)
    app.command()(backup.backup)
    app.command()(backup.restore)
    app.add_typer(data.app, name="data")
    app.add_typer(logs.app, name="logs")
    app.add_typer(models.app, name="models")
    return app


def main() -> None:
    gc.set_threshold(20_000)  # at the usual 700, imports are slowed by futile collections
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")  # pipes too, on every system
    try:
        build_app()(prog_name="chinwag")
    except ChinwagError as error:
        sys.exit(f"chinwag: {error}")
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        sys.exit(
            f"chinwag: {place}{error.strerror or error}. Check the path, its rights and the disk."
        )
