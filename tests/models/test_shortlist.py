import math

from core.generation.decoding import Hypothesis
from core.generation.ranking import Proposal
from core.generation.shortlist import Shortlist
from core.vocabulary import END


def generated(text, chance, last=END):
    return Proposal(0, text, [last], 0.0, hypothesis=Hypothesis(0, [last], math.log(chance), None))


def recalled(text, familiarity):
    return Proposal(0, text, [END], 0.0, is_recalled=True, familiarity=familiarity)


def shortlist_of(*proposals, allow=bool, heard=("hello there",)):
    shortlist = Shortlist(allow, heard)
    shortlist.add(proposals)
    return shortlist


def texts(proposals):
    return "".join(proposal.text for proposal in proposals)


def test_only_a_close_call_needs_more_weighing():
    clear = shortlist_of(generated("a", 0.8), generated("b", 0.5))
    close = shortlist_of(generated("a", 0.8), generated("b", 0.79), generated("c", 0.5))
    assert (texts(clear.contenders()), texts(close.contenders())) == ("", "ab")


def test_written_replies_far_behind_the_best_are_dropped():
    shortlist = shortlist_of(recalled("a", 6), recalled("b", 5.5), recalled("c", 4))
    shortlist.drop_laggards()
    assert texts(shortlist.proposals) == "ab"


def test_only_a_familiar_reply_that_may_be_sent_settles_it():
    assert shortlist_of(recalled("a", 9)).is_settled
    assert not shortlist_of(recalled("a", 6)).is_settled
    assert not shortlist_of(recalled("a", 9), allow=lambda _: False).is_settled
    assert not shortlist_of(recalled("Hello there!", 9)).is_settled


def test_an_echo_or_an_unfinished_reply_is_a_last_resort():
    poor = generated("Hello there!", 0.9), generated("And then", 0.9, last=300)
    assert shortlist_of(*poor).proposals == list(poor)
    assert texts(shortlist_of(*poor, generated("a", 0.1)).proposals) == "a"


def test_five_distinct_ones_are_taken_from_each_source():
    shortlist = shortlist_of(*(recalled(text, 5) for text in "aabcdefg"))
    shortlist.add(generated(text, 0.5) for text in "ahijklm")
    assert texts(shortlist.proposals) == "abcdehijkl"
