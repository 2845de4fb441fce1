"""A stand-in for Telegram's Bot API."""

import asyncio
import contextlib
import itertools
import json
import re
import time
from collections import deque
from http import HTTPStatus

from aiohttp import web

from tests.standins import specs
from tests.standins.base import ALICE, Fault, Post, Room, Server, as_json

TOKEN = "4242:stand-in-telegram-token"
USERNAME = "chinwag_bot"
BOT = {"id": 4242, "is_bot": True, "first_name": "Chinwag", "username": USERNAME}
ANONYMOUS_ADMIN = {"id": 1087968824, "is_bot": True, "first_name": "Group"}
_ADMIN_RIGHTS = """can_be_edited is_anonymous can_manage_chat can_delete_messages
    can_manage_video_chats can_restrict_members can_promote_members can_change_info
    can_invite_users can_post_stories can_edit_stories can_delete_stories"""


class Refusal(Exception):
    def __init__(self, status, description, **parameters):
        self.status = status
        self.body = {"ok": False, "error_code": status, "description": description}
        if parameters:
            self.body["parameters"] = parameters


def _user(id):
    return BOT if id == BOT["id"] else {"id": id, "is_bot": False, "first_name": f"User {id}"}


def _member(id, status):
    extra = {"administrator": dict.fromkeys(_ADMIN_RIGHTS.split(), False)}
    extra["kicked"] = {"until_date": 0}
    return {"user": _user(id), "status": status} | extra.get(status, {})


def _units(text):
    return len(text.encode("utf-16-le")) // 2


def _content(text):
    command = re.match(r"/\w+(@\w+)?", text, re.ASCII)
    entities = [{"type": "bot_command", "offset": 0, "length": command.end()}] if command else []
    return {"text": text} | ({"entities": entities} if entities else {})


class TelegramChat(Room):
    def __init__(self, server, id, kind, admins=()):
        super().__init__(server, id)
        self.payload = {"id": id, "type": kind}
        self.is_direct = kind == "private"
        self.admins = set(admins)
        self.bot_status = "member"
        self.bot_may_post = True
        self.successor = None
        self._bot_spoke_last = False
        self._message_ids = itertools.count(1)
        server.rooms[id] = self

    def say(self, text, by=None, *, reply_to=None, topic=None, age=0, **fields):
        """Write just this; privacy mode may hide it. `fields` go into Telegram's message."""
        message = self._message(by, topic, age) | _content(text) | fields
        if reply_to:
            message["reply_to_message"] = reply_to.payload
        if self._bot_sees(message):
            self.server.push(message=message)
        return Post(message["message_id"], text, message)

    def tell(self, text, by=None, **how):
        """Write it so that the bot gets it, privacy mode or not."""
        if not self.is_direct and text.startswith("/"):
            text = re.sub(r"^/\w+", rf"\g<0>@{USERNAME}", text, flags=re.ASCII)
        elif not self.is_direct and not how.get("reply_to"):
            text = f"@{USERNAME} {text}" if self._bot_sees_all else f"/chat@{USERNAME} {text}"
        return self.say(text, by, **how)

    def edit(self, post, text):
        kept = {name: value for name, value in post.payload.items() if name != "entities"}
        message = kept | _content(text) | {"edit_date": int(time.time())}
        if self._bot_sees(message):
            self.server.push(edited_message=message)

    async def press(self, post, label=None, by=None, *, data=None):
        """Press a button, and return what came of it: a toast, a message or None."""
        query_id = str(next(self.server._ids))
        answer = self.server._presses[query_id] = asyncio.get_running_loop().create_future()
        self.server.push(
            callback_query={
                "id": query_id,
                "from": self._person(by),
                "chat_instance": str(self.id),
                "data": data or post.button(label),
                "message": post.payload,
            }
        )
        if toast := await asyncio.wait_for(answer, 60):
            return Post(None, toast, is_private=True)
        return None if self._unread.empty() else await self.next_reply()

    def set_bot_status(self, status):
        """`kicked` is also what a block in a direct chat looks like."""
        was, self.bot_status = self.bot_status, status
        self.server.push(
            my_chat_member={
                "chat": self.payload,
                "from": self._person(None),
                "date": int(time.time()),
                "old_chat_member": _member(BOT["id"], was),
                "new_chat_member": _member(BOT["id"], status),
            }
        )

    def add_bot(self):
        self.bot_status = "left"
        self.set_bot_status("member")
        self.server.push(message=self._message(None) | {"new_chat_members": [BOT]})

    def become_supergroup(self):
        new = self.successor = self.server.group(self.admins)
        self.server.push(message=self._message(None) | {"migrate_to_chat_id": new.id})
        self.server.push(message=new._message(None) | {"migrate_from_chat_id": self.id})
        return new

    def _person(self, by):
        return _user(self.id if self.is_direct else by or ALICE)

    def _message(self, by, topic=None, age=0):
        message = {
            "message_id": next(self._message_ids),
            "date": int(time.time() - age),
            "chat": self.payload,
            "from": self._person(by),
        }
        return message | ({"message_thread_id": topic, "is_topic_message": True} if topic else {})

    @property
    def _bot_sees_all(self):
        return self.is_direct or not self.server.privacy_mode or self.bot_status == "administrator"

    def _bot_sees(self, message):
        if self.bot_status in ("left", "kicked"):
            return False
        if self._bot_sees_all or message.get("reply_to_message", {}).get("from") == BOT:
            return True
        if command := re.match(r"/\w+(?:@(\w+))?", message["text"], re.ASCII):
            return command[1].lower() == USERNAME if command[1] else self._bot_spoke_last
        return False


