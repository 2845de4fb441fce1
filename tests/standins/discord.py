"""A stand-in for Discord's REST API and gateway."""

import asyncio
import json
import time
from collections import deque
from functools import partial

from aiohttp import web

from tests.standins import specs
from tests.standins.base import ALICE, Fault, Post, Server, as_json
from tests.standins.discord_rooms import (
    APPLICATION_ID,
    BOT_ID,
    HISTORY,
    OWNER,
    SEND,
    DiscordChannel,
    Guild,
    user,
)

TOKEN = "stand-in.discord.token"
MESSAGE_CONTENT_INTENT, MESSAGE_CONTENT_FLAG, EPHEMERAL = 1 << 15, 1 << 19, 1 << 6
HEARTBEAT, IDENTIFY, RESUME, INVALID_SESSION, HELLO, HEARTBEAT_ACK = 1, 2, 6, 9, 10, 11


class Refusal(Exception):
    def __init__(self, status, code):
        self.response = as_json({"code": code, "message": "Refused"}, status)


class Session:
    """One shard's stream of events, which outlives a dropped socket."""

    def __init__(self, id, intents, shard):
        self.id, self.intents, self.shard = id, intents, shard
        self.frames = deque(maxlen=2_000)
        self.sequence = 0
        self.socket = self.outbox = None

    def send(self, kind, data):
        self.sequence += 1
        frame = json.dumps({"op": 0, "t": kind, "s": self.sequence, "d": data})
        self.frames.append((self.sequence, frame))
        self.outbox.put_nowait(frame)


