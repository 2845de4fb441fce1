"""One self-contained page about a training run: its curves, scores, samples and attention."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2
import numpy as np
import torch

from core.generation.headlines import write_headlines
from core.generation.options import Decoding
from core.generation.replier import Replier
from core.generation.writer import Writer
from core.model_folder import ModelInfo
from core.nets.network import Network
from core.source import pad, turn_ages
from core.vocabulary import START
from training.evaluate import Exchange, default_replies
from training.trainer import History

SAMPLES = 12
HEAT_MAPS = 3
HEAT_MAP_TOKENS = 36
CURVE_POINTS = 150
PLOT_WIDTH, PLOT_HEIGHT = 640, 240
DECODING = Decoding(seed=0, recall=False)


@dataclass(frozen=True)
class HeatMap:
    columns: list[str]  # what was read
    rows: list[tuple[str, list[float]]]  # what was written, and where it looked


@dataclass(frozen=True)
class Showcase:
    headings: tuple[str, ...]
    samples: list[tuple[str, ...]]
    heat_maps: list[HeatMap]


def write_report(path: Path, info: ModelInfo, history: History, showcase: Showcase) -> None:
    environment = jinja2.Environment(loader=jinja2.PackageLoader("training", "."), autoescape=True)
    page = environment.get_template("report.html.jinja").render(
        info=info, plot=_plot(history), showcase=showcase, width=PLOT_WIDTH, height=PLOT_HEIGHT
    )
    path.write_text(page, encoding="utf-8")


@torch.no_grad()
def chat_showcase(replier: Replier, network: Network, exchanges: Sequence[Exchange]) -> Showcase:
    shown = exchanges[:: max(1, len(exchanges) // SAMPLES)][:SAMPLES]
    replies = default_replies(replier, shown, DECODING, np.random.default_rng(0))
    heat_maps = []
    for exchange, reply in zip(
        shown[: HEAT_MAPS if replier.shape.heads else 0], replies, strict=False
    ):
        source = pad([replier.source_tokens(exchange.context)])
        tokens = replier.vocabulary.encode(reply)[:HEAT_MAP_TOKENS]
        _, weights = network(*map(torch.as_tensor, (source, turn_ages(source), [[START, *tokens]])))
        read, written = map(replier.vocabulary.spans, (source[0].tolist(), tokens))
        heat_maps.append(HeatMap(read, list(zip(written, weights[0].tolist(), strict=False))))
    samples: list[tuple[str, ...]] = [
        (exchange.context[-1], reply, exchange.reply)
        for exchange, reply in zip(shown, replies, strict=True)
    ]
    return Showcase(("Message", "The model's reply", "The reply in the data"), samples, heat_maps)


@torch.no_grad()
def writer_showcase(writer: Writer, network: Network) -> Showcase:
    if writer.info.kind == "headline":
        texts = write_headlines(writer, "", None, SAMPLES, DECODING, bool)
    else:
        texts = [writer.write("", 400, Decoding(seed=seed), bool) for seed in range(2)]
    heat_maps = []
    for text in texts[: 1 if writer.shape.attention else 0]:
        tokens = writer.vocabulary.encode(text.strip())[:HEAT_MAP_TOKENS]
        _, weights = network(torch.tensor([[START, *tokens]]))
        spans = writer.vocabulary.spans(tokens)
        heat_maps.append(HeatMap(["", *spans], list(zip(spans, weights[0].tolist(), strict=False))))
    return Showcase(("Written by the model",), [(text,) for text in texts], heat_maps)


def _plot(history: History) -> dict[str, object]:
    """The curves as SVG points, with the ticks of both axes."""
    chunks = np.array_split(np.array(history.training), min(CURVE_POINTS, len(history.training)))
    training = [chunk.mean(axis=0) for chunk in chunks]
    losses = [loss for _, loss in (*training, *history.validation)]
    low, high = np.floor(min(losses)), np.floor(max(losses)) + 1

    def place(step: float, loss: float) -> tuple[float, float]:
        x, y = step / history.steps, (high - loss) / (high - low)
        return round(float(x) * PLOT_WIDTH, 1), round(float(y) * PLOT_HEIGHT, 1)

    return {
        "training": [place(*point) for point in training],
        "validation": [place(*point) for point in history.validation],
        "losses": [(int(loss), place(0, loss)[1]) for loss in np.arange(low, high + 1)],
        "steps": [(int(step), place(step, 0)[0]) for step in np.linspace(0, history.steps, 5)],
    }
