"""What a command is given, and what it gives back."""

from dataclasses import dataclass

from core.chat.rulebook import Rulebook
from core.chat.services import Services
from core.errors import ChinwagError
from core.events import TALK, Button, Chat, Port, Reply
from core.store import Store
from core.store.chats import ChatRecord
from core.store.history import Exchange
from core.store.log import Said


@dataclass(frozen=True, slots=True)
class Request:
    """A message or a button press. A button's data reads like a command without its slash."""

    services: Services
    port: Port
    record: ChatRecord
    book: Rulebook
    text: str = ""
    person: str | None = None
    message_id: str | None = None
    thread_id: str | None = None
    reply_to_id: str | None = None  # for a press, the message that holds the button
    is_addressed: bool = True
    is_press: bool = False

    @property
    def chat(self) -> Chat:
        return self.record.chat

    @property
    def store(self) -> Store:
        return self.services.store

    @property
    def may_learn(self) -> bool:
        return self.store.consents.may_learn_on(self.chat.platform)

    def known_person(self) -> str:
        if self.person is None:
            raise ChinwagError("I can't tell who you are. Send that from your own account.")
        return self.person

    async def is_admin(self) -> bool:
        return self.chat.is_direct or await self.port.is_admin(self.known_person())

    async def target(self) -> Exchange | None:
        """The reply of the bot's that this points at, or else its latest in the talk."""
        if self.reply_to_id is not None:
            return await self.store.history.find(self.chat, self.reply_to_id)
        recent = await self.store.history.recent(self.chat, self.thread_id)
        return next((it for it in recent if it.command in TALK or it.is_model_text), None)


@dataclass(frozen=True, slots=True)
class Answer:
    reply: Reply
    said: Said | None = None  # None keeps it out of the log


def fixed(text: str, *buttons: Button, is_private: bool = False) -> Answer:
    """The bot's own words, and nobody else's."""
    return Answer(Reply(text, buttons, is_fixed=True, is_private=is_private), Said(text, "fixed"))


def quoting(text: str) -> Answer:
    """Stored text, shown on request. It is not logged, since erasure could not find the copy."""
    return Answer(Reply(text, is_private=True))
