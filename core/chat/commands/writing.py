"""The language models: /headline and /write."""

from collections.abc import Awaitable, Callable
from pathlib import Path

from core.chat.commands.request import Answer, Request, fixed
from core.chat.self_harm import help_for, mentions_self_harm
from core.errors import ChinwagError
from core.events import Reply
from core.model_folder import Kind, read_info
from core.store.log import Said

MAX_START_CHARS = 500
MADE_UP = " (made up)"


async def headline(request: Request) -> Answer:
    services, allow = request.services, request.book.guard.allows

    async def compose(model: Path) -> str:
        found = await services.generator.headlines(model, request.text, allow=allow)
        return found[0] if found else ""

    return await _continue(request, "headline", compose, MADE_UP)


async def write(request: Request) -> Answer:
    services, allow = request.services, request.book.guard.allows

    async def compose(model: Path) -> str:
        return await services.generator.write(model, request.text, allow=allow)

    return await _continue(request, "text", compose)


async def _continue(
    request: Request, kind: Kind, compose: Callable[[Path], Awaitable[str]], mark: str = ""
) -> Answer:
    start, guard = request.text, request.book.guard
    if mentions_self_harm(start):
        return fixed(help_for(start))
    if len(start) > MAX_START_CHARS:
        raise ChinwagError(f"Give me at most {MAX_START_CHARS} characters to start from.")
    if start and (objection := guard.objection(start)):
        raise ChinwagError(f"I can't start with that: {objection}.")
    await request.port.show_typing()
    text, voice = await request.services.with_model(request.record, kind, start, compose)
    if not guard.allows(text):
        raise ChinwagError("Nothing fit to print came to me. Try other words.")
    said = Said(text + mark, "generated", read_info(voice.folder).version)
    return Answer(Reply(said.text), said)
