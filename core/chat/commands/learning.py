"""The chat's own voice: /stats, /retrain and /rollback."""

from core.chat.commands.request import Answer, Request, fixed
from core.chat.phrasing import counted
from core.errors import ChinwagError
from core.store.jobs import PAIRS_PER_RETRAIN
from core.store.versions import Version


async def stats(request: Request) -> Answer:
    store, chat, book = request.store, request.chat, request.book
    lines = [
        f"Logged here: {counted(it.messages, 'message')} and "
        f"{counted(it.replies, 'reply', 'replies')}. "
        f"Thumbs: {it.thumbs_up:,} up, {it.thumbs_down:,} down."
        for it in await store.statistics.totals(chat)
    ]
    lines.append(
        f"Taught replies: {len(book.taught.lessons):,}. Blocked phrases: {len(book.guard.phrases)}."
    )
    if request.may_learn:
        opted_in = len(await store.consents.given(chat))
        lines += [
            f"Opted in: {counted(opted_in, 'person', 'people')}.",
            f"Voice: {_describe(await store.versions.live(chat))}.",
            await _next_retrain(request),
        ]
    return fixed("\n".join(lines))


async def retrain(request: Request) -> Answer:
    store, chat = request.store, request.chat
    option = request.text.lower().lstrip("-—")
    if option not in ("", "force"):
        raise ChinwagError("Write /retrain, or /retrain force to skip the proof that it helped.")
    is_operator = chat.platform == "terminal"
    if chat.is_direct and not is_operator:
        raise ChinwagError(
            "A direct chat is retrained only on my operator's say. "
            f"They can run: chinwag retrain --chat {chat.key}"
        )
    if not await store.consents.learnable(chat):
        raise ChinwagError("Nobody here has opted in, so I have nothing to learn from. See /optin")
    if not await store.versions.has_room_for(chat):
        raise ChinwagError("My server holds as many voices as it can. Ask whoever runs me.")
    await store.jobs.queue(
        chat,
        "operator" if is_operator else "asked",
        force=bool(option),
        thread_id=request.thread_id,
    )
    return fixed("Retrain queued. I'll keep talking meanwhile, and tell you how it went.")


async def rollback(request: Request) -> Answer:
    number = request.text.lower().removeprefix("v")
    if number and not (number.isdecimal() and len(number) < 10):
        raise ChinwagError("Write /rollback for the version before this one, or /rollback NUMBER.")
    live = await request.store.versions.roll_back(request.chat, int(number) if number else None)
    return fixed(f"Now speaking with {_describe(live)}.")


def _describe(version: Version | None) -> str:
    if version is None:
        return "the base model"
    made = version.provenance
    proof = "" if made.is_proven else ", unproven"
    return f"version {version.number} ({counted(made.pairs, 'pair')}{proof})"


async def _next_retrain(request: Request) -> str:
    for job in await request.store.jobs.of(request.chat):
        if job.state in ("queued", "running"):
            return f"A retrain is {job.state}."
    missing = PAIRS_PER_RETRAIN - await request.store.statistics.fresh_material(request.chat)
    if missing <= 0:
        return "There is enough new talk for a retrain."
    return f"A retrain needs at least {counted(missing, 'more pair')}."
