"""The CPU runtime: the exported graphs on ONNX Runtime, with int8 matrix products.

The graphs hold no weights. They name them, and get them from the model's one weights file:
matrices are copied in at the start, and embedding tables are lent, in float16, for each run.
"""

import json
from typing import Any

import numpy as np
import onnxruntime as ort
from numpy.typing import NDArray

from core.model_folder import GRAPHS, StoredModel, Weights, damaged

MANIFEST = "weights.json"  # for each graph, the names that it wants
INT8, SCALE = ".int8", ".scale"
# Seven bits, not eight: without VNNI, x86 adds pairs of products in 16 bits and would saturate.
LEVELS = 63


class OnnxRuntime:
    def __init__(self, model: StoredModel) -> None:
        ort.disable_telemetry_events()
        self._graphs: dict[str, tuple[ort.InferenceSession, list[str], Weights]] = {}
        folder = model.folder / GRAPHS
        try:
            for graph, names in json.loads((folder / MANIFEST).read_bytes()).items():
                session = _open(
                    (folder / f"{graph}.onnx").read_bytes(), _prepare(model.weights, names)
                )
                inputs = [node.name for node in session.get_inputs()]
                tables = {name: model.weights[name] for name in inputs if name in model.weights}
                self._graphs[graph] = (
                    session,
                    [name for name in inputs if name not in tables],
                    tables,
                )
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise damaged(model.folder, f"the graphs in {GRAPHS} can't be loaded") from error

    def run(self, graph: str, *inputs: Any) -> list[Any]:
        session, names, tables = self._graphs[graph]
        return session.run(None, dict(zip(names, inputs, strict=True), **tables))

    def to_numpy(self, array: Any) -> NDArray[Any]:
        return array


def _prepare(weights: Weights, names: list[str]) -> dict[str, NDArray[Any]]:
    arrays: dict[str, NDArray[Any]] = {}
    for name in names:
        if name.endswith(INT8):
            stem = name.removesuffix(INT8)
            matrix = weights[stem].astype(np.float32)  # (outputs, inputs)
            arrays[stem + SCALE] = scale = np.abs(matrix).max(axis=1) / LEVELS + 1e-12
            arrays[name] = np.rint(matrix / scale[:, None]).astype(np.int8).T.copy()
        elif not name.endswith(SCALE):
            arrays[name] = weights[name].astype(np.float32)
    return arrays


def _open(graph: bytes, arrays: dict[str, NDArray[Any]]) -> ort.InferenceSession:
    options = ort.SessionOptions()
    options.log_severity_level = 3
    options.enable_cpu_mem_arena = False  # an arena never gives back what one large batch took
    options.enable_mem_pattern = False  # a pattern is cached for each new shape, without bound
    options.intra_op_num_threads = 1  # the products are too small to share; batches run in parallel
    values = [ort.OrtValue.ortvalue_from_numpy(array) for array in arrays.values()]
    options.add_external_initializers(list(arrays), values)
    return ort.InferenceSession(
        graph,
        options,
        providers=["CPUExecutionProvider"],
        disabled_optimizers=["SkipLayerNormFusion"],  # its kernel is slower than the two it fuses
    )
