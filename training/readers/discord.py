"""DiscordChatExporter's JSON and CSV."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from training.pairs import Message
from training.readers.clock import DATE_THEN_TIME, Clock
from training.readers.json_stream import open_json
from training.readers.rows import Header, body_rows, find_header
from training.readers.source import Place, Source
from training.readers.speakers import Speakers
from training.readers.speech import FORWARDED, SERVICE, UNDATED, spoken
from training.tally import Tally

_JSON_KEYS = re.compile(r'"(?:guild"\s*:\s*\{|timestampEdited"\s*:|isBot"\s*:)')
_AUTHOR_ID = re.compile(r"author[ _]?id", re.IGNORECASE)
_LOCAL_STAMP = re.compile(rf"{DATE_THEN_TIME}$")
_QUOTE = re.compile(r"^>>> (?s:.*)|^> .*", re.MULTILINE)
# The CSV has no column for a message's type, only the exporter's words for it.
_NOTICE = re.compile(
    r"(?:Joined the server|Pinned a message|Started a thread|Left the group"
    r"|Started a call(?: that lasted [\d,]+ minutes)?|Changed the channel (?:icon|name)"
    r"|(?:Added|Removed) (?:a recipient|.{1,40} (?:to|from) the group))\."
    r"|Changed the channel name: .*"
)


def is_discord(source: Source) -> bool:
    return _is_json(source) or _csv_header(source) is not None


def read_discord(source: Source, tally: Tally, speakers: Speakers) -> Iterator[Message]:
    header = None if _is_json(source) else _csv_header(source)
    clock = Clock()
    records = _csv_records(source, header, tally) if header else _json_records(source, tally)
    for index, (place, record) in enumerate(records):
        author, reference = _object(record.get("author")), _object(record.get("reference"))
        if str(record.get("type", "Default")) not in ("Default", "Reply", "0", "19"):
            tally.skip(SERVICE)
        elif record.get("forwardedMessage") or reference.get("type") == "Forward":
            tally.skip(FORWARDED)
        elif (time := _time(str(record.get("timestamp")).strip(), clock)) is None:
            tally.skip(UNDATED, place)
        elif text := _speech(str(record.get("content") or ""), tally):
            name = str(author.get("name"))
            id, nickname = str(author.get("id") or name), str(author.get("nickname") or name)
            is_wanted = speakers.is_wanted(nickname, name, name.partition("#")[0], id)
            link = reference.get("messageId")
            yield Message(
                str(record.get("id", f"#{index}")),
                id,
                time,
                text,
                reply_to=None if link is None else str(link),
                is_target=is_wanted and not author.get("isBot"),
            )


def _is_json(source: Source) -> bool:
    return source.head.startswith("{") and bool(_JSON_KEYS.search(source.head))


def _csv_header(source: Source) -> Header | None:
    if not source.is_zip and not _AUTHOR_ID.search(source.head):
        return None
    return find_header(source, lambda names: {"authorid", "date", "content"} <= set(_joined(names)))


def _joined(names: list[str]) -> list[str]:
    return [name.replace(" ", "") for name in names]


def _json_records(source: Source, tally: Tally) -> Iterator[tuple[Place, dict[str, Any]]]:
    with open_json(source) as stream:
        for _ in stream.fields("messages"):
            for record in stream.objects(tally):
                yield stream.place, record
        stream.expect_end()


def _csv_records(
    source: Source, header: Header, tally: Tally
) -> Iterator[tuple[Place, dict[str, Any]]]:
    """Rows, in the shape of the JSON's messages."""
    names = _joined(header.names)
    for number, cells in body_rows(source, header, tally, unit="messages"):
        row = dict(zip(names, map(str.strip, cells), strict=False))
        id, date, content = row["authorid"], row["date"], row["content"]
        name = row.get("author", id)
        yield (
            Place(source, number),
            {
                "type": "Notice" if _NOTICE.fullmatch(content) else "Default",
                "author": {"id": f"{id} {name}", "name": name},  # spreadsheets round long ids
                "timestamp": date,
                "content": content,
            },
        )


def _object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _time(stamp: str, clock: Clock) -> float | None:
    with suppress(ValueError):
        moment = datetime.fromisoformat(stamp)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    with suppress(ValueError):  # the exporter's earlier default
        return datetime.strptime(stamp, "%d-%b-%y %I:%M %p").replace(tzinfo=UTC).timestamp()
    local = _LOCAL_STAMP.match(stamp)
    return clock.seconds(local) if local else None


def _speech(content: str, tally: Tally) -> str:
    own = _QUOTE.sub("", content)
    if content.strip() and not own.strip():
        tally.skip(FORWARDED)
        return ""
    return spoken(own, tally)
