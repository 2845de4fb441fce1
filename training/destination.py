"""Whether a run will be able to save, found out before its minutes are spent."""

import os
import shutil
import tempfile
from pathlib import Path

from core.errors import ChinwagError
from core.model_folder import check_replaceable

# Two checkpoints while one replaces the other, each with four float32 numbers for a parameter.
BYTES_A_PARAMETER = 32


def check_destination(out: Path, parameters: int = 0) -> None:
    """A model is written beside `out` and then renamed to it, so it is the parent that matters."""
    check_replaceable(out)
    whole = out.resolve()
    if os.path.ismount(whole) or whole == Path.cwd():
        raise ChinwagError(f"{out} is in use and can't be replaced. Name a new folder inside it.")
    parent = next(folder for folder in whole.parents if folder.exists())
    try:
        Path(tempfile.mkdtemp(prefix=checkpoint_path(whole).name, dir=parent)).rmdir()
    except OSError as error:
        raise ChinwagError(f"Can't write {out}: {error.strerror}. Choose another place.") from error
    needed, free = parameters * BYTES_A_PARAMETER, shutil.disk_usage(parent).free
    if free < needed:
        raise ChinwagError(
            f"Training needs {needed / 1e6:,.0f} MB in {parent}, which has {free / 1e6:,.0f} MB "
            "free. Make room, or choose another place."
        )


def checkpoint_path(out: Path) -> Path:
    return out.with_name(f".{out.name}.checkpoint")
