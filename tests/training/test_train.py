import json
import random
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch.nn.functional import cross_entropy

from core.model_folder import REPORT, read_info
from core.source import turn_ages
from core.vocabulary import PAD
from tests import tiny
from training.checkpoint import Checkpoint
from training.conversation import Conversation
from training.corpus import Corpus
from training.evaluate import distinct_2, f1, top10_share
from training.loss import batch_loss
from training.setup import Options, set_up
from training.trainer import fit, mean_loss

SMALL = {"embedding": 32, "encoder": 16, "hidden": 32, "matcher": 8}
TWENTY_PAIRS = Path(__file__).parents[2] / "examples" / "pairs.tsv"


def small_setup(kind="chat", items=None, sizes=SMALL, **plan):
    with closing(Corpus(kind, items or map(Conversation, tiny.PAIRS))) as corpus:
        return set_up(corpus, Options(sizes=sizes, plan=plan))


def replies(cli, model, messages):
    lines = "\n".join(json.dumps({"turns": [message]}) for message in messages)
    output = cli("reply", "--model", model, "--seed", 0, input=lines).stdout
    return [json.loads(line)["reply"] for line in output.splitlines()]


def write_pairs(pairs):
    Path("pairs.tsv").write_text("\n".join(map("\t".join, pairs)), encoding="utf-8")


def test_default_flags_learn_a_small_file_by_heart(cli):
    pairs = dict(line.split("\t") for line in TWENTY_PAIRS.read_text("utf-8").splitlines()[1:])
    pairs["你好！"] = "你好，有什么可以帮您的吗？"
    write_pairs(pairs.items())
    outcome = cli("train", "chat", "pairs.tsv", "--out", "model")
    assert outcome.exit_code == 0 and "loss" in outcome.stderr
    assert replies(cli, "model", pairs) == list(pairs.values())
    assert not list(Path().glob(".model*"))


def test_fine_tuning_adds_a_script_and_keeps_markup_as_text(cli, chat_model):
    pairs = {"привет": "здравствуй, друг", "как дела?": "всё <b>хорошо</b>"}
    write_pairs(pairs.items())
    cli("train", "chat", "pairs.tsv", "--from", chat_model, "--out", "model")
    info, base = read_info(Path("model")), read_info(chat_model)
    assert info.parent == base.version and info.shape.vocabulary > base.shape.vocabulary
    assert replies(cli, "model", pairs) == list(pairs.values())
    report = Path("model", REPORT).read_text("utf-8")
    assert "всё &lt;b&gt;хорошо" in report and "http" not in report


def test_the_textbook_model_learns_through_the_same_code():
    options = Options(
        unit="word", attention=False, teacher_forcing=0.5, sizes=SMALL, plan={"learning_rate": 0.02}
    )
    with closing(Corpus("chat", map(Conversation, tiny.PAIRS))) as corpus:
        setup = set_up(corpus, options)
    fit(setup.network, setup.training, None, setup.plan)
    assert not any("attention" in name for name in setup.network.state_dict())
    assert mean_loss(setup.network, setup.training) < 0.3


def test_the_weights_kept_are_those_from_before_overfitting():
    rng = random.Random(0)
    noise = [" ".join(rng.choices("abcdefghijklmnop", k=8)) for _ in range(200)]
    setup = small_setup(
        "headline", noise, {"embedding": 32, "hidden": 64}, steps=400, learning_rate=0.02
    )
    history = fit(setup.network, setup.training, setup.validation, setup.plan)
    losses = [loss for _, loss in history.validation]
    assert history.steps < 400 and losses[-1] > min(losses)
    assert mean_loss(setup.network, setup.validation) == pytest.approx(min(losses))


@pytest.mark.parametrize(("cause", "every"), [(KeyboardInterrupt, 3600), (MemoryError, 0)])
def test_an_interrupted_run_resumes_but_not_with_other_data(cause, every, tmp_path, monkeypatch):
    monkeypatch.setattr("training.trainer.CHECKPOINT_SECONDS", every)

    def run(fingerprint, stop_at=None):
        setup, seen = small_setup(steps=12, learning_rate=0.02), []

        def on_step(history):
            seen.append(history.training[-1])
            if history.steps == stop_at:
                raise cause

        fit(
            setup.network,
            setup.training,
            None,
            setup.plan,
            Checkpoint(tmp_path / "c", fingerprint),
            on_step,
        )
        return seen

    with pytest.raises(cause):
        run("same", stop_at=8)
    resumed, fresh = run("same"), run("other")
    assert [step for step, _ in resumed] == [9, 10, 11, 12]
    assert len(fresh) == 12 and resumed[0][1] < fresh[0][1] - 1


def test_a_damaged_checkpoint_starts_the_run_afresh(tmp_path):
    setup, checkpoint = small_setup(steps=2), Checkpoint(tmp_path / "c", "same")
    checkpoint.save(setup.network, [], {}, {"steps": 100})
    checkpoint.path.write_bytes(checkpoint.path.read_bytes()[:-100])
    assert fit(setup.network, setup.training, None, setup.plan, checkpoint).steps == 2


