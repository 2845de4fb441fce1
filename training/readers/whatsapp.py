"""WhatsApp's exported text, from Android and iOS in any locale."""

import re
from collections.abc import Iterator

from training.pairs import Message
from training.readers.clock import DATE_THEN_TIME, DAY_THEN_TIME, TIME_THEN_DATE, Clock
from training.readers.source import Place, Source
from training.readers.speakers import Speakers
from training.readers.speech import MEDIA, SERVICE, spoken
from training.tally import Tally
from training.turns import tidy

_STAMPS = DATE_THEN_TIME, TIME_THEN_DATE
_STARTS = [
    re.compile(rf"[\s\u200e]*{pattern}")
    for pattern in (
        *(rf"{stamp}\s[-–]\s" for stamp in _STAMPS),  # Android
        *(rf"\[{stamp}\]\s?" for stamp in (*_STAMPS, DAY_THEN_TIME)),  # iOS, and copied messages
        rf"{DATE_THEN_TIME}:\s",  # older iOS
    )
]
_DIRECTION_MARKS = re.compile(r"[\u200f\u202a-\u202e\u061c\ufeff]")
_APP_MARK = "\u200e"  # iOS writes it before the app's own words, in every language
# Quotes that close before the colon hold a nickname. Any others are in a notice about a new title.
_AUTHOR = re.compile(r'((?:[^:："“”„«»\n\u200e]|["“„«][^:："“”»\n]+["“”»]){1,80}?)(?:: ?|：)')
_ATTACHED = re.compile(
    r"[^\n]{1,150}\.(?:jpe?g|png|gif|webp|mp[34]|m4a|opus|aac|pdf|vcf|zip|docx?|xlsx?|txt)"
    r"(?: \([^()\n]{3,30}\)| •[^\n]*| \u200e[^\n]*)\s*?(?:\n|$)"
)
_PLACEHOLDER = re.compile(
    r"""
      <[^\W\d][^<>\n]{2,80}>(?:\n|$)
    | (?:null|(?:image|video|audio|sticker|GIF|document|Contact\ card)\ omitted)$
    | [A-ZА-Я]{4,}\ ?:\n.*\(\d+\ \w+\)$  # a poll, down to its last count of votes
    | [^\W\d]{2,20}\ ?:\ https://maps\.google\.com/\S*$ | live\ location\ shared$
    """,
    re.VERBOSE | re.DOTALL,
)
_AFTERWORD = re.compile(
    r"""
      \u200e(?:<[^<>\n]+>|[\w ]{1,20}\ omitted)$
    | \ <[^<>\n]{1,40}(?:edit|bearbeitet|modifi|bewerkt|düzenlendi|измен|编辑|編輯|編集|수정)
      [^<>\n]{0,20}>$
    """,
    re.VERBOSE,
)
_NOTICES = re.compile(
    r"This message was deleted|You deleted this message|Missed (?:group )?(?:voice|video) call"
    r"|Waiting for this message|Messages and calls are end-to-end encrypted\..*"
    r"|Diese Nachricht wurde gelöscht|Du hast diese Nachricht gelöscht"
    r"|Se eliminó este mensaje|Este mensaje fue eliminado|Eliminaste este mensaje"
    r"|Ce message a été supprimé|Vous avez supprimé ce message"
    r"|Mensagem apagada|Es[st]a mensagem foi apagada|Você apagou esta mensagem"
    r"|Questo messaggio è stato eliminato|Hai eliminato questo messaggio"
    r"|Dit bericht is verwijderd|Je hebt dit bericht verwijderd|Bu mesaj silindi|Pesan ini dihapus"
    r"|Verpasster (?:Sprach|Video)anruf|Appel (?:vocal|vidéo) manqué|(?:Videol|L)lamada perdida"
    r"|Chamada de (?:voz|vídeo) perdida|(?:Chiamata vocale|Videochiamata) persa"
    r"|Пропущенный (?:аудио|видео)звонок|Cevapsız (?:sesli|görüntülü) arama"
    r"|Данное сообщение удалено|Вы удалили данное сообщение"
    r"|这条消息已被删除|此消息已删除|你已删除这条消息"
)
_STARTS_WITHIN = 10  # lines


def is_whatsapp(source: Source) -> bool:
    return _start_pattern(source) is not None


def read_whatsapp(source: Source, tally: Tally, speakers: Speakers) -> Iterator[Message]:
    clock = Clock()
    for number, stamp, body in _entries(source, tally):
        tally.read["messages"] += 1
        time = clock.seconds(stamp)
        author = _AUTHOR.match(body)
        if author is None:
            tally.skip(SERVICE)
        elif text := _speech(body[author.end() :].strip(), stamp[0][0] == _APP_MARK, tally):
            name = tidy(author[1])
            yield Message(number, name, time, text, is_target=speakers.is_wanted(name))


def _start_pattern(source: Source) -> re.Pattern[str] | None:
    """How this file's messages begin. Pasted ones in another style are part of a message."""
    lines = [_unmarked(line) for line in source.head.split("\n", 200) if line.strip()]
    for line in lines[:_STARTS_WITHIN]:
        for pattern in _STARTS:
            if pattern.match(line):
                starts = filter(None, map(pattern.match, lines))
                has_author = any(_AUTHOR.match(it.string, it.end()) for it in starts)
                return pattern if has_author else None
        if "\t" in line:
            break
    return None


def _unmarked(line: str) -> str:
    return line if line.isascii() else _DIRECTION_MARKS.sub("", line)


def _entries(source: Source, tally: Tally) -> Iterator[tuple[int, re.Match[str], str]]:
    """Each message's line number, timestamp and remaining text, which may span lines."""
    start = _start_pattern(source)
    assert start is not None
    first, stamp, body = 0, None, []
    for number, line in source.lines():
        line = _unmarked(line)
        if found := start.match(line):
            if stamp:
                yield first, stamp, "".join(body)
            first, stamp, body = number, found, [line[found.end() :]]
        elif stamp:
            body.append(line)
        elif line.strip():
            tally.skip("line before the first message", Place(source, number))
    if stamp:
        yield first, stamp, "".join(body)


def _speech(body: str, is_marked: bool, tally: Tally) -> str:
    """Within a message, the mark is the app's only if its line began with one: people paste it."""
    if placeholder := _ATTACHED.match(body) or _PLACEHOLDER.match(body):
        body = body[placeholder.end() :]  # a caption may follow
    elif body.startswith(_APP_MARK) or _NOTICES.fullmatch(body.removesuffix(".")):
        tally.skip(MEDIA if "<" in body or "omitted" in body else SERVICE)
        return ""
    if is_marked:
        body = body.partition(_APP_MARK)[0]
    return spoken(_AFTERWORD.sub("", body) if body.endswith((">", "omitted")) else body, tally)
