"""The baseline that needs no training: answer as the most similar known message was answered."""

from collections.abc import Sequence

import numpy as np

from core.generation.recall import read_written
from core.generation.text_index import TextIndex
from core.language import fold
from core.starters import starter_for
from training.evaluate import Exchange, distinct_2, draw_line_ups, f1, top10_share


def nearest_replies(messages: Sequence[str]) -> list[str]:
    """From the same written replies that the starter for their language recalls."""
    written = read_written(starter_for("chat", " ".join(messages)))
    index = TextIndex([row.message for row in written])
    return [written[index.similarities(fold(message)).argmax()].reply for message in messages]


def nearest_scores(everything: Sequence[Exchange], sample: int) -> dict[str, float]:
    """For `hits_at_1` it ranks the replies by their own similarity to the message."""
    rng = np.random.default_rng(0)
    chosen = [everything[index] for index in sorted(rng.permutation(len(everything))[:sample])]
    position = {exchange.reply: row for row, exchange in enumerate(everything)}
    index = TextIndex([fold(exchange.reply) for exchange in everything])
    hits, line_ups = 0, draw_line_ups(chosen, everything, rng)
    for context, line_up in line_ups:
        cosines = index.similarities(fold(context[-1]))
        hits += int(cosines[[position[reply] for reply in line_up]].argmax() == len(line_up) - 1)
    replies = nearest_replies([exchange.context[-1] for exchange in chosen])
    return {
        "hits_at_1": hits / len(line_ups),
        "f1": float(np.mean([f1(r, e.reply) for r, e in zip(replies, chosen, strict=True)])),
        "distinct_2": distinct_2(replies),
        "top10_share": top10_share(replies),
    }
