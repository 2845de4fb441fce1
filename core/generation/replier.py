"""A chat model at work: propose candidates, drop what the guard refuses, and rank the rest."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from core.generation import ranking
from core.generation.decoding import Hypothesis, decode, no_repeats, score
from core.generation.options import Decoding
from core.generation.recall import load_recall
from core.generation.results import Candidate, Choice
from core.generation.runtime import Cursor, Floats, Runtime
from core.language import HAN, fold
from core.model_folder import StoredModel
from core.shapes import Seq2SeqShape
from core.source import MAX_REPLY_TOKENS, NO_MESSAGE, Ints, join_turns, pad, turn_ages
from core.vocabulary import END, PAD, START

CHARS_PER_TOKEN = 16  # SentencePiece's longest piece, so this much of a turn fills the context
CLOSE = 0.3  # the least closeness at which a starter recalls
VERY_CLOSE = 0.8  # and at which a model with a voice of its own does
SHORTLIST = 5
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


@dataclass(frozen=True, slots=True)
class Proposal:
    group: int  # which conversation it answers
    text: str
    tokens: list[int]
    hypothesis: Hypothesis | None = None  # if it was generated
    recall_promise: float | None = None  # if it was recalled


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
        proposals = self._propose(encoded, requests, decoding, rng)
        choices = [Choice((), self.info.version, ())] * len(requests)
        if not proposals:
            return choices
        evidence, hypotheses = self.weigh(encoded, proposals)
        scores = ranking.reply_scores(evidence)
        if self.info.is_starter:  # a model with a voice of its own owes the starter's no favours
            promises = np.array([p.recall_promise for p in proposals], np.float32)  # None is NaN
            scores = np.where(
                np.isnan(promises), scores, ranking.recalled_scores(evidence, promises)
            )
        ranked: dict[int, list[int]] = {}
        for index in np.argsort(-scores, kind="stable"):
            ranked.setdefault(proposals[index].group, []).append(index)
        for group, indices in ranked.items():
            candidates = tuple(_candidate(proposals[i], float(scores[i])) for i in indices)
            attended = self._attended(encoded, hypotheses[indices[0]])
            choices[group] = Choice(candidates, self.info.version, attended)
        return choices

    def encode(self, conversations: Sequence[Sequence[str]]) -> Encoded:
        source = pad([*map(self.source_tokens, conversations), NO_MESSAGE])
        hidden, vectors, *memory = self._runtime.run("encode", source, turn_ages(source))
        is_own = np.eye(len(source), dtype=bool)[:, :, None]
        visible = (is_own & (source != PAD)).reshape(len(source), -1)
        state = hidden, visible, np.zeros(visible.shape, np.float32)
        cursor = Cursor(self._runtime, state, tuple(memory))
        return Encoded(source, cursor, self._runtime.to_numpy(vectors))

    def source_tokens(self, turns: Sequence[str]) -> list[int]:
        recent = [turn[-self._context_chars :] for turn in turns[-self.shape.context_turns :]]
        return join_turns([self.vocabulary.encode(fold(turn)) for turn in recent], self.shape)

    def proposal(self, group: int, text: str) -> Proposal:
        """A reply that the model did not write."""
        return Proposal(group, text, [*self.vocabulary.encode(text), END])

    def weigh(
        self, encoded: Encoded, proposals: Sequence[Proposal]
    ) -> tuple[ranking.Evidence, list[Hypothesis]]:
        """One forced pass gives every prior, and the likelihood of what was not just generated."""
        unscored = [proposal for proposal in proposals if proposal.hypothesis is None]
        rows = [len(encoded.source) - 1] * len(proposals) + [p.group for p in unscored]
        forced = score(encoded.cursor, np.array(rows), [p.tokens for p in (*proposals, *unscored)])
        priors, fresh = forced[: len(proposals)], iter(forced[len(proposals) :])
        hypotheses = [proposal.hypothesis or next(fresh) for proposal in proposals]

        evidence = ranking.Evidence(
            log_prob=np.array([hypothesis.log_prob for hypothesis in hypotheses], np.float32),
            log_prior=np.array([prior.log_prob for prior in priors], np.float32),
            length=np.array([len(proposal.tokens) for proposal in proposals], np.float32),
            match=self._match(encoded, proposals),
        )
        return evidence, hypotheses

    def _propose(
        self,
        encoded: Encoded,
        requests: Sequence[Request],
        decoding: Decoding,
        rng: np.random.Generator,
    ) -> list[Proposal]:
        groups = np.arange(len(requests))
        hypotheses = decode(
            encoded.cursor.select(groups), np.full_like(groups, START), decoding, rng,
            self.vocabulary, MAX_REPLY_TOKENS, no_repeats(self.vocabulary),
        )  # fmt: skip
        generated = self._generated(encoded, hypotheses)
        proposals = []
        for group, request in enumerate(requests):
            recalled = self._recalled(group, request.turns) if decoding.recall else []
            proposals += _shortlist(request, recalled, [p for p in generated if p.group == group])
        return proposals

    def _generated(self, encoded: Encoded, hypotheses: Sequence[Hypothesis]) -> list[Proposal]:
        """The most promising first."""
        if not hypotheses:
            return []
        texts = [self.vocabulary.decode(hypothesis.tokens).strip() for hypothesis in hypotheses]
        log_probs, lengths = np.array(
            [(h.log_prob, len(h.tokens)) for h in hypotheses], np.float32
        ).T
        proposals = [
            Proposal(h.group, text, h.tokens, h) for h, text in zip(hypotheses, texts, strict=True)
        ]
        match = self._match(encoded, proposals)
        order = np.argsort(-ranking.promise(log_probs, lengths, match), kind="stable")
        return [proposals[index] for index in order]

    def _recalled(self, group: int, turns: Sequence[str]) -> list[Proposal]:
        """The most promising first."""
        at_least = CLOSE if self.info.is_starter else VERY_CLOSE
        if not self._recall or not (found := self._recall.closest(turns, at_least)):
            return []
        vectors = self._embed([turns[-1][-self._context_chars :], *(it.message for it in found)])
        promises = [
            (ranking.recall_promise(it.closeness, it.aptness * likeness), it.reply)
            for it, likeness in zip(found, vectors[1:] @ vectors[0], strict=True)
        ]
        return [
            replace(self.proposal(group, reply), recall_promise=promise)
            for promise, reply in sorted(promises, reverse=True)
        ]

    def _match(self, encoded: Encoded, proposals: Sequence[Proposal]) -> Floats:
        """The matcher's logit for each proposal, with the conversation that it answers."""
        replies = self._embed([proposal.text for proposal in proposals])
        return (replies * encoded.vectors[[proposal.group for proposal in proposals]]).sum(axis=1)

    def _embed(self, texts: Sequence[str]) -> Floats:
        folded = pad([self.vocabulary.encode(fold(text)) for text in texts])
        return self._runtime.to_numpy(self._runtime.run("match", folded)[0])

    def _attended(self, encoded: Encoded, hypothesis: Hypothesis) -> tuple[tuple[str, float], ...]:
        """The words that drew the most attention, each with its share of all that was paid."""
        paid = self._runtime.to_numpy(hypothesis.attention)
        shares = paid.reshape(encoded.source.shape)[hypothesis.group] / len(hypothesis.tokens)
        spans = self.vocabulary.spans(encoded.source[hypothesis.group].tolist())
        per_character = np.repeat(shares / [len(span) or 1 for span in spans], [*map(len, spans)])
        weights: dict[str, float] = {}
        for word in _WORD.finditer("".join(spans)):
            weight = float(per_character[word.start() : word.end()].sum())
            weights[word[0]] = weights.get(word[0], 0.0) + weight
        heaviest = sorted(weights.items(), key=lambda item: -item[1])[:ATTENDED_WORDS]
        return tuple(item for item in heaviest if item[1] > 0)


def _shortlist(request: Request, *sources: Sequence[Proposal]) -> list[Proposal]:
    """The first few of each source that are fit to send. Scoring them in full is costly."""
    is_stale = ranking.Staleness(request.turns[-1], request.said)
    chosen: dict[str, Proposal] = {}
    last_resorts = []  # a model that knows only one answer should give it again, rather than none
    for source in sources:
        full = len(chosen) + SHORTLIST
        for proposal in source:
            text = proposal.text
            if len(chosen) == full:
                break
            if not text or "\ufffd" in text or text in chosen or not request.allow(text):
                continue
            if proposal.tokens[-1] == END and not is_stale(text):
                chosen[text] = proposal
            else:
                last_resorts.append(proposal)
    return list(chosen.values()) or last_resorts


def _candidate(proposal: Proposal, points: float) -> Candidate:
    return Candidate(
        proposal.text, "generated" if proposal.recall_promise is None else "recalled", points
    )
