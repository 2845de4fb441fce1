"""`chinwag models`."""

from typing import Annotated

import typer

from chinwag.commands.logs import ChatOption
from core.shapes import Kind

OneChatOption = Annotated[
    str, typer.Option("--chat", metavar="CHAT", help="The chat, such as telegram:-100123.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]

app = typer.Typer(help="Each chat's versions, and which model serves it.", no_args_is_help=True)


@app.command("list")
def list_models(chat: ChatOption = None, as_json: JsonOption = False) -> None:
    """List the versions that are kept, and the models given to chats."""
    from chinwag import model_admin

    model_admin.run(model_admin.list_models, chat, as_json)


@app.command()
def show(
    version: Annotated[
        int | None, typer.Argument(metavar="[VERSION]", help="By default, the live one.")
    ] = None,
    chat: OneChatOption = "terminal",
    as_json: JsonOption = False,
) -> None:
    """Show what a version was made from, how it scored, and its folder."""
    from chinwag import model_admin

    model_admin.run(model_admin.show, chat, version, as_json)


@app.command()
def rollback(
    version: Annotated[
        int | None,
        typer.Argument(metavar="[VERSION]", help="By default the one before; 0 is the base."),
    ] = None,
    chat: OneChatOption = "terminal",
) -> None:
    """Make another version live. A running bot changes over at its next reply."""
    from chinwag import model_admin

    model_admin.run(model_admin.roll_back, chat, version)


@app.command()
def use(
    model: Annotated[
        str, typer.Argument(metavar="MODEL|default", help="A chat, headline or text model.")
    ],
    chat: OneChatOption = "terminal",
    kind: Annotated[
        Kind | None,
        typer.Option(help="Which model `default` resets; by default, the chat model."),
    ] = None,
) -> None:
    """Give one chat its own base model, or its own for /headline or /write."""
    from chinwag import model_admin

    model_admin.run(model_admin.use, chat, model, kind)
