import re

import pytest

from core.generation.loading import load_model
from core.generation.options import Decoding
from tests import tiny


@pytest.mark.parametrize(
    "start",
    ["Washington DC Is", "Today in New York", "The School District Has", "Crime Has Become"],
)
def test_headlines_begin_with_the_words_and_differ(cli, start):
    headlines = cli("headline", start.lower(), "-n", 5, "--seed", 0).stdout.splitlines()
    assert len(set(headlines)) == 5
    assert all(headline.startswith(start + " ") for headline in headlines)


@pytest.mark.parametrize(("start", "words"), [("crime has become", 1), ("", 4), ("apple", 12)])
def test_words_adds_exactly_that_many(cli, start, words):
    headlines = cli("headline", start, "--words", words, "-n", 3, "--seed", 0).stdout.splitlines()
    assert [len(headline.split()) for headline in headlines] == [len(start.split()) + words] * 3


@pytest.mark.parametrize("start", ["donald", "apple", "police"])
def test_a_last_word_that_is_whole_gets_nothing_tacked_on(cli, start):
    headlines = cli("headline", start, "--words", 1, "-n", 5, "--seed", 1).stdout.splitlines()
    assert all(re.fullmatch(r"[\w'.-]{1,14}[,:?!]?", it.split()[-1]) for it in headlines)


def test_a_refused_phrase_cannot_hide_between_two_passages(text_model):
    writer, decoding = load_model(text_model, "cpu", "text"), Decoding(seed=0)
    judged = []
    text = writer.write("", 700, decoding, lambda passage: not judged.append(passage))
    assert any(text[560:640] in passage for passage in judged)


def test_a_model_finishes_a_headline_that_it_knows(cli, headline_model):
    assert cli("headline", "village", "--model", headline_model).stdout == tiny.HEADLINES[-1] + "\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["headline", "今天的新闻"], "has not learned that script"),
        (["headline", "word " * 100], "too long"),
        (["headline", "--words", 0], "1 to 30"),
        (["headline", "-n", 10**6], "1 to 1,000"),
        (["headline", "--model", "nowhere"], "not a model folder"),
        (["headline", "--temperature", 9], "temperature"),
    ],
)
def test_mistakes_are_named(cli, arguments, cause):
    outcome = cli(*arguments)
    assert outcome.exit_code == 1 and cause in outcome.stderr


def test_write_adds_exactly_the_characters_asked_for(cli, text_model):
    written = cli("write", "The owl", "--chars", 700, "--model", text_model, "--seed", 0).stdout
    assert len(written) == len("The owl") + 700 + 1
    assert written.startswith(tiny.TEXT[:25])
