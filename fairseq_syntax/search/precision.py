"""The numeric formats of the search, and linear layers that are packed for them."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from fairseq_syntax.errors import InputError
from fairseq_syntax.kernels import int8, torch_int8
from fairseq_syntax.runtime.hardware import has_avx512_vnni, has_fast_bf16, has_fast_int8

PackedLinear = Callable[[Tensor], Tensor]
"""A function from [rows, in_features] to [rows, out_features], both float32."""

PRECISIONS = "fp32", "bf16", "int8"


def resolve_precision(precision: str, device: torch.device) -> str:
    """Validate `precision`, and resolve "auto" to the fastest precision on `device`."""
    if precision == "auto":
        if has_fast_int8(device):
            return "int8"
        return "bf16" if has_fast_bf16(device) else "fp32"
    if precision not in PRECISIONS:
        raise InputError(f"the precision must be auto, fp32, bf16 or int8, not {precision!r}")
    if precision == "int8" and device.type != "cpu":
        raise InputError(f"the precision int8 requires a CPU; on {device.type}, use bf16 or fp32")
    return precision


class PackedInt8Linear:
    """The `PackedLinear` for int8, on the fastest matrix multiplication that the CPU supports."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        layer_type = int8.Int8Linear if int8.IS_SUPPORTED else torch_int8.TorchInt8Linear
        self._layer: Any = layer_type(weight.contiguous().numpy(), bias.contiguous().numpy())

    def __call__(self, x: Tensor) -> Tensor:
        return torch.from_numpy(self._layer(x.numpy()))

    def apply_feed_forward(
        self, fc2: PackedInt8Linear, activation: tuple[float, bool], x: Tensor
    ) -> Tensor:
        """Return fc2(activation(self(x))). `activation` is (negative_slope, is_squared)."""
        return torch.from_numpy(self._layer.apply_feed_forward(fc2._layer, activation, x.numpy()))


def pack_linear(weight: Tensor, bias: Tensor | None, precision: str) -> PackedLinear:
    """Convert `weight` and `bias` to `precision`, and return the layer that applies them."""
    weight = weight.detach().float()
    bias = weight.new_zeros(len(weight)) if bias is None else bias.detach().float()
    if precision == "int8":
        return PackedInt8Linear(weight, bias)
    dtype = torch.bfloat16 if precision == "bf16" else torch.float32
    weight, bias = weight.to(dtype), bias.to(dtype)
    # With AVX-512, oneDNN's matrix multiplication is up to twice as fast as `F.linear`.
    if has_avx512_vnni(weight.device) and (precision == "fp32" or has_fast_bf16(weight.device)):
        weight = torch.ops.mkldnn._reorder_linear_weight(weight, 256)
        onednn_linear = torch.ops.mkldnn._linear_pointwise.default
        return lambda x: onednn_linear(x.to(dtype), weight, bias, "none", [], "").float()
    return lambda x: F.linear(x.to(dtype), weight, bias).float()
