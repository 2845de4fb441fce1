"""discord.py's clients, with the bot's manners declared, and their failures put into words."""

from collections.abc import Iterator
from contextlib import contextmanager

import aiohttp
import discord
import yarl
from discord.gateway import DiscordWebSocket
from discord.http import Ratelimit, Route

from bots.accounts import DiscordAccount
from bots.adapter import Refused
from core.errors import ChinwagError

AUTHENTICATION_FAILED = 4004
BUCKET_IDLE_SECONDS = 1.0
INTENT_MEND = (
    "Switch on Message Content Intent under Bot in the Discord Developer Portal, and start again."
)


def make_client(
    account: DiscordAccount, *, reads_content: bool = False, shards: int = 1
) -> discord.Client:
    # discord.py has no options for these three, which is why its version is pinned.
    if account.api_url:
        Route.BASE = account.api_url
    if account.gateway_url:
        DiscordWebSocket.DEFAULT_GATEWAY = yarl.URL(account.gateway_url)
    Ratelimit.is_inactive = _is_spent  # type: ignore[method-assign, assignment]
    discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False
    kind = discord.AutoShardedClient if shards > 1 else discord.Client
    return kind(
        intents=discord.Intents(guilds=True, messages=True, message_content=reads_content),
        allowed_mentions=discord.AllowedMentions.none(),
        max_messages=None,
        max_ratelimit_timeout=30.0,
        shard_count=shards if shards > 1 else None,
    )


def _is_spent(bucket: Ratelimit) -> bool:
    """Whether a channel's rate limit can be forgotten, which it can once its window has passed.

    The library keeps each for five minutes, and looks through them all whenever it adds one.
    """
    return (
        bucket._loop.time() - bucket._last_request > BUCKET_IDLE_SECONDS
        and not (bucket.outgoing or bucket._pending_requests)
        and (bucket.expires is None or bucket.is_expired())
    )


def may_read_content(client: discord.Client) -> bool:
    """Whether the Message Content intent is switched on in the Developer Portal."""
    flags = client.application_flags
    return flags.gateway_message_content or flags.gateway_message_content_limited


def invite_link(client: discord.Client) -> str:
    assert client.application_id is not None
    needed = discord.Permissions(
        view_channel=True,
        send_messages=True,
        send_messages_in_threads=True,
        read_message_history=True,
    )
    return discord.utils.oauth_url(client.application_id, permissions=needed)


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except (discord.DiscordException, aiohttp.ClientError, OSError) as error:
        if isinstance(error, discord.LoginFailure) or (
            isinstance(error, discord.ConnectionClosed) and error.code == AUTHENTICATION_FAILED
        ):
            raise Refused(
                "Discord rejected the token: it is wrong or was revoked. Reset it under Bot in "
                "the Developer Portal, set DISCORD_BOT_TOKEN and start again."
            ) from None
        raise ChinwagError(
            f"Discord can't be reached ({type(error).__name__}). "
            "If this lasts, check the network and CHINWAG_DISCORD_API_URL."
        ) from error
