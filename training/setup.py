"""From data and a few options to a network, its examples and a plan: where the defaults live."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain, repeat
from pathlib import Path
from typing import Any

import torch

from core.generation.options import Device
from core.model_folder import StoredModel, read_model
from core.nets.network import Network, build_network
from core.shapes import Kind, LanguageModelShape, Seq2SeqShape, Shape
from core.vocabulary import Vocabulary
from training.corpus import Corpus, Item
from training.dataset import ChatExamples, HeadlineExamples, TextExamples
from training.pieces import Unit, extend_vocabulary, learn_vocabulary
from training.trainer import Plan, steps_for

# Data this small has nothing to generalise from, so it is learned by heart and none is held out.
BY_HEART_EXAMPLES = 100
BY_HEART_PAIRS_FROM_SCRATCH = 1000
KEPT_FOR_REPORT = 300

KindExamples = ChatExamples | HeadlineExamples | TextExamples


@dataclass(frozen=True)
class Options:
    minutes: float | None = None
    base: Path | None = None
    unit: Unit | None = None
    attention: bool | None = None
    teacher_forcing: float = 1.0
    seed: int = 0
    device: Device = "auto"
    sizes: Mapping[str, int] = field(default_factory=dict)  # overrides the fields of the Shape
    plan: Mapping[str, Any] = field(default_factory=dict)  # overrides the fields of the Plan


@dataclass(frozen=True)
class Setup:
    kind: Kind
    base: StoredModel | None
    vocabulary: Vocabulary
    network: Network
    training: KindExamples
    validation: KindExamples | None
    shown: list[Item]  # what the report shows: held-out items, or training items if there are none
    plan: Plan

    @property
    def parameters(self) -> int:
        return sum(parameter.numel() for parameter in self.network.parameters())


def set_up(corpus: Corpus, options: Options, held_out: Iterable[Item] | None = None) -> Setup:
    """Without `held_out`, the corpus gives up a share of itself for validation."""
    torch.manual_seed(options.seed)
    base = read_model(options.base, corpus.kind) if options.base else None
    if base:
        vocabulary = extend_vocabulary(base.vocabulary, corpus.sample())
        network = _grown(base, vocabulary)
    else:
        unit = options.unit or ("char" if corpus.kind == "text" else "subword")
        vocabulary = learn_vocabulary(corpus.sample(), unit, options.sizes.get("vocabulary"))
        network = build_network(_shape(corpus, len(vocabulary), unit, options))

    from_scratch = corpus.kind == "chat" and not base
    by_heart = corpus.examples < (
        BY_HEART_PAIRS_FROM_SCRATCH if from_scratch else BY_HEART_EXAMPLES
    )
    items = corpus.split()
    if held_out is not None or by_heart:
        items = chain(zip(corpus, repeat(False)), zip(held_out or (), repeat(True)))
    sides = [_no_examples(corpus.kind, vocabulary, network.shape) for _ in range(2)]
    shown: list[list[Item]] = [[], []]
    for item, is_held_out in items:
        sides[is_held_out].add(item)  # type: ignore[arg-type]
        if len(shown[is_held_out]) < KEPT_FOR_REPORT:
            shown[is_held_out].append(item)
    training, validation = sides if sides[0].tokens else sides[::-1]

    plan = _plan(corpus.kind, training, by_heart or not validation.tokens, options)
    return Setup(
        corpus.kind, base, vocabulary, network, training,
        validation if validation.tokens else None, shown[1] or shown[0], plan,
    )  # fmt: skip


def _shape(corpus: Corpus, vocabulary: int, unit: Unit, options: Options) -> Shape:
    shape: Shape
    if corpus.kind == "chat":
        shape = Seq2SeqShape(
            vocabulary,
            heads=0 if options.attention is False else 4,
            context_turns=min(3, corpus.deepest_context),
            context_tokens=128 if unit == "char" else 48,
        )
    elif corpus.kind == "headline":
        shape = LanguageModelShape(vocabulary, 192, 384, attention=16 if options.attention else 0)
    else:
        shape = LanguageModelShape(vocabulary, 96, 320, 0 if options.attention is False else 16)
    sizes: dict[str, Any] = {**options.sizes, "vocabulary": vocabulary}
    return replace(shape, **sizes)


def _grown(base: StoredModel, vocabulary: Vocabulary) -> Network:
    """The base's network, with fresh rows for any new pieces."""
    network = build_network(replace(base.info.shape, vocabulary=len(vocabulary)))
    for name, tensor in network.state_dict().items():
        tensor[: len(base.weights[name])] = torch.tensor(base.weights[name])
    return network


def _no_examples(kind: Kind, vocabulary: Vocabulary, shape: Shape) -> KindExamples:
    if isinstance(shape, Seq2SeqShape):
        return ChatExamples(vocabulary, shape)
    if kind == "headline":
        return HeadlineExamples(vocabulary)
    return TextExamples(vocabulary, shape.window)


def _plan(kind: Kind, training: KindExamples, by_heart: bool, options: Options) -> Plan:
    batch = min(2048, max(512, training.tokens // 100))
    if by_heart:
        steps = max(120, steps_for(training, 30, batch))
        plan = Plan(steps, learning_rate=3e-3, weight_decay=0.0)
    elif options.base:
        plan = Plan(max(40, steps_for(training, 4, batch)), learning_rate=2e-3, dropout=0.1)
    elif kind == "text":
        plan = Plan(steps_for(training, 20, batch), learning_rate=0.015, weight_decay=0.3)
    else:
        plan = Plan(
            steps_for(training, 6, batch), learning_rate=6e-3, weight_decay=0.3, dropout=0.03
        )
    chosen = {
        "minutes": options.minutes,
        "teacher_forcing": options.teacher_forcing,
        "seed": options.seed,
    }
    return replace(plan, **{"batch_tokens": batch, **chosen, **options.plan})
