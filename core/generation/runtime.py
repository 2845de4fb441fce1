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

    def step(self, rows: Ints, tokens: Ints) -> tuple["Cursor", Floats]:
        """Some rows (B,) read a token each. Also returns the next's log-probabilities (B, V)."""
        state = [part[rows] for part in self.state]
        log_probs, *state = self.runtime.run("step", tokens, *state, *self.memory)
        return Cursor(self.runtime, tuple(state), self.memory), self.runtime.to_numpy(log_probs)
