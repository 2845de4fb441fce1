"""Talking: /chat and plain messages, /reset, /why and the thumbs."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Literal

from core.chat import context
from core.chat.commands.request import Answer, Request, fixed, quoting
from core.chat.guard import comparable
from core.chat.replying import Picked, language_sample, model_reply, set_reply
from core.chat.self_harm import mentions_self_harm
from core.errors import ChinwagError
from core.events import Button, Reply
from core.generation.options import Decoding
from core.generation.results import Choice
from core.language import fold
from core.store.log import Said

THUMBS = (Button("👍", "good"), Button("👎", "bad"))
RUNNERS_UP = 3
SOURCES = {
    "generated": "I generated it",
    "recalled": "I recalled it from my starter's written replies",
    "taught": "It was taught to me with /teach",
    "fixed": "It is a fixed text, which no model wrote",
}


async def chat(request: Request) -> Answer | None:
    picked = set_reply(request.text, request.book.guard, request.book.taught)
    version_id = None
    if picked is None:
        picked, version_id = await _ask_model(request)
    if picked.source == "fixed":
        is_wanted = request.is_addressed or mentions_self_harm(request.text)
        return fixed(picked.text) if is_wanted else None
    choice = picked.choice
    said = Said(
        picked.text,
        picked.source,
        model_version=choice.model_version if choice else None,
        version_id=version_id,
        reasons=_reasons(choice, request) if choice else None,
        lesson=picked.lesson,
    )
    return Answer(Reply(picked.text, THUMBS if request.record.settings.buttons else ()), said)


async def reset(request: Request) -> Answer:
    return fixed("Starting afresh: I won't look back at what we just said.")


async def why(request: Request) -> Answer:
    if (exchange := await request.target()) is None:
        raise ChinwagError("I have no reply to explain. Say something first, then ask /why.")
    said, allows = exchange.said, request.book.guard.allows
    lines = [f"Source: {said.source}. {SOURCES[said.source]}."]
    if said.model_version:
        versions = await request.store.versions.of(request.chat)
        own = [f" (this chat's version {it.number})" for it in versions if it.id == said.version_id]
        lines.append(f"Model version: {said.model_version}{''.join(own)}")
    if said.reasons:
        reasons = json.loads(said.reasons)
        others = [f"{score:.2f}  {text}" for text, score in reasons["runners_up"] if allows(text)]
        attended = [(word, share) for word, share in reasons["attended"] if allows(word)]
        lines += [f"Score: {reasons['score']:.2f}", "Runners-up:" + ("" if others else " none")]
        lines += others
        if attended and allows(" ".join(word for word, _ in attended)):
            shares = ", ".join(f"{word} ({share:.0%})" for word, share in attended)
            lines.append(f"Attention rested on: {shares}")
    return quoting("\n".join(lines))


async def good(request: Request) -> Answer:
    await _vote(request, 1)
    return fixed("Thanks! Noted as a good reply.", is_private=True)


async def bad(request: Request) -> Answer:
    source = await _vote(request, -1)
    if source == "taught":
        return fixed("Noted. That reply was taught, so an admin can /unteach it.", is_private=True)
    return fixed("Noted. While it is voted down, I won't answer that way again.", is_private=True)


def decoding_for(request: Request) -> Decoding:
    decoding, temperature = request.services.config.decoding, request.record.settings.temperature
    return decoding if temperature is None else replace(decoding, temperature=temperature)


async def _ask_model(request: Request) -> tuple[Picked, int | None]:
    await request.port.show_typing()
    history = request.store.history
    recent = await history.recent(request.chat, request.thread_id, request.reply_to_id)
    chain = context.conversation(recent, is_reply=request.reply_to_id is not None)
    turns = context.turns(chain, request.text)
    voted_down = []
    if request.record.has_votes:
        voted_down = await history.voted_down(request.chat, comparable(request.text))

    async def ask(model: Path) -> Picked:
        return await model_reply(
            request.services.generator,
            model,
            turns,
            decoding_for(request),
            request.book.guard,
            said=[exchange.said.text for exchange in reversed(chain)],
            voted_down=voted_down,
        )

    sample = language_sample(turns)
    picked, voice = await request.services.with_model(request.record, "chat", sample, ask)
    return picked, voice.version.id if voice.version else None


def _reasons(choice: Choice, request: Request) -> str:
    """In a group, only the asker's own attended words are kept: erasure could not find others'."""
    best, *others = choice.candidates
    own = fold(request.text) if request.is_addressed else ""
    attended = [it for it in choice.attended if request.chat.is_direct or it[0] in own]
    reasons = {
        "score": round(float(best.score), 2),
        "runners_up": [(it.text, round(float(it.score), 2)) for it in others[:RUNNERS_UP]],
        "attended": [(word, round(float(share), 2)) for word, share in attended],
    }
    return json.dumps(reasons, ensure_ascii=False, separators=(",", ":"))


async def _vote(request: Request, value: Literal[1, -1]) -> str:
    person = request.known_person()
    exchange = None if request.is_press and not request.reply_to_id else await request.target()
    if exchange is None or exchange.said.source == "fixed":
        raise ChinwagError("I have no reply there to rate.")
    prompt = comparable(exchange.prompt or "")
    await request.store.history.vote(request.chat, exchange, person, value, prompt)
    return exchange.said.source
