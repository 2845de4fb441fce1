"""A whole training run, from a corpus to a finished model folder."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from core.generation.hardware import resolve_device
from core.generation.loading import load_model
from core.generation.options import Decoding
from core.generation.replier import Replier
from core.generation.seen import write_seen
from core.model_folder import REPORT, ModelInfo, staged, write_info
from training.checkpoint import Checkpoint
from training.conversation import Conversation
from training.corpus import Corpus, Item
from training.destination import check_destination, checkpoint_path
from training.evaluate import evaluate_chat, evaluate_writer, exchanges
from training.machine import prepare_process
from training.report import chat_showcase, write_report, writer_showcase
from training.saving import write_model
from training.setup import Options, Setup, set_up
from training.trainer import History, fit

SCORED_EXCHANGES = 400
SCORED_REPLIES = 100


def train_model(
    corpus: Corpus,
    out: Path,
    options: Options,
    on_step: Callable[[History], None] = lambda _: None,
    held_out: Iterable[Item] | None = None,
) -> ModelInfo:
    """Run again after an interruption, with the same data and options, it goes on where it was."""
    out = out.resolve()
    device = resolve_device(options.device)
    prepare_process()
    setup = set_up(corpus, options, held_out)
    check_destination(out, setup.parameters)
    identity = (
        corpus.fingerprint,
        setup.plan,
        setup.network.shape,
        setup.base and setup.base.info.version,
    )
    checkpoint = Checkpoint(checkpoint_path(out), repr(identity))
    history = fit(
        setup.network.to(device), setup.training, setup.validation, setup.plan, checkpoint, on_step
    )
    info = publish(out, setup, history, corpus)
    checkpoint.path.unlink(missing_ok=True)
    return info


def publish(out: Path, setup: Setup, history: History, corpus: Corpus) -> ModelInfo:
    """Write the folder, and score the model as it will be served from there."""
    network = setup.network.cpu()
    facts = {
        "parameters": setup.parameters,
        "examples": corpus.examples,
        "steps": history.steps,
        "tokens": history.tokens,
        "seconds": round(history.seconds, 1),
    }
    info = ModelInfo(
        corpus.kind, network.shape, "", None, corpus.fingerprint, corpus.is_private, training=facts
    )
    with staged(out) as folder:
        info = write_model(folder, network, setup.vocabulary, info, setup.base)
        if corpus.kind == "headline":
            write_seen(folder, map(str, corpus), corpus.examples)
        model = load_model(folder, "cpu")
        scores = {}
        if isinstance(model, Replier):
            talk = exchanges(item for item in setup.shown if isinstance(item, Conversation))
            showcase = chat_showcase(model, network, talk)
            if setup.validation:
                scores = evaluate_chat(
                    model, talk[:SCORED_EXCHANGES], Decoding(recall=False), SCORED_REPLIES
                )
        else:
            showcase = writer_showcase(model, network)
            if setup.validation:
                scores = evaluate_writer(
                    model, [item for item in setup.shown if isinstance(item, str)]
                )
        info = replace(info, scores={name: round(value, 4) for name, value in scores.items()})
        write_info(folder, info)
        write_report(folder / REPORT, info, history, showcase)
    return info
