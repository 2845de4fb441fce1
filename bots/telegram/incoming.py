"""Telegram's updates, as events."""

import re

import telegram
from telegram import ChatMember, MessageEntity, Update, User

from bots.text import Said, remove_mention, split_command
from core.chat.commands import COMMANDS
from core.events import ButtonPress, Chat, Edit, Event, Joined, Left, Message, Moved

_QUOTATIONS = (MessageEntity.BLOCKQUOTE, MessageEntity.EXPANDABLE_BLOCKQUOTE)
_ABSENT = (ChatMember.LEFT, ChatMember.BANNED)


def to_event(update: Update, me: User) -> Event | None:
    if update.effective_chat is None or update.effective_chat.type == telegram.Chat.CHANNEL:
        return None
    chat = Chat("telegram", str(update.effective_chat.id), update.effective_chat.type == "private")
    if message := update.message:
        return _service_event(chat, message, me) or _message(chat, message, me)
    if edited := update.edited_message:
        return Edit(chat, str(edited.message_id), _read(edited, me).text, _is_borrowed(edited))
    if (query := update.callback_query) and query.message:
        return ButtonPress(
            chat,
            id=query.id,
            author_id=str(query.from_user.id),
            data=query.data or "",
            message_id=str(query.message.message_id),
            thread_id=_topic(query.message),
        )
    if change := update.my_chat_member:
        was, now = change.old_chat_member.status, change.new_chat_member.status
        if now in _ABSENT:
            return Left(chat)
        return Joined(chat) if was in _ABSENT and not chat.is_direct else None
    return None


def _service_event(chat: Chat, message: telegram.Message, me: User) -> Joined | Moved | None:
    if new_id := message.migrate_to_chat_id:
        return Moved(chat, Chat("telegram", str(new_id)))
    if old_id := message.migrate_from_chat_id:
        return Moved(Chat("telegram", str(old_id)), chat)
    if message.group_chat_created or me in message.new_chat_members:
        return Joined(chat)
    return None


def _message(chat: Chat, message: telegram.Message, me: User) -> Message | None:
    # Anonymous admins and channels post through a dummy user, which is marked as a bot.
    author = None if message.sender_chat else message.from_user
    raw = message.text or message.caption
    if not raw or (author and author.is_bot):
        return None
    said = _read(message, me)
    if said.meant_for not in (None, (me.username or "").lower()):
        return None
    parent = message.reply_to_message
    if parent and parent.forum_topic_created:  # every message in a topic "replies" to its start
        parent = None
    return Message(
        chat,
        id=str(message.message_id),
        author_id=str(author.id) if author else None,
        text=said.text,
        sent_at=message.date,
        addressed=bool(
            chat.is_direct
            or said.command in COMMANDS  # any other may be another bot's
            or said.meant_for
            or (parent and parent.from_user == me)
            or re.search(_mention(me), raw, re.ASCII | re.IGNORECASE)
        ),
        command=said.command,
        thread_id=_topic(message),
        reply_to_id=str(parent.message_id) if parent else None,
        is_forwarded=_is_borrowed(message),
    )


def _read(message: telegram.Message, me: User) -> Said:
    text = remove_mention(message.text or message.caption or "", _mention(me))
    return Said(text) if _is_relayed(message) else split_command(text)


def _is_relayed(message: telegram.Message) -> bool:
    """Someone else's words, so an /optin or /forgetme among them is not the sender's."""
    return bool(message.forward_origin or message.is_automatic_forward or message.via_bot)


def _is_borrowed(message: telegram.Message) -> bool:
    entities = message.entities or message.caption_entities
    return _is_relayed(message) or any(entity.type in _QUOTATIONS for entity in entities)


def _mention(me: User) -> str:
    return rf"(?<!\w)@{me.username}\b"


def _topic(message: telegram.MaybeInaccessibleMessage) -> str | None:
    """Plain reply threads have a thread id too, but can't be sent to."""
    if isinstance(message, telegram.Message) and message.is_topic_message:
        return str(message.message_thread_id)
    return None
