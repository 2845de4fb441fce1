from hypothesis import given, settings
from hypothesis import strategies as st

from training.pairs import IDLE_GAP, MAX_MERGED, MAX_TURNS, Message, pair_messages
from training.tally import Tally


def talk(*messages):
    return [[turn.text for turn in thread.turns] for thread in pair_messages(messages, Tally())]


def test_one_persons_run_is_one_turn_that_remembers_its_messages():
    messages = [Message(1, "A", 0, "so"), Message(2, "A", 5, "lunch?"), Message(3, "B", 9, "yes")]
    [thread] = pair_messages(messages, Tally())
    assert [(turn.author, turn.text, turn.ids) for turn in thread.turns] == [
        ("A", "so lunch?", (1, 2)),
        ("B", "yes", (3,)),
    ]


def test_a_link_beats_both_order_and_time():
    assert talk(
        Message(1, "A", 0, "lunch?"),
        Message(2, "B", 2 * IDLE_GAP, "new topic"),
        Message(3, "C", 2 * IDLE_GAP, "yes", reply_to=1),
        Message(4, "A", 2 * IDLE_GAP, "good"),
    ) == [["lunch?", "yes", "good"]]


def test_an_answer_to_something_unseen_is_not_given_to_a_bystander():
    assert talk(Message(1, "A", 0, "hi"), Message(2, "B", 1, "wow", reply_to=99)) == []
    assert talk(Message(1, "A", 0, "hi"), Message(2, "C", 1, ""), Message(3, "B", 2, "wow")) == []


def test_an_idle_gap_begins_a_stretch():
    times = [0, 10, 2 * IDLE_GAP, 2 * IDLE_GAP + 10]
    messages = [Message(i, "AB"[i % 2], time, "x") for i, time in enumerate(times)]
    assert [thread.stretch for thread in pair_messages(messages, Tally())] == [0, 2 * IDLE_GAP]


def test_a_long_stretch_is_cut_without_losing_a_reply():
    threads = talk(*(Message(i, "AB"[i % 2], i, str(i)) for i in range(100)))
    assert max(map(len, threads)) == MAX_TURNS
    assert [text for texts in threads for text in texts[1:]] == [str(i) for i in range(1, 100)]


@settings(derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(
            st.sampled_from("ABC"),
            st.sampled_from([1, 1, 1, 2 * IDLE_GAP]),
            st.sampled_from(["", "hi", "hi", "x" * 400]),
            st.none() | st.integers(0, 60),
            st.booleans(),
            st.sampled_from([None, None, "topic"]),
        ),
        max_size=60,
    )
)
def test_speakers_alternate_and_only_allowed_messages_are_learned_and_only_once(rows):
    messages, time = [], 0
    for id, (author, gap, *rest) in enumerate(rows):
        messages.append(Message(id, author, time := time + gap, *rest))
    learned = []
    for thread in pair_messages(messages, Tally()):
        assert all(0 < len(turn.text) <= MAX_MERGED for turn in thread.turns)
        for index in thread.targets:
            assert thread.turns[index].author != thread.turns[index - 1].author
            learned += thread.turns[index].ids
    assert len(learned) == len(set(learned))
    assert all(messages[id].is_target for id in learned)
