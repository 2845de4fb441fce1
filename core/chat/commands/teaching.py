"""Changing what the bot says, at once: /teach, /unteach and /neversay."""

import math
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from core.chat.commands.request import Answer, Request, fixed, quoting
from core.chat.commands.writing import MADE_UP
from core.chat.guard import is_safe
from core.chat.phrasing import shortened
from core.chat.self_harm import mentions_self_harm
from core.chat.taught import MAX_MESSAGE_CHARS, MAX_REPLY_CHARS
from core.errors import ChinwagError

Item = TypeVar("Item")

PAGE = 10
SHOWN_CHARS = 70
TEACH_USAGE = "Write /teach MESSAGE => REPLY, such as: /teach when is game night => Fridays at 8!"

_ARROW = re.compile(r"[=＝] ?[>＞》]|⇒")
_LIST = re.compile(r"(?:list(?:\s+(\d{1,6}))?)?", re.IGNORECASE)
_UNDO = re.compile(r"undo(?:\s+(.+))?", re.IGNORECASE | re.DOTALL)
_NUMBER = re.compile(r"#?(\d{1,6})")


async def teach(request: Request) -> Answer:
    if listing := _LIST.fullmatch(request.text):
        return _list_lessons(request, int(listing[1] or 1))
    message, *rest = (part.strip() for part in _ARROW.split(request.text, maxsplit=1))
    if not message or not rest or not (reply := rest[0]):
        raise ChinwagError(TEACH_USAGE)
    if len(message) > MAX_MESSAGE_CHARS or len(reply) > MAX_REPLY_CHARS:
        raise ChinwagError(
            f"Keep the message to {MAX_MESSAGE_CHARS} characters "
            f"and the reply to {MAX_REPLY_CHARS:,}."
        )
    if objection := request.book.guard.objection(reply):
        raise ChinwagError(f"I can't learn that reply: {objection}.")
    if mentions_self_harm(message):
        raise ChinwagError("A message like that always gets my fixed reply, which points to help.")
    if (key := request.book.taught.key_for(message)) is not None:
        _, teacher = await request.store.rules.teacher(request.chat, key)
        if teacher != request.person and not await request.is_admin():
            raise ChinwagError("Someone else has taught me that one. Only an admin can change it.")
    await request.services.rulebooks.teach(request.chat, request.person, message, reply)
    return fixed("Learned. Try it!")


async def unteach(request: Request) -> Answer:
    lessons, message = request.book.taught.lessons, request.text
    if not message and request.reply_to_id and (exchange := await request.target()):
        message = exchange.prompt or ""
    if _LIST.fullmatch(message) and message.lower() not in lessons:
        return await teach(request) if request.text else _list_lessons(request, 1)
    message = _ARROW.split(message)[0]
    if request.book.taught.key_for(message) is None:
        message = _numbered([taught for taught, _ in lessons.values()], message) or message
    if not await request.services.rulebooks.unteach(request.chat, message):
        raise ChinwagError("I wasn't taught a reply to that. /teach list shows what I was taught.")
    return fixed("Untaught. I'll find my own reply to that.")


async def neversay(request: Request) -> Answer:
    phrase = request.text
    if not phrase and request.reply_to_id:
        if (exchange := await request.target()) is None:
            raise ChinwagError("Reply to one of my own messages, or write /neversay PHRASE.")
        phrase = exchange.said.text.removesuffix(MADE_UP)
    elif listing := _LIST.fullmatch(phrase):
        return _list_phrases(request, int(listing[1] or 1))
    elif undo := _UNDO.fullmatch(phrase):
        return await _unblock(request, undo[1] or "")
    if len(phrase) > MAX_REPLY_CHARS:
        raise ChinwagError(f"Keep the phrase to {MAX_REPLY_CHARS:,} characters.")
    await request.services.rulebooks.block(request.chat, phrase.strip('"“”「」') or phrase)
    return fixed("I won't say that here. /neversay list shows what is blocked.")


async def _unblock(request: Request, phrase: str) -> Answer:
    phrases, unblock = request.book.guard.phrases, request.services.rulebooks.unblock
    for meant in (phrase, _numbered(phrases, phrase or str(len(phrases)))):
        if meant and await unblock(request.chat, meant):
            return fixed("Unblocked.")
    raise ChinwagError("That isn't blocked. /neversay list shows what is.")


def _list_lessons(request: Request, page: int) -> Answer:
    lessons = list(request.book.taught.lessons.values())
    if not lessons:
        return fixed(f"Nothing has been taught here. {TEACH_USAGE}")

    def show(lesson: tuple[str, str]) -> str:
        return " => ".join(_shown(it, request.book.guard.allows) for it in lesson)

    return _page(lessons, page, show, "/teach list", "/unteach NUMBER")


def _list_phrases(request: Request, page: int) -> Answer:
    if not (phrases := request.book.guard.phrases):
        return fixed("Nothing is blocked here. Write /neversay PHRASE, or reply to me with it.")
    show = partial(_shown, allows=is_safe)
    return _page(phrases, page, show, "/neversay list", "/neversay undo NUMBER")


def _shown(text: str, allows: Callable[[str], bool]) -> str:
    return shortened(text, SHOWN_CHARS) if allows(text) else "(not shown)"


def _page(
    items: Sequence[Item], page: int, show: Callable[[Item], str], listing: str, undoing: str
) -> Answer:
    pages = math.ceil(len(items) / PAGE)
    page = min(max(page, 1), pages)
    first = (page - 1) * PAGE
    lines = [f"{n}. {show(item)}" for n, item in enumerate(items[first : first + PAGE], first + 1)]
    more = f"Page {page} of {pages}: {listing} PAGE shows another. " if pages > 1 else ""
    return quoting("\n".join([*lines, f"{more}{undoing} removes one."]))


def _numbered(items: Sequence[str], text: str) -> str | None:
    number = _NUMBER.fullmatch(text.strip())
    return items[int(number[1]) - 1] if number and 0 < int(number[1]) <= len(items) else None
