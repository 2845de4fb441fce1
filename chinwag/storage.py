"""From settings to an open store, for commands that need no model and should import none."""

from contextlib import AbstractAsyncContextManager

import core.store
from chinwag.settings import Settings


def open_store(settings: Settings) -> AbstractAsyncContextManager[core.store.Store]:
    key, url = settings.key, settings.database_url
    return core.store.open_store(
        settings.home,
        settings.key_file,
        key=key.get_secret_value() if key else None,
        database_url=url.get_secret_value() if url else None,
        discord_training_permitted=settings.discord_training_permitted,
    )
