"""Running GRU and LSTM layers: over a whole sequence, or one step at a time.

A single step is written as matrix products, since those are what ONNX Runtime can run in int8.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, linear

from core.nets.fast_gru import fast_gru


def _gates(layer: nn.RNNBase, inputs: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
    input_weight, hidden_weight, input_bias, hidden_bias = layer.parameters()
    return linear(inputs, input_weight, input_bias), linear(hidden, hidden_weight, hidden_bias)


def gru_step(gru: nn.GRU, inputs: Tensor, hidden: Tensor) -> Tensor:
    """Advance hidden (B, H) by inputs (B, E)."""
    sizes = [2 * gru.hidden_size, gru.hidden_size]
    (input_gates, input_new), (hidden_gates, hidden_new) = (
        gates.split(sizes, dim=-1) for gates in _gates(gru, inputs, hidden)
    )
    reset, update = torch.sigmoid(input_gates + hidden_gates).split(gru.hidden_size, dim=-1)
    new = torch.tanh(input_new + reset * hidden_new)
    return new + update * (hidden - new)


def lstm_step(lstm: nn.LSTM, inputs: Tensor, hidden: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    """Advance hidden and cell (B, H) by inputs (B, E)."""
    gates = torch.add(*_gates(lstm, inputs, hidden))
    write, keep, new, read = gates.split(lstm.hidden_size, dim=-1)
    cell = keep.sigmoid() * cell + write.sigmoid() * new.tanh()
    return read.sigmoid() * cell.tanh(), cell


def gru_states(gru: nn.GRU, inputs: Tensor, first: Tensor | None = None) -> Tensor:
    """Every state (B, T, H) over inputs (B, T, E), from first (B, H) or from zeros."""
    if first is None:
        first = inputs.new_zeros(inputs.shape[0], gru.hidden_size)
    if torch.onnx.is_in_onnx_export():
        return _onnx_gru(gru, inputs, first)
    if inputs.is_cpu and gru.training:
        return fast_gru(gru, inputs, first)
    return gru(inputs, first.unsqueeze(0).to(inputs.dtype).contiguous())[0]


def _onnx_gru(gru: nn.GRU, inputs: Tensor, first: Tensor) -> Tensor:
    """Traced, the layer would be fixed to the example's length, so name ONNX's own operator."""

    def in_onnx_order(weight: Tensor) -> Tensor:
        reset, update, new = weight.split(gru.hidden_size)
        return torch.cat([update, reset, new]).unsqueeze(0)

    input_weight, hidden_weight, *biases = map(in_onnx_order, gru.parameters())
    weights = (input_weight, hidden_weight, torch.cat(biases, dim=1))
    states = torch.onnx.ops.symbolic(
        "GRU",
        (inputs.transpose(0, 1), *weights, None, first.unsqueeze(0)),
        {"hidden_size": gru.hidden_size, "linear_before_reset": 1},
        dtype=inputs.dtype,
        shape=(inputs.shape[1], 1, inputs.shape[0], gru.hidden_size),
    )
    return states.squeeze(1).transpose(0, 1)


class SequenceDropout(nn.Module):
    """Drops the same features at every step of a sequence (B, T, E), which is far fewer draws."""

    p = 0.0

    def forward(self, features: Tensor) -> Tensor:
        if not (self.training and self.p):
            return features
        return features * dropout(torch.ones_like(features[:, :1]), self.p)
