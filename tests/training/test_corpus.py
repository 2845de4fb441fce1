from contextlib import closing

import pytest

from training.conversation import Conversation
from training.corpus import Corpus


@pytest.mark.parametrize("seed", range(10))
def test_a_few_long_conversations_still_give_one_up_for_validation(seed):
    talk = [Conversation(tuple(f"{seed} {n} {turn}" for turn in range(20))) for n in range(8)]
    with closing(Corpus("chat", talk)) as corpus:
        assert 1 <= sum(is_held_out for _, is_held_out in corpus.split()) <= 3
