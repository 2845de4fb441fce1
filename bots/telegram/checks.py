"""Checks of the Telegram set-up. They never poll, so they don't disturb a running bot."""

from collections.abc import AsyncIterator

from bots.accounts import TelegramAccount
from bots.delivery import optional
from bots.finding import Finding
from bots.telegram.client import Client, explained


async def check_telegram(account: TelegramAccount) -> AsyncIterator[Finding]:
    with explained():
        async with Client(account) as bot:
            me = bot.bot
            webhook = await optional(bot.get_webhook_info(), "look for a webhook")
    yield Finding("ok", f"The token is @{me.username}'s.")
    if me.can_read_all_group_messages:
        yield Finding("ok", "Privacy mode is off: in groups the bot hears plain mentions too.")
    else:
        yield Finding(
            "note",
            "Privacy mode is on: in groups the bot hears only commands and replies to it. For "
            "plain mentions, make it a group admin, or send /setprivacy to @BotFather, choose "
            "Disable, then remove the bot from each group and add it again.",
        )
    if me.can_join_groups is False:
        yield Finding("note", "The bot can't join groups. Send /setjoingroups to @BotFather.")
    if webhook and webhook.url:
        yield Finding(
            "note",
            "A webhook is set, and `chinwag serve` will remove it. "
            "If another program needs it, give Chinwag a bot of its own.",
        )
