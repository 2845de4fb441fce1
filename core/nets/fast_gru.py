"""A GRU over a whole sequence, for training on a CPU, where torch has no fused kernel.

Autograd would record every gate of every step, and add to the weight gradient once a step. Here
the loop over time does only what has to be sequential, and all else is one large operation.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import linear


def fast_gru(gru: nn.GRU, inputs: Tensor, first: Tensor) -> Tensor:
    """The states (B, T, H) that `gru` gives for inputs (B, T, E) and a first state (B, H)."""
    input_weight, hidden_weight, input_bias, hidden_bias = gru.parameters()
    gates = linear(inputs.transpose(0, 1).contiguous(), input_weight, input_bias)
    rest = (tensor.to(gates.dtype) for tensor in (first, hidden_weight, hidden_bias))
    return _Recurrence.apply(gates, *rest).transpose(0, 1).contiguous()


class _Recurrence(torch.autograd.Function):
    """Time comes first here: gates are (T, B, 3H), in torch's order of reset, update and new."""

    @staticmethod
    def forward(ctx: Any, gates: Tensor, first: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        length, rows, size = len(gates), *first.shape
        states = gates.new_empty(length + 1, rows, size)
        states[0] = first
        recurrent = torch.empty_like(gates)
        sigmoids = gates.new_empty(length, rows, 2 * size)
        news = torch.empty_like(states[1:])
        transposed = weight.T.contiguous()
        steps = zip(
            states[:-1], states[1:], recurrent, sigmoids, news,
            *gates.split(2 * size, dim=2), *recurrent.split(2 * size, dim=2),
            *sigmoids.chunk(2, dim=2), strict=True,
        )  # fmt: skip
        for old, state, product, both, new, x_both, x_new, h_both, h_new, reset, update in steps:
            torch.mm(old, transposed, out=product).add_(bias)
            torch.add(x_both, h_both, out=both).sigmoid_()
            torch.addcmul(x_new, reset, h_new, out=new).tanh_()
            torch.lerp(new, old, update, out=state)
        ctx.save_for_backward(states, recurrent, sigmoids, news, weight)
        return states[1:]

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        states, recurrent, sigmoids, news, weight = ctx.saved_tensors
        reset, update = sigmoids.chunk(2, dim=2)
        length, rows, size = news.shape

        # Each gate's gradient is the state's times a slope that the forward pass has fixed.
        slopes = news.new_empty(length, rows, 3, size)
        new_slope = torch.ops.aten.tanh_backward(1 - update, news)
        through_sigmoid = torch.ops.aten.sigmoid_backward.grad_input
        through_sigmoid(new_slope * recurrent[..., 2 * size :], reset, grad_input=slopes[:, :, 0])
        through_sigmoid(states[:-1] - news, update, grad_input=slopes[:, :, 1])
        torch.mul(new_slope, reset, out=slopes[:, :, 2])

        grad_states = grad_outputs[0].clone(memory_format=torch.contiguous_format)
        carried = torch.zeros_like(states[0])
        for grad, slope, kept in reversed([*zip(grad_states, slopes, update, strict=True)]):
            slope.mul_(grad.add_(carried).unsqueeze(1))
            carried = torch.mm(slope.flatten(1), weight).addcmul_(grad, kept)

        flat = slopes.view(length * rows, 3 * size)
        grad_weight, grad_bias = flat.T @ states[:-1].flatten(0, 1), flat.sum(dim=0)
        torch.mul(new_slope, grad_states, out=slopes[:, :, 2])  # the input's side skips the reset
        return slopes.flatten(2), carried, grad_weight, grad_bias
