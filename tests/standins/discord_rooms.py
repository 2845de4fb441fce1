"""What people do on the Discord stand-in, and what its gateway says about it."""

import re
import time
from dataclasses import dataclass, field

from tests.standins.base import ALICE, Post, Room

BOT_ID = APPLICATION_ID = 777_000_000_000_000_001
MENTION = f"<@{BOT_ID}>"
OWNER = 1
MANAGE_GUILD, VIEW, SEND, HISTORY, SEND_IN_THREADS = 1 << 5, 1 << 10, 1 << 11, 1 << 16, 1 << 38
EVERYDAY_RIGHTS = VIEW | SEND | HISTORY | SEND_IN_THREADS
DIRECT, THREAD = 1, 11


def user(id):
    name = "chinwag" if id == BOT_ID else f"user{id}"
    return {"id": str(id), "username": name, "discriminator": "0", "avatar": None} | (
        {"bot": True} if id == BOT_ID else {}
    )


@dataclass
class Interaction:
    room: "DiscordChannel"
    is_command: bool
    made_at: float = field(default_factory=time.monotonic)
    is_acknowledged: bool = False
    is_ephemeral: bool = False
    is_thinking: bool = False


class Guild:
    def __init__(self, server, admins):
        self.server = server
        self.id = server.snowflake()
        self.admin_role = server.snowflake()
        self.admins = set(admins)
        self.channels = []

    def channel(self):
        channel = DiscordChannel(self.server, guild=self)
        self.server.dispatch("CHANNEL_CREATE", channel.payload, self)
        return channel

    def member(self, id):
        roles = [str(self.admin_role)] if id in self.admins else []
        return {"user": user(id), "roles": roles, "flags": 0}

    @property
    def payload(self):
        listed = [channel for channel in self.channels if not channel.is_archived]
        return {
            "id": str(self.id),
            "name": "Server",
            "owner_id": str(OWNER),
            "member_count": 5,
            "members": [self.member(BOT_ID)],
            "system_channel_id": str(self.channels[0].id) if self.channels else None,
            "roles": [
                {"id": str(self.id), "name": "@everyone", "permissions": str(EVERYDAY_RIGHTS)},
                {"id": str(self.admin_role), "name": "Admins", "permissions": str(MANAGE_GUILD)},
            ],
            "channels": [channel.payload for channel in listed if not channel.parent],
            "threads": [channel.payload for channel in listed if channel.parent],
        }


