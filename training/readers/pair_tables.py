"""Tables of messages and replies, with or without a header."""

from collections.abc import Iterator
from dataclasses import dataclass

from core.errors import ChinwagError
from training.conversation import Conversation
from training.readers.rows import (
    SPACES,
    Row,
    column_name,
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
_HEADER_WITHIN = 10  # rows
_SEPARATOR_NAMES = {SPACES: "runs of spaces", ";": "semicolons", ",": "commas", "|": "bars"}


@dataclass(frozen=True)
class _Layout:
    separator: str
    columns: tuple[int, int] | None = None  # None: whichever two cells are filled
    header: Row | None = None


def read_pair_table(source: Source, tally: Tally) -> Iterator[Conversation]:
    layout = _find_layout(source)
    header_line, header = layout.header or (0, [])
    is_above_header = bool(header)
    for number, cells in read_rows(source, layout.separator):
        cells = [tidy(cell) for cell in cells]
        filled = [cell for cell in cells if cell]
        if is_above_header and number == header_line:
            is_above_header, header = False, cells
            continue
        tally.read["rows"] += 1
        turns = filled
        if layout.columns:
            turns = [cells[i] for i in layout.columns if i < len(cells) and cells[i]]
        if not filled:
            tally.skip("blank row")
        elif is_above_header:
            tally.skip("row above the header", Place(source, number))
        elif cells == header:
            tally.skip("repeated header", Place(source, number))
        elif len(turns) > 2 or (layout.columns and header and any(cells[len(header) :])):
            tally.skip("row with too many columns", Place(source, number))
        elif len(turns) < 2:
            tally.skip("row without both a message and a reply", Place(source, number))
        else:
            yield Conversation(tuple(turns))


def _find_layout(source: Source) -> _Layout:
    samples = {separator: sample_rows(source, separator) for separator in separators_in(source)}
    for separator, rows in samples.items():
        if layout := _named_layout(separator, rows):
            return layout
    separator = _best_separator(source, samples)
    rows = samples[separator]
    width, _ = usual_width(rows)
    if width == 2:
        return _Layout(separator)
    full = [row for row in rows if sum(1 for cell in row[1] if cell.strip()) == width]
    columns = [
        index
        for index, cells in enumerate(zip(*(cells for _, cells in full), strict=False))
        if any(character.isalpha() for cell in cells[-20:] for character in cell)
    ]
    if len(columns) == 2:  # the others hold row numbers, dates or scores
        return _Layout(separator, (columns[0], columns[1]))
    raise UnknownFormat(
        f"{Place(source, full[0][0])} has {width} columns, so it is unclear which two to learn. "
        "Add a header that names them 'message' and 'reply'."
    )


def _named_layout(separator: str, rows: list[Row]) -> _Layout | None:
    for row in rows[:_HEADER_WITHIN]:
        names = [column_name(cell) for cell in row[1]]
        message, reply = _find(MESSAGE_NAMES, names), _find(REPLY_NAMES, names)
        if message is not None and reply is not None and message != reply:
            is_plain = sum(map(bool, names)) == 2 and message == 0
            return _Layout(separator, None if is_plain else (message, reply), row)
    return None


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
    tabbed = samples.get("\t", [])
    if usual_width(tabbed)[0] and sum(len(cells) > 1 for _, cells in tabbed) >= len(tabbed) / 3:
        return "\t"
    scores = {s: _score(s, rows) for s, rows in samples.items() if usual_width(rows)[1] >= 0.5}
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
