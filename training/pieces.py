"""Learning a vocabulary from text, and extending one with a new script."""

import io
import re
from collections import Counter
from collections.abc import Sequence
from typing import Literal

from sentencepiece import SentencePieceTrainer
from sentencepiece.sentencepiece_model_pb2 import ModelProto  # type: ignore[attr-defined]

from core.vocabulary import END, FIRST_PIECE, PAD, SPACE_MARK, START, UNUSED, Vocabulary

Unit = Literal["subword", "word", "char"]

SIZES: dict[Unit, int] = {"subword": 4096, "word": 8192, "char": 0}
CHARACTER_COVERAGE = 0.9995  # rarer characters are spelled in bytes
SPARE_PIECES = 512  # room for merges, even in a script with thousands of characters
NEW_SCRIPT_SHARE = 0.02
NEW_SCRIPT_PIECES = 2048
SENTENCE_CHARS = 1000  # SentencePiece skips anything over 4,192 bytes


def learn_vocabulary(texts: Sequence[str], unit: Unit, size: int | None = None) -> Vocabulary:
    """Learn about `size` pieces: fewer from little text, more if the alphabet needs them."""
    alphabet = _alphabet_size(texts)
    size = max(size or SIZES[unit], FIRST_PIECE + alphabet + SPARE_PIECES)
    whole_words = (
        _frequent_words(texts, size - FIRST_PIECE - alphabet - 8) if unit == "word" else []
    )
    sentences = [
        text[start : start + SENTENCE_CHARS].encode(errors="replace")
        for text in texts
        for start in range(0, len(text), SENTENCE_CHARS)
    ]
    model = io.BytesIO()
    SentencePieceTrainer.train(
        sentence_iterator=iter([b"a", *sentences]),  # it refuses text that is all control codes
        model_writer=model,
        model_type="bpe" if unit == "subword" else "char",
        user_defined_symbols=whole_words,
        vocab_size=size,
        hard_vocab_limit=False,
        character_coverage=CHARACTER_COVERAGE,
        byte_fallback=True,
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
        add_dummy_prefix=unit != "char",
        pad_id=PAD,
        unk_id=UNUSED,
        bos_id=START,
        eos_id=END,
        control_symbols=["<background>"],
        num_threads=1,
        minloglevel=2,
    )
    return Vocabulary(_regularised(model.getvalue()))


def extend_vocabulary(base: Vocabulary, texts: Sequence[str]) -> Vocabulary:
    """Append pieces for a script that `base` spells in bytes. Old tokens keep their ids."""
    letters = {c: n for c, n in Counter("".join(texts)).items() if c.isalpha()}
    foreign = {letter for letter in letters if not base.knows(letter)}
    if sum(letters[letter] for letter in foreign) <= NEW_SCRIPT_SHARE * sum(letters.values()):
        return base

    model = ModelProto.FromString(base.serialized)
    unit: Unit = "subword" if model.trainer_spec.model_type == model.trainer_spec.BPE else "char"
    in_script = [text for text in texts if not foreign.isdisjoint(text)]
    learned = learn_vocabulary(in_script, unit, NEW_SCRIPT_PIECES)
    lowest_score = min(piece.score for piece in model.pieces)
    for piece in ModelProto.FromString(learned.serialized).pieces[FIRST_PIECE:]:
        if not foreign.isdisjoint(piece.piece):
            model.pieces.add(piece=piece.piece, score=lowest_score - 1 + piece.score)
    return Vocabulary(model.SerializeToString())


def _alphabet_size(texts: Sequence[str]) -> int:
    counts = Counter("".join(texts))
    left = CHARACTER_COVERAGE * counts.total()
    for size, (_, count) in enumerate(counts.most_common(), start=1):
        left -= count
        if left <= 0:
            return size
    return len(counts)


def _frequent_words(texts: Sequence[str], limit: int) -> list[str]:
    counts = Counter(word for text in texts for word in re.findall(r"\w+(?:'\w+)?", text))
    return [SPACE_MARK + word for word, _ in counts.most_common(limit)]


def _regularised(serialized: bytes) -> bytes:
    """Give the bytes the same ids in every model, and a space its piece even if none was seen."""
    model = ModelProto.FromString(serialized)
    kinds = ModelProto.SentencePiece
    model.pieces.sort(key=lambda piece: piece.type in (kinds.NORMAL, kinds.USER_DEFINED))
    if all(piece.piece != SPACE_MARK for piece in model.pieces):
        model.pieces.add(piece=SPACE_MARK, score=model.pieces[-1].score - 1)
    return model.SerializeToString()
