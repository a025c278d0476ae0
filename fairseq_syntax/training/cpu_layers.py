"""Autograd functions and layer replacements that call the CPU training kernels.

The kernels take an empty tensor, such as `x[:0]`, for an absent optional argument.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from fairseq_syntax.kernels import convolution, elementwise


class LinearFunction(torch.autograd.Function):
    """`F.linear` with a float32 bias, so that the bias gradient is accumulated in float32."""

    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        context.save_for_backward(x, weight)
        return x @ weight.t() if bias is None else torch.addmm(bias.to(x.dtype), x, weight.t())

    @staticmethod
    def backward(context: Any, grad_output: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        x, weight = context.saved_tensors
        grad_output = grad_output.contiguous()
        grad_bias = torch.zeros(len(weight)) if context.needs_input_grad[2] else None
        if grad_bias is not None:
            elementwise.accumulate_column_sums(grad_output, grad_bias)
        return grad_output @ weight, grad_output.t() @ x, grad_bias


class _LayerNormFunction(torch.autograd.Function):
    """Layer normalization that also returns `x`, so that one kernel adds the residual gradient."""

    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, bias: Tensor, dtype: torch.dtype) -> Any:
        context.save_for_backward(x, weight)
        context.set_materialize_grads(False)
        output = torch.empty_like(x, dtype=dtype)
        elementwise.layer_norm_forward(x, weight, bias, output)
        return x, output

    @staticmethod
    def backward(context: Any, grad_residual: Tensor | None, grad_output: Tensor) -> Any:
        x, weight = context.saved_tensors
        grad_input, grad_weight_and_bias = torch.empty_like(x), torch.zeros(2, len(weight))
        grad_residual = x[:0] if grad_residual is None else grad_residual.contiguous()
        elementwise.layer_norm_backward(
            x, weight, grad_output.contiguous(), grad_residual, grad_input, grad_weight_and_bias
        )
        return grad_input, *grad_weight_and_bias, None


class _DropoutFunction(torch.autograd.Function):
    """`residual + dropout(x)` in float32. The backward pass regenerates the mask from `seed`."""

    @staticmethod
    def forward(context: Any, residual: Tensor | None, x: Tensor, rate: float, seed: int) -> Tensor:
        context.rate, context.seed, context.dtype = rate, seed, x.dtype
        output = torch.empty_like(x, dtype=torch.float32)
        elementwise.apply_dropout(
            output[:0] if residual is None else residual, x, rate, seed, output
        )
        return output

    @staticmethod
    def backward(context: Any, grad_output: Tensor) -> Any:
        grad_output = grad_output.contiguous()
        grad_input = torch.empty_like(grad_output, dtype=context.dtype)
        elementwise.apply_dropout(
            grad_output[:0], grad_output, context.rate, context.seed, grad_input
        )
        return grad_output if context.needs_input_grad[0] else None, grad_input, None, None


class ActivationFunction(torch.autograd.Function):
    """A leaky ReLU or its square, followed by dropout.

    `kernel_arguments` are the negative slope, whether to square, the dropout rate and the seed.
    """

    @staticmethod
    def forward(context: Any, x: Tensor, *kernel_arguments: Any) -> Tensor:
        context.save_for_backward(x)
        context.kernel_arguments = kernel_arguments
        output = torch.empty_like(x)
        elementwise.apply_activation(x, x[:0], *kernel_arguments, output)
        return output

    @staticmethod
    def backward(context: Any, grad_output: Tensor) -> Any:
        (x,) = context.saved_tensors
        grad_input = torch.empty_like(x)
        elementwise.apply_activation(
            x, grad_output.contiguous(), *context.kernel_arguments, grad_input
        )
        return grad_input, None, None, None, None


class ConvolutionFunction(torch.autograd.Function):
    """`CausalConvolution` on packed sentences, with float32 `taps` from its `get_taps`."""

    @staticmethod
    def forward(context: Any, x: Tensor, taps: Tensor, positions: Tensor) -> Tensor:
        context.save_for_backward(x, taps, positions)
        output = torch.empty_like(x)
        convolution.convolution_forward(x, taps, positions, output)
        return output

    @staticmethod
    def backward(context: Any, grad_output: Tensor) -> Any:
        x, taps, positions = context.saved_tensors
        grad_input, grad_taps = torch.empty_like(x), torch.zeros_like(taps)
        convolution.convolution_backward(
            x, taps, positions, grad_output.contiguous(), grad_input, grad_taps
        )
        return grad_input, grad_taps, None


class FusedLayerNorm:
    """The replacement of `nn.LayerNorm`, which shares the parameters of `layer_norm`."""

    def __init__(self, layer_norm: nn.LayerNorm) -> None:
        self.weight, self.bias = layer_norm.weight, layer_norm.bias

    def forward_with_residual(self, x: Tensor, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
        """Return `x` for the residual connection, and the normalized `x` in `dtype`."""
        return _LayerNormFunction.apply(x, self.weight, self.bias, dtype)

    def __call__(self, x: Tensor) -> Tensor:
        return self.forward_with_residual(x, torch.float32)[1]


class FusedDropout:
    """The replacement of `Dropout`, which takes the seed of each mask from `generate_seed`."""

    def __init__(self, rate: float, generate_seed: Callable[[], int]) -> None:
        self.rate, self.generate_seed = float(rate), generate_seed

    def __call__(self, x: Tensor) -> Tensor:
        return self.add_residual(None, x).to(x.dtype) if self.rate else x

    def add_residual(self, residual: Tensor | None, x: Tensor) -> Tensor:
        return _DropoutFunction.apply(residual, x, self.rate, self.generate_seed())
