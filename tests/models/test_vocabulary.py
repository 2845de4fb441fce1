import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from core.language import fold, is_chinese
from core.vocabulary import FIRST_BYTE, FIRST_PIECE
from tests import tiny
from training.pieces import extend_vocabulary, learn_vocabulary

TEXTS = [text for pair in tiny.PAIRS for text in pair]
RUSSIAN = ["привет, как дела?", "всё хорошо, спасибо", "как погода?"] * 3


@pytest.fixture(scope="module", params=["subword", "word", "char"])
def vocabulary(request):
    return learn_vocabulary(TEXTS, request.param)


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(st.text() | st.text("helo ▁\n\t😀你"))
@example("  two spaces  ")
@example("<s> </s> <unk> <background> <0x41>")
@example("▁ a▁b")
def test_any_text_comes_back_and_needs_no_unknown_token(vocabulary, text):
    tokens = vocabulary.encode(text)
    assert vocabulary.decode(tokens) == text
    assert all(token >= FIRST_BYTE for token in tokens)


def test_spans_give_a_spelled_character_to_its_last_byte(vocabulary):
    spans = vocabulary.spans(vocabulary.encode("hello😀"))
    assert spans[-4:] == ["", "", "", "😀"]
    assert "".join(spans) == "hello😀"


def test_units_cut_text_as_they_are_named():
    assert len(learn_vocabulary(TEXTS, "word").encode("good night!")) == 3
    assert len(learn_vocabulary(TEXTS, "char").encode("good night!")) == 11


def test_an_alphabet_larger_than_the_size_still_fits():
    characters = [chr(0x4E00 + offset) for offset in range(1500)]
    learned = learn_vocabulary(["".join(characters)] * 2, "subword", 600)
    assert sum(map(learned.knows, characters)) > 1490


def test_a_new_script_gets_pieces_and_old_tokens_keep_their_ids():
    base = learn_vocabulary(TEXTS, "subword")
    extended = extend_vocabulary(base, RUSSIAN)
    assert extended.encode("how are you?") == base.encode("how are you?")
    assert min(extended.encode("привет")) >= len(base) > FIRST_PIECE
    assert len(extended.encode("привет")) == 1
    assert extend_vocabulary(base, TEXTS) is base


def test_folding_evens_out_typing_habits():
    assert fold("I’M  here , ok ？") == fold("i'm here, OK?")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("你好", True),
        ("我喜欢 Taylor Swift", True),
        ("what does 你好 mean then", False),
        ("", False),
    ],
)
def test_chinese_is_told_by_most_of_the_words(text, expected):
    assert is_chinese(text) is expected
