"""Listening to Discord's gateway."""

import asyncio
import logging
from typing import Any

import discord

from bots.accounts import DiscordAccount
from bots.adapter import Adapter
from bots.delivery import optional
from bots.discord.client import (
    INTENT_MEND,
    explained,
    invite_link,
    make_client,
    may_read_content,
)
from bots.discord.incoming import locate, to_edit, to_message, to_request
from bots.discord.outgoing import ChannelOutlet, InteractionOutlet
from bots.recent import Recent
from core.chat.commands import COMMANDS, Command
from core.chat.engine import Engine
from core.events import Deletion, Event, Joined, Left, Message

log = logging.getLogger(__name__)

SERVERS_AND_DIRECT_CHATS = [0, 1]


class DiscordAdapter(Adapter):
    """discord.py starts a task for each event, in order. Handlers offer before they first await,
    which keeps that order."""

    platform = "discord"

    def __init__(self, engine: Engine, account: DiscordAccount) -> None:
        super().__init__(engine)
        self.account = account
        self.client = make_client(account)
        self.refused: Recent[bool] = Recent(seconds=600)
        self._is_intent_refused = False
        self._shards_down: set[int] = set()

    async def _listen(self) -> None:
        with explained():
            await self._sign_in(make_client(self.account))
            shards = await self._wait_for_turn()
            wants_content = bool(self.account.channels) or may_read_content(self.client)
            reads_content = wants_content and not self._is_intent_refused
            if reads_content or shards > 1:
                await self._sign_in(
                    make_client(self.account, reads_content=reads_content, shards=shards)
                )
            await self._start(
                f"Discord: signed in as {self.client.user}. "
                f"Invite it with {invite_link(self.client)}"
            )
            try:
                await self.client.connect()
            except discord.PrivilegedIntentsRequired:
                self._is_intent_refused = True
                log.warning(
                    "Discord withholds message content, so the bot answers only what is "
                    "addressed to it, even in CHINWAG_DISCORD_CHANNELS. %s",
                    INTENT_MEND,
                )

    async def _sign_in(self, client: discord.Client) -> None:
        await self._disconnect()
        self.client = client
        self._shards_down.clear()
        for name in dir(self):
            if name.startswith("on_"):
                client.event(getattr(self, name))
        await client.login(self.account.token)

    async def _wait_for_turn(self) -> int:
        """Returns the number of shards that Discord asks for.

        Discord resets the token of a bot that starts too many sessions in a day, so in a crash
        loop the last tenth of them is spread over the time that is left.
        """
        answer = await optional(self.client.http.get_bot_gateway(), "ask how to shard")
        if answer is None:
            return 1
        shards, _, starts = answer
        if starts["remaining"] < starts["total"] / 10:
            seconds = starts["reset_after"] / 1000 / max(starts["remaining"] / shards, 1)
            self._report(
                "The bot has restarted so often that Discord would soon reset its token. "
                f"Waiting {seconds:.0f} seconds; look for the cause earlier in this log."
            )
            await asyncio.sleep(seconds)
        return shards

    async def _disconnect(self) -> None:
        await optional(self.client.close(), "close the connection")

    async def _register_commands(self) -> None:
        assert self.client.application_id is not None
        menu = [_menu_entry(command) for command in self.engine.commands(self.platform)]
        await self.client.http.bulk_upsert_global_commands(self.client.application_id, menu)

    def _outlet_for(self, event: Event) -> ChannelOutlet:
        return ChannelOutlet(self, event, is_private=_is_private(event))

    def _offer(self, event: Event | None) -> None:
        if event:
            self.dispatcher.offer(event, self._outlet_for(event))

    @property
    def _me(self) -> int:
        assert self.client.user is not None
        return self.client.user.id

    async def on_message(self, message: discord.Message) -> None:
        if event := to_message(message, self._me, self.account.channels):
            self.dispatcher.offer(event, ChannelOutlet(self, event, message.author))

    async def on_interaction(self, interaction: discord.Interaction) -> None:
        if (event := to_request(interaction)) is None:
            return
        if not self.engine.allows(event.chat):
            excuse = "My operator hasn't switched me on here."
            await optional(interaction.response.send_message(excuse, ephemeral=True), "decline")
            return
        self.dispatcher.offer(
            event, InteractionOutlet(self, event, interaction, _is_private(event))
        )

    async def on_raw_message_edit(self, edit: discord.RawMessageUpdateEvent) -> None:
        self._offer(to_edit(edit.message, self._me))

    async def on_raw_message_delete(self, deletion: discord.RawMessageDeleteEvent) -> None:
        await self._delete({deletion.message_id}, deletion.channel_id, deletion.guild_id)

    async def on_raw_bulk_message_delete(self, deletion: discord.RawBulkMessageDeleteEvent) -> None:
        await self._delete(deletion.message_ids, deletion.channel_id, deletion.guild_id)

    async def _delete(self, message_ids: set[int], channel_id: int, guild_id: int | None) -> None:
        channel = self.client.get_channel(channel_id)
        if guild_id and channel is None:  # an archived thread, which isn't cached
            channel = await optional(self.client.fetch_channel(channel_id), "look up a thread")
        chat, _ = locate(channel, channel_id, guild_id)
        self._offer(Deletion(chat, tuple(map(str, sorted(message_ids)))))

    async def on_guild_join(self, guild: discord.Guild) -> None:
        if channel := guild.system_channel:
            self._offer(Joined(locate(channel, channel.id, guild.id)[0]))

    async def on_guild_remove(self, guild: discord.Guild) -> None:
        chats = (locate(channel, channel.id, guild.id)[0] for channel in guild.channels)
        if chat := next(filter(self.engine.allows, chats), None):
            self._offer(Left(chat))

    async def on_connect(self) -> None:
        if not self._shards_down:
            self._report_well()

    async def on_resumed(self) -> None:
        await self.on_connect()

    async def on_disconnect(self) -> None:
        self._problem = "The connection to Discord's gateway dropped. Reconnecting."

    async def on_shard_disconnect(self, shard_id: int) -> None:
        self._shards_down.add(shard_id)

    async def on_shard_connect(self, shard_id: int) -> None:
        self._shards_down.discard(shard_id)
        await self.on_connect()

    async def on_shard_resumed(self, shard_id: int) -> None:
        await self.on_shard_connect(shard_id)

    async def on_error(self, event_name: str, *args: object) -> None:
        log.exception("Could not read a Discord event (%s).", event_name)


def _is_private(event: Event) -> bool:
    command = COMMANDS.get(event.command or "") if isinstance(event, Message) else None
    return command is not None and command.is_private


def _menu_entry(command: Command) -> Any:
    entry: dict[str, Any] = {
        "name": command.name,
        "description": command.description,
        "type": discord.AppCommandType.chat_input.value,
        "contexts": SERVERS_AND_DIRECT_CHATS,
    }
    if command.argument:
        entry["options"] = [
            {
                "name": command.argument,
                "description": command.argument_help or command.description,
                "type": discord.AppCommandOptionType.string.value,
                "required": command.needs_argument,
            }
        ]
    return entry
