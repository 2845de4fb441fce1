"""How to sign in to each platform. Importable without the platforms' libraries."""

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class TelegramAccount:
    token: str = field(repr=False)
    api_url: str


@dataclass(frozen=True, slots=True)
class DiscordAccount:
    token: str = field(repr=False)
    api_url: str | None = None
    gateway_url: str | None = None
    channels: frozenset[str] = frozenset()  # where every message is answered
