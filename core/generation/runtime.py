"""What decoding needs of a network, whichever library runs it."""

from dataclasses import dataclass
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from core.model_folder import GRAPHS, StoredModel
from core.source import Ints

Floats = NDArray[np.float32]
Graph = Literal["encode", "step", "match"]  # each is a method of the network


class Runtime(Protocol):
    def run(self, graph: Graph, *inputs: Any) -> list[Any]:
        """Take NumPy arrays or the runtime's own, and return its own, which stay on its device."""

    def to_numpy(self, array: Any) -> NDArray[Any]: ...


def open_runtime(model: StoredModel, device: str) -> Runtime:
    """ONNX Runtime in int8 on a CPU. torch on a GPU, and for a folder without current graphs."""
    if device == "cpu" and (model.folder / GRAPHS).is_dir():
        from core.generation.onnx_runtime import OnnxRuntime

        return OnnxRuntime(model)
    from core.generation.torch_runtime import TorchRuntime

    return TorchRuntime(model, device)


@dataclass(frozen=True, slots=True)
class Cursor:
    """Where some rows of text have got to. `state` has a row for each; `memory` is shared."""

    runtime: Runtime
    state: tuple[Any, ...]
    memory: tuple[Any, ...] = ()

    def attention(self, row: int) -> Any:
        """A copy of what a row has paid to each place (1, S) of the memory, if there is one."""
        return self.state[-1][[row]] if self.memory else None

    def step(
        self, rows: Ints, tokens: Ints, targets: Ints, keep: int
    ) -> tuple["Cursor", Floats, Ints]:
        """Some rows (B,) read a token each. Also returns the log-probabilities and the ids
        (B, keep + 1) of the likeliest tokens to follow, and last of the targets."""
        state = [part[rows] for part in self.state]
        log_probs, ids, *state = self.runtime.run(
            "step", tokens, targets, np.zeros(keep, np.int64), *state, *self.memory
        )
        to_numpy = self.runtime.to_numpy
        return Cursor(self.runtime, tuple(state), self.memory), to_numpy(log_probs), to_numpy(ids)
