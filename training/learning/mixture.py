"""All that a retrain reads, as one pass: the chat's pairs several times, and general talk once."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple, replace

import numpy as np

from core.model_folder import StoredModel
from core.shapes import Seq2SeqShape
from core.source import Ints, pad
from core.vocabulary import PAD
from training.batches import Batch
from training.conversation import Conversation
from training.dataset import ChatExamples
from training.learning.curate import CONTEXT_TURNS, Pair

PASSES = 3
LEAST_TOKENS = 6_000  # a few pairs are repeated until they come to this many
MOST_TOKENS = 110_000  # the passes are cut short here, which bounds a retrain's time
GENERAL_SHARE = 0.5  # tokens of general talk for each of the chat's own
SAYING_CHARS = 100
SAYINGS_A_BATCH = 2
OPENING_SHARE = 0.5  # of those, which also teach the first token


class Mixture:
    """Every batch also gets some of the replies that hold one of the group's sayings.

    Batches are of one length, so those replies would otherwise fall into a few steps. And a step
    is of one size whatever it holds, so a saying would be learned no better than any other line.
    Some of them leave out the first token, so as to teach how it goes and not to say it always.
    """

    def __init__(
        self,
        base: StoredModel,
        pairs: Sequence[Pair],
        general: Sequence[Conversation],
        has_saying: Callable[[str], bool] | None,
    ) -> None:
        assert isinstance(base.info.shape, Seq2SeqShape)
        self._talk = talk = ChatExamples(base.vocabulary, base.info.shape)
        self._sayings = ChatExamples(base.vocabulary, base.info.shape)
        # Every other pass sees only the message, as a reply at the start of a talk will.
        for done, turns in enumerate(itertools.cycle((CONTEXT_TURNS, 1))):
            if talk.tokens >= (MOST_TOKENS if done < PASSES else LEAST_TOKENS):
                break
            for pair in itertools.takewhile(lambda _: talk.tokens < MOST_TOKENS, reversed(pairs)):
                talk.add(pair.conversation(turns))
                if has_saying and len(pair.reply) <= SAYING_CHARS and has_saying(pair.reply):
                    self._sayings.add(pair.conversation(turns))
        wanted = talk.tokens * (1 + GENERAL_SHARE)
        for conversation in itertools.takewhile(lambda _: talk.tokens < wanted, general):
            # An operator's base has a voice of its own, which the starter's must not replace.
            talk.add(replace(conversation, is_background=not base.info.is_starter))
        self.tokens = talk.tokens

    def batches(self, size: int, rng: np.random.Generator | None) -> Iterator[Batch]:
        sayings = [row for batch in self._sayings.batches(size, rng) for row in _rows(batch)]
        for batch in self._talk.batches(size, rng):
            if sayings and rng:
                extra = [sayings[it] for it in rng.integers(len(sayings), size=SAYINGS_A_BATCH)]
                batch = Batch(*map(pad, zip(*_rows(batch), *extra, strict=True)))
                is_muted = np.flatnonzero(rng.random(len(extra)) >= OPENING_SHARE)
                batch.targets[-1 - is_muted, 0] = PAD
            yield batch


def _rows(batch: Batch) -> list[list[Ints]]:
    """Each row's inputs, targets, source and reply, without their padding."""
    rows = []
    for inputs, *others in zip(*astuple(batch), strict=True):
        targets, source, reply = (part[part != PAD] for part in others)
        rows.append([inputs[: len(targets)], targets, source, reply])
    return rows
