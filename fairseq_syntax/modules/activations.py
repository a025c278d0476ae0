"""The activation functions that ``--activation-fn`` selects."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

_NEGATIVE_SLOPE = 0.01
_MAX_FP16_SQUARE_ROOT = 255.0


class _SquaredLeakyReLU(torch.autograd.Function):
    """leaky_relu(x)^2, the paper's variant of the Primer-EZ activation (section 6.1).

    A custom autograd function needs fewer passes over memory than the composed operations.
    """

    @staticmethod
    def forward(context: Any, x: Tensor) -> Tensor:
        if x.dtype == torch.float16:  # Clamp so that the square does not overflow.
            x = x.clamp(-_MAX_FP16_SQUARE_ROOT / _NEGATIVE_SLOPE, _MAX_FP16_SQUARE_ROOT)
        context.save_for_backward(x)
        output = F.leaky_relu(x, _NEGATIVE_SLOPE)
        return output.mul_(output)

    @staticmethod
    def backward(context: Any, grad_output: Tensor) -> Tensor:
        half_derivative = F.leaky_relu(context.saved_tensors[0], _NEGATIVE_SLOPE**2)
        return torch.addcmul(
            half_derivative.new_zeros(()),
            half_derivative,
            grad_output,
            value=2,
            out=half_derivative,
        )


ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": F.relu,
    "gelu": F.gelu,
    "gelu_fast": partial(F.gelu, approximate="tanh"),
    "gelu_accurate": partial(F.gelu, approximate="tanh"),
    "tanh": torch.tanh,
    "linear": torch.positive,
    "leaky_relu": partial(F.leaky_relu, negative_slope=_NEGATIVE_SLOPE),
    "squared_leaky_relu": _SquaredLeakyReLU.apply,
}

LEAKY_RELU_PARAMETERS = {
    ACTIVATIONS["relu"]: (0.0, False),
    ACTIVATIONS["leaky_relu"]: (_NEGATIVE_SLOPE, False),
    ACTIVATIONS["squared_leaky_relu"]: (_NEGATIVE_SLOPE, True),
}
"""(negative_slope, is_squared) for each activation that the CPU kernels implement."""
