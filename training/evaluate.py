"""The measures that `chinwag eval` prints, taken through the same code that serves."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import TypeVar

import numpy as np

from core.generation.decoding import score
from core.generation.options import Decoding
from core.generation.ranking import reply_scores
from core.generation.replier import Replier, Request
from core.generation.writer import Writer
from core.language import words
from core.vocabulary import END
from training.conversation import Conversation

DISTRACTORS = 19
ARTICLES = frozenset({"a", "an", "the"})
TEXT_STREAM_CHARS = 2000  # running text is scored in streams of this length, side by side

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Exchange:
    conversation: int
    context: tuple[str, ...]
    reply: str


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
    return {
        "bits_per_byte": chat_bits_per_byte(replier, everything),
        "hits_at_1": hits_at_1(replier, chosen, everything, rng),
        "f1": float(np.mean([f1(r, e.reply) for r, e in zip(replies, chosen, strict=True)])),
        "distinct_2": distinct_2(replies),
        "top10_share": top10_share(replies),
        "targets": len(everything),
        "replies": len(replies),
    }


def chat_bits_per_byte(replier: Replier, everything: Sequence[Exchange]) -> float:
    log_prob = 0.0
    for batch in _batched(sorted(everything, key=lambda exchange: len(exchange.reply)), 24):
        cursor = replier.encode([exchange.context for exchange in batch]).cursor
        tokens = [replier.proposal(0, exchange.reply).tokens for exchange in batch]
        log_prob += sum(h.log_prob for h in score(cursor, np.arange(len(batch)), tokens))
    return _bits_per_byte(log_prob, (exchange.reply for exchange in everything))


def evaluate_writer(writer: Writer, texts: Sequence[str]) -> dict[str, float]:
    """`texts` are headlines, or the consecutive passages of one text."""
    ending = [END]
    if writer.info.kind == "text":
        whole, ending = "".join(texts), []
        texts = [whole[i : i + TEXT_STREAM_CHARS] for i in range(0, len(whole), TEXT_STREAM_CHARS)]
    tokens = sorted((writer.vocabulary.encode(text) + ending for text in texts), key=len)
    log_prob = sum(sum(writer.log_probs(batch)) for batch in _batched(tokens, 64))
    return {"bits_per_byte": _bits_per_byte(log_prob, texts)}


def default_replies(
    replier: Replier, chosen: Sequence[Exchange], decoding: Decoding, rng: np.random.Generator
) -> list[str]:
    return [
        choice.candidates[0].text if choice.candidates else ""
        for batch in _batched(chosen, 8)
        for choice in replier.reply(
            [Request(exchange.context) for exchange in batch], decoding, rng
        )
    ]


def hits_at_1(
    replier: Replier,
    chosen: Sequence[Exchange],
    everything: Sequence[Exchange],
    rng: np.random.Generator,
) -> float:
    hits = 0
    for batch in _batched(chosen, 8):
        line_ups = [[e.reply, *distractors(e, everything, rng)] for e in batch]
        proposals = [
            replier.proposal(g, text) for g, texts in enumerate(line_ups) for text in texts
        ]
        evidence, _ = replier.weigh(replier.encode([e.context for e in batch]), proposals)
        ends = np.cumsum([len(texts) for texts in line_ups])
        hits += sum(int(s.argmax() == 0) for s in np.split(reply_scores(evidence), ends[:-1]))
    return hits / len(chosen)


def distractors(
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


def _batched(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))
