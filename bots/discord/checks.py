"""Checks of the Discord set-up. They open no gateway session, so they use up no daily starts."""

from collections.abc import AsyncIterator

from bots.accounts import DiscordAccount
from bots.discord.client import INTENT_MEND, explained, invite_link, make_client, may_read_content
from bots.finding import Finding


async def check_discord(account: DiscordAccount) -> AsyncIterator[Finding]:
    with explained():
        async with make_client(account) as client:
            await client.login(account.token)
    yield Finding("ok", f"The token is {client.user}'s. Invite it with {invite_link(client)}")
    if may_read_content(client):
        yield Finding("ok", "The Message Content intent is on.")
    elif account.channels:
        yield Finding("FAIL", f"CHINWAG_DISCORD_CHANNELS needs message content. {INTENT_MEND}")
    else:
        yield Finding(
            "ok", "The Message Content intent is off; mentions and commands don't need it."
        )
    assert client.application is not None
    if client.application.interactions_endpoint_url:
        yield Finding(
            "FAIL",
            "Slash commands and buttons go to another server. Clear Interactions Endpoint URL "
            "under General Information in the Developer Portal.",
        )
    if not client.application.privacy_policy_url:
        yield Finding(
            "note",
            "Discord's terms ask for a privacy policy. Publish one, and set Privacy Policy URL "
            "under General Information in the Developer Portal.",
        )
