"""Replies, as Discord's messages and interaction responses."""

import asyncio
import re
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING, Any

import aiohttp
import discord

from bots.delivery import ADMINS_UNKNOWN, Outlet, TryAgain, Undeliverable, optional
from bots.text import shorten
from core.errors import ChinwagError
from core.events import Event, Message, Reply

if TYPE_CHECKING:
    from bots.discord.adapter import DiscordAdapter

MAX_LENGTH = 2_000
MAX_LABEL_LENGTH = 80
TIMEOUT_SECONDS = 60  # room for the library's own waits and retries
CANNOT_REPLY_WITHOUT_HISTORY = 160002

# Markdown, and `<`, which opens mentions, timestamps and emoji. In a link, escapes would show.
_MARKUP = re.compile(r"(?P<link>https?://\S+)|[\\*_~|`\[<]|(?:^|(?<=^ ))[>#-]", re.MULTILINE)
_LIVE = re.compile(r"@(?=everyone|here)|:(?=//)|\.(?=gg/|com/invite)", re.IGNORECASE)


def render(reply: Reply) -> str:
    text = reply.text if reply.is_fixed else _LIVE.sub("\\g<0>\N{ZERO WIDTH SPACE}", reply.text)
    return shorten(_MARKUP.sub(lambda match: match["link"] or f"\\{match[0]}", text), MAX_LENGTH)


class ChannelOutlet(Outlet):
    """Answers with an ordinary message."""

    def __init__(
        self,
        adapter: "DiscordAdapter",
        event: Event,
        author: discord.User | discord.Member | None = None,
        *,
        is_private: bool = False,
    ) -> None:
        super().__init__(event.chat, adapter.typing)
        self._adapter = adapter
        self._author = author
        self._is_private = is_private
        self._channel_id = int(getattr(event, "thread_id", None) or self.chat.id)
        self._quoted = event.id if isinstance(event, Message) and not self.chat.is_direct else None
        # Discord drops a repeat of the same nonce, so neither a retry nor a restart says it twice.
        self._nonce = getattr(event, "id", None) or secrets.token_hex(12)

    @property
    def hears_everything(self) -> bool:
        return self.chat.is_direct or self._adapter.client.intents.message_content

    @property
    def addressing_help(self) -> str:
        if self.chat.is_direct:
            return "Just write to me."
        if not self.hears_everything:
            return (
                "Mention me, or use /chat. A reply reaches me too, if its ping is on "
                "and it isn't to the result of a slash command."
            )
        if self.chat.id in self._adapter.account.channels:
            return "Just write: I answer every message in this channel."
        return "Mention me, reply to one of my messages, or use /chat."

    async def is_admin(self, user_id: str) -> bool:
        """An event carries its author's rights or roles, so Discord has just been asked."""
        if self.chat.server_id is None:
            return self.chat.is_direct
        member = self._author
        if not (isinstance(member, discord.Member) and member.id == int(user_id)):
            fetching = self._fetch_member(int(self.chat.server_id), int(user_id))
            if (member := await optional(fetching, "check an admin")) is None:
                raise ChinwagError(ADMINS_UNKNOWN)
        if (rights := member.resolved_permissions) is None:
            rights = member.guild_permissions
        return rights.manage_guild or rights.administrator

    async def _fetch_member(self, guild_id: int, user_id: int) -> discord.Member:
        guild = await self._adapter.client.fetch_guild(guild_id)
        return await guild.fetch_member(user_id)

    async def _type(self) -> None:
        if not self._is_shut_out():
            await self._adapter.client.http.send_typing(self._channel_id)

    async def _send_once(self, reply: Reply) -> str | None:
        if self._is_private and not self.chat.is_direct:
            raise Undeliverable("it is for one person's eyes, and their interaction has expired")
        if self._is_shut_out():
            raise Undeliverable("the bot may not post there; give it Send Messages")
        if self._adapter.client.is_closed():
            raise TryAgain
        channel = self._adapter.client.get_partial_messageable(self._channel_id)
        extras = _extras(reply)
        if self._quoted:
            extras["reference"] = discord.MessageReference(
                message_id=int(self._quoted), channel_id=channel.id, fail_if_not_exists=False
            )
        async with self._sending():
            sent = await channel.send(render(reply), nonce=self._nonce, **extras)
        return str(sent.id)

    def _is_shut_out(self) -> bool:
        """Once refused, wait for the right to post: Discord blocks an address that keeps trying."""
        if not self._adapter.refused.get(str(self._channel_id)):
            return False
        channel = self._adapter.client.get_channel(self._channel_id)
        if isinstance(channel, discord.Thread) and channel.parent:
            return not channel.permissions_for(channel.guild.me).send_messages_in_threads
        if isinstance(channel, discord.abc.GuildChannel):
            return not channel.permissions_for(channel.guild.me).send_messages
        return False

    @asynccontextmanager
    async def _sending(self) -> AsyncIterator[None]:
        """Limit the time, and sort each failure into TryAgain or Undeliverable."""
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                yield
        except discord.RateLimited as error:
            raise TryAgain(error.retry_after) from None
        except discord.HTTPException as error:
            if error.status == 429:  # from Cloudflare, which the library doesn't wait out
                raise TryAgain(float(error.response.headers.get("Retry-After", 5))) from None
            if error.status >= 500:
                raise TryAgain from None
            if error.code == CANNOT_REPLY_WITHOUT_HISTORY and self._quoted:
                self._quoted = None
                raise TryAgain(0.01) from None
            if error.status == 403:
                self._adapter.refused.put(str(self._channel_id), True)
            raise Undeliverable(
                f"Discord refused it (error {error.code}); check the bot's right to post there"
            ) from None
        except (aiohttp.ClientError, OSError):
            raise TryAgain from None


