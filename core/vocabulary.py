"""Text to token ids and back. What no piece covers is spelled in bytes, so nothing is unknown."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from sentencepiece import SentencePieceProcessor

PAD, UNUSED, START, END, BACKGROUND = range(5)
FIRST_BYTE = 5
FIRST_PIECE = FIRST_BYTE + 256

SPACE_MARK = "▁"  # how SentencePiece writes a space


class Vocabulary:
    """A SentencePiece model, as `training.pieces` learns them."""

    def __init__(self, serialized: bytes) -> None:
        self.serialized = serialized
        self._model = SentencePieceProcessor(model_proto=serialized)

    def __len__(self) -> int:
        return len(self._model)

    def encode(self, text: str) -> list[int]:
        if SPACE_MARK not in text:
            return self._model.encode(text.encode(errors="replace"))
        # SentencePiece would read a typed space mark as a space, so the rest goes as bytes.
        head, mark, tail = text.partition(SPACE_MARK)
        spelled = (mark + tail).encode(errors="replace")
        return self.encode(head) + [FIRST_BYTE + byte for byte in spelled]

    def decode(self, tokens: Sequence[int]) -> str:
        return self._model.decode(list(tokens))

    def spans(self, tokens: Sequence[int]) -> list[str]:
        """Each token's share of the text. A character spelled in bytes goes to its last byte."""
        prefixes = [self.decode(tokens[:end]).rstrip("\ufffd") for end in range(len(tokens) + 1)]
        return [after[len(before) :] for before, after in pairwise(prefixes)]

    def knows(self, character: str) -> bool:
        """Whether the character was common enough in training to have a piece."""
        return self._model.piece_to_id(character) != UNUSED

    @cached_property
    def starts_word(self) -> NDArray[np.bool_]:
        """For each token, whether it begins with a space."""
        return np.array([piece.startswith(SPACE_MARK) for piece in self._pieces])

    @cached_property
    def is_characters(self) -> bool:
        return all(len(piece) == 1 for piece in self._pieces[FIRST_PIECE:])

    @cached_property
    def _pieces(self) -> list[str]:
        return self._model.id_to_piece(list(range(len(self))))
