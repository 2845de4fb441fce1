"""Joey NMT's own training loop, for a fixed time, on files of Chinwag's token ids."""

import time
from pathlib import Path
from typing import Any

import torch
import yaml
from joeynmt.config import parse_global_args
from joeynmt.prediction import prepare
from joeynmt.training import TrainManager

CONFIG = Path(__file__).with_suffix(".yaml")


class TimedTrainer(TrainManager):
    """Its schedules can't end with the clock, so it is lent Chinwag's, which decays to zero."""

    def train_for(self, seconds: float, warm_up: float, decay: float, data: Any) -> float:
        self._plan, self._start = (seconds, warm_up, decay), time.perf_counter()
        self.train_and_validate(data, data)
        return self._elapsed

    def _train_step(self, batch: Any) -> tuple[float, int]:
        seconds, warm_up, decay = self._plan
        self._elapsed = time.perf_counter() - self._start
        progress = min(1.0, self._elapsed / seconds)
        share = min(1.0, progress / warm_up, (1 - progress) / decay)
        self.optimizer.param_groups[0]["lr"] = self.args.learning_rate * share
        self.stats.is_max_update = progress == 1
        return super()._train_step(batch)


def run(
    folder: str,
    shape: dict[str, int],
    seconds: float,
    warm_up: float,
    decay: float,
    device: str,
    threads: int,
) -> dict[str, float]:
    torch.set_num_threads(threads)
    args = parse_global_args(_config(folder, shape, device))
    model, training, validation, _ = prepare(args, rank=0, mode="train")
    assert len(model.trg_vocab) == shape["vocabulary"]
    trainer = TimedTrainer(
        0, model, args.model_dir, args.device, args.n_gpu,
        autocast=args.autocast, train_args=args.train, dev_args=args.test,
    )  # fmt: skip
    elapsed = trainer.train_for(seconds, warm_up, decay, training)
    return {
        "seconds": elapsed,
        "tokens": trainer.stats.total_tokens,
        "loss": _loss(model, validation, args.device),
    }


def _config(folder: str, shape: dict[str, int], device: str) -> dict[str, Any]:
    config = yaml.safe_load(CONFIG.read_text())
    config |= {"model_dir": folder, "use_cuda": device == "cuda"}
    config["data"] |= {"train": f"{folder}/training", "dev": f"{folder}/validation"}
    for side in ("src", "trg"):
        config["data"][side]["voc_file"] = f"{folder}/vocabulary.txt"
    for part, width in (("encoder", shape["encoder"]), ("decoder", shape["hidden"])):
        embeddings = {"embedding_dim": shape["embedding"]}
        config["model"][part] |= {"hidden_size": width, "embeddings": embeddings}
    return config


@torch.no_grad()
def _loss(model: Any, data: Any, device: torch.device) -> float:
    """Nats a target token."""
    model.eval()
    nats = tokens = 0.0
    for batch in data.make_iter(64, device=device):
        batch.sort_by_src_length()
        nats += model(return_type="loss", **vars(batch))[0].item()
        tokens += batch.ntokens
    return nats / tokens
