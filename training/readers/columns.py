"""What people call the message and the reply, in a table's header and as the keys of JSON."""

import re
from collections.abc import Sequence
from functools import lru_cache

Columns = tuple[tuple[int, ...], int]  # those that make up the message, and the reply's

# In order of preference, for tables that have more than one.
_MESSAGE = (
    *("message", "question", "prompt", "instruction", "input", "query", "request", "context"),
    *("user", "human", "q", "utterance", "pattern", "post", "text", "source", "src", "column1"),
    *("问题", "问", "提问", "输入", "消息", "用户", "問題", "質問", "질문"),
    *("вопрос", "сообщение", "питання", "frage", "nachricht", "vraag", "fråga", "pytanie"),
    *("pregunta", "mensaje", "pergunta", "mensagem", "domanda", "messaggio", "soru"),
)
_REPLY = (
    *("reply", "replies", "answer", "response", "completion", "output", "assistant", "bot"),
    *("a", "target", "tgt", "trg", "column2"),
    *("回答", "答案", "答", "回复", "输出", "机器人", "回覆", "답변"),
    *("ответ", "відповідь", "antwort", "antwoord", "svar", "odpowiedź"),
    *("respuesta", "resposta", "réponse", "risposta", "cevap"),
)
_SPEAKER = ("name", "speaker", "author", "sender", "from", "user", "username", "character", "role")
_SPEECH = ("message", "text", "content", "line", "dialogue", "utterance", "body")
_QUALIFIER = re.compile(r"^(?:user|bot|expected) (?!says$)| (?:text|says|\(.*\))$")


def column_name(cell: str) -> str:
    return " ".join(cell.casefold().replace("_", " ").split()).strip("\ufeff#*:： ")


@lru_cache(maxsize=64)
def pair_columns(names: tuple[str, ...]) -> Columns | None:
    stems = [_QUALIFIER.sub("", column_name(name)) for name in names]
    message, reply = _find(_MESSAGE, stems), _find(_REPLY, stems)
    if message is None or reply is None:
        return None
    if stems[message] == "instruction" and "input" in stems:  # as in Alpaca
        return (message, stems.index("input")), reply
    return (message,), reply


def is_transcript(cells: Sequence[str]) -> bool:
    """Whether a header is that of one message a row, beside who said it."""
    names = set(map(column_name, cells))
    return not names.isdisjoint(_SPEAKER) and not names.isdisjoint(_SPEECH)


def _find(wanted: Sequence[str], stems: list[str]) -> int | None:
    for name in wanted:
        for index, stem in enumerate(stems):
            if stem == name or (len(name) > 1 and stem == f"{name}s"):
                return index
    return None
