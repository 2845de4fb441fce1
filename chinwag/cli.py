"""The `chinwag` command: its table of commands, and the one place that words errors."""

import sys

import typer

from core.errors import ChinwagError


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="A Telegram and Discord chatbot with its own small neural models.",
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    return app


def main() -> None:
    try:
        build_app()()
    except ChinwagError as error:
        sys.exit(f"chinwag: {error}")
