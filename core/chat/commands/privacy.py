"""Consent and forgetting: /privacy, /optin, /optout, /forgetme and /forgetchat."""

from core.chat.commands.request import Answer, Request, fixed
from core.chat.phrasing import counted
from core.errors import ChinwagError
from core.events import Button, Reply
from core.store.consents import Consent
from core.store.erasure import Erased
from core.store.retention import RETENTION
from core.store.schema import now

DAYS = RETENTION.days
TO_THE_BOT = "what you say to me in this chat"
AND_OVERHEARD = f"{TO_THE_BOT}, and your ordinary messages here too"
EXPORT = (
    "A model that serves this chat was trained on an export of past talk. "
    "/forgetme can't reach that export or that model: ask whoever runs me."
)


def invitation(request: Request) -> tuple[str, tuple[Button, ...]]:
    """The words and buttons that ask for consent. Each button says what it agrees to."""
    if request.chat.platform == "terminal" or not request.may_learn:
        return "", ()
    addressed = Button("Learn from what I say to you", "optin addressed")
    words = (
        "I can learn how this chat talks, but only from people who agree. "
        f"Tap below or send /optin, and I'll keep {_scope(_listens(request))}, "
        "to train this chat's own model. /optout takes that back."
    )
    if _listens(request):
        return words, (addressed, Button("Learn from all my messages here", "optin all"))
    return words, (addressed,)


async def privacy(request: Request) -> Answer:
    if request.chat.platform == "terminal":
        lines = [
            "What you type here and my replies are kept, encrypted, in your own database. "
            "The terminal always consents, so a retrain learns from them, for this chat only. "
            "/forgetme deletes them and every version that was trained on them."
        ]
    else:
        lines = [
            "I keep what is said to me in this chat, with the sender's id, my replies, thumbs and "
            "taught replies. The text is encrypted, and whoever runs me can read it. "
            "I send it to no other service.",
            await _what_is_learned(request),
            "/forgetme deletes all that I keep of yours in this chat, and every version that was "
            "trained on it. An admin's /forgetchat does that for everyone, and I do it myself "
            f"{DAYS} days after I am removed. "
            "Copies in my operator's backups are theirs to delete.",
        ]
    if request.record.settings.chance:
        lines.append("When I chime in unasked, I keep my reply and the id of whom it answered.")
    if await request.services.voices.knows_private_talk(request.record):
        lines.append(EXPORT)
    if contact := request.services.config.operator_contact:
        lines.append(f"To correct something or report a problem: {contact}")
    return fixed("\n\n".join(lines), is_private=not request.is_press)


async def optin(request: Request) -> Answer:
    if request.chat.platform == "terminal":
        return fixed("The terminal always consents, so there is nothing to switch on.")
    wants_all = request.text == "all" or not (request.is_press or request.text)
    store, chat, person = request.store, request.chat, request.known_person()
    before = (await store.consents.given(chat)).get(person)
    had_all = before is not None and before.covers_listening
    covers_listening = wants_all and (had_all or _listens(request))
    aftermath = ""
    if had_all and not covers_listening:  # a withdrawal, in part
        aftermath = _aftermath(request, await store.erasure.opt_out(chat, person))
    consent = await store.consents.give(chat, person, covers_listening=covers_listening)
    text = (
        f"Thanks! I'll keep and learn from {_scope(consent.covers_listening)}, "
        "past messages included, for this chat only. /optout takes it back."
    )
    if consent.counts_from > now():
        text = f"Noted. As you withdrew twice lately, I'll learn from you {_from_when(consent)}."
    narrower = Button("Only what I say to you", "optin addressed")
    buttons = (narrower,) if consent.covers_listening and not request.is_press else ()
    return fixed(text + aftermath, *buttons, is_private=True)


async def optout(request: Request) -> Answer:
    if request.chat.platform == "terminal":
        return fixed("The terminal always consents. /forgetme deletes what I have from you.")
    erased = await request.store.erasure.opt_out(request.chat, request.known_person())
    return fixed(
        f"Done: I won't learn from you here.{_aftermath(request, erased)} What you said to me "
        f"is deleted when it is {DAYS} days old, or now with /forgetme.",
        is_private=True,
    )


async def forgetme(request: Request) -> Answer:
    person = request.known_person()
    word, _, asker = request.text.lower().partition(" ")
    if request.is_press and asker != person:
        raise ChinwagError("That button is someone else's. Send /forgetme for your own.")
    if word != "confirm":
        return fixed(
            "This deletes your messages, votes and taught replies in this chat for good, with "
            "every version that was trained on them. To go ahead, send /forgetme confirm",
            Button("Yes, forget me", f"forgetme confirm {person}"),
            is_private=True,
        )
    erased = await request.store.erasure.forget_person(request.chat, person, request.message_id)
    return await _forgotten(request, erased)


async def forgetchat(request: Request) -> Answer:
    if request.text.lower() != "confirm":
        return fixed(
            "This deletes everything that I keep for this chat for good: messages, consents, "
            "settings, taught replies, blocked phrases and every version that it trained. "
            "To go ahead, send /forgetchat confirm",
            Button("Yes, forget this chat", "forgetchat confirm"),
        )
    erased = await request.store.erasure.forget_chat(request.chat, request.message_id)
    return await _forgotten(request, erased)


async def _forgotten(request: Request, erased: Erased) -> Answer:
    """Not logged, or a row would be left to say who was forgotten."""
    request.services.rulebooks.drop(request.chat)
    text = f"Forgotten: {counted(erased.messages, 'message')}.{_aftermath(request, erased)}"
    if request.chat.server_id:
        text += " That covers this channel; send the same in any other."
    if await request.services.voices.knows_private_talk(request.record):
        text += f" {EXPORT}"
    return Answer(Reply(text, is_fixed=True))


def _aftermath(request: Request, erased: Erased) -> str:
    for folder in erased.models:
        request.services.generator.forget(folder)
    deleted = f" I deleted {counted(len(erased.models), 'version')}." if erased.models else ""
    return deleted + (" I'll rebuild from everyone else." if erased.is_rebuilding else "")


async def _what_is_learned(request: Request) -> str:
    if not request.may_learn:
        return (
            "Nothing said on Discord trains a model, and taught replies are only looked up. "
            f"Messages are deleted after {DAYS} days. I keep no message that was not said to me."
        )
    consent = (await request.store.consents.given(request.chat)).get(request.person or "")
    if consent is None:
        yours = f"You have not opted in; /optin agrees to {_scope(_listens(request))}."
    else:
        yours = f"You have opted in, for {_scope(consent.covers_listening)}; /optout takes it back."
        if consent.counts_from > now():
            yours += f" It counts {_from_when(consent)}."
    listening = (
        "Listening is on, so I also keep the ordinary messages of those who agreed to that, "
        "and nobody else's."
        if _listens(request)
        else "Listening is off, so I don't store messages that are not said to me."
    )
    return (
        "I learn only from people who opt in, and only for this chat's own model. I keep their "
        f"messages until they opt out; anyone else's are deleted after {DAYS} days. "
        f"{listening} {yours}"
    )


def _listens(request: Request) -> bool:
    return request.record.settings.listen


def _scope(covers_listening: bool) -> str:
    return AND_OVERHEARD if covers_listening else TO_THE_BOT


def _from_when(consent: Consent) -> str:
    return f"from {consent.counts_from:%Y-%m-%d}"
