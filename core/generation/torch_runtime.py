"""The networks run as they are written: the runtime on a GPU, and the reference everywhere."""

from typing import Any

import torch
from numpy.typing import NDArray

from core.model_folder import StoredModel
from core.nets.network import build_network


class TorchRuntime:
    def __init__(self, model: StoredModel, device: str) -> None:
        self._device = device
        self._network = build_network(model.info.shape, model.weights).to(device).eval()

    @torch.inference_mode()
    def run(self, graph: str, *inputs: Any) -> list[Any]:
        tensors = (torch.as_tensor(array, device=self._device) for array in inputs)
        return list(getattr(self._network, graph)(*tensors))

    def to_numpy(self, array: Any) -> NDArray[Any]:
        return array.cpu().numpy()
