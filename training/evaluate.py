"""The measures that `chinwag eval` prints, taken through the same code that serves."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice, pairwise
from operator import attrgetter
from typing import NamedTuple, TypeVar

import numpy as np

from core.generation.decoding import decode, score
from core.generation.hardware import usable_cores
from core.generation.options import Decoding
from core.generation.ranking import Proposal
from core.generation.replier import Replier, Request, weigh
from core.generation.runtime import Floats
from core.generation.writer import Writer
from core.language import words
from core.vocabulary import END
from training.conversation import Conversation

DISTRACTORS = 19
MOST_THREADS = 4  # more would wait for the interpreter lock
ARTICLES = frozenset({"a", "an", "the"})
TEXT_STREAM_CHARS = 2000  # running text is scored in streams of this length, side by side

T = TypeVar("T")
U = TypeVar("U")


@dataclass(frozen=True, slots=True)
class Exchange:
    conversation: int
    context: tuple[str, ...]
    reply: str


class LineUp(NamedTuple):
    context: tuple[str, ...]
    replies: list[str]  # the true one last, so that a tie is no hit


def exchanges(conversations: Iterable[Conversation]) -> list[Exchange]:
    return [
        Exchange(number, conversation.turns[max(0, index - 8) : index], conversation.turns[index])
        for number, conversation in enumerate(conversations)
        for index in conversation.target_indices
    ]


def evaluate_chat(
    replier: Replier, everything: Sequence[Exchange], decoding: Decoding, sample: int | None = None
) -> dict[str, float]:
    """Bits per byte are over every exchange, and the slower measures over a sample of them."""
    rng = np.random.default_rng(decoding.seed or 0)
    chosen = [everything[index] for index in sorted(rng.permutation(len(everything))[:sample])]
    replies = default_replies(replier, chosen, decoding, rng)
    line_ups = draw_line_ups(chosen, everything, rng)
    return {
        "bits_per_byte": chat_bits_per_byte(replier, everything),
        **({"hits_at_1": hits_at_1(replier, line_ups)} if line_ups else {}),
        "f1": float(np.mean([f1(r, e.reply) for r, e in zip(replies, chosen, strict=True)])),
        "distinct_2": distinct_2(replies),
        "top10_share": top10_share(replies),
        "targets": len(everything),
        "replies": len(replies),
        "distractors": min((len(it.replies) - 1 for it in line_ups), default=0),
    }


def chat_bits_per_byte(replier: Replier, everything: Sequence[Exchange]) -> float:
    def log_probs(batch: Sequence[Exchange]) -> list[float]:
        cursor = replier.encode([exchange.context for exchange in batch]).cursor
        return score(cursor, list(enumerate(replier.reply_tokens(it.reply) for it in batch)))

    by_length = sorted(everything, key=lambda exchange: len(exchange.reply))
    log_prob = sum(_in_batches(log_probs, by_length, 16))
    return _bits_per_byte(log_prob, (exchange.reply for exchange in everything))


def evaluate_writer(writer: Writer, texts: Sequence[str]) -> dict[str, float]:
    """`texts` are headlines, or the consecutive passages of one text."""
    ending = [END]
    if writer.info.kind == "text":
        whole, ending = "".join(texts), []
        texts = [whole[i : i + TEXT_STREAM_CHARS] for i in range(0, len(whole), TEXT_STREAM_CHARS)]
    tokens = sorted((writer.vocabulary.encode(text) + ending for text in texts), key=len)
    return {"bits_per_byte": _bits_per_byte(sum(_in_batches(writer.log_probs, tokens, 32)), texts)}


def default_replies(
    replier: Replier, chosen: Sequence[Exchange], decoding: Decoding, rng: np.random.Generator
) -> list[str]:
    def replies(batch: Sequence[tuple[Exchange, np.random.Generator]]) -> list[str]:
        requests = [Request(exchange.context) for exchange, _ in batch]
        choices = replier.reply(requests, decoding, batch[0][1])
        return [choice.candidates[0].text if choice.candidates else "" for choice in choices]

    # A batch draws from a generator of its own, so that the threads' order changes nothing.
    return _in_batches(replies, list(zip(chosen, rng.spawn(len(chosen)), strict=True)), 8)


def hits_at_1(replier: Replier, line_ups: Sequence[LineUp]) -> float:
    nothing = replier.encode([])

    def prepared(texts: Sequence[str]) -> list[tuple[list[int], Floats, float]]:
        """What does not depend on the conversation, so is worked out once for each reply."""
        tokens = [replier.reply_tokens(text) for text in texts]
        priors = score(nothing.cursor, [(0, it) for it in tokens])
        return list(zip(tokens, replier.embed(texts), priors, strict=True))

    def is_hit(batch: Sequence[LineUp]) -> list[bool]:
        encoded = replier.encode([context for context, _ in batch])
        groups = [
            [
                Proposal(group, text, tokens, vector @ encoded.vectors[group], log_prior=prior)
                for text in texts
                for tokens, vector, prior in [known[text]]
            ]
            for group, (_, texts) in enumerate(batch)
        ]
        decode(encoded.cursor, weigh(encoded, [it for group in groups for it in group]))
        return [max(group, key=attrgetter("score")) is group[-1] for group in groups]

    distinct = sorted({text for _, texts in line_ups for text in texts}, key=lambda t: (len(t), t))
    known = dict(zip(distinct, _in_batches(prepared, distinct, 64), strict=True))
    return sum(_in_batches(is_hit, line_ups, 3)) / len(line_ups)


def draw_line_ups(
    chosen: Sequence[Exchange], everything: Sequence[Exchange], rng: np.random.Generator
) -> list[LineUp]:
    """An exchange that has no distractor gets none, since it could not be missed."""
    drawn = ((exchange, _distractors(exchange, everything, rng)) for exchange in chosen)
    return [LineUp(it.context, [*others, it.reply]) for it, others in drawn if others]


def _distractors(
    exchange: Exchange, everything: Sequence[Exchange], rng: np.random.Generator
) -> list[str]:
    """Replies from other conversations, or from its own in a file of one; never the true text."""
    is_alone = everything[0].conversation == everything[-1].conversation
    drawn = rng.choice(len(everything), min(len(everything), 20 * DISTRACTORS), replace=False)
    others = (
        other.reply
        for other in map(everything.__getitem__, drawn)
        if other.reply != exchange.reply
        and (is_alone or other.conversation != exchange.conversation)
    )
    return list(islice(others, DISTRACTORS))


def f1(reply: str, truth: str) -> float:
    said, wanted = (Counter(w for w in words(text) if w not in ARTICLES) for text in (reply, truth))
    return 2 * (said & wanted).total() / (said.total() + wanted.total() or 1)


def distinct_2(replies: Iterable[str]) -> float:
    bigrams = [bigram for reply in replies for bigram in pairwise(words(reply))]
    return len(set(bigrams)) / (len(bigrams) or 1)


def top10_share(replies: Sequence[str]) -> float:
    return sum(count for _, count in Counter(replies).most_common(10)) / len(replies)


def _bits_per_byte(log_prob: float, texts: Iterable[str]) -> float:
    return float(-log_prob / math.log(2) / sum(len(text.encode()) for text in texts))


def _in_batches(work: Callable[[Sequence[T]], list[U]], items: Sequence[T], size: int) -> list[U]:
    """Each item's result, in order, with a thread for each core."""
    batches = (items[start : start + size] for start in range(0, len(items), size))
    with ThreadPoolExecutor(min(MOST_THREADS, usable_cores())) as threads:
        return [result for results in threads.map(work, batches) for result in results]
