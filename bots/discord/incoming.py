"""Discord's messages and interactions, as events."""

import re
from datetime import UTC, datetime
from typing import Any, cast

import discord

from bots.text import Said, remove_mention, split_command
from core.events import ButtonPress, Chat, Edit, Message

_SPEECH = (discord.MessageType.default, discord.MessageType.reply)
_QUOTATION = re.compile(r"^ *(?:>|>>>) ", re.MULTILINE)


def locate(channel: object, channel_id: int, guild_id: int | None) -> tuple[Chat, str | None]:
    """The chat and the thread. A thread belongs to the chat of the channel that holds it."""
    if guild_id is None:
        return Chat("discord", str(channel_id), is_direct=True), None
    if isinstance(channel, discord.Thread):
        return Chat("discord", str(channel.parent_id), server_id=str(guild_id)), str(channel_id)
    return Chat("discord", str(channel_id), server_id=str(guild_id)), None


def to_message(message: discord.Message, me: int, channels: frozenset[str]) -> Message | None:
    # Without the Message Content intent, what isn't meant for the bot arrives empty.
    if not message.content or not _is_speech(message):
        return None
    chat, thread_id = _place_of(message)
    reference = message.reference
    parent = reference.resolved if reference else None
    addressed = (
        chat.is_direct
        or any(user.id == me for user in message.mentions)
        or (isinstance(parent, discord.Message) and parent.author.id == me)
        or (not channels.isdisjoint((chat.id, thread_id)) and not _calls_everyone(message))
    )
    said = _read(message, me)
    if said.meant_for or (said.command and not addressed):
        return None
    return Message(
        chat,
        id=str(message.id),
        author_id=str(message.author.id),
        text=said.text,
        sent_at=datetime.now(UTC),  # Discord keeps no backlog, so nothing that arrives is stale
        addressed=addressed,
        command=said.command,
        thread_id=thread_id,
        reply_to_id=str(reference.message_id) if reference and reference.message_id else None,
        is_forwarded=_is_borrowed(message, said.text),
    )


def to_edit(message: discord.Message, me: int) -> Edit | None:
    if not _is_speech(message):
        return None
    text = _read(message, me).text
    return Edit(_place_of(message)[0], str(message.id), text, _is_borrowed(message, text))


def to_request(interaction: discord.Interaction) -> Message | ButtonPress | None:
    if interaction.channel_id is None:
        return None
    chat, thread_id = locate(interaction.channel, interaction.channel_id, interaction.guild_id)
    data = cast("dict[str, Any]", interaction.data)
    if interaction.type is discord.InteractionType.application_command:
        return Message(
            chat,
            id=str(interaction.id),
            author_id=str(interaction.user.id),
            text=" ".join(str(option["value"]) for option in data.get("options", ())).strip(),
            sent_at=datetime.now(UTC),
            addressed=True,
            command=data["name"],
            thread_id=thread_id,
        )
    if interaction.type is discord.InteractionType.component:
        return ButtonPress(
            chat,
            id=str(interaction.id),
            author_id=str(interaction.user.id),
            data=data["custom_id"],
            message_id=str(interaction.message.id) if interaction.message else None,
            thread_id=thread_id,
        )
    return None


def _is_speech(message: discord.Message) -> bool:
    return message.type in _SPEECH and not message.author.bot and not message.webhook_id


def _calls_everyone(message: discord.Message) -> bool:
    return "@everyone" in message.content or "@here" in message.content


def _place_of(message: discord.Message) -> tuple[Chat, str | None]:
    channel = message.channel
    guild_id = message.guild.id if message.guild else getattr(channel, "guild_id", None)
    return locate(channel, channel.id, guild_id)


def _read(message: discord.Message, me: int) -> Said:
    return split_command(remove_mention(message.content, f"<@!?{me}>"))


def _is_borrowed(message: discord.Message, text: str) -> bool:
    return bool(message.message_snapshots or _QUOTATION.search(text))
