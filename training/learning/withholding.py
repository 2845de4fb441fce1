"""Keeps a group's model from reciting what only one member wrote.

Nearly every sentence has one author, so dropping them would leave nothing. Instead the words that
make a reply one person's own are left out of the loss: the model reads past them, and is never
taught to write them.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

import numpy as np

from core.vocabulary import PAD, Vocabulary
from training.batches import Batch, Examples, as_target
from training.learning.phrases import SharedPhrases


class WithheldExamples:
    """Examples in which the withheld tokens of some replies are still inputs, but not targets."""

    def __init__(
        self,
        examples: Examples,
        replies: Iterable[str],
        shared: SharedPhrases,
        vocabulary: Vocabulary,
    ) -> None:
        self.tokens = examples.tokens
        self._examples = examples
        targets = {tuple(as_target(vocabulary.encode(reply))) for reply in replies}
        self._holes = {it[:-1]: _holes(vocabulary.spans(it), shared) for it in targets}

    def batches(self, size: int, rng: np.random.Generator | None) -> Iterator[Batch]:
        for batch in self._examples.batches(size, rng):
            for inputs, targets in zip(batch.inputs, batch.targets, strict=True):
                reply = inputs[1 : np.flatnonzero(targets != PAD)[-1] + 1]  # less its last token
                targets[self._holes.get(tuple(reply.tolist()), [])] = PAD
            yield batch


def _holes(spans: Sequence[str], shared: SharedPhrases) -> list[int]:
    """A token without a span is a byte of the character that follows."""
    hidden = {place for word in shared.withheld("".join(spans)) for place in word}
    starts = accumulate(map(len, spans), initial=0)
    return [
        index
        for index, (span, start) in enumerate(zip(spans, starts, strict=False))
        if not hidden.isdisjoint(range(start, start + max(1, len(span))))
    ]
