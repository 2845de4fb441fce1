"""`chinwag doctor`: try each thing that `serve` depends on, and say how to mend what fails."""

import shutil
from collections.abc import AsyncIterator
from contextlib import closing
from pathlib import Path
from typing import get_args

from bots.finding import Finding
from chinwag.settings import WHERE_TO_GET_A_TOKEN, Settings
from chinwag.storage import open_store
from chinwag.wiring import checked_models
from core.errors import ChinwagError
from core.generation.generator import Generator
from core.model_folder import read_model
from core.shapes import Kind
from core.starters import starter_for

LOW_DISK_BYTES = 500_000_000


async def check_everything(settings: Settings) -> AsyncIterator[tuple[str, Finding]]:
    checks = {
        "Telegram": _telegram,
        "Discord": _discord,
        "Storage": _storage,
        "Models": _models,
        "Device": _device,
    }
    for subject, check in checks.items():
        try:
            async for finding in check(settings):
                yield subject, finding
        except ChinwagError as error:
            yield subject, Finding("FAIL", str(error))


async def _telegram(settings: Settings) -> AsyncIterator[Finding]:
    if settings.telegram is None:
        yield _no_token(settings, "telegram")
        return
    from bots.telegram.checks import check_telegram

    async for finding in check_telegram(settings.telegram):
        yield finding


async def _discord(settings: Settings) -> AsyncIterator[Finding]:
    if settings.discord is None:
        yield _no_token(settings, "discord")
        return
    from bots.discord.checks import check_discord

    async for finding in check_discord(settings.discord):
        yield finding
    if not settings.operator_contact:
        yield Finding(
            "note", "Members need a way to report problems. Set CHINWAG_OPERATOR_CONTACT."
        )


def _no_token(settings: Settings, platform: str) -> Finding:
    has_another = settings.telegram or settings.discord
    return Finding("note" if has_another else "FAIL", f"No token. {WHERE_TO_GET_A_TOKEN[platform]}")


async def _storage(settings: Settings) -> AsyncIterator[Finding]:
    async with open_store(settings) as store:
        folders = [version.folder for version in await store.versions.all()]
        folders += [folder for chat in await store.chats.all() for folder in chat.models.values()]
    yield Finding("ok", f"The database {store.database.place} answers.")
    key_place = "CHINWAG_KEY" if settings.key else settings.key_file
    yield Finding("ok", f"The key in {key_place} fits it. Keep a copy apart from your backups.")
    if not settings.key and settings.key_file.is_relative_to(settings.home):
        yield Finding("note", "The key lies with the data. Move it, and set CHINWAG_KEY_FILE.")
    if (free := shutil.disk_usage(settings.home).free) < LOW_DISK_BYTES:
        yield Finding(
            "note", f"Only {free // 10**6} MB are free in {settings.home}. Free some more."
        )
    if folders:
        for finding in _check_folders(folders, "The chats' own models are whole."):
            yield finding


async def _models(settings: Settings) -> AsyncIterator[Finding]:
    bundled = {starter_for(kind, text) for kind in get_args(Kind) for text in ("hello", "你好")}
    for finding in _check_folders(sorted(bundled), "The starters are whole."):
        yield finding
    for kind, folder in checked_models(settings, in_terminal=False).items():
        yield Finding("ok", f"The {kind} model in {folder} is whole.")


async def _device(settings: Settings) -> AsyncIterator[Finding]:
    with closing(Generator(settings.device)) as generator:
        await generator.reply(settings.model or starter_for("chat"), ["hello"])
    yield Finding("ok", f"The chat model runs on {generator.device}.")
    if settings.device == "auto" and generator.device == "cpu" and shutil.which("nvidia-smi"):
        yield Finding("note", "To use the NVIDIA GPU, install the CUDA build of torch.")


def _check_folders(folders: list[Path], all_is_well: str) -> list[Finding]:
    faults = []
    for folder in folders:
        try:
            read_model(folder)
        except ChinwagError as error:
            faults.append(Finding("FAIL", str(error)))
    return faults or [Finding("ok", all_is_well)]
