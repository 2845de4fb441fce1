"""The same short talk in every format."""

import json

TALK = ["Où est le café ?", 'Près de la gare, dit "le guide".']
FIRST, SECOND = TALK
_QUOTED = SECOND.replace('"', '""')


def telegram_message(id, name, text, minute=0, **more):
    return {
        "id": id,
        "type": "message",
        "date_unixtime": str(1_700_000_000 + 60 * minute),
        "from": name,
        "from_id": f"user-{name}",
        "text": text,
        **more,
    }


def telegram_chat(*messages, name="Friends", id=1, type="private_group"):
    return {"name": name, "type": type, "id": id, "messages": list(messages)}


def telegram_account(*chats):
    return {"about": "", "personal_information": {"user_id": 1}, "chats": {"list": list(chats)}}


def discord_message(id, name, text, **more):
    return {
        "id": str(id),
        "type": "Default",
        "timestamp": "2024-01-04T17:52:39.762+00:00",
        "content": text,
        "author": {"id": f"id-{name}", "name": name, "isBot": False},
        **more,
    }


def discord_channel(*messages):
    return {"guild": {"id": "0"}, "channel": {"id": "1"}, "messages": list(messages)}


def _pretty(value):
    return json.dumps(value, indent=1, ensure_ascii=False)


def _lines(*records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


_CHAT = telegram_chat(telegram_message(1, "A", FIRST), telegram_message(2, "B", SECOND))

FORMATS = {
    "tsv": f"{FIRST}\t{SECOND}\n",
    "csv": f'message,reply\n{FIRST},"{_QUOTED}"\n',
    "semicolons": f"{FIRST};{SECOND}\n",
    "spaces": f"{FIRST}    {SECOND}\n",
    "turns": _lines({"turns": TALK}),
    "named pair": _lines({"prompt": FIRST, "response": SECOND}),
    "sharegpt": _pretty(
        [{"conversations": [{"from": "human", "value": FIRST}, {"from": "gpt", "value": SECOND}]}]
    ),
    "openai": _lines(
        {"messages": [{"role": "user", "content": FIRST}, {"role": "assistant", "content": SECOND}]}
    ),
    "convokit": _lines(
        {"id": "2", "conversation_id": "1", "speaker": "B", "text": SECOND, "reply-to": "1"},
        {"id": "1", "conversation_id": "1", "speaker": "A", "text": FIRST, "reply-to": None},
    ),
    "chatterbot": f"categories:\n- travel\nconversations:\n- - {FIRST}\n  - {SECOND}\n",
    "conv": f"E\nM {FIRST}\nM {SECOND}\nE\n",
    "telegram": _pretty(_CHAT),
    "telegram account": _pretty(telegram_account(_CHAT)),
    "whatsapp": f"13/01/24, 11:25 - A: {FIRST}\n13/01/24, 11:26 - B: {SECOND}\n",
    "discord json": _pretty(
        discord_channel(discord_message(1, "A", FIRST), discord_message(2, "B", SECOND))
    ),
    "discord csv": (
        "AuthorID,Author,Date,Content,Attachments,Reactions\n"
        f'"1","A","2024-01-04T17:52:39.7620000+00:00","{FIRST}","",""\n'
        f'"2","B","2024-01-04T17:53:39.7620000+00:00","{_QUOTED}","",""\n'
    ),
}
