import asyncio
from contextlib import closing

import numpy as np
import pytest

from core.errors import ChinwagError
from core.generation.decoding import decode, dictate, no_repeats, score, search
from core.generation.generator import Generator
from core.generation.loading import ModelCache, load_model
from core.generation.options import Decoding
from core.generation.recall import Recall, read_written
from core.generation.replier import Replier
from core.generation.sampling import beam, sample
from core.generation.title_case import title_case
from core.generation.torch_runtime import TorchRuntime
from core.model_folder import read_model
from core.starters import starter_for
from core.vocabulary import START
from tests import tiny
from tests.standins import eventually

STARTER = starter_for("chat")


@pytest.fixture(scope="module")
def generator():
    with closing(Generator("cpu")) as generator:
        yield generator


def texts(choice):
    return [candidate.text for candidate in choice.candidates]


@pytest.mark.parametrize("strategy", ["sample", "greedy", "beam"])
async def test_each_request_in_a_batch_gets_its_own_answer(generator, chat_model, strategy):
    decoding = Decoding(strategy=strategy)
    asked = (generator.reply(chat_model, [message], decoding) for message, _ in tiny.PAIRS * 3)
    answers = [texts(choice)[0] for choice in await asyncio.gather(*asked)]
    assert answers == [reply for _, reply in tiny.PAIRS * 3]


async def test_a_headline_waits_only_for_the_replies_asked_before_it(
    generator, chat_model, headline_model
):
    answered, is_busy = 0, True

    async def keep_asking():
        nonlocal answered
        while is_busy:
            await generator.reply(chat_model, ["good night"])
            answered += 1

    await generator.headlines(headline_model)
    chats = [asyncio.create_task(keep_asking()) for _ in range(48)]
    await eventually(lambda: answered >= 600)
    before, begun_at = answered, []
    await generator.headlines(headline_model, allow=lambda _: not begun_at.append(answered))
    is_busy = False
    await asyncio.gather(*chats)
    assert begun_at[0] - before < 4 * len(chats)


async def test_a_seed_repeats_a_reply_whatever_else_is_asked(generator):
    def ask(message, seed):
        return generator.reply(STARTER, [message], Decoding(seed=seed))

    alone = await ask("my bike broke", 1)
    _, among_others, other_seed = await asyncio.gather(
        ask("hi", 1), ask("my bike broke", 1), ask("my bike broke", 2)
    )
    assert alone == among_others != other_seed


async def test_the_guard_filters_before_ranking(generator):
    usual = texts(await generator.reply(STARTER, ["hello"], Decoding(seed=0)))
    others = await generator.reply(STARTER, ["hello"], Decoding(seed=0), lambda it: it not in usual)
    assert others.candidates and set(texts(others)).isdisjoint(usual)
    assert not (await generator.reply(STARTER, ["hello"], allow=lambda _: False)).candidates


async def test_it_does_not_say_again_what_it_just_said(generator):
    said = []
    for _ in range(3):
        said.append(
            texts(await generator.reply(STARTER, ["hello"], Decoding(seed=0), said=said))[0]
        )
    assert len(set(said)) == 3


async def test_recall_can_be_turned_off_and_is_only_the_starters(generator, chat_model):
    async def sources(model, recall):
        choice = await generator.reply(model, ["tell me a joke"], Decoding(recall=recall, seed=0))
        return {candidate.source for candidate in choice.candidates}

    assert "recalled" in await sources(STARTER, True)
    assert await sources(STARTER, False) == await sources(chat_model, True) == {"generated"}


async def test_attention_is_told_in_whole_words(generator):
    choice = await generator.reply(STARTER, ["my hamster escaped"], Decoding(seed=0))
    assert {word for word, _ in choice.attended} == {"my", "hamster", "escaped"}
    assert 0 < sum(weight for _, weight in choice.attended) <= 1


async def test_a_fault_reaches_its_caller_and_the_worker_goes_on(
    generator, chat_model, headline_model
):
    with pytest.raises(ChinwagError, match="a chat model is needed"):
        await generator.reply(headline_model, ["hello"])
    assert texts(await generator.reply(chat_model, ["good night"])) == ["Sleep tight!"]


async def test_if_all_that_kept_up_is_refused_the_laggards_get_their_chance(generator, monkeypatch):
    def ask(allow):
        decoding = Decoding(seed=0, recall=False)
        return generator.reply(STARTER, ["my bike broke on the way to work"], decoding, allow)

    monkeypatch.setattr("core.generation.replier.SAMPLE_LAG", 0.001)
    leaders = texts(await ask(bool))
    assert len(leaders) < 5
    assert (await ask(lambda text: text not in leaders)).candidates


def test_the_samples_that_are_given_up_are_the_unlikely_ones():
    replier = load_model(STARTER, "cpu", "chat")
    cursor = replier.encode([["my bike broke on the way to work"]]).cursor

    def log_probs(lag):
        rule, rng = no_repeats(replier.vocabulary), np.random.default_rng(0)
        strand = search(*np.array([[0], [START]]), Decoding(candidates=64), rng, 30, rule, lag)
        return [hypothesis.log_prob for hypothesis in decode(cursor, strand)[0]]

    kept, everything = log_probs(2.0), log_probs(None)
    assert len(kept) < len(everything) and np.mean(kept) > np.mean(everything)


