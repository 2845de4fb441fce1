"""Local servers that play Telegram and Discord, and a `chinwag serve` process to point at them.

    async with Telegram() as telegram, Discord() as discord, Service(telegram, discord):
        group = telegram.group(admins=[ALICE])          # or discord.channel(...), or .direct()
        reply = await group.ask("hello", by=BOB)        # addressed in a way that works there
        await group.press(reply, "👍")
        await group.ask("/teach ping => pong")

They deliver only what the real platform would, and refuse what it would refuse. Where the
platforms' specs are at hand, a request that breaks them fails the test when the server closes.
"""

from tests.standins.base import ALICE, BOB, Post, Room, eventually
from tests.standins.discord import Discord
from tests.standins.service import Service
from tests.standins.telegram import Telegram

__all__ = ["ALICE", "BOB", "Discord", "Post", "Room", "Service", "Telegram", "eventually"]
