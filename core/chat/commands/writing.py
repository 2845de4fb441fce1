"""The language models: /headline and /write."""

from pathlib import Path

from core.chat.commands.request import Answer, Request, fixed
from core.chat.commands.talk import decoding_for
from core.chat.self_harm import help_for, mentions_self_harm
from core.errors import ChinwagError
from core.events import Reply
from core.model_folder import read_info
from core.shapes import Kind
from core.store.log import Said

MAX_START_CHARS = 500
MADE_UP = " (made up)"


async def headline(request: Request) -> Answer:
    return await _continue(request, "headline")


async def write(request: Request) -> Answer:
    return await _continue(request, "text")


async def _continue(request: Request, kind: Kind) -> Answer:
    start, guard, generator = request.text, request.book.guard, request.services.generator
    if mentions_self_harm(start):
        return fixed(help_for(start))
    if len(start) > MAX_START_CHARS:
        raise ChinwagError(f"Give me at most {MAX_START_CHARS} characters to start from.")
    if start and (objection := guard.objection(start)):
        raise ChinwagError(f"I can't start with that: {objection}.")
    decoding, allow = decoding_for(request), guard.allows

    async def compose(model: Path) -> tuple[str, str]:
        version = read_info(model).version
        if kind == "text":
            return await generator.write(model, start, decoding=decoding, allow=allow), version
        found = await generator.headlines(model, start, decoding=decoding, allow=allow)
        return found[0] if found else "", version

    await request.port.show_typing()
    (text, version), _ = await request.services.with_model(request.record, kind, start, compose)
    if not allow(text):
        raise ChinwagError("Nothing fit to print came to me. Try other words.")
    text += MADE_UP if kind == "headline" else ""
    return Answer(Reply(text), Said(text, "generated", version))
