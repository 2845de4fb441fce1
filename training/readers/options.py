"""The few choices that a file's content can't settle."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class ReadOptions:
    speaker: str | None = None  # learn only this person's replies
    chat: str | None = None  # the chat to take from a whole Telegram account, by name or id
    column: str | None = None  # the column that holds the headlines
    allow_discord: bool = False  # the operator holds Discord's permission to train on its text