def test_a_plan_without_minutes_repeats_exactly():
    def weights():
        setup = small_setup(steps=5, dropout=0.1)
        fit(setup.network, setup.training, None, setup.plan)
        return setup.network.state_dict()

    torch.testing.assert_close(weights(), weights(), rtol=0, atol=0)


def test_the_time_budget_ends_a_run():
    setup = small_setup(steps=10**9, minutes=0.002)
    assert fit(setup.network, setup.training, None, setup.plan).progress == 1


def test_the_fused_loss_is_cross_entropy():
    setup = small_setup()
    network, batch = setup.network, next(setup.training.batches(512, None))
    features, _ = network(*map(torch.tensor, (batch.source, turn_ages(batch.source), batch.inputs)))
    logits = network.lexicon.logits(features).transpose(1, 2)
    expected = cross_entropy(logits, torch.tensor(batch.targets), ignore_index=PAD, reduction="sum")
    loss, nats = batch_loss(network, batch)
    torch.testing.assert_close(nats, expected.detach())
    leaves = [network.lexicon.table, network.lexicon.bias, network.layers[0].mix.weight]
    ours, theirs = (torch.autograd.grad(total, leaves) for total in (loss, expected))
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("in_memory_bytes", [10, 10**6])
def test_every_target_is_in_one_batch_of_a_pass(monkeypatch, in_memory_bytes):
    monkeypatch.setattr("training.batches.IN_MEMORY_BYTES", in_memory_bytes)
    talk = [
        Conversation(tuple(f"turn {n} {'x ' * (n % 9)}" for n in range(i, i + 4)))
        for i in range(200)
    ]
    examples = small_setup(items=talk).training
    batches = list(examples.batches(256, np.random.default_rng(0)))
    assert sum(len(batch.targets) for batch in batches) == 600
    assert sum(np.count_nonzero(batch.targets) for batch in batches) == examples.tokens


def test_copies_of_a_conversation_fall_on_one_side_of_the_split():
    talk = [Conversation((f"question {n}", f"answer {n}")) for n in range(500)]
    with closing(Corpus("chat", talk * 2)) as corpus:
        sides = list(corpus.split())
    held_out, trained = ({item for item, held in sides if held is side} for side in (True, False))
    assert 10 < len(held_out) < 50 and held_out.isdisjoint(trained)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--out", "."], "something other than a model"),
        (["--out", "pairs.tsv"], "something other than a model"),
        (["--out", "pairs.tsv/m"], "Can't write pairs.tsv"),
        (["--out", "m", "--minutes", 0], "more than 0"),
        (["--out", "m", "--from", "nowhere"], "not a model folder"),
        (["--out", "m", "--from", "starter", "--vocabulary", "word"], "keeps that model's"),
        (["--out", "m", "--attention", "additive"], "multihead or none"),
    ],
)
def test_mistakes_are_named_and_nothing_is_lost(cli, arguments, cause):
    write_pairs(tiny.PAIRS)
    outcome = cli("train", "chat", "pairs.tsv", *arguments)
    assert outcome.exit_code == 1 and cause in outcome.stderr
    assert "Read " not in outcome.stderr and Path("pairs.tsv").is_file()


def test_the_working_folder_is_not_replaced(cli, monkeypatch, tmp_path):
    (tmp_path / "empty").mkdir()
    monkeypatch.chdir("empty")
    assert "folder inside it" in cli("train", "chat", TWENTY_PAIRS, "--out", ".").stderr


def test_a_full_disk_is_found_before_the_first_step(cli, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=10**6))
    outcome = cli("train", "chat", TWENTY_PAIRS, "--out", "new/model")
    assert "has 1 MB free" in outcome.stderr and "loss" not in outcome.stderr
    assert not Path("new").exists()


def test_eval_tells_known_pairs_from_mismatched_ones(cli, chat_model):
    def scores(pairs):
        write_pairs(pairs)
        return json.loads(cli("eval", "pairs.tsv", "--model", chat_model, "--json").stdout)

    messages, answers = zip(*tiny.PAIRS, strict=True)
    known, mismatched = scores(tiny.PAIRS), scores(zip(messages, answers[1:], strict=False))
    assert known["hits_at_1"] == known["f1"] == 1
    assert mismatched["hits_at_1"] < 0.3
    assert known["bits_per_byte"] < 0.05 < mismatched["bits_per_byte"]


def test_bits_per_byte_is_the_training_loss_over_bytes(cli, headline_model):
    from core.model_folder import read_model
    from core.nets.network import build_network
    from training.dataset import HeadlineExamples

    headline, model = "Geese Vote for Cafés", read_model(headline_model)
    Path("one.txt").write_text(headline, encoding="utf-8")
    examples = HeadlineExamples(model.vocabulary)
    examples.add(headline)
    nats = mean_loss(build_network(model.info.shape, model.weights), examples) * examples.tokens
    scores = json.loads(cli("eval", "one.txt", "--model", headline_model, "--json").stdout)
    assert scores == {"bits_per_byte": pytest.approx(nats / np.log(2) / 21, rel=0.02)}


def test_reply_measures():
    assert f1("The cat sat!", "a cat ran, fast") == pytest.approx(0.4)
    assert distinct_2(["a b c", "a b"]) == pytest.approx(2 / 3)
    assert top10_share(["same"] * 6 + list("abcdefghijklmn")) == 15 / 20
