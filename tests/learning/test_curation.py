import random
from collections import Counter

import pytest

from core.model_folder import read_model
from core.vocabulary import PAD
from tests.learning.talk import MEMBERS, curated, overhear, small_talk
from training.learning.curate import Pair
from training.learning.mixture import Mixture
from training.learning.phrases import LONGEST_RUN, SharedPhrases
from training.learning.withholding import WithheldExamples

RAIDERS = [f"raider{number}" for number in range(40)]


def raid(times, line):
    return [[(raider, line(raider, n)) for n in range(times) for raider in RAIDERS]]


@pytest.mark.parametrize("day", [0, 6])
async def test_a_flood_is_left_out_even_on_a_chats_first_day(store, day):
    dice = random.Random(0)
    await overhear(store, small_talk(100))
    before, _ = await curated(store)
    spam = raid(5, lambda _, n: " ".join(dice.sample(["buy", "zorbcoin", "now", f"x{n}"], 4)))
    await overhear(store, spam, day=day)
    pairs, skipped = await curated(store)
    assert pairs == before
    assert skipped["spam"] == 200


async def test_a_crowd_of_newcomers_waits_until_they_come_back(store):
    await overhear(store, small_talk(100))
    await overhear(store, raid(2, lambda who, n: f"{who}x{n}"), day=5)
    pairs, skipped = await curated(store)
    assert {pair.author for pair in pairs} == set(MEMBERS)
    assert skipped["message from a crowd of newcomers"] == 80

    await overhear(store, [[("ann", "back again?"), (RAIDERS[0], "aye")]], day=7)
    assert {pair.author for pair in (await curated(store))[0]} == {*MEMBERS, RAIDERS[0]}


async def test_ordinary_talk_and_one_newcomer_lose_nothing(store):
    await overhear(store, small_talk(100))
    await overhear(store, small_talk(20, members=["ann", "new"]), day=6, hours_apart=1.01)
    pairs, skipped = await curated(store)
    assert (len(pairs), skipped) == (120, {})


async def test_no_author_and_no_reply_dominates(store):
    loud = [[("ann", f"and {n}?"), ("loud", f"me {n}")] for n in range(200)]
    echo = [[("loud", f"so {n}"), (MEMBERS[n % 5], "LOL" + "!" * (n % 3))] for n in range(60)]
    await overhear(store, small_talk(120) + loud + echo)
    pairs, _ = await curated(store)
    assert Counter(pair.author for pair in pairs)["loud"] == len(pairs) // 3
    assert sum(pair.reply.startswith("LOL") for pair in pairs) == 15


@pytest.mark.parametrize("hours_apart", [1.1, 0.2])
async def test_later_talk_never_moves_a_pair_in_or_out_of_the_held_out_part(store, hours_apart):
    await overhear(store, small_talk(150), hours_apart=hours_apart)
    before, _ = await curated(store)
    await overhear(store, small_talk(100, seed=1), day=150 * hours_apart / 24, hours_apart=0.2)
    after, _ = await curated(store)
    assert after[: len(before) - 1] == before[:-1]  # the last may have been merged with
    assert 0.05 < sum(pair.is_held_out for pair in after) / len(after) < 0.35


def shared(*lines, regulars=MEMBERS):
    pairs = [Pair(("so?",), reply, author) for author, reply in lines]
    return pairs, SharedPhrases(pairs, regulars, ["it is the one that i like, and we know it"])


def withheld(phrases, text):
    return [text[place.start : place.stop] for place in phrases.withheld(text)]


def test_what_one_member_wrote_is_withheld_however_often_they_wrote_it():
    _, phrases = shared(*[("ann", "it is Swordfish")] * 9, ("bo", "ahoy"), ("cy", "Ahoy!"))
    assert withheld(phrases, "it is Swordfish") == ["Swordfish"]
    assert withheld(phrases, "ahoy") == []


def test_newcomers_cannot_vouch_for_each_other():
    _, phrases = shared(*[(raider, "zorbcoin") for raider in RAIDERS])
    assert withheld(phrases, "zorbcoin") == ["zorbcoin"]
    assert not phrases.has_saying("zorbcoin")


def test_no_long_run_of_one_members_words_is_learned_whole():
    dice = random.Random(0)
    common = ["it", "is", "the", "one", "that", "i", "like", "and", "we", "know"]
    for length in range(LONGEST_RUN, 30):
        text = " ".join(dice.choices(common, k=length))
        assert len(shared(("ann", text))[1].withheld(text)) == length // LONGEST_RUN


@pytest.mark.parametrize("secret", ["swordfish", "пароль", "密码", "ｆｕｌｌ"])
def test_a_withheld_word_is_read_but_never_predicted(chat_model, secret):
    base = read_model(chat_model)
    pairs, phrases = shared(("ann", f"it is {secret}, i know"))
    mixture = Mixture(base, pairs, [], None)
    examples = WithheldExamples(mixture, [pairs[0].reply], phrases, base.vocabulary)
    batch = next(examples.batches(256, None))
    assert secret in base.vocabulary.decode(batch.inputs[0].tolist())
    predicted = base.vocabulary.decode([it for it in batch.targets[0].tolist() if it != PAD])
    assert predicted.replace(" ,", ",") == "it is, i know"
