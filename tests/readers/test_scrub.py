import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from training.conversation import Conversation
from training.scrub import scrub, scrub_conversations

PRIVATE = [
    "first.last+tag@mail.example.org",
    "иван@пример.рф",
    "https://example.org/a_(b)?c=1&d=é#e",
    "HTTP://127.0.0.1:8000/x",
    "www.example.xyz",
    "example.com",
    "Example.Com",
    "t.me/joinchat/abc",
    "+1 (555) 010-4477",
    "(020) 7946 0958",
    "555.010.4477",
    "555-0142",
    "13800138000",
    "１３８００１３８０００",
    "4111 1111 1111 1111",
    "GB33 BUKB 2020 1555 5555 55",
    "192.168.1.20",
    "123456789:AAHdqTcvCH1vGWJxfSeofSAs0K5PALDsaw",
    "sk-proj-abc123DEF456ghi789JKL",
    "ghp_abcdEFGHijklMNOPqrstUVWXyzABCDefghIJ",
    "@some_body",
    "@everyone",
    "@Иван",
    "@José",
    "<@!123456789012345678>",
]


@settings(derandomize=True, deadline=None, max_examples=30)
@given(*[st.sampled_from(["try", "да", "你好", "so 2", "ok…"])] * 2)
def test_private_details_go_and_the_words_around_them_stay(before, after):
    for detail in PRIVATE:
        assert scrub(f"{before} now {detail} and {after}") == f"{before} now and {after}"


@pytest.mark.parametrize("detail", ["13800138000", "a1@example.com", "https://example.org/a"])
def test_chinese_needs_no_spaces_around_them(detail):
    assert scrub(f"找我{detail}好吗").split() == ["找我", "好吗"]


@pytest.mark.parametrize(
    "text",
    [
        "see you at 10:30, room 101",
        "from 1999-2004, or on 2024-01-15 or 15.01.2024",
        "it cost $1,250,000 or 2000000",
        "pi is 3.14159265",
        "ok.so what, e.g. this...and/or that",
        "meet @ noon",
        "hahahahahahahahahahahahahahahahahahaha1",
        "a state-of-the-art-24-hour-service",
        "awww.that is cute",
    ],
)
def test_ordinary_talk_is_untouched(text):
    assert scrub(text) == text


@pytest.mark.timeout(10)
@pytest.mark.parametrize("unit", ["a.", "a1", "1 ", "a@", "a-", "@", "www.", "http://", "é.", "1é"])
def test_a_hostile_message_does_not_stall_it(unit):
    assert len(scrub("1 " + unit * 50_000)) <= 2 + len(unit) * 50_000


def test_a_turn_that_was_only_a_link_parts_its_conversation(tally):
    conversation = Conversation(("a", "b", "https://example.org.", "c", "call 555 010 4477, ok"))
    parts = scrub_conversations([conversation], tally)
    assert [part.turns for part in parts] == [("a", "b"), ("c", "call, ok")]
    assert (tally.scrubbed, tally.skipped.total()) == (2, 1)
