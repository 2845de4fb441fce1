"""A run's whole state in one safetensors file, so that an interrupted run can go on."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.optim import Optimizer

from core.errors import ChinwagError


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
        metadata = {"fingerprint": self.fingerprint, "history": json.dumps(history)}
        try:
            save_file(tensors, partial, metadata)
            partial.replace(self.path)
        except SafetensorError as error:
            raise ChinwagError(
                f"Can't save a checkpoint in {self.path.parent} ({error}). "
                "Make room, and run the same command to go on."
            ) from error
        finally:
            partial.unlink(missing_ok=True)

    def restore(
        self, network: nn.Module, optimisers: Sequence[Optimizer]
    ) -> tuple[dict[str, Tensor], dict[str, Any]] | None:
        """Load the state in place and return the best weights and history, if there are any."""
        try:
            opened = safe_open(self.path, "pt")
        except (FileNotFoundError, SafetensorError):  # one cut short by a power cut is no use
            return None
        groups: dict[str, dict[str, Tensor]] = {}
        with opened as file:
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
