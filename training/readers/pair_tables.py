"""Tables of messages and replies, with or without a header."""

from collections.abc import Iterator

from core.errors import ChinwagError
from training.conversation import Conversation
from training.readers.rows import (
    SPACES,
    TOO_WIDE,
    Row,
    body_rows,
    find_header,
    read_rows,
    sample_rows,
    separators_in,
    usual_width,
)
from training.readers.source import Place, Source, UnknownFormat
from training.tally import Tally
from training.turns import tidy

# In order of preference, for tables that have more than one.
MESSAGE_NAMES = (
    *("message", "question", "prompt", "instruction", "input", "query", "request", "context"),
    *("user", "human", "q", "utterance", "pattern", "post", "text", "source", "src"),
    *("问题", "问", "提问", "输入", "消息", "用户", "вопрос", "сообщение"),
    *("frage", "nachricht", "pregunta", "mensaje", "pergunta", "mensagem", "domanda"),
)
REPLY_NAMES = (
    *("reply", "replies", "answer", "response", "completion", "output", "assistant", "bot"),
    *("a", "target", "tgt", "trg", "回答", "答案", "答", "回复", "输出", "机器人", "ответ"),
    *("antwort", "respuesta", "resposta", "réponse", "risposta"),
)
_SEPARATOR_NAMES = {SPACES: "runs of spaces", ";": "semicolons", ",": "commas", "|": "bars"}


def read_pair_table(source: Source, tally: Tally) -> Iterator[Conversation]:
    header = find_header(source, lambda names: _named_columns(names) is not None)
    if header:
        rows = body_rows(source, header, tally)
        columns = _named_columns(header.names)
    else:
        separator, columns = _unnamed_layout(source)
        rows = _filled_rows(source, separator, tally)
    for number, cells in rows:
        chosen = cells if columns is None else [cells[i] for i in columns if i < len(cells)]
        turns = tuple(filter(None, map(tidy, chosen)))
        if len(turns) == 2:
            yield Conversation(turns)
        else:
            reason = TOO_WIDE if len(turns) > 2 else "row without both a message and a reply"
            tally.skip(reason, Place(source, number))


def _filled_rows(source: Source, separator: str, tally: Tally) -> Iterator[Row]:
    for row in read_rows(source, separator):
        tally.read["rows"] += 1
        if any(map(str.strip, row[1])):
            yield row
        else:
            tally.skip("blank row")


def _unnamed_layout(source: Source) -> tuple[str, tuple[int, int] | None]:
    """The separator, and the two columns; None stands for whichever two cells are filled."""
    samples = {separator: sample_rows(source, separator) for separator in separators_in(source)}
    separator = _best_separator(source, samples)
    width, _ = usual_width(samples[separator])
    if width <= 2:
        return separator, None
    full = [row for row in samples[separator] if sum(1 for c in row[1] if c.strip()) == width]
    columns = [
        index
        for index, cells in enumerate(zip(*(cells for _, cells in full), strict=False))
        if any(character.isalpha() for cell in cells for character in cell)
    ]
    if len(columns) == 2:  # the others hold row numbers, dates or scores
        return separator, (columns[0], columns[1])
    raise UnknownFormat(
        f"{Place(source, full[0][0])} has {width} columns, so it is unclear which two to learn. "
        "Add a header that names them 'message' and 'reply'."
    )


def _named_columns(names: list[str]) -> tuple[int, int] | None:
    message, reply = _find(MESSAGE_NAMES, names), _find(REPLY_NAMES, names)
    return None if message is None or reply is None else (message, reply)


def _find(wanted: tuple[str, ...], names: list[str]) -> int | None:
    """The column with one of these names, perhaps plural or after a role, as in `user_input`."""
    stems = [
        name.removeprefix("user ").removeprefix("bot ").removesuffix(" text") for name in names
    ]
    for name in wanted:
        for index, stem in enumerate(stems):
            if stem == name or (len(name) > 1 and stem == f"{name}s"):
                return index
    return None


def _best_separator(source: Source, samples: dict[str, list[Row]]) -> str:
    scores = {s: _score(s, rows) for s, rows in samples.items() if usual_width(rows)[1] >= 0.5}
    tabbed = [len(cells) > 1 for _, cells in samples.get("\t", [])]
    is_regular = max((scores[s] for s in scores if s != SPACES), default=0) >= 0.75
    if tabbed and sum(tabbed) / len(tabbed) >= (0.6 if is_regular else 0.3):
        return "\t"  # nobody types one by accident
    ranked = sorted(scores, key=scores.__getitem__, reverse=True)
    if not ranked:
        raise UnknownFormat(
            f"{source} is not a chat export, a known corpus or a table of two columns. "
            "Write each pair on a line, with a tab between the message and the reply."
        )
    if len(ranked) > 1 and scores[ranked[0]] == scores[ranked[1]] and SPACES not in ranked[:2]:
        first, second = (_SEPARATOR_NAMES.get(separator, "tabs") for separator in ranked[:2])
        raise ChinwagError(
            f"{Place(source, samples[ranked[0]][0][0])}: either {first} or {second} could "
            "separate the message from the reply. Use tabs, or add the header 'message,reply'."
        )
    return ranked[0]


def _score(separator: str, rows: list[Row]) -> float:
    """How regular the table is. A separator with a space after it is more likely punctuation."""
    width, share = usual_width(rows)
    spaced = sum(any(cell.startswith(" ") for cell in cells[1:]) for _, cells in rows)
    return share - 0.5 * spaced / len(rows) - 0.01 * (width > 2)