async def test_a_familiar_reply_that_is_refused_leaves_the_model_to_answer(generator):
    def ask(allow):
        return generator.reply(STARTER, ["tell me a joke"], Decoding(seed=0), allow)

    usual = await ask(bool)
    assert {candidate.source for candidate in usual.candidates} == {"recalled"}
    written = {row.reply for row in read_written(STARTER)}
    others = await ask(lambda text: text not in written)
    assert {candidate.source for candidate in others.candidates} == {"generated"}


def test_strands_that_share_steps_find_what_each_would_alone():
    model = read_model(STARTER)
    replier = Replier(model, TorchRuntime(model, "cpu"))
    cursor = replier.encode([["my bike broke"], ["any plans for the weekend?"]]).cursor
    given = [(1, replier.reply_tokens("No.")), (0, replier.reply_tokens("Oh no, " * 12))]
    rule, rng = no_repeats(model.vocabulary), np.random.default_rng(0)
    sampling = search(np.arange(2), np.full(2, START), Decoding(), rng, 30, rule)

    scored, found = decode(cursor, dictate(given), sampling)

    assert [(it.group, it.tokens) for it in scored] == given
    assert {it.group for it in found} == {0, 1}
    alone = [score(cursor, [(it.group, it.tokens)])[0] for it in scored + found]
    np.testing.assert_allclose([it.log_prob for it in scored + found], alone, rtol=1e-4)


def test_the_model_least_lately_used_makes_room(monkeypatch, chat_model, text_model):
    monkeypatch.setattr("core.generation.loading.CACHED_MODELS", 2)
    cache = ModelCache("cpu")
    chat, text = cache.get(chat_model, "chat"), cache.get(text_model, "text")
    assert cache.get(chat_model, "chat") is chat
    cache.get(starter_for("headline"), "headline")
    assert cache.get(chat_model, "chat") is chat
    assert cache.get(text_model, "text") is not text
    cache.drop(chat_model)
    assert cache.get(chat_model, "chat") is not chat


def test_a_follow_up_is_recalled_only_after_its_question():
    recall = Recall(["do you like tea?", ""], ["yes", "my dog is ill"], ["Milk?", "Poor dog."])

    def replies(*turns):
        return [it.reply for it in recall.closest(turns, 0.5)]

    assert replies("Do you like tea?", "Yes!") == ["Milk?"]
    assert replies("Is it far?", "yes") == []
    assert replies("Is it far?", "My dog is so ill") == ["Poor dog."]


@pytest.mark.parametrize(
    ("settings", "weights"),
    [
        ({"temperature": 1}, [20, 50, 0, 30]),  # the third is negligible
        ({"temperature": 1, "top_p": 0.7}, [0, 50, 0, 30]),
        ({"temperature": 1, "top_k": 1}, [0, 1, 0, 0]),
        ({"temperature": 0.5}, [4, 25, 0, 9]),
        ({"temperature": 2, "top_k": 2}, [0, 50**0.5, 0, 30**0.5]),
        ({"temperature": 1e-5}, [0, 1, 0, 0]),
    ],
)
def test_each_row_is_sampled_by_its_own_chances(settings, weights):
    row = np.log([0.2, 0.5, 0.001, 0.3], dtype=np.float32)
    log_probs = np.stack([row, np.full_like(row, -np.inf), row[::-1] - 3])
    rng = np.random.default_rng(0)
    rows, tokens, copies = sample(log_probs, np.full(3, 20_000), Decoding(**settings), rng)
    drawn = np.zeros((3, 4))
    drawn[rows, tokens] = copies
    expected = 20_000 * np.array(weights) / sum(weights)
    np.testing.assert_allclose(drawn, [expected, [0] * 4, expected[::-1]], rtol=0.06)


def test_a_beam_keeps_each_groups_best():
    options = np.array([[-1, -2], [-0.1, -9], [-5, -np.inf]], np.float32)
    copies, so_far, groups = np.array([[1, 1, 2], [0, -3, 0], [0, 0, 1]])
    rows, tokens, _ = beam(options, copies, so_far, groups, top_k=20)
    assert list(zip(rows, tokens, strict=True)) == [(0, 0), (0, 1), (2, 0)]


def test_a_repeated_trigram_is_banned(chat_model):
    log_probs = np.full((2, 400), -6.0)
    history = np.array([[301, 302, 303, 301, 302], [301, 302, 303, 304, 302]])
    no_repeats(read_model(chat_model).vocabulary)(history, log_probs)
    assert np.argwhere(np.isinf(log_probs)).tolist() == [[0, 303]]


def test_title_case():
    assert title_case("the fall of an iPhone: a NASA mix-up to think of") == (
        "The Fall of an iPhone: A NASA Mix-Up to Think Of"
    )
