"""Replies to JSON Lines: many in flight so that they share batches, printed in order."""

import asyncio
import json
from contextlib import closing

from bots.terminal import typed_lines
from chinwag.settings import Settings
from chinwag.storage import open_store
from core.chat.guard import printable
from core.chat.replying import Picked, language_sample, model_reply, set_reply
from core.chat.rulebook import Rulebook, Rulebooks
from core.errors import ChinwagError
from core.events import TERMINAL
from core.generation.generator import Generator
from core.model_folder import read_model
from core.starters import starter_for
from core.store.database import SQLITE_FILE

IN_FLIGHT = 48


async def answer_lines(settings: Settings) -> None:
    if settings.model is not None:
        read_model(settings.model, "chat")
    book, decoding = await _terminal_rules(settings), settings.decoding
    replies: asyncio.Queue[asyncio.Task[Picked] | None] = asyncio.Queue(IN_FLIGHT)

    async def answer(number: int, line: str) -> Picked:
        turns = _turns(number, line)
        if picked := set_reply(turns[-1], book.guard, book.taught if decoding.recall else None):
            return picked
        model = settings.model or starter_for("chat", language_sample(turns))
        said = turns[-2::-2][::-1]
        return await model_reply(generator, model, turns, decoding, book.guard, said=said)

    async def read() -> None:
        number = 0
        async for line in typed_lines():
            number += 1
            if line.strip():
                await replies.put(asyncio.create_task(answer(number, line)))
        await replies.put(None)

    with closing(Generator(settings.device)) as generator:
        reader = asyncio.create_task(read())
        try:
            while task := await replies.get():
                picked = await task
                record = {"reply": picked.text, "source": picked.source}
                print(json.dumps(record, ensure_ascii=False), flush=True)
        finally:
            unfinished = asyncio.all_tasks() - {asyncio.current_task()}
            queued = [replies.get_nowait() for _ in range(replies.qsize())]
            for other in unfinished:
                other.cancel()
            await asyncio.gather(reader, *unfinished, *filter(None, queued), return_exceptions=True)


async def _terminal_rules(settings: Settings) -> Rulebook:
    """What was taught and blocked in `chinwag chat`. No database is made just to find nothing."""
    if settings.database_url is None and not (settings.home / SQLITE_FILE).exists():
        return Rulebook()
    async with open_store(settings) as store:
        return await Rulebooks(store.rules).of(TERMINAL)


def _turns(number: int, line: str) -> list[str]:
    try:
        turns = json.loads(line)["turns"]
    except (ValueError, LookupError, TypeError, RecursionError):
        turns = None
    if not isinstance(turns, list) or not turns or not all(type(it) is str for it in turns):
        raise ChinwagError(
            f'Line {number} of the input should look like {{"turns": ["hello"]}}: '
            "a list of one or more strings, of which the last is the message."
        )
    return [printable(turn) for turn in turns]
