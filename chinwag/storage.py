"""From settings to an open store, for commands that need no model and should import none."""

from contextlib import AbstractAsyncContextManager
from typing import Any

import core.store
from chinwag.settings import Settings


def open_store(settings: Settings) -> AbstractAsyncContextManager[core.store.Store]:
    return core.store.open_store(**store_options(settings))


def store_options(settings: Settings) -> dict[str, Any]:
    key, url = settings.key, settings.database_url
    return {
        "home": settings.home,
        "key_file": settings.key_file,
        "key": key.get_secret_value() if key else None,
        "database_url": url.get_secret_value() if url else None,
        "discord_training_permitted": settings.discord_training_permitted,
    }
