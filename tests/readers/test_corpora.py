import json

import pytest

from core.errors import ChinwagError
from training.readers import ReadOptions, read_conversations

LINES = (
    "L3 +++$+++ u0 +++$+++ m0 +++$+++ CAPTAIN +++$+++ Then <u>row</u>.\n"
    "L2 +++$+++ u1 +++$+++ m0 +++$+++ COOK +++$+++ Not a breath – it’s gone.\n"
    "L1 +++$+++ u0 +++$+++ m0 +++$+++ CAPTAIN +++$+++ Any wind, or don’t you know?\n"
    "L4 +++$+++ u1 +++$+++ m0 +++$+++ COOK +++$+++\n"
)
SCENE = ["Any wind, or don’t you know?", "Not a breath – it’s gone.", "Then row."]


@pytest.fixture
def cornell(save):
    save("m0 +++$+++ becalmed +++$+++ 1999\n", "movie_titles_metadata.txt")
    order = "u0 +++$+++ u1 +++$+++ m0 +++$+++ ['L1', 'L2', 'L3', 'L4']\n"
    return save(LINES.encode("cp1252"), "movie_lines.txt"), save(order, "movie_conversations.txt")


def test_cornell_is_read_once_from_its_folder_either_file_or_both(cornell, tally):
    lines, order = cornell
    for paths in ([lines.parent], [lines], [order], [lines, order]):
        assert [list(c.turns) for c in read_conversations(paths, tally)] == [SCENE]


def test_one_character_can_be_learned(cornell, tally):
    [scene] = read_conversations(cornell, tally, ReadOptions(speaker="captain"))
    assert scene.targets == (2,)


def test_half_of_cornell_names_the_other_half(read):
    with pytest.raises(ChinwagError, match=r"movie_conversations\.txt"):
        read(LINES)


def test_dailydialog_loses_the_spaces_of_its_tokeniser(read):
    assert read("Hi , Sam . __eou__ I ’ m late ! __eou__\n") == [["Hi, Sam.", "I’m late!"]]


def test_conv_files_may_slash_every_character(read):
    assert read("E\nM 你/好/\nM 早/啊/\nE\nM 3/4\nM 对\n") == [["你好", "早啊"], ["3/4", "对"]]


def test_chatterbot_scalars_stay_text(read):
    content = "conversations:\n- - Ready?\n  - yes\n- [1.50, null]\n- - Joke\n  - Q: why\n"
    assert read(content) == [["Ready?", "yes"], ["1.50", "null"], ["Joke", "Q: why"]]


def test_convokit_branches_answer_their_own_parent(read, save, tmp_path):
    tree = [("c", "a"), ("a", None), ("b", "a"), ("d", "b")]
    records = [{"id": i, "root": "a", "user": i, "text": i * 2, "reply_to": to} for i, to in tree]
    save("\n".join(map(json.dumps, records)), "utterances.jsonl")
    save({"a": {"question": "no", "answer": "talk"}}, "conversations.json")
    assert read(tmp_path) == [["aa", "cc"], ["aa", "bb", "dd"]]


def test_system_and_tool_messages_are_not_turns(read, tally):
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": [{"type": "text", "text": "Rain?"}, {"type": "image_url"}]},
        {"role": "assistant", "content": None, "tool_calls": []},
        {"role": "tool", "content": "{}"},
        {"role": "assistant", "content": "No."},
    ]
    for content in ({"messages": messages}, messages):
        assert read(content) == [["Rain?", "No."]]
    assert tally.skipped == {"system or tool message": 4}


@pytest.mark.parametrize(
    "content",
    [
        {"User_Input": "Say hi", "bot_response": "Hi"},
        {"instruction": "Say", "input": "hi", "output": "Hi"},
        [{"from": "Ann", "message": "Say hi", "reply": "Hi"}],
        [{"speaker": "A", "utterance": "Say hi"}, {"speaker": "B", "utterance": "Hi"}],
    ],
)
def test_records_use_the_names_of_columns(read, content):
    assert read(content) == [["Say hi", "Hi"]]


def test_each_of_several_replies_makes_a_pair(read):
    assert read({"message": "Tea?", "replies": ["Yes", "No"]}) == [["Tea?", "Yes"], ["Tea?", "No"]]


def test_files_joined_without_a_line_end_lose_no_record(read):
    content = '\n["a", "b"]\n \n["c", "d"]["e", "f"]\n\n'
    assert read(content) == [["a", "b"], ["c", "d"], ["e", "f"]]


def test_a_bad_line_is_counted_and_the_rest_are_read(read, tally):
    content = '```json\n{"turns": ["a", "b"]}\n{"turns": ["c\n{"id": 1}\n["d", "e"]\n```\n'
    assert read(content) == [["a", "b"], ["d", "e"]]
    assert tally.skipped == {"not valid JSON": 1, "record without turns": 1}
    assert tally.first_skipped["not valid JSON"].endswith("line 3")


def test_nothing_is_paired_across_a_blank_turn(save, tally):
    path = save({"turns": ["a", "b", " ", "c", "d", "e"], "targets": [3, 5]})
    [kept] = read_conversations([path], tally)
    assert (kept.turns, kept.targets) == (("c", "d", "e"), (2,))


@pytest.mark.parametrize("targets", [[0], [2], ["1"], 1])
def test_targets_must_be_positions_of_replies(read, targets):
    with pytest.raises(ChinwagError, match='line 1: "targets"'):
        read({"turns": ["a", "b"], "targets": targets})
