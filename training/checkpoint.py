"""A run's whole state in one safetensors file, so that an interrupted run can go on."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.optim import Optimizer


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    fingerprint: str  # of the data and the settings: another run's file is not resumed

    def save(
        self,
        network: nn.Module,
        optimisers: Sequence[Optimizer],
        best: dict[str, Tensor],
        history: dict[str, Any],
    ) -> None:
        groups = {"network": network.state_dict(), "best": best}
        for number, optimiser in enumerate(optimisers):
            for parameter, state in optimiser.state_dict()["state"].items():
                groups[f"{number}:{parameter}"] = state
        tensors = {
            f"{group}/{name}": tensor.detach().to("cpu", copy=True)
            for group, members in groups.items()
            for name, tensor in members.items()
        }
        partial = self.path.with_suffix(".partial")
        self.path.parent.mkdir(parents=True, exist_ok=True)
        save_file(
            tensors, partial, {"fingerprint": self.fingerprint, "history": json.dumps(history)}
        )
        partial.replace(self.path)

    def restore(
        self, network: nn.Module, optimisers: Sequence[Optimizer]
    ) -> tuple[dict[str, Tensor], dict[str, Any]] | None:
        """Load the state in place and return the best weights and history, if there are any."""
        if not self.path.exists():
            return None
        groups: dict[str, dict[str, Tensor]] = {}
        with safe_open(self.path, "pt") as file:
            metadata = file.metadata()
            if metadata["fingerprint"] != self.fingerprint:
                return None
            for key in file.keys():  # noqa: SIM118 - it is not a dict
                group, name = key.split("/")
                groups.setdefault(group, {})[name] = file.get_tensor(key).clone()
        network.load_state_dict(groups.pop("network"))
        best = groups.pop("best", {})
        for number, optimiser in enumerate(optimisers):
            prefix = f"{number}:"
            state = {
                int(g.removeprefix(prefix)): s for g, s in groups.items() if g.startswith(prefix)
            }
            optimiser.load_state_dict({**optimiser.state_dict(), "state": state})
        return best, json.loads(metadata["history"])
