"""A chat model at work: propose candidates, drop what the guard refuses, and rank the rest."""

import re
from collections.abc import Callable, Iterable, Sequence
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
    closeness: float | None = None  # if it was recalled


class Replier:
    def __init__(self, model: StoredModel, runtime: Runtime) -> None:
        assert isinstance(model.info.shape, Seq2SeqShape)
        self.info = model.info
        self.shape = model.info.shape
        self.vocabulary = model.vocabulary
        self._runtime = runtime
        self._recall = load_recall(model.folder)

    def reply(
        self, requests: Sequence[Request], decoding: Decoding, rng: np.random.Generator
    ) -> list[Choice]:
        encoded = self.encode([request.turns for request in requests])
        proposals = self.propose(encoded, requests, decoding, rng)
        choices = [Choice((), self.info.version, ())] * len(requests)
        if not proposals:
            return choices
        evidence, hypotheses = self.weigh(encoded, proposals)
        scores = ranking.reply_scores(evidence)
        if self.info.is_starter:  # a model with a voice of its own owes the starter's no favours
            scores += [ranking.recall_bonus(proposal.closeness) for proposal in proposals]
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
        chars = CHARS_PER_TOKEN * self.shape.context_tokens
        recent = turns[-self.shape.context_turns :]
        return join_turns([self.vocabulary.encode(fold(t[-chars:])) for t in recent], self.shape)

    def proposal(self, group: int, text: str) -> Proposal:
        """A reply that the model did not write."""
        return Proposal(group, text, [*self.vocabulary.encode(text), END])

    def propose(
        self,
        encoded: Encoded,
        requests: Sequence[Request],
        decoding: Decoding,
        rng: np.random.Generator,
    ) -> list[Proposal]:
        groups = np.arange(len(requests))
        generated: list[dict[str, Proposal]] = [{} for _ in requests]
        for hypothesis in decode(
            encoded.cursor.select(groups), np.full_like(groups, START), decoding, rng,
            self.vocabulary, MAX_REPLY_TOKENS, no_repeats(self.vocabulary),
        ):  # fmt: skip
            group, tokens = hypothesis.group, hypothesis.tokens
            text = self.vocabulary.decode(tokens).strip()
            generated[group][text] = Proposal(group, text, tokens, hypothesis)

        proposals = []
        at_least = ranking.CLOSE if self.info.is_starter else ranking.VERY_CLOSE
        for group, (request, by_text) in enumerate(zip(requests, generated, strict=True)):
            if decoding.recall and self._recall:
                for text, closeness in self._recall.replies(request.turns, at_least).items():
                    by_text[text] = replace(self.proposal(group, text), closeness=closeness)
            proposals += _fit_to_send(by_text.values(), request)
        return proposals

    def weigh(
        self, encoded: Encoded, proposals: Sequence[Proposal]
    ) -> tuple[ranking.Evidence, list[Hypothesis]]:
        """One forced pass gives every prior, and the likelihood of what was not just generated."""
        unscored = [proposal for proposal in proposals if proposal.hypothesis is None]
        rows = [len(encoded.source) - 1] * len(proposals) + [p.group for p in unscored]
        forced = score(encoded.cursor, np.array(rows), [p.tokens for p in (*proposals, *unscored)])
        priors, fresh = forced[: len(proposals)], iter(forced[len(proposals) :])
        hypotheses = [proposal.hypothesis or next(fresh) for proposal in proposals]

        folded = pad([self.vocabulary.encode(fold(p.text)) for p in proposals])
        (vectors,) = map(self._runtime.to_numpy, self._runtime.run("match", folded))
        evidence = ranking.Evidence(
            log_prob=np.array([hypothesis.log_prob for hypothesis in hypotheses], np.float32),
            log_prior=np.array([prior.log_prob for prior in priors], np.float32),
            length=np.array([len(proposal.tokens) for proposal in proposals], np.float32),
            match=(vectors * encoded.vectors[[p.group for p in proposals]]).sum(axis=1),
        )
        return evidence, hypotheses

    def _attended(self, encoded: Encoded, hypothesis: Hypothesis) -> tuple[tuple[str, float], ...]:
        """The words that drew the most attention, each with its share of all that was paid."""
        paid = self._runtime.to_numpy(hypothesis.cursor.state[-1])[hypothesis.row]
        shares = paid.reshape(encoded.source.shape)[hypothesis.group] / len(hypothesis.tokens)
        spans = self.vocabulary.spans(encoded.source[hypothesis.group].tolist())
        per_character = np.repeat(shares / [len(span) or 1 for span in spans], [*map(len, spans)])
        weights: dict[str, float] = {}
        for word in _WORD.finditer("".join(spans)):
            weight = float(per_character[word.start() : word.end()].sum())
            weights[word[0]] = weights.get(word[0], 0.0) + weight
        heaviest = sorted(weights.items(), key=lambda item: -item[1])[:ATTENDED_WORDS]
        return tuple(item for item in heaviest if item[1] > 0)


def _fit_to_send(proposals: Iterable[Proposal], request: Request) -> list[Proposal]:
    allowed = [p for p in proposals if p.text and "\ufffd" not in p.text and request.allow(p.text)]
    is_stale = ranking.Staleness(request.turns[-1], request.said)
    # A model that knows only one answer should give it again, rather than none.
    return [p for p in allowed if p.tokens[-1] == END and not is_stale(p.text)] or allowed


def _candidate(proposal: Proposal, points: float) -> Candidate:
    return Candidate(
        proposal.text, "generated" if proposal.closeness is None else "recalled", points
    )
