"""The conversation log, for a person at a terminal or for a spreadsheet."""

import asyncio
import csv
import json
import os
import sys
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import asdict
from datetime import datetime
from operator import attrgetter
from pathlib import Path
from typing import TextIO

from pydantic import TypeAdapter

from chinwag.settings import load_settings
from chinwag.storage import open_store
from core.chat.guard import printable
from core.errors import ChinwagError
from core.events import Chat
from core.store.log import LoggedMessage
from core.store.statistics import ChatTotals

INTERNAL = {"version_id"}
FIELDS = tuple(name for name in LoggedMessage.__slots__ if name not in INTERNAL)
HEADINGS = ("chat", "messages", "replies", "undelivered", "people", "up", "down", "mean ms", "last")
FORMULA_STARTS = tuple("=+-@＝＋－＠")

_values = attrgetter(*FIELDS)


def show(chat: str | None, last: int) -> None:
    if not _for_each_page(chat, lambda page: sys.stdout.writelines(map(_line, page)), last):
        print("Nothing is logged" + (f" for {chat}." if chat else " yet."), file=sys.stderr)


def export(chat: str | None, out: Path | None, *, is_csv: bool) -> None:
    with nullcontext(sys.stdout) if out is None else _create(out, is_csv=is_csv) as file:
        try:
            count = _for_each_page(chat, _csv_writer(file) if is_csv else _json_writer(file))
        except ChinwagError:
            if out is not None:
                file.close()
                out.unlink()
            raise
    print(f"Exported {count:,} messages.", file=sys.stderr)


def stats(chat: str | None, *, as_json: bool) -> None:
    async def count() -> list[ChatTotals]:
        async with open_store(load_settings()) as store:
            return await store.statistics.totals(Chat.from_key(chat) if chat else None)

    totals = asyncio.run(count())
    messages, replies = sum(it.messages for it in totals), sum(it.replies for it in totals)
    if as_json:
        report = {"messages": messages, "replies": replies, "chats": [*map(asdict, totals)]}
        print(json.dumps(report, default=datetime.isoformat))
        return
    row = "{:<28} {:>9} {:>9} {:>11} {:>6} {:>5} {:>5} {:>8}  {}".format
    print(row(*HEADINGS))
    for it in totals:
        counts = (it.messages, it.replies, it.undelivered, it.people, it.thumbs_up, it.thumbs_down)
        latency = "-" if it.mean_latency_ms is None else f"{it.mean_latency_ms:.0f}"
        print(row(it.chat, *counts, latency, f"{it.last_at.astimezone():%Y-%m-%d %H:%M}"))
    print(row("all", messages, replies, *[""] * 6).rstrip())


def _for_each_page(
    chat: str | None, use: Callable[[list[LoggedMessage]], object], last: int | None = None
) -> int:
    async def read() -> int:
        count = 0
        async with open_store(load_settings()) as store:
            async for page in store.log.pages(Chat.from_key(chat) if chat else None, last=last):
                use(page)
                count += len(page)
        return count

    return asyncio.run(read())


def _line(message: LoggedMessage) -> str:
    """Always one line, so that a message can't forge the next."""
    text = " ⏎ ".join(printable(message.text).splitlines())
    if message.is_bot:
        lost = "undelivered" if message.state == "undelivered" else None
        notes = (message.source, message.model_version, f"{message.latency_ms:.0f} ms", lost)
        speaker = f"bot ({', '.join(filter(None, notes))})"
    else:
        note = "" if message.state == "answered" else f" ({message.state})"
        speaker = f"{message.person or 'anonymous'}{note}"
        text = f"/{message.command} {text}".rstrip() if message.command else text
    return f"{message.sent_at.astimezone():%Y-%m-%d %H:%M:%S}  {message.chat}  {speaker}: {text}\n"


def _create(path: Path, *, is_csv: bool) -> TextIO:
    """Readable by its owner only. Excel needs the byte-order mark to read UTF-8."""
    try:
        handle = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except OSError as error:
        raise ChinwagError(f"Can't write {path}: {error.strerror}. Name another file.") from None
    return os.fdopen(handle, "w", encoding="utf-8-sig" if is_csv else "utf-8", newline="")


def _json_writer(file: TextIO) -> Callable[[list[LoggedMessage]], object]:
    encode = TypeAdapter(LoggedMessage).serializer.to_json  # three times as fast as `json`
    return lambda page: file.write(
        b"".join([encode(message, exclude=INTERNAL) + b"\n" for message in page]).decode()
    )


def _csv_writer(file: TextIO) -> Callable[[list[LoggedMessage]], None]:
    writer = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL)
    writer.writerow(FIELDS)
    return lambda page: writer.writerows(map(_inert, _values(message)) for message in page)


def _inert(cell: object) -> object:
    """A spreadsheet would run a cell that begins like a formula."""
    is_formula = type(cell) is str and cell.lstrip().startswith(FORMULA_STARTS)
    return f"'{cell}" if is_formula else cell