class InteractionOutlet(ChannelOutlet):
    """Answers a slash command or a button. Defers at once, as Discord waits only three seconds."""

    def __init__(
        self,
        adapter: "DiscordAdapter",
        event: Event,
        interaction: discord.Interaction,
        is_private: bool,
    ) -> None:
        super().__init__(adapter, event, interaction.user, is_private=is_private)
        self._interaction = interaction
        self._is_thinking = isinstance(event, Message)  # deferring a button shows nothing
        self._is_deferred_privately = is_private
        self._quoted = None
        self._deferral = asyncio.create_task(
            optional(interaction.response.defer(ephemeral=is_private), "defer an interaction")
        )

    async def show_typing(self) -> None:
        """The deferral shows that the bot is thinking."""

    async def close(self) -> None:
        if await self._deferral:
            await optional(self._stop_thinking(), "remove a placeholder")

    async def _send_once(self, reply: Reply) -> str | None:
        self._is_private |= reply.is_private
        if not await self._deferral:
            return await super()._send_once(reply)
        async with self._sending():
            if self._is_private and not self._is_deferred_privately:
                await self._stop_thinking()  # or the reply would take its public place
            sent = await self._interaction.followup.send(
                render(reply), wait=True, ephemeral=self._is_private, **_extras(reply)
            )
        self._is_thinking = False
        return str(sent.id)

    async def _stop_thinking(self) -> None:
        if self._is_thinking:
            with suppress(discord.NotFound):  # a moderator was quicker
                await self._interaction.delete_original_response()
            self._is_thinking = False


def _extras(reply: Reply) -> dict[str, Any]:
    if not reply.buttons:
        return {"suppress_embeds": True}
    view = discord.ui.View(timeout=None)
    for button in reply.buttons:
        label = shorten(button.label, MAX_LABEL_LENGTH)
        view.add_item(discord.ui.Button(label=label, custom_id=button.data))
    view.stop()  # presses arrive as interactions; the library would keep a live view for ever
    return {"suppress_embeds": True, "view": view}
