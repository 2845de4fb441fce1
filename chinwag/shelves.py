"""Copies of models under the home folder, named by content, where nothing else changes them."""

import shutil
from collections.abc import Collection
from pathlib import Path

from core.errors import ChinwagError
from core.model_folder import REPORT, read_info, read_model, staged

BASES = "bases"  # the starters that voices grew from
CHOSEN = "models"  # what the operator gave to chats


def shelve(model: Path, shelf: Path) -> Path:
    copy = shelf / read_info(model).version
    if not is_whole(copy):
        shutil.rmtree(copy, ignore_errors=True)
        try:
            with staged(copy) as folder:  # without the report, which quotes what it was trained on
                shutil.copytree(
                    model,
                    folder,
                    ignore=lambda *_: [REPORT],
                    copy_function=shutil.copyfile,
                    dirs_exist_ok=True,
                )
        except OSError as error:
            raise ChinwagError(
                f"Can't copy {model} to {shelf}. Check the disk's space, and the folders' rights."
            ) from error
    return copy


def clear(shelf: Path, keep: Collection[str]) -> None:
    for folder in shelf.glob("[!.]*"):
        if folder.name not in keep:
            shutil.rmtree(folder, ignore_errors=True)


def is_whole(model: Path) -> bool:
    try:
        return bool(read_model(model))
    except ChinwagError:
        return False
