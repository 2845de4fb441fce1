"""Making a backup while the bot runs."""

import asyncio
import tempfile
from pathlib import Path

from core.errors import ChinwagError
from core.store import Store
from core.store.archive import is_backup, pack
from core.store.migrate import snapshot
from core.store.schema import now

_ATTEMPTS = 3


async def back_up(store: Store, destination: Path) -> Path:
    """Write a backup to a file, or into a folder under a dated name."""
    try:
        path = await asyncio.to_thread(_choose_path, destination)
        for _ in range(_ATTEMPTS):
            with tempfile.TemporaryDirectory(prefix=".backup-", dir=path.parent) as workspace:
                if draft := await _write(store, Path(workspace)):
                    return draft.replace(path)
    except OSError as error:
        raise ChinwagError(f"Can't write a backup to {destination}: {error.strerror}.") from None
    raise ChinwagError("Models kept changing during the backup. Try again in a minute.")


def _choose_path(destination: Path) -> Path:
    if destination.is_dir():
        return destination / f"chinwag-{now():%Y%m%d-%H%M%S}.zip"
    if destination.exists() and not is_backup(destination):
        raise ChinwagError(f"{destination} exists and is not a backup. Choose another name.")
    return destination


async def _write(store: Store, workspace: Path) -> Path | None:
    """None if a version came or went meanwhile, since the rows and folders could disagree."""
    voices = {version.folder for version in await store.versions.all()}
    rows = await snapshot(store.database, workspace)
    try:
        draft = await asyncio.to_thread(pack, rows, store.home, voices)
    except FileNotFoundError:
        return None
    return draft if voices == {version.folder for version in await store.versions.all()} else None
