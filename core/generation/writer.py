"""A language model at work: reading a prompt, and going on from it character by character."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from core.errors import ChinwagError
from core.generation.decoding import BANNED, Hypothesis, Rule, decode, score, search
from core.generation.options import MAX_WRITE_CHARS, Decoding
from core.generation.runtime import Cursor, Floats, Runtime
from core.generation.seen import Seen
from core.model_folder import StoredModel
from core.shapes import LanguageModelShape
from core.source import Ints
from core.vocabulary import END, FIRST_BYTE, FIRST_PIECE, START

PROMPT_CHARS = 128  # the model's memory reaches no further back
PASSAGE_CHARS = 600  # the guard judges a passage at a time, so one bad word does not cost them all
ATTEMPTS = 8


class Writer:
    def __init__(self, model: StoredModel, runtime: Runtime) -> None:
        assert isinstance(model.info.shape, LanguageModelShape)
        self.info = model.info
        self.shape = model.info.shape
        self.vocabulary = model.vocabulary
        self.seen = Seen(model.folder)
        self._runtime = runtime

    def log_probs(self, texts: Sequence[list[int]]) -> list[float]:
        return score(self._blank(), [(0, text) for text in texts])

    def continuations(
        self, prompt: str, decoding: Decoding, rng: np.random.Generator, max_tokens: int, rule: Rule
    ) -> list[Hypothesis]:
        *earlier, last = np.array([START, *self.vocabulary.encode(prompt)])[:, None]
        cursor, row = self._blank(), np.zeros(1, np.int64)
        for token in earlier:
            cursor, _ = cursor.step(row, token)
        return decode(cursor, search(row, last, decoding, rng, max_tokens, rule))[0]

    def write(
        self, start: str, chars: int, decoding: Decoding, allow: Callable[[str], bool]
    ) -> str:
        """`start` and exactly `chars` characters more."""
        if not 1 <= chars <= MAX_WRITE_CHARS:
            raise ChinwagError(f"Ask for 1 to {MAX_WRITE_CHARS:,} characters.")
        rng = np.random.default_rng(decoding.seed)
        if decoding.strategy == "sample":
            decoding = replace(decoding, candidates=1)
        text = start
        while (missing := len(start) + chars - len(text)) > 0:
            is_own, length = text != start, min(missing, PASSAGE_CHARS)
            text += self._passage(text, is_own, length, decoding, rng, allow)
        return text

    def _blank(self) -> Cursor:
        """One row that has read nothing."""
        state = tuple(np.zeros((1, *sizes), np.float32) for sizes in self.shape.state_sizes)
        return Cursor(self._runtime, state)

    def _passage(
        self,
        before: str,
        is_own: bool,
        chars: int,
        decoding: Decoding,
        rng: np.random.Generator,
        allow: Callable[[str], bool],
    ) -> str:
        """Where the model wrote what came before, a refused phrase may have begun in that."""
        prompt = before[-PROMPT_CHARS:] or "\n"
        last_word = max(prompt.rfind(" "), prompt.rfind("\n"), len(prompt) - 12, 0)
        judged_from = prompt.find(" ") + 1 if is_own else last_word
        # Decoding with the prompt in front keeps a space that begins the passage.
        known = self.vocabulary.encode(prompt)
        for _ in range(ATTEMPTS):
            for hypothesis in self.continuations(prompt, decoding, rng, chars, _whole_characters):
                text = self.vocabulary.decode(known + hypothesis.tokens)[: len(prompt) + chars]
                if text[len(prompt) :].isspace() or allow(text[judged_from:]):
                    return text[len(prompt) :]
        raise ChinwagError("Nothing fit to send came of that beginning. Try other words.")


def _whole_characters(history: Ints, log_probs: Floats) -> None:
    """Running text has no end, and a stray byte past ASCII is no character."""
    log_probs[:, END] = log_probs[:, FIRST_BYTE + 128 : FIRST_PIECE] = BANNED