class Telegram(Server):
    platform = "telegram"
    SEND = "sendMessage"

    def __init__(self, *, privacy_mode=True, **options):
        super().__init__(**options)
        self.privacy_mode = privacy_mode
        self.has_webhook = False
        self.menus = {}  # scope -> command names
        self.unconfirmed = deque()
        self.update_ids = itertools.count(500_000)
        self._presses = {}
        self._news = asyncio.Event()
        self._latest_poll = None

    @property
    def env(self):
        url = f"http://127.0.0.1:{self.port}"
        return {"TELEGRAM_BOT_TOKEN": TOKEN, "CHINWAG_TELEGRAM_API_URL": url}

    @property
    def is_connected(self):
        return self._latest_poll is not None

    def direct(self, person=ALICE):
        return self.rooms.get(person) or TelegramChat(self, person, "private")

    def group(self, admins=(ALICE,), kind="supergroup"):
        base = 1_000_000_000_000 if kind == "supergroup" else 5_000
        return TelegramChat(self, -base - next(self._ids), kind, admins)

    def push(self, *, is_checked=True, **payload):
        update = {"update_id": next(self.update_ids)} | payload
        if self.checks_specs and is_checked:
            self.violations += specs.telegram_update_faults(update)
        self.unconfirmed.append(update)
        self._news.set()

    def forget_client(self):
        self._latest_poll = None

    async def revoke(self):
        self.is_revoked = True
        self._news.set()

    def _routes(self):
        return [web.post("/bot{token}/{method}", self._handle)]

    def _failure(self, fault):
        parameters = {"retry_after": fault.retry_after} if fault.retry_after else {}
        refusal = Refusal(fault.status, HTTPStatus(fault.status).phrase, **parameters)
        return as_json(refusal.body, fault.status)

    async def _handle(self, request):
        method, form = request.match_info["method"], dict(await request.post())
        if request.match_info["token"] != TOKEN:
            return self._failure(Fault(401))
        if self.checks_specs:
            self.violations += specs.telegram_request_faults(method, form)
        if (failure := await self._fault(method)) is not None:
            return failure
        try:
            return as_json({"ok": True, "result": await getattr(self, f"_{method}")(form)})
        except Refusal as refusal:
            return as_json(refusal.body, refusal.status)

    def _require(self, condition, description):
        """For a rule that only a faulty bot would break."""
        if not condition:
            self.violations.append(description)
            raise Refusal(400, f"Bad Request: {description}")

    def _chat(self, form):
        chat = self.rooms[int(form["chat_id"])]
        if chat.successor:
            raise Refusal(400, "Bad Request: upgraded", migrate_to_chat_id=chat.successor.id)
        if chat.bot_status in ("left", "kicked"):
            raise Refusal(403, "Forbidden: bot was blocked or kicked")
        return chat

    async def _getMe(self, form):
        return BOT | {"can_join_groups": True, "can_read_all_group_messages": not self.privacy_mode}

    async def _getWebhookInfo(self, form):
        url = "https://example.org/hook" if self.has_webhook else ""
        return {"url": url, "has_custom_certificate": False, "pending_update_count": 0}

    async def _deleteWebhook(self, form):
        self._require(form.get("drop_pending_updates") != "true", "would drop the backlog")
        self.has_webhook = False
        return True

    async def _getUpdates(self, form):
        if self.has_webhook:
            raise Refusal(409, "Conflict: can't use getUpdates method while webhook is active")
        while self.unconfirmed and self.unconfirmed[0]["update_id"] < int(form.get("offset", 0)):
            self.unconfirmed.popleft()
        self._latest_poll = this_poll = object()
        self._news.set()  # ends any earlier poll
        if not self.unconfirmed:
            self._news = asyncio.Event()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._news.wait(), int(form.get("timeout", 0)))
        if self._latest_poll is not this_poll:
            raise Refusal(409, "Conflict: terminated by other getUpdates request")
        return list(itertools.islice(self.unconfirmed, int(form.get("limit", 100))))

    async def _sendMessage(self, form):
        chat, text = self._chat(form), form["text"]
        if not chat.bot_may_post:
            raise Refusal(400, "Bad Request: not enough rights to send text messages to the chat")
        request = {k: v if k in ("text", "parse_mode") else json.loads(v) for k, v in form.items()}
        rows = request.get("reply_markup", {}).get("inline_keyboard", [])
        buttons = {key["text"]: key["callback_data"] for row in rows for key in row}
        self._require(text.strip() and len(text) <= 4096, "text is blank or too long")
        self._require(all(0 < len(d.encode()) <= 64 for d in buttons.values()), "bad button data")
        ends = [entity["offset"] + entity["length"] for entity in request.get("entities", [])]
        self._require(max(ends, default=0) <= _units(text), "entity is out of bounds")
        message = chat._message(None, request.get("message_thread_id"))
        message |= {"from": BOT, "text": text}
        reply_to = request.get("reply_parameters", {}).get("message_id")
        chat._bot_spoke_last = True
        chat.receive(Post(message["message_id"], text, message, request, buttons, reply_to))
        return message

    async def _sendChatAction(self, form):
        self._chat(form).times_typing += 1
        return True

    async def _answerCallbackQuery(self, form):
        self._require(len(form.get("text", "")) <= 200, "toast is too long")
        self._require(form["callback_query_id"] in self._presses, "query was answered already")
        self._presses.pop(form["callback_query_id"]).set_result(form.get("text"))
        return True

    async def _getChatMember(self, form):
        chat, id = self._chat(form), int(form["user_id"])
        if id == BOT["id"]:
            return _member(id, chat.bot_status)
        return _member(id, "administrator" if id in chat.admins else "member")

    async def _setMyCommands(self, form):
        commands = json.loads(form["commands"])
        for command in commands:
            self._require(re.fullmatch("[a-z0-9_]{1,32}", command["command"]), "bad command")
            self._require(0 < len(command["description"]) <= 256, "bad description")
        scope = json.loads(form.get("scope", "{}")).get("type", "default")
        self.menus[scope] = [command["command"] for command in commands]
        return True
