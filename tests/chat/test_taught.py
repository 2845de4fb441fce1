import pytest

from core.chat.guard import comparable
from core.chat.taught import TaughtReplies

SAME = {
    "What is the wifi password?": [
        "whats the wifi password",
        "what's the wi-fi password??",
        "wifi password?",
        "can you tell me the wifi password",
        "what is the password for the wifi",
        "waht is teh wifi pasword",
    ],
    "When is game night?": [
        "what time is game night",
        "hey when's the game nigth",
        "whens game night",
    ],
    "what's your favourite colour": ["What is ur favorite color?"],
    "where do we meet on friday": ["where are we meeting on friday", "where do we meet friday?"],
    "hello": ["Hello!!", "helo"],
    "do you like cats": ["do u like cats?"],
    "where is room 101": ["wheres room 101"],
    "群规是什么": ["请问群规是啥呀？"],
    "我爱你": ["我爱你！"],
    "🎉": ["🎉"],
}
DIFFERENT = [
    "what is the admin password",
    "what is the wifi",
    "where is game night",
    "when is movie night",
    "what is your least favourite colour",
    "what is my favourite colour",
    "what is your favourite food",
    "where do we meet on monday",
    "do you like cars",
    "don't you like cats",
    "do you like",
    "where is room 102",
    "help",
    "hell",
    "群主是什么",
    "你爱我",
    "我不爱你",
    "🙂",
]


@pytest.fixture(scope="module")
def taught():
    crowd = [(f"what is on shelf {n}", str(n)) for n in range(2000)]
    return TaughtReplies([*crowd, *((message, message) for message in SAME)])


def test_rewordings_and_typos_find_the_lesson(taught):
    wanted = {heard: comparable(message) for message, forms in SAME.items() for heard in forms}
    assert {heard: taught.key_for(heard) for heard in wanted} == wanted
    assert taught.key_for("whats on shelf 1234?") == "what is on shelf 1234"


def test_another_question_finds_none(taught):
    assert [heard for heard in DIFFERENT if taught.key_for(heard)] == []
