"""A network's methods as weightless ONNX graphs, with the matrix products marked for int8."""

import json
import logging
import warnings
from pathlib import Path
from typing import Any

import onnx_ir as ir
import torch
from onnxscript.optimizer import optimize_ir
from torch import Tensor, nn

from core.generation.onnx_runtime import INT8, MANIFEST, SCALE
from core.nets.network import Network, build_network
from core.shapes import Seq2SeqShape, Shape

Example = tuple[Tensor, dict[int, str]]  # an input, and the names of its axes that vary


def export_graphs(shape: Shape, folder: Path) -> None:
    folder.mkdir()
    network = build_network(shape).eval()
    manifest = {}
    for method, examples in _examples(shape).items():
        model = _trace(network, method, examples)
        manifest[method] = _without_weights(model, set(network.state_dict()))
        ir.save(model, folder / f"{method}.onnx")
    (folder / MANIFEST).write_text(json.dumps(manifest), encoding="utf-8")


def _examples(shape: Shape) -> dict[str, list[Example]]:
    def example(*sizes: int | str, dtype: torch.dtype = torch.float32) -> Example:
        varying = {axis: size for axis, size in enumerate(sizes) if isinstance(size, str)}
        lengths = {"rows": 3, "source": 5}
        fixed = [lengths[size] if isinstance(size, str) else size for size in sizes]
        return torch.ones(fixed, dtype=dtype), varying

    def tokens(*sizes: str) -> Example:
        return example(*sizes, dtype=torch.int64)

    step = [tokens("rows")]
    if not isinstance(shape, Seq2SeqShape):
        return {"step": step + [example("rows", *sizes) for sizes in shape.state_sizes]}
    state = [
        example("rows", shape.layers, shape.hidden),
        example("rows", "source", dtype=torch.bool),
        example("rows", "source"),
    ]
    heads = shape.heads or 1
    memory = [example(1, heads, "source", shape.embedding // heads) for _ in range(2)]
    return {
        "encode": [tokens("rows", "source") for _ in range(2)],
        "step": step + state + memory,
        "match": [tokens("rows", "source")],
    }


class _Method(nn.Module):
    def __init__(self, network: Network, name: str) -> None:
        super().__init__()
        self.network = network
        self.name = name

    def forward(self, *inputs: Tensor) -> Any:
        return getattr(self.network, self.name)(*inputs)


def _trace(network: Network, method: str, examples: list[Example]) -> ir.Model:
    inputs, axes = zip(*examples, strict=True)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            _Method(network, method).eval(),
            inputs,
            dynamic_shapes=(axes,),
            optimize=False,
            verbose=False,
        )
    assert program is not None
    return program.model


def _without_weights(model: ir.Model, weight_names: set[str]) -> list[str]:
    """Leave only the names of the weights in the model, and return those that it uses."""
    graph = model.graph
    # As inputs, the weights are safe from an optimiser that would fold them into constants.
    weights = []
    for value in list(graph.initializers.values()):
        if (name := str(value.name).removeprefix("network.")) in weight_names:
            del graph.initializers[str(value.name)]
            value.name, value.const_value = name, None
            weights.append(value)
    graph.inputs.extend(weights)
    optimize_ir(model)
    for weight in weights:
        graph.inputs.remove(weight)

    derived = [value for weight in weights for value in _quantise_products(graph, weight)]
    for weight in weights:
        _lend_if_table(graph, weight)
    used = [value for value in weights + derived if value.uses() and not value.is_graph_input()]
    for value in used:
        assert value.dtype is not None and value.shape is not None
        value.const_value = ir.ExternalTensor(
            "weights", None, None, value.dtype, shape=value.shape, name=str(value.name)
        )
        graph.register_initializer(value)
    model.opset_imports["com.microsoft"] = 1
    for item in (graph, *graph, *graph.inputs, *graph.outputs, *weights):
        item.metadata_props.clear()  # stack traces, with this machine's paths
    return [str(value.name) for value in used]


def _quantise_products(graph: ir.Graph, weight: ir.Value) -> list[ir.Value]:
    """Rewrite each `linear(x, weight)`, which is exported as Gemm or as Transpose and MatMul."""
    if weight.shape is None or len(weight.shape) != 2:
        return []
    outputs, inputs = weight.shape.numpy()
    int8 = ir.val(f"{weight.name}{INT8}", ir.DataType.INT8, [inputs, outputs])
    scale = ir.val(f"{weight.name}{SCALE}", ir.DataType.FLOAT, [outputs])
    for user in weight.consumers():
        if user.op_type not in ("Gemm", "Transpose"):
            continue
        for product in [user] if user.op_type == "Gemm" else user.outputs[0].consumers():
            left, _, *bias = product.inputs
            nodes = [product]
            if not bias and (added := _added_bias(product)):
                nodes.append(added)
                bias = [added.inputs[1]]
            quantised = ir.node(
                "DynamicQuantizeMatMul", [left, int8, scale, None, *bias], domain="com.microsoft"
            )
            ir.convenience.replace_nodes_and_values(
                graph, nodes[-1], nodes, [quantised], nodes[-1].outputs, quantised.outputs
            )
        if user.op_type == "Transpose":
            graph.remove(user, safe=True)
    return [int8, scale]


def _added_bias(product: ir.Node) -> ir.Node | None:
    """The node that adds a bias to a MatMul, which the quantised product can do itself."""
    match product.outputs[0].consumers():
        case [node] if node.op_type == "Add" and "bias" in str(getattr(node.inputs[1], "name", "")):
            return node
    return None


def _lend_if_table(graph: ir.Graph, weight: ir.Value) -> None:
    """An embedding table stays a float16 input, shared by all the graphs."""
    lookups = weight.consumers()
    if not str(weight.name).endswith("table") or not lookups:
        return
    weight.dtype = ir.DataType.FLOAT16
    graph.inputs.append(weight)
    for lookup in lookups:
        narrow = ir.node("Gather", lookup.inputs, lookup.attributes)
        wide = ir.node("Cast", narrow.outputs, {"to": ir.DataType.FLOAT})
        ir.convenience.replace_nodes_and_values(
            graph, lookup, [lookup], [narrow, wide], lookup.outputs, wide.outputs
        )
