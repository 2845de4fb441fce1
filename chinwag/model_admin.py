"""The operator's view of each chat's models, and the two ways of changing them."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from chinwag import shelves
from chinwag.retraining import wording
from chinwag.retraining.chats import known_chat
from chinwag.settings import load_settings
from chinwag.storage import open_store
from core.errors import ChinwagError
from core.events import Chat
from core.model_folder import read_model
from core.shapes import Kind
from core.store import Store
from core.store.versions import Version
from training.learning.gate import Figures

HEADINGS = ("chat", "version", "", "pairs", "held-out", "made")
SERVES = {"chat": "replies", "headline": "/headline", "text": "/write"}


def run(action: Callable[..., Awaitable[None]], *arguments: object) -> None:
    async def with_store() -> None:
        async with open_store(load_settings()) as store:
            await action(store, *arguments)

    asyncio.run(with_store())


async def list_models(store: Store, key: str | None, as_json: bool) -> None:
    only = key and (await known_chat(store, key)).key
    versions = [it for it in await store.versions.all() if only in (None, it.chat)]
    chosen = [
        {"chat": record.chat.key, "kind": kind, "folder": str(folder)}
        for record in await store.chats.all()
        for kind, folder in record.models.items()
        if only in (None, record.chat.key)
    ]
    if as_json:
        print(json.dumps({"versions": [*map(_record, versions)], "chosen": chosen}))
        return
    row = "{:<28} {:>7} {:<4} {:>6} {:>9}  {}".format
    print(row(*HEADINGS) if versions else "No version is kept. `chinwag retrain` makes one.")
    for it in versions:
        made, live = it.provenance, "live" if it.is_live else ""
        score = f"{made.figures['held_out_after']:.2f}" if made.is_proven else "unproven"
        print(row(it.chat, it.number, live, made.pairs, score, _when(it)))
    for choice in chosen:
        print("{chat} has its own {kind} model: {folder}".format(**choice))


async def show(store: Store, key: str, number: int | None, as_json: bool) -> None:
    kept = await store.versions.of(await known_chat(store, key))
    wanted = (it for it in kept if (it.is_live if number is None else it.number == number))
    version = next(wanted, None)
    if version is None:
        lack = "is on its base model" if number is None else f"has no version {number}"
        raise ChinwagError(
            f"{key} {lack}. `chinwag models list` shows the versions of each --chat."
        )
    if as_json:
        print(json.dumps(_record(version)))
        return
    made = version.provenance
    print(f"{key}, version {version.number}" + (" (live)" if version.is_live else ""))
    print(f"Made: {_when(version)}, from {made.pairs:,} pairs, with seed {made.seed}")
    print(f"Model: {made.model_version}, from the base {made.base_version}")
    print(f"Folder: {version.folder}")
    figures: dict[str, Any] = dict(made.figures)
    print(*wording.proof(Figures(**figures) if made.is_proven else None), sep="\n")


async def roll_back(store: Store, key: str, number: int | None) -> None:
    live = await store.versions.roll_back(await known_chat(store, key), number)
    print(f"{key} now speaks with " + (f"version {live.number}." if live else "its base model."))


async def use(store: Store, key: str, model: str, kind: Kind | None) -> None:
    chat, shelf = Chat.from_key(key), store.home / shelves.CHOSEN
    is_new = not await store.chats.find(key) and key not in await store.chats.moves()
    if chat.platform == "telegram" and is_new:
        print(f"The bot has not met {key} yet. `chinwag logs stats` lists the chats that it has.")
        chat = Chat.from_key(key, is_direct=not chat.id.startswith("-"))  # groups' ids are negative
    else:
        chat = await known_chat(store, key)
    if model == "default":
        await store.chats.use_model(chat, kind := kind or "chat", None)
        print(f"{key} now uses the default model for {SERVES[kind]}.")
    else:
        info = read_model(Path(model), kind).info
        await store.chats.use_model(chat, info.kind, shelves.shelve(Path(model), shelf))
        print(f"{key} now uses a copy of {model} for {SERVES[info.kind]}.")
        if info.is_private:
            print("It has learned from private talk, which /forgetme can't take out of it.")
    shelves.clear(shelf, {it.name for r in await store.chats.all() for it in r.models.values()})


def _record(version: Version) -> dict[str, Any]:
    return {
        "chat": version.chat,
        "version": version.number,
        "is_live": version.is_live,
        "folder": str(version.folder),
        "made_at": version.created_at.isoformat(),
        **asdict(version.provenance),
    }


def _when(version: Version) -> str:
    return f"{version.created_at.astimezone():%Y-%m-%d %H:%M}"
