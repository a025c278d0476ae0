"""Inference copies of modules, with packed linear layers and, on a CPU, fused kernels."""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from fairseq_syntax.kernels import elementwise
from fairseq_syntax.kernels.compilation import tensor_to_array
from fairseq_syntax.modules.activations import LEAKY_RELU_PARAMETERS
from fairseq_syntax.modules.attention import FusedLinear
from fairseq_syntax.modules.convolution import CausalConvolution
from fairseq_syntax.modules.layers import Layer, Residual
from fairseq_syntax.modules.m_unit import SlicedLinear
from fairseq_syntax.modules.module_replacement import copy_with_replacements
from fairseq_syntax.modules.positions import PositionalEmbedding
from fairseq_syntax.search.precision import PackedLinear, pack_linear

_EMPTY_ARRAY = np.empty((0, 0), np.float32)


def _pack_sliced_linear(layer: SlicedLinear, precision: str) -> Callable[[Tensor, int], Tensor]:
    """Return a replacement for `layer` that packs slices on demand, in steps of 16 columns."""

    @cache
    def pack_slice(column_count: int) -> PackedLinear:
        return pack_linear(*layer.slice_parameters(column_count), precision)

    return lambda x, column_count: pack_slice(
        min(math.ceil(column_count / 16) * 16, layer.column_count)
    )(x)


def _create_fused_layer_norm(layer_norm: nn.LayerNorm) -> Callable[..., Tensor]:
    """Return a CPU replacement for `layer_norm` that first adds an optional residual."""
    gain, bias = (
        tensor_to_array(layer_norm.weight.float()),
        tensor_to_array(layer_norm.bias.float()),
    )

    def apply_layer_norm(x: Tensor, residual: Tensor | None = None) -> Tensor:
        residual_array = _EMPTY_ARRAY if residual is None else residual.numpy()
        return torch.from_numpy(elementwise.add_layer_norm(x.numpy(), residual_array, gain, bias))

    return apply_layer_norm


def _create_row_lookup(table: Tensor) -> Callable[[Tensor], Tensor]:
    """Return a CPU replacement for an embedding. NumPy's call overhead is lower than PyTorch's."""
    rows = tensor_to_array(table.float())
    return lambda indices: torch.from_numpy(rows.take(indices.numpy(), 0))


def _create_cpu_replacement(module: Any) -> Any:
    """Return the replacement for `module` that only a CPU can run, or None if it has none."""
    match module:
        case Residual(normalize_before=False):
            return lambda x, norm, sublayer: norm(x, sublayer(x))
        case nn.LayerNorm():
            return _create_fused_layer_norm(module)
        case PositionalEmbedding():
            return _create_row_lookup(module.weight[module.offset :])
        case nn.Embedding():
            return _create_row_lookup(module.weight)
        case CausalConvolution():
            get_taps = cache(lambda count: tensor_to_array(module.get_taps(count, torch.float32)))
            return lambda x, batch: batch.convolve(get_taps(x.shape[1]), module, x)
    return None


def _create_replacement(precision: str, is_cpu: bool, module: Any) -> Any:
    """Return the optimized replacement for `module`, or None if it has none."""
    match module:
        case SlicedLinear():
            return _pack_sliced_linear(module, precision)
        case nn.Linear() | FusedLinear():
            return pack_linear(module.weight, module.bias, precision)
        case Residual(normalize_before=True):
            return lambda x, norm, sublayer: sublayer(norm(x)).add_(x)
    return _create_cpu_replacement(module) if is_cpu else None


def _finalize_copy(precision: str, module: Any) -> Any:
    """Put the copied `module` in evaluation mode, with float32 tensors and optimized methods."""
    attributes = vars(module)
    attributes["training"] = False
    for name, tensor in (module._parameters | module._buffers).items():
        attributes[name] = None if tensor is None else tensor.detach().float()
    if isinstance(module, CausalConvolution):
        attributes["get_taps"] = cache(module.get_taps)
    if (
        precision == "int8"
        and isinstance(module, Layer)
        and module.activation in LEAKY_RELU_PARAMETERS
    ):
        attributes["feed_forward"] = partial(
            attributes["fc1"].apply_feed_forward,
            attributes["fc2"],
            LEAKY_RELU_PARAMETERS[module.activation],
        )
    return module


def optimize_for_inference(module: Any, precision: str, is_cpu: bool) -> Any:
    """Return an evaluation-mode copy of `module` that shares all but its linear weights.

    With `is_cpu`, the copy is for `CpuSearch`, and otherwise for `DeviceSearch`.
    """
    return copy_with_replacements(
        module, partial(_create_replacement, precision, is_cpu), partial(_finalize_copy, precision)
    )
