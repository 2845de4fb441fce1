"""/settings: how the bot behaves in one chat."""

import re
from dataclasses import replace
from typing import Any

from core.chat.commands.privacy import invitation
from core.chat.commands.request import Answer, Request, fixed
from core.chat.commands.talk import decoding_for
from core.errors import ChinwagError

SWITCH = {"on": True, "yes": True, "true": True, "off": False, "no": False, "false": False}
NAMES = {  # as typed, without spaces or dashes
    "chance": "chance",
    "replychance": "chance",
    "listen": "listen",
    "temperature": "temperature",
    "buttons": "buttons",
    "teach": "members_teach",
    "membersteach": "members_teach",
}
STEPS_TO_HEAR = {
    "telegram": "For that I must hear ordinary messages, which Telegram's privacy mode hides. "
    "Make me an admin here, or have my operator send /setprivacy to BotFather, choose Disable, "
    "and then remove me from this group and add me again.",
    "discord": "For that I must hear ordinary messages, which needs the Message Content intent. "
    "My operator can switch it on in the Developer Portal, under Bot, Privileged Gateway Intents, "
    "and restart me.",
}


async def settings(request: Request) -> Answer:
    if not request.text:
        return fixed(_overview(request))
    *name, typed = re.split(r"[\s=:]+", request.text.lower().rstrip(" =:"))
    field = NAMES.get(re.sub(r"[_-]", "", "".join(name)))
    if field is None:
        raise ChinwagError(f"Write /settings NAME VALUE.\n{_overview(request)}")
    value = _parse(field, typed)
    needs_hearing = field in ("chance", "listen") and value
    if needs_hearing and request.chat.is_direct:
        raise ChinwagError("That is for groups: here, every message is said to me.")
    if field == "listen" and value and not request.may_learn:
        raise ChinwagError("I don't learn from Discord, so there is nothing to listen for.")

    changed = replace(request.record.settings, **{field: value})
    await request.store.chats.configure(request.chat, changed)
    request = replace(request, record=replace(request.record, settings=changed))
    words, buttons = invitation(request) if field == "listen" and value else ("", ())
    is_deaf = needs_hearing and not request.port.hears_everything
    steps = STEPS_TO_HEAR[request.chat.platform] if is_deaf else ""
    lines = [f"Saved. {_lines(request)[field]}", steps, words]
    return fixed("\n\n".join(filter(None, lines)), *buttons)


def _parse(field: str, typed: str) -> Any:
    if field == "temperature":
        if typed == "default":
            return None
        if (value := _number(typed)) is None or value > 2:
            raise ChinwagError("The temperature is a number from 0 to 2, or default.")
        return value
    if field == "chance":
        value = 0 if typed == "off" else _number(typed.removesuffix("%"))
        if value is None or value > 100:
            raise ChinwagError("The chance is a percentage, such as 5%.")
        if value == 1 and not typed.endswith("%"):
            raise ChinwagError("Write 1% for seldom, or 100% for every message.")
        return value / 100 if typed.endswith("%") or value > 1 else value
    if typed not in SWITCH:
        raise ChinwagError("That setting is on or off.")
    return SWITCH[typed]


def _number(typed: str) -> float | None:
    is_number = re.fullmatch(r"\d{1,3}([.,]\d{0,6})?|\.\d{1,6}", typed)
    return float(typed.replace(",", ".")) if is_number else None


def _overview(request: Request) -> str:
    lines = _lines(request)
    if request.chat.is_direct:
        lines = {name: lines[name] for name in ("temperature", "buttons")}
    elif not request.may_learn:
        del lines["listen"]
    return "\n".join([*lines.values(), "Change one like this: /settings temperature 0.8"])


def _lines(request: Request) -> dict[str, str]:
    chosen = request.record.settings
    state = {True: "on", False: "off"}
    return {
        "chance": f"chance {100 * chosen.chance:g}%: how often I chime in when not spoken to",
        "listen": f"listen {state[chosen.listen]}: learning from ordinary messages, with consent",
        "temperature": f"temperature {decoding_for(request).temperature:g}: 0 is safe, 2 is wild",
        "buttons": f"buttons {state[chosen.buttons]}: thumbs under my replies",
        "members_teach": f"teach {state[chosen.members_teach]}: whether any member may /teach",
    }
