"""Conversations, headlines and running text as tokenised examples."""

from array import array
from collections.abc import Iterator

import numpy as np

from core.language import fold
from core.shapes import Seq2SeqShape
from core.source import NO_MESSAGE, join_turns, pad
from core.vocabulary import BACKGROUND, START, Vocabulary
from training.batches import Batch, TokenRows, as_target, bucket, pools, shifted
from training.conversation import Conversation

NO_MESSAGE_SHARE = 1 / 15  # these rows teach log p(reply), which ranking needs
SHORT_CONTEXT_SHARE = 0.25
CHANGE_OF_SUBJECT_SHARE = 0.5


class ChatExamples:
    def __init__(self, vocabulary: Vocabulary, shape: Seq2SeqShape) -> None:
        self.vocabulary = vocabulary
        self.shape = shape
        self.tokens = 0
        self._turns = TokenRows()  # folded, as the encoder and the matcher read them
        self._targets = TokenRows()
        self._turn_of = array("q")  # for each target: its turn,
        self._depth_of = array("B")  # how many earlier turns it may see,
        self._voice_of = array("B")  # and the token that it starts from

    def __len__(self) -> int:
        return len(self._targets)

    def add(self, conversation: Conversation) -> None:
        first = len(self._turns)
        for turn in conversation.turns:
            self._turns.append(self.vocabulary.encode(fold(turn))[-self.shape.context_tokens :])
        for index in conversation.target_indices:
            target = as_target(self.vocabulary.encode(conversation.turns[index]))
            self.tokens += len(target)
            self._targets.append(target)
            self._turn_of.append(first + index)
            self._depth_of.append(min(index, self.shape.context_turns))
            self._voice_of.append(BACKGROUND if conversation.is_background else START)

    def batches(self, size: int, rng: np.random.Generator | None) -> Iterator[Batch]:
        for pool in pools(len(self), rng):
            sources = [self._source(example, rng) for example in pool]
            targets = [self._targets[example] for example in pool]
            lengths = list(zip(map(len, targets), map(len, sources), strict=True))
            for rows in bucket(lengths, size, rng):
                voices = [self._voice_of[pool[row]] for row in rows]
                yield Batch(
                    *shifted(voices, [targets[row] for row in rows]),
                    source=pad([sources[row] for row in rows]),
                    replies=pad([self._turns[self._turn_of[pool[row]]] for row in rows]),
                )

    def _source(self, example: int, rng: np.random.Generator | None) -> list[int]:
        turn, depth = self._turn_of[example], self._depth_of[example]
        context = list(range(turn - depth, turn))
        if rng is not None:
            if rng.random() < NO_MESSAGE_SHARE:
                return NO_MESSAGE
            if depth > 1 and self._voice_of[example] == BACKGROUND:
                context = context[-1:] if rng.random() < SHORT_CONTEXT_SHARE else context
            elif depth == 1 and rng.random() < CHANGE_OF_SUBJECT_SHARE:
                # In a live chat, an opening line mostly follows talk about something else.
                other = self._turn_of[rng.integers(len(self))]
                context = [other - 1, other, *context]
        return join_turns([self._turns[index] for index in context], self.shape)


class HeadlineExamples:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.tokens = 0
        self._targets = TokenRows()

    def add(self, headline: str) -> None:
        target = as_target(self.vocabulary.encode(headline))
        self.tokens += len(target)
        self._targets.append(target)

    def batches(self, size: int, rng: np.random.Generator | None) -> Iterator[Batch]:
        for pool in pools(len(self._targets), rng):
            targets = [self._targets[example] for example in pool]
            for rows in bucket([(len(target), 0) for target in targets], size, rng):
                yield Batch(*shifted([START] * len(rows), [targets[row] for row in rows]))


class TextExamples:
    """Windows of running text, cut at a new offset in each pass."""

    def __init__(self, vocabulary: Vocabulary, window: int) -> None:
        self.vocabulary = vocabulary
        self.window = window
        self._stream = array("H", [START])

    @property
    def tokens(self) -> int:
        return len(self._stream) - 1

    def add(self, passage: str) -> None:
        self._stream.extend(self.vocabulary.encode(passage))

    def batches(self, size: int, rng: np.random.Generator | None) -> Iterator[Batch]:
        stream = np.frombuffer(self._stream, dtype=np.uint16)
        window = min(self.window, self.tokens)
        starts = np.arange(0, self.tokens, window)
        if rng is not None:
            starts = rng.permutation(starts - rng.integers(window))
        starts = starts.clip(0, self.tokens - window)
        rows = max(1, size // window)
        for first in range(0, len(starts), rows):
            cut = stream[starts[first : first + rows, None] + np.arange(window + 1)]
            yield Batch(cut[:, :-1].astype(np.int64), cut[:, 1:].astype(np.int64))
