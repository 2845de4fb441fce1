"""Polling Telegram, so that an update is confirmed only once it is committed."""

import asyncio
import logging

from telegram import (
    BotCommandScopeAllChatAdministrators,
    BotCommandScopeAllGroupChats,
    ChatMember,
    Update,
)
from telegram.error import RetryAfter

from bots.accounts import TelegramAccount
from bots.adapter import Adapter
from bots.delivery import optional
from bots.recent import Recent
from bots.telegram.client import Client, SecondPoller, explained, seconds_to_wait
from bots.telegram.incoming import to_event
from bots.telegram.outgoing import TelegramOutlet
from core.chat.engine import Engine
from core.events import Event, Joined, Moved

log = logging.getLogger(__name__)

POLL_SECONDS = 25


class TelegramAdapter(Adapter):
    platform = "telegram"

    def __init__(self, engine: Engine, account: TelegramAccount) -> None:
        super().__init__(engine)
        self.bot = Client(account)
        self.bot_is_admin: Recent[bool] = Recent(seconds=600)
        self.shut_out: Recent[bool] = Recent(seconds=600)
        self._greeted: Recent[bool] = Recent(seconds=10)
        self._offset: int | None = None
        self._is_contested = False

    def offer(self, event: Event) -> None:
        # A join comes as two updates, and becoming a supergroup looks like a third.
        if isinstance(event, Joined | Moved):
            chat = event.to if isinstance(event, Moved) else event.chat
            if isinstance(event, Joined) and self._greeted.get(chat.id):
                return
            self._greeted.put(chat.id, True)
        self.dispatcher.offer(event, self._outlet_for(event))

    async def _listen(self) -> None:
        try:
            with explained():
                await self.bot.initialize()
                await optional(self.bot.delete_webhook(), "remove the webhook")
                name = self.bot.username
                await self._start(f"Telegram: signed in as @{name}, at https://t.me/{name}")
                while True:
                    await self._poll()
        except SecondPoller:
            self._is_contested = True
            raise

    async def _poll(self) -> None:
        # A quick poll shows recovery at once, but only a full one shows that a rival has gone.
        seconds = 0 if self._problem and not self._is_contested else POLL_SECONDS
        try:
            batch = await self.bot.poll(self._offset, seconds)
        except RetryAfter as error:
            await asyncio.sleep(seconds_to_wait(error))
            return
        self._is_contested = False
        self._report_well()
        for payload in batch:
            try:
                await self._take(Update.de_json(payload, self.bot))
            except Exception:
                log.exception("Skipped an update from Telegram that can't be read.")
        await self.dispatcher.committed()
        # No offset once all is confirmed: after an idle week, ids start again and may be lower.
        self._offset = batch[-1]["update_id"] + 1 if batch else None

    async def _take(self, update: Update) -> None:
        self._note_standing(update)
        if event := to_event(update, self.bot.bot):
            self.offer(event)
        elif update.callback_query:  # from no known message
            await optional(update.callback_query.answer(), "answer a button")

    def _note_standing(self, update: Update) -> None:
        if change := update.my_chat_member:
            chat_id, status = str(change.chat.id), change.new_chat_member.status
            self.bot_is_admin.put(chat_id, status == ChatMember.ADMINISTRATOR)
            self.shut_out.put(chat_id, status in (ChatMember.LEFT, ChatMember.BANNED))
        elif update.effective_chat:
            self.shut_out.drop(str(update.effective_chat.id))

    async def _disconnect(self) -> None:
        await self.bot.shutdown()

    async def _register_commands(self) -> None:
        commands = self.engine.commands(self.platform)
        everything = [(c.name, c.description) for c in commands]
        for_members = [(c.name, c.description) for c in commands if not c.is_admin]
        await self.bot.set_my_commands(everything)
        await self.bot.set_my_commands(for_members, BotCommandScopeAllGroupChats())
        await self.bot.set_my_commands(everything, BotCommandScopeAllChatAdministrators())

    def _outlet_for(self, event: Event) -> TelegramOutlet:
        return TelegramOutlet(self, event)
