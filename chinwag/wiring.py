"""From settings to a running engine."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from pathlib import Path

from chinwag.settings import Settings
from chinwag.storage import open_store
from core.chat.engine import Engine
from core.chat.services import Config
from core.errors import ChinwagError
from core.generation.generator import Generator
from core.model_folder import read_model
from core.shapes import Kind
from core.starters import starter_for


@asynccontextmanager
async def open_engine(
    settings: Settings, *, in_terminal: bool = False, pinned_model: Path | None = None
) -> AsyncIterator[Engine]:
    config = Config(
        decoding=settings.decoding,
        models=checked_models(settings, in_terminal=in_terminal),
        pinned_model=pinned_model and read_model(pinned_model, "chat").folder,
        allowed_chats=settings.allowed_chats,
        operator_contact=settings.operator_contact,
    )
    with closing(Generator(settings.device)) as generator:
        generator.warm_up(pinned_model or settings.model or starter_for("chat"))
        async with open_store(settings) as store:
            yield Engine(store, generator, config, await store.chats.moves())


def checked_models(settings: Settings, *, in_terminal: bool) -> dict[Kind, Path]:
    models = {kind: folder for kind, folder in settings.models.items() if folder is not None}
    for kind, folder in models.items():
        is_private = read_model(folder, kind).info.is_private
        if is_private and not in_terminal and not settings.allowed_chats:
            raise ChinwagError(
                f"{folder} has learned from private talk, so it serves only chats that you name. "
                "List them in CHINWAG_ALLOWED_CHATS, or give it to one chat with "
                "`chinwag models use MODEL --chat CHAT`."
            )
    return models
