"""A chat model at work: propose candidates, drop what the guard refuses, and rank the rest."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from core.generation.decoding import Hypothesis, Strand, decode, dictate, no_repeats, search
from core.generation.options import Decoding
from core.generation.ranking import Proposal, familiarity
from core.generation.recall import load_recall
from core.generation.results import Candidate, Choice
from core.generation.runtime import Cursor, Floats, Runtime
from core.generation.shortlist import Shortlist
from core.language import HAN, fold
from core.model_folder import StoredModel
from core.shapes import Seq2SeqShape
from core.source import MAX_REPLY_TOKENS, NO_MESSAGE, Ints, join_turns, pad, turn_ages
from core.vocabulary import END, PAD, START

CHARS_PER_TOKEN = 16  # SentencePiece's longest piece, so this much of a turn fills the context
CLOSE = 0.3  # the least closeness at which a starter recalls
VERY_CLOSE = 0.8  # and at which a model with a voice of its own does
SAMPLE_LAG = 2.0  # nats behind the mean, at which a sample is given up
ATTENDED_WORDS = 5
_WORD = re.compile(rf"[{HAN}]|[^\W{HAN}]+(?:'\w+)?")


@dataclass(frozen=True, slots=True)
class Request:
    turns: Sequence[str]
    allow: Callable[[str], bool] = bool
    said: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class Encoded:
    """Some conversations, read. The last row is the empty one, for prior probabilities."""

    source: Ints
    cursor: Cursor
    vectors: Floats


class Replier:
    def __init__(self, model: StoredModel, runtime: Runtime) -> None:
        assert isinstance(model.info.shape, Seq2SeqShape)
        self.info = model.info
        self.shape = model.info.shape
        self.vocabulary = model.vocabulary
        self._runtime = runtime
        self._context_chars = CHARS_PER_TOKEN * self.shape.context_tokens
        self._recall = load_recall(model.folder)

    def reply(
        self, requests: Sequence[Request], decoding: Decoding, rng: np.random.Generator
    ) -> list[Choice]:
        encoded = self.encode([request.turns for request in requests])
        shortlists = [Shortlist(it.allow, [it.turns[-1], *it.said]) for it in requests]
        unsettled = []
        for group, shortlist in enumerate(shortlists):
            if decoding.recall:
                shortlist.add(self._recalled(encoded, group, requests[group].turns))
            if not shortlist.is_settled:
                shortlist.drop_laggards()
                unsettled.append(group)

        recalled = [it for shortlist in shortlists for it in shortlist.fresh]
        rule = no_repeats(self.vocabulary)
        # If all that is found is refused, the samples that lagged get their chance.
        for lag, also_weighed in ((SAMPLE_LAG, recalled), (None, [])):
            groups = np.array(unsettled, np.int64)
            starts = np.full_like(groups, START)
            hypotheses, _ = decode(
                encoded.cursor,
                search(groups, starts, decoding, rng, MAX_REPLY_TOKENS, rule, lag),
                weigh(encoded, also_weighed),
            )
            generated = self._generated(encoded, hypotheses)
            for group in unsettled:
                shortlists[group].add(it for it in generated if it.group == group)
            unsettled = [group for group in unsettled if not shortlists[group].fresh]
            if not unsettled:
                break

        undecided = [it for shortlist in shortlists for it in shortlist.contenders()]
        decode(encoded.cursor, weigh(encoded, undecided))
        return [self._choice(encoded, shortlist.proposals) for shortlist in shortlists]

    def encode(self, conversations: Sequence[Sequence[str]]) -> Encoded:
        source = pad([*map(self.source_tokens, conversations), NO_MESSAGE])
        hidden, vectors, *memory = self._runtime.run("encode", source, turn_ages(source))
        places = np.flatnonzero(source != PAD)
        visible = places // source.shape[1] == np.arange(len(source))[:, None]
        state = hidden, visible, np.zeros(visible.shape, np.float32)
        cursor = Cursor(self._runtime, state, tuple(part[:, :, places] for part in memory))
        return Encoded(source, cursor, self._runtime.to_numpy(vectors))

    def source_tokens(self, turns: Sequence[str]) -> list[int]:
        recent = [turn[-self._context_chars :] for turn in turns[-self.shape.context_turns :]]
        return join_turns([self.vocabulary.encode(fold(turn)) for turn in recent], self.shape)

    def reply_tokens(self, text: str) -> list[int]:
        return [*self.vocabulary.encode(text), END]

    def embed(self, texts: Sequence[str]) -> Floats:
        """Vectors whose dot product with a conversation's is the matcher's logit."""
        folded = pad([self.vocabulary.encode(fold(text)) for text in texts])
        return self._runtime.to_numpy(self._runtime.run("match", folded)[0])

    def _generated(self, encoded: Encoded, hypotheses: Sequence[Hypothesis]) -> list[Proposal]:
        """The most promising first."""
        if not hypotheses:
            return []
        texts = [self.vocabulary.decode(hypothesis.tokens).strip() for hypothesis in hypotheses]
        matches = np.vecdot(self.embed(texts), encoded.vectors[[it.group for it in hypotheses]])
        proposals = [
            Proposal(it.group, text, it.tokens, match, hypothesis=it)
            for it, text, match in zip(hypotheses, texts, matches.tolist(), strict=True)
        ]
        return sorted(proposals, key=attrgetter("promise"), reverse=True)

    def _recalled(self, encoded: Encoded, group: int, turns: Sequence[str]) -> Iterable[Proposal]:
        """The most familiar first. A model with a voice of its own owes them no favours."""
        at_least = CLOSE if self.info.is_starter else VERY_CLOSE
        if not self._recall or not (found := self._recall.closest(turns, at_least)):
            return
        own, *others = self.embed([turns[-1][-self._context_chars :], *(f.message for f in found)])
        ranked = [
            (familiarity(it.closeness, it.aptness * float(own @ other)), it.reply)
            for it, other in zip(found, others, strict=True)
        ]
        ranked.sort(reverse=True)
        matches = self.embed([text for _, text in ranked]) @ encoded.vectors[group]
        for (points, text), match in zip(ranked, matches.tolist(), strict=True):
            favour = points if self.info.is_starter else None
            yield Proposal(group, text, self.reply_tokens(text), match, True, favour)

    def _choice(self, encoded: Encoded, proposals: Sequence[Proposal]) -> Choice:
        ranked = sorted(proposals, key=attrgetter("score"), reverse=True)
        candidates = tuple(
            Candidate(it.text, "recalled" if it.is_recalled else "generated", it.score)
            for it in ranked
        )
        best = ranked[0].hypothesis if ranked else None
        return Choice(candidates, self.info.version, self._attended(encoded, best) if best else ())

    def _attended(self, encoded: Encoded, hypothesis: Hypothesis) -> tuple[tuple[str, float], ...]:
        """The words that drew the most attention, each with its share of all that was paid."""
        source = encoded.source[hypothesis.group]
        is_own = encoded.cursor.state[1][hypothesis.group]
        shares = self._runtime.to_numpy(hypothesis.attention)[0, is_own] / len(hypothesis.tokens)
        spans = self.vocabulary.spans(source[source != PAD].tolist())
        per_character = [
            share / len(span)
            for share, span in zip(shares.tolist(), spans, strict=True)
            for _ in span
        ]
        weights: dict[str, float] = {}
        for word in _WORD.finditer("".join(spans)):
            weights[word[0]] = weights.get(word[0], 0.0) + sum(per_character[slice(*word.span())])
        heaviest = sorted(weights.items(), key=lambda item: -item[1])[:ATTENDED_WORDS]
        return tuple(item for item in heaviest if item[1] > 0)


def weigh(encoded: Encoded, proposals: Sequence[Proposal]) -> Strand:
    """Fill in what the proposals lack: their likelihoods, and their priors."""
    unread = [it for it in proposals if it.hypothesis is None]
    unexpected = [it for it in proposals if it.log_prior is None]
    empty = len(encoded.source) - 1
    hypotheses = yield from dictate(
        [(it.group, it.tokens) for it in unread] + [(empty, it.tokens) for it in unexpected]
    )
    for proposal, hypothesis in zip(unread, hypotheses, strict=False):
        proposal.hypothesis = hypothesis
    for proposal, hypothesis in zip(unexpected, hypotheses[len(unread) :], strict=True):
        proposal.log_prior = hypothesis.log_prob
    return hypotheses