class DiscordChannel(Room):
    """A direct chat, a server's channel or a thread."""

    def __init__(self, server, *, guild=None, parent=None, person=None):
        super().__init__(server, server.snowflake())
        self.guild = guild
        self.parent = parent
        self.person = person
        self.is_direct = guild is None
        self.is_archived = False
        self.denied = 0
        server.rooms[self.id] = self
        if guild:
            guild.channels.append(self)

    def say(self, text, by=None, *, reply_to=None, ping=True, **fields):
        """Write just this; without the intent the bot may get it empty."""
        message = self.message(self.person or by or ALICE, text) | fields
        if reply_to:
            message["type"] = 19
            message["message_reference"] = {"message_id": str(reply_to.id), **self._place}
            message["referenced_message"] = reply_to.payload
            if ping and "webhook_id" not in reply_to.payload:
                message["mentions"].append(reply_to.payload["author"])
        self._announce("MESSAGE_CREATE", message)
        return Post(int(message["id"]), text, message)

    def tell(self, text, by=None, **how):
        """Write it so that the bot gets it: as a slash command, or with a mention."""
        if text.startswith("/"):
            return self._use_command(*text[1:].split(" ", 1), by=by)
        is_addressed = self.is_direct or how.get("reply_to")
        return self.say(text if is_addressed else f"{MENTION} {text}", by, **how)

    def edit(self, post, text):
        self._announce("MESSAGE_UPDATE", post.payload | {"content": text})

    def delete(self, *posts):
        ids = [str(post.id) for post in posts]
        if len(ids) == 1:
            self.server.dispatch("MESSAGE_DELETE", {"id": ids[0]} | self._place, self.guild)
        else:
            self.server.dispatch("MESSAGE_DELETE_BULK", {"ids": ids} | self._place, self.guild)

    async def press(self, post, label=None, by=None, *, data=None):
        """Press a button, and return the reply. Forged `data` may get none, so none is awaited."""
        button = {"custom_id": data or post.button(label), "component_type": 2}
        self._interact(by, type=3, data=button, message=post.payload)
        return None if data else await self.next_reply()

    def thread(self):
        thread = DiscordChannel(self.server, guild=self.guild, parent=self)
        self.server.dispatch("THREAD_CREATE", thread.payload, self.guild)
        return thread

    def archive(self):
        self.is_archived = True
        self.server.dispatch("THREAD_UPDATE", self.payload, self.guild)

    def deny(self, rights):
        """Take these rights from the bot here, and give back any others."""
        self.denied = rights
        self.server.dispatch("CHANNEL_UPDATE", self.payload, self.guild)

    def allows(self, right):
        if self.parent:
            return self.parent.allows(SEND_IN_THREADS if right == SEND else right)
        return not self.denied & right

    def message(self, author, text):
        message = {
            "id": str(self.server.snowflake()),
            "type": 0,
            "content": text,
            "author": user(author),
            "mentions": [user(int(id)) for id in re.findall(r"<@!?(\d+)>", text)],
            "mention_roles": [],
            "mention_everyone": "@everyone" in text,
        } | self._place
        return message | ({"member": self.guild.member(author)} if self.guild else {})

    @property
    def payload(self):
        if self.is_direct:
            return {"id": str(self.id), "type": DIRECT}
        channel = {"id": str(self.id), "guild_id": str(self.guild.id), "name": "general"}
        if not self.parent:
            overwrite = {"id": str(BOT_ID), "type": 1, "allow": "0", "deny": str(self.denied)}
            return channel | {"type": 0, "position": 0, "permission_overwrites": [overwrite]}
        return channel | {
            "type": THREAD,
            "parent_id": str(self.parent.id),
            "owner_id": str(ALICE),
            "message_count": 0,
            "member_count": 1,
            "thread_metadata": {
                "archived": self.is_archived,
                "auto_archive_duration": 60,
                "archive_timestamp": "2026-01-01T00:00:00+00:00",
            },
        }

    @property
    def _place(self):
        return {"channel_id": str(self.id)} | (
            {"guild_id": str(self.guild.id)} if self.guild else {}
        )

    def _announce(self, kind, message):
        is_readable = (
            self.is_direct
            or self.server.bot_reads_content
            or user(BOT_ID) in (message["author"], *message["mentions"])
        )
        self.server.dispatch(
            kind, message if is_readable else message | {"content": ""}, self.guild
        )

    def _use_command(self, name, text="", *, by):
        """A client offers only the commands that are registered, with their options."""
        option = self.server.menu[name].get("options", [None])[0]
        assert option or not text, f"/{name} takes no text"
        assert text or not (option and option["required"]), f"/{name} needs text"
        options = [{"name": option["name"], "type": 3, "value": text}] if text else []
        data = {"id": "1", "name": name, "type": 1, "options": options}
        return Post(self._interact(by, type=2, data=data), text)

    def _interact(self, by, **fields):
        id, person = self.server.snowflake(), self.person or by or ALICE
        self.server.interactions[f"token-{id}"] = Interaction(self, fields["type"] == 2)
        who = {"user": user(person)}
        if self.guild:
            rights = EVERYDAY_RIGHTS | (MANAGE_GUILD if person in self.guild.admins else 0)
            who = {"member": self.guild.member(person) | {"permissions": str(rights)}}
        interaction = {
            "id": str(id),
            "application_id": str(APPLICATION_ID),
            "token": f"token-{id}",
            "version": 1,
            "attachment_size_limit": 10_000_000,
            "channel": self.payload,
        }
        self.server.dispatch(
            "INTERACTION_CREATE", interaction | self._place | who | fields, self.guild
        )
        return id
