"""The table of chat commands, and who may run each. A command works on every platform."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from difflib import get_close_matches

from core.chat.commands import learning, privacy, settings, talk, teaching, writing
from core.chat.commands.request import Answer, Request, fixed
from core.errors import ChinwagError
from core.events import PlatformName
from core.store import Store


@dataclass(frozen=True, slots=True)
class Command:
    name: str
    handle: Callable[[Request], Awaitable[Answer | None]]
    description: str
    argument: str | None = None
    argument_help: str = ""
    needs_argument: bool = False
    is_keyword: bool = False  # the argument is typed as it stands
    is_admin: bool = False
    is_learning: bool = False  # hidden where nothing may be learned
    is_private: bool = False  # its answer is for the asker's eyes, where the platform can do that
    is_withdrawal: bool = False  # carried out however late it is read
    is_typed_thumb: bool = False  # listed only in the terminal, which has no buttons

    @property
    def usage(self) -> str:
        if self.argument is None or self.is_withdrawal:
            return f"/{self.name}"
        shown = self.argument if self.is_keyword else self.argument.upper()
        return f"/{self.name} {shown}" if self.needs_argument else f"/{self.name} [{shown}]"


async def start(request: Request) -> Answer:
    words, buttons = privacy.invitation(request)
    paragraphs = [
        "Hi! I'm Chinwag, a small chat bot. I make things up, so don't rely on what I say.",
        request.port.addressing_help,
        words,
        "/help lists what I can do, and /privacy what I keep.",
    ]
    return fixed("\n\n".join(filter(None, paragraphs)), *buttons)


async def show_help(request: Request) -> Answer:
    commands = available(request.store, request.chat.platform)
    anyone, admins = (
        "\n".join(f"{it.usage}: {it.description}" for it in commands if it.is_admin == is_admin)
        for is_admin in (False, True)
    )
    heading = "" if request.chat.is_direct else "For admins:\n"
    return fixed(
        "\n\n".join(filter(None, [request.port.addressing_help, anyone, heading + admins]))
    )


_TABLE = (
    Command("start", start, "Say hello"),
    Command("help", show_help, "List what I can do"),
    Command("chat", talk.chat, "Talk to me", "text", "What to say", needs_argument=True),
    Command("headline", writing.headline, "Make up a headline", "words", "How it begins"),
    Command("write", writing.write, "Continue a text, letter by letter", "text", "How it begins"),
    Command("reset", talk.reset, "Start the conversation afresh"),
    Command("why", talk.why, "Explain my last reply", is_private=True),
    Command("good", talk.good, "Vote my last reply up", is_typed_thumb=True),
    Command("bad", talk.bad, "Vote my last reply down", is_typed_thumb=True),
    Command("privacy", privacy.privacy, "What I keep and learn in this chat", is_private=True),
    Command(
        "optin", privacy.optin, "Let me learn from you here", is_learning=True, is_private=True
    ),
    Command(
        "optout",
        privacy.optout,
        "Stop me learning from you here",
        is_learning=True,
        is_private=True,
        is_withdrawal=True,
    ),
    Command(
        "forgetme",
        privacy.forgetme,
        "Delete what I keep of yours here",
        "confirm",
        "Type confirm to go ahead",
        is_private=True,
        is_withdrawal=True,
    ),
    Command(
        "teach",
        teaching.teach,
        "Teach a reply with MESSAGE => REPLY, or list them",
        "lesson",
        "MESSAGE => REPLY, or list",
        is_admin=True,
    ),
    Command(
        "unteach",
        teaching.unteach,
        "Remove a taught reply",
        "message",
        "The message, or its number in the list",
        is_admin=True,
    ),
    Command(
        "neversay",
        teaching.neversay,
        "Block a phrase, or list or undo blocks",
        "phrase",
        "A phrase, list, or undo NUMBER",
        is_admin=True,
        is_private=True,
    ),
    Command(
        "settings",
        settings.settings,
        "Show or change this chat's settings",
        "change",
        "NAME VALUE, such as: temperature 0.8",
        is_admin=True,
    ),
    Command("stats", learning.stats, "Show this chat's counts", is_admin=True),
    Command(
        "retrain",
        learning.retrain,
        "Learn from this chat now",
        "force",
        "Type force to skip the proof that it helped",
        is_keyword=True,
        is_admin=True,
        is_learning=True,
    ),
    Command(
        "rollback",
        learning.rollback,
        "Go back to an earlier voice",
        "version",
        "Its number, or 0 for the base model",
        is_admin=True,
        is_learning=True,
    ),
    Command(
        "forgetchat",
        privacy.forgetchat,
        "Delete all that I keep for this chat",
        "confirm",
        "Type confirm to go ahead",
        is_admin=True,
        is_withdrawal=True,
    ),
)
COMMANDS = {command.name: command for command in _TABLE}
BUTTONS = frozenset({"good", "bad", "optin", "forgetme", "forgetchat"})


def available(store: Store, platform: PlatformName) -> list[Command]:
    return [
        command
        for command in _TABLE
        if (store.consents.may_learn_on(platform) or not command.is_learning)
        and (platform == "terminal" or not command.is_typed_thumb)
    ]


async def run(name: str, request: Request) -> Answer | None:
    if (command := COMMANDS.get(name)) is None:
        known = [it.name for it in available(request.store, request.chat.platform)]
        hints = [f"Did you mean /{it}?" for it in get_close_matches(name, known, 1, 0.7)]
        return fixed(" ".join(["I don't know that command.", *hints, "See /help"]))
    if command.is_learning and not command.is_withdrawal and not request.may_learn:
        raise ChinwagError("I don't learn from Discord, whose rules forbid it. /teach still works.")
    is_open = name == "teach" and request.record.settings.members_teach
    if command.is_admin and not is_open and not await request.is_admin():
        raise ChinwagError(f"Only this chat's admins can use /{name}.")
    return await command.handle(request)
