"""Replies, as Telegram's messages."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from telegram import (
    InlineKeyboardButton,
    InlineKeyboardMarkup,
    LinkPreviewOptions,
    MessageEntity,
    ReplyParameters,
)
from telegram.constants import CallbackQueryLimit, ChatAction, MessageLimit
from telegram.error import (
    BadRequest,
    ChatMigrated,
    Forbidden,
    InvalidToken,
    RetryAfter,
    TelegramError,
    TimedOut,
)

from bots.delivery import ADMINS_UNKNOWN, Outlet, TryAgain, Undeliverable, optional
from bots.telegram.client import seconds_to_wait
from bots.text import shorten, utf16_length
from core.errors import ChinwagError
from core.events import ButtonPress, Event, Joined, Message, Moved, Reply

if TYPE_CHECKING:
    from bots.telegram.adapter import TelegramAdapter

# Runs that Telegram would make tappable with no markup: @names, /commands, #tags, links, e-mail.
_WORD = re.compile(r"[^\s，。！？、；：]+")
_LIVE = re.compile(r"[@#]\w|\$[A-Z]|(?<![A-Za-z0-9])/\w|\w\.[^\W\d_]{2}|\d\.\d+\.\d|\+\d")


def render(reply: Reply) -> tuple[str, list[MessageEntity]]:
    """No parse mode is set, so markup stays text; a code entity keeps the rest from going live."""
    text = shorten(reply.text, MessageLimit.MAX_TEXT_LENGTH)
    if reply.is_fixed:
        return text, []
    spans = [word.span() for word in _WORD.finditer(text) if _LIVE.search(word[0])]
    if len(spans) > MessageLimit.MESSAGE_ENTITIES:  # Telegram ignores any past its limit
        spans = [(spans[0][0], spans[-1][1])]
    return text, [
        MessageEntity(MessageEntity.CODE, utf16_length(text[:start]), utf16_length(text[start:end]))
        for start, end in spans
    ]


class TelegramOutlet(Outlet):
    def __init__(self, adapter: "TelegramAdapter", event: Event) -> None:
        super().__init__(event.chat, adapter.typing)
        self._adapter = adapter
        self._bot = adapter.bot
        self._event = event
        thread_id = getattr(event, "thread_id", None)
        self._topic = int(thread_id) if thread_id else None
        # A message from before a move to a supergroup has an id that is no longer a number.
        number = int(event.id) if isinstance(event, Message) and event.id.isdigit() else None
        self._quoted = None if self.chat.is_direct else number
        self._has_timed_out = False
        self._unanswered_press = event.id if isinstance(event, ButtonPress) else None

    @property
    def hears_everything(self) -> bool:
        return bool(
            self.chat.is_direct
            or self._bot.bot.can_read_all_group_messages
            or self._adapter.bot_is_admin.get(self.chat.id)
        )

    @property
    def addressing_help(self) -> str:
        name = self._bot.username
        if self.chat.is_direct:
            return "Just write to me."
        if self.hears_everything:
            return f"Mention @{name}, reply to one of my messages, or use /chat@{name} TEXT."
        return (
            f"Reply to one of my messages, or use /chat@{name} TEXT. "
            "Telegram's privacy mode hides plain mentions from me here."
        )

    async def open(self) -> None:
        """Only commands and greetings speak of what the bot hears, so only they look it up."""
        if isinstance(self._event, Joined):  # a change of privacy mode counts from the next join
            await optional(self._bot.get_me(), "read the privacy mode")
        elif not getattr(self._event, "command", None):
            return
        if not self.hears_everything and self._adapter.bot_is_admin.get(self.chat.id) is None:
            is_admin = await optional(self.is_admin(str(self._bot.id)), "read the bot's rank")
            self._adapter.bot_is_admin.put(self.chat.id, bool(is_admin))

    async def close(self) -> None:
        await self._answer_press()

    async def is_admin(self, user_id: str) -> bool:
        try:
            return self.chat.is_direct or await self._bot.is_admin(int(self.chat.id), int(user_id))
        except TelegramError:
            raise ChinwagError(ADMINS_UNKNOWN) from None

    async def _type(self) -> None:
        await self._bot.send_chat_action(int(self.chat.id), ChatAction.TYPING, self._topic)

    async def _send_once(self, reply: Reply) -> str | None:
        if self._unanswered_press and reply.is_private and not reply.buttons:
            await self._answer_press(reply.text)
            return None
        if self._adapter.shut_out.get(self.chat.id):
            raise Undeliverable("the bot is blocked or was removed")
        try:
            return await self._post(reply)
        except ChatMigrated as moved:
            old, self.chat = self.chat, replace(self.chat, id=str(moved.new_chat_id))
            self._adapter.offer(Moved(old, self.chat))
            self._quoted = None  # message ids don't carry over
            raise TryAgain from None
        except RetryAfter as error:
            raise TryAgain(seconds_to_wait(error)) from None
        except Forbidden:
            self._adapter.shut_out.put(self.chat.id, True)
            raise Undeliverable("the bot is blocked or was removed") from None
        except InvalidToken:
            raise Undeliverable("Telegram rejected the token") from None
        except BadRequest:
            raise Undeliverable(
                "Telegram refused it; check the bot's right to post there"
            ) from None
        except TimedOut:  # it may have arrived, and Telegram can neither tell us nor drop a repeat
            if self._has_timed_out:
                raise Undeliverable("Telegram twice took it and gave no answer") from None
            self._has_timed_out = True
            raise TryAgain from None
        except TelegramError:
            raise TryAgain from None

    async def _post(self, reply: Reply) -> str:
        text, entities = render(reply)
        keys = [InlineKeyboardButton(b.label, callback_data=b.data) for b in reply.buttons]
        sent = await self._bot.send_message(
            int(self.chat.id),
            text,
            entities=entities or None,
            message_thread_id=self._topic,
            link_preview_options=LinkPreviewOptions(is_disabled=True),
            reply_markup=InlineKeyboardMarkup(_rows(keys)) if keys else None,
            reply_parameters=ReplyParameters(self._quoted, allow_sending_without_reply=True)
            if self._quoted
            else None,
        )
        return str(sent.message_id)

    async def _answer_press(self, text: str | None = None) -> None:
        """A pressed button spins until it is answered."""
        if press := self._unanswered_press:
            self._unanswered_press = None
            toast = text and shorten(text, CallbackQueryLimit.ANSWER_CALLBACK_QUERY_TEXT_LENGTH)
            await optional(self._bot.answer_callback_query(press, toast), "answer a button")


def _rows(keys: list[InlineKeyboardButton]) -> list[list[InlineKeyboardButton]]:
    """Side by side if the labels fit a phone's width, since Telegram cuts those that don't."""
    return [keys] if sum(len(key.text) for key in keys) <= 30 else [[key] for key in keys]