class Discord(Server):
    """Calls, for `fail` and `calls`, are named as in `_routes`."""

    platform = "discord"
    SEND = "send"

    def __init__(self, *, message_content=False, shards=1, **options):
        super().__init__(**options)
        self.message_content = message_content  # the switch in the Developer Portal
        self.shards = shards
        self.starts_left = 1_000
        self.application = {}  # further fields of the application
        self.menu = {}
        self.guilds = []
        self.sessions = {}  # shard id -> Session
        self.interactions = {}
        self._nonces = {}

    @property
    def env(self):
        return {
            "DISCORD_BOT_TOKEN": TOKEN,
            "CHINWAG_DISCORD_API_URL": f"http://127.0.0.1:{self.port}/api/v10",
            "CHINWAG_DISCORD_GATEWAY_URL": f"ws://127.0.0.1:{self.port}/gateway",
        }

    @property
    def is_connected(self):
        has_menu = self.menu or "commands" in self.missing
        return bool(has_menu) and sum(bool(s.socket) for s in self.sessions.values()) == self.shards

    @property
    def bot_reads_content(self):
        return any(s.intents & MESSAGE_CONTENT_INTENT for s in self.sessions.values())

    def direct(self, person=ALICE):
        return DiscordChannel(self, person=person)

    def channel(self, admins=(ALICE,), *, is_new_to_bot=False):
        """The first channel of a new server; `.guild.channel()` makes more."""
        guild = Guild(self, admins)
        self.guilds.append(guild)
        channel = DiscordChannel(self, guild=guild)
        availability = {} if is_new_to_bot else {"unavailable": False}
        self.dispatch("GUILD_CREATE", guild.payload | availability, guild)
        return channel

    group = channel  # for tests that run on either platform

    def snowflake(self):
        return (int(time.time() * 1000) - 1_420_070_400_000 << 22) + next(self._ids)

    def shard_of(self, guild):
        return (guild.id >> 22) % self.shards if guild else 0

    def dispatch(self, kind, data, guild=None):
        """With no session, the event is gone for good."""
        if session := self.sessions.get(self.shard_of(guild)):
            session.send(kind, data)

    async def drop_gateway(self, code=4000):
        for session in list(self.sessions.values()):
            if socket := session.socket:
                session.socket, session.outbox = None, asyncio.Queue()
                await socket.close(code=code)

    async def revoke(self):
        self.is_revoked = True
        await self.drop_gateway(4004)

    def forget_client(self):
        self.sessions.clear()

    async def _gateway(self, request):
        socket, outbox = web.WebSocketResponse(timeout=0.2), asyncio.Queue()
        await socket.prepare(request)

        async def write():
            while not socket.closed:
                await socket.send_str(await outbox.get())

        outbox.put_nowait(json.dumps({"op": HELLO, "d": {"heartbeat_interval": 41_250}}))
        writer = asyncio.create_task(write())
        try:
            async for frame in socket:
                op, data = frame.json()["op"], frame.json()["d"]
                if op == HEARTBEAT:
                    outbox.put_nowait(json.dumps({"op": HEARTBEAT_ACK}))
                elif op == RESUME:
                    self._resume(socket, outbox, data)
                elif op == IDENTIFY and (code := self._identify(socket, outbox, data)):
                    await socket.close(code=code)
        finally:
            writer.cancel()
            await asyncio.gather(writer, return_exceptions=True)
            for session in self.sessions.values():
                if session.socket is socket:
                    session.socket = None
        return socket

    def _identify(self, socket, outbox, data):
        """Returns a close code, or None if all is well."""
        self.calls["identify"] += 1
        self.starts_left -= 1
        shard, shards = data.get("shard", (0, 1))
        if data["token"] != TOKEN or self.is_revoked:
            return 4004
        if data["intents"] & MESSAGE_CONTENT_INTENT and not self.message_content:
            return 4014
        if shards != self.shards:
            return 4011
        session = self.sessions[shard] = Session(str(next(self._ids)), data["intents"], shard)
        session.socket, session.outbox = socket, outbox
        guilds = [guild for guild in self.guilds if self.shard_of(guild) == shard]
        ready = {
            "user": user(BOT_ID),
            "guilds": [{"id": str(guild.id), "unavailable": True} for guild in guilds],
            "session_id": session.id,
            "resume_gateway_url": self.env["CHINWAG_DISCORD_GATEWAY_URL"],
        }
        session.send("READY", ready | ({"shard": data["shard"]} if "shard" in data else {}))
        for guild in guilds:
            session.send("GUILD_CREATE", guild.payload | {"unavailable": False})
        return None

    def _resume(self, socket, outbox, data):
        self.calls["resume"] += 1
        session = next((s for s in self.sessions.values() if s.id == data["session_id"]), None)
        if session is None:
            outbox.put_nowait(json.dumps({"op": INVALID_SESSION, "d": False}))
            return
        session.socket, session.outbox = socket, outbox
        for sequence, frame in session.frames:
            if sequence > data["seq"]:
                outbox.put_nowait(frame)
        session.send("RESUMED", {})

    def _routes(self):
        webhook = "/webhooks/{webhook_id}/{webhook_token}"
        calls = {
            "me": ("GET", "/users/@me"),
            "application": ("GET", "/oauth2/applications/@me"),
            "sharding": ("GET", "/gateway/bot"),
            "commands": ("PUT", "/applications/{application_id}/commands"),
            "guild": ("GET", "/guilds/{guild_id}"),
            "member": ("GET", "/guilds/{guild_id}/members/{user_id}"),
            "channel": ("GET", "/channels/{channel_id}"),
            "typing": ("POST", "/channels/{channel_id}/typing"),
            "send": ("POST", "/channels/{channel_id}/messages"),
            "callback": ("POST", "/interactions/{interaction_id}/{interaction_token}/callback"),
            "follow_up": ("POST", webhook),
            "delete_original": ("DELETE", f"{webhook}/messages/@original"),
        }
        return [web.get("/gateway", self._gateway)] + [
            web.route(method, f"/api/v10{path}", partial(self._handle, call, path))
            for call, (method, path) in calls.items()
        ]

    def _failure(self, fault):
        body = {"code": 0, "message": "Failed", "retry_after": fault.retry_after, "global": False}
        return as_json(body, fault.status, {"Via": "1.1 google"})

    async def _handle(self, call, path, request):
        body = await request.json() if request.can_read_body else None
        if "_token}" not in path and request.headers.get("Authorization") != f"Bot {TOKEN}":
            return self._failure(Fault(401))
        if self.checks_specs:
            self.violations += specs.discord_request_faults(request.method, path, body)
        if (failure := await self._fault(call)) is not None:
            return failure
        try:
            result = getattr(self, f"_{call}")(body, **request.match_info)
        except Refusal as refusal:
            return refusal.response
        return web.Response(status=204) if result is None else as_json(result)

    def _require(self, condition, description):
        """For a rule that only a faulty bot would break."""
        if not condition:
            self.violations.append(description)
            raise Refusal(400, 50035)

    def _me(self, body):
        return user(BOT_ID)

    def _application(self, body):
        return {
            "id": str(APPLICATION_ID),
            "name": "Chinwag",
            "description": "",
            "icon": None,
            "bot_public": True,
            "bot_require_code_grant": False,
            "owner": user(OWNER),
            "verify_key": "0",
            "flags": MESSAGE_CONTENT_FLAG if self.message_content else 0,
        } | self.application

    def _sharding(self, body):
        starts = {"total": 1_000, "remaining": self.starts_left, "reset_after": 3_600_000}
        return {
            "url": self.env["CHINWAG_DISCORD_GATEWAY_URL"],
            "shards": self.shards,
            "session_start_limit": starts | {"max_concurrency": 1},
        }

    def _commands(self, body, application_id):
        self.menu = {command["name"]: command for command in body}
        return [command | {"id": "1", "application_id": application_id} for command in body]

    def _find_guild(self, guild_id):
        return next(guild for guild in self.guilds if guild.id == int(guild_id))

    def _guild(self, body, guild_id):
        payload = self._find_guild(guild_id).payload
        return {name: payload[name] for name in ("id", "name", "owner_id", "roles")}

    def _member(self, body, guild_id, user_id):
        return self._find_guild(guild_id).member(int(user_id))

    def _channel(self, body, channel_id):
        return self.rooms[int(channel_id)].payload

    def _writable(self, channel_id):
        room = self.rooms[int(channel_id)]
        if not room.allows(SEND):
            raise Refusal(403, 50007 if room.is_direct else 50013)
        return room

    def _typing(self, body, channel_id):
        self._writable(channel_id).times_typing += 1

    def _send(self, body, channel_id):
        room = self._writable(channel_id)
        if body.get("message_reference") and not room.allows(HISTORY):
            raise Refusal(403, 160002)
        nonce = body.get("nonce") if body.get("enforce_nonce") and self.keeps_history else None
        if nonce in self._nonces:
            return self._nonces[nonce]
        message = self._post(room, body)
        if nonce:
            self._nonces[nonce] = message
        return message

    def _callback(self, body, interaction_id, interaction_token):
        interaction = self.interactions[interaction_token]
        if time.monotonic() - interaction.made_at > 3:
            raise Refusal(404, 10062)
        self._require(not interaction.is_acknowledged, "interaction was answered already")
        data = body.get("data") or {}
        interaction.is_acknowledged = True
        interaction.is_ephemeral = bool(data.get("flags", 0) & EPHEMERAL)
        interaction.is_thinking = body["type"] == 5
        if body["type"] == 4:
            self._post(interaction.room, data, interaction.is_ephemeral)
        return {"interaction": {"id": interaction_id, "type": 2 if interaction.is_command else 3}}

    def _follow_up(self, body, webhook_id, webhook_token):
        interaction = self.interactions[webhook_token]
        self._require(interaction.is_acknowledged, "follow-up before the first response")
        is_private = bool(body.get("flags", 0) & EPHEMERAL)
        if interaction.is_thinking:  # it takes the placeholder's place, and its visibility
            interaction.is_thinking, is_private = False, interaction.is_ephemeral
        if not self.keeps_history:
            del self.interactions[webhook_token]
        return self._post(interaction.room, body, is_private, webhook_id=webhook_id)

    def _delete_original(self, body, webhook_id, webhook_token):
        interaction = self.interactions[webhook_token]
        self._require(interaction.is_thinking, "would delete a real message")
        interaction.is_thinking = False

    def _post(self, room, body, is_private=False, **fields):
        text = body.get("content", "")
        self._require(text.strip() and len(text) <= 2_000, "text is blank or too long")
        self._require(body.get("allowed_mentions", {}).get("parse") == [], "mentions are live")
        rows = body.get("components") or []
        buttons = {key["label"]: key["custom_id"] for row in rows for key in row["components"]}
        reply_to = int(body.get("message_reference", {}).get("message_id", 0)) or None
        message = room.message(BOT_ID, text) | fields
        room.receive(Post(int(message["id"]), text, message, body, buttons, reply_to, is_private))
        if not is_private:
            self.dispatch("MESSAGE_CREATE", message, room.guild)  # a bot hears itself
        return message
