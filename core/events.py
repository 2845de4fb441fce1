"""What passes between a platform's adapter and the engine, in neither's dialect."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Protocol, cast

from core.errors import ChinwagError

PlatformName = Literal["telegram", "discord", "terminal"]
Source = Literal["generated", "recalled", "taught", "fixed"]  # where a reply came from


@dataclass(frozen=True, slots=True)
class Chat:
    """A Telegram group or direct chat, a Discord channel or direct chat, or the terminal."""

    platform: PlatformName
    id: str
    is_direct: bool = False
    server_id: str | None = None  # the Discord server that holds the channel

    @property
    def key(self) -> str:
        """How settings and the command line name this chat, such as `telegram:-100123`."""
        return "terminal" if self.platform == "terminal" else f"{self.platform}:{self.id}"

    @property
    def scope(self) -> str:
        """Where its taught replies and blocked phrases hold: the Discord server, or the chat."""
        return f"{self.platform}:{self.server_id}" if self.server_id else self.key

    @staticmethod
    def from_key(key: str, *, is_direct: bool = False, server_id: str | None = None) -> "Chat":
        if key == TERMINAL.key:
            return TERMINAL
        platform, _, chat_id = key.partition(":")
        if platform not in ("telegram", "discord") or not chat_id.removeprefix("-").isdecimal():
            raise ChinwagError(
                f"{key!r} does not name a chat. Write terminal, telegram:ID or discord:ID; "
                "`chinwag logs stats` lists the chats."
            )
        return Chat(cast(PlatformName, platform), chat_id, is_direct, server_id)


TERMINAL = Chat("terminal", "terminal", is_direct=True)
TERMINAL_USER = "you"

TALK = (None, "chat")  # the values of `command` for which a message is part of the conversation


@dataclass(frozen=True, slots=True)
class Message:
    """Something a person wrote. For a command, `text` is what follows its name."""

    chat: Chat
    id: str
    author_id: str | None  # None for anonymous admins and channels, who share one identity
    text: str
    sent_at: datetime
    addressed: bool  # a direct message, a mention, a reply to the bot or a command
    command: str | None = None  # lower case, without the slash
    thread_id: str | None = None  # a Telegram topic or a Discord thread
    reply_to_id: str | None = None
    is_forwarded: bool = False


@dataclass(frozen=True, slots=True)
class Edit:
    chat: Chat
    message_id: str
    text: str
    is_forwarded: bool = False  # as in `Message`; an edit can add a quotation


@dataclass(frozen=True, slots=True)
class Deletion:
    chat: Chat
    message_ids: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class ButtonPress:
    """`data` comes back from the client, so it may be anything."""

    chat: Chat
    id: str
    author_id: str
    data: str
    message_id: str | None
    thread_id: str | None = None


@dataclass(frozen=True, slots=True)
class Joined:
    """The bot was added to a group."""

    chat: Chat


@dataclass(frozen=True, slots=True)
class Left:
    """The bot was blocked, or removed from this chat or from the Discord server that holds it."""

    chat: Chat


@dataclass(frozen=True, slots=True)
class Moved:
    """A Telegram group became a supergroup, which has another id."""

    chat: Chat
    to: Chat


@dataclass(frozen=True, slots=True)
class Notice:
    """News that no message is waiting for, such as the result of a retrain."""

    chat: Chat
    text: str
    thread_id: str | None = None


Event = Message | Edit | Deletion | ButtonPress | Joined | Left | Moved | Notice


@dataclass(frozen=True, slots=True)
class Button:
    label: str
    data: str  # at most 64 bytes, which is Telegram's limit


@dataclass(frozen=True, slots=True)
class Reply:
    """Plain text. The adapter escapes and shortens it for its platform."""

    text: str
    buttons: tuple[Button, ...] = ()
    is_fixed: bool = False  # wholly the bot's own words, so commands and links in it may stay live
    is_private: bool = False  # for the asker's eyes only, where the platform can do that


class Port(Protocol):
    """The engine's way back to the place where one event happened."""

    @property
    def hears_everything(self) -> bool:
        """Whether the platform delivers this chat's ordinary messages."""

    @property
    def addressing_help(self) -> str:
        """The ways of addressing the bot that work in this chat, as a sentence or two."""

    async def show_typing(self) -> None: ...

    async def send(self, reply: Reply) -> str | None:
        """Deliver a reply and return its message id, or None if it could not be delivered."""

    async def is_admin(self, user_id: str) -> bool:
        """Ask the platform, never a cache."""
