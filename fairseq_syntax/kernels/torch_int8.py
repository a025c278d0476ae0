"""The int8 linear layer on PyTorch's quantized matrix multiplication, for CPUs without AVX2.

PyTorch would quantize a whole batch with one scale, so a row's result would depend on the other
rows. The rows are therefore quantized first, and PyTorch only multiplies integers.
"""

import platform
import warnings
from typing import Any, Self

import numpy as np
import torch
from numpy import float32, ndarray

from fairseq_syntax.kernels.compilation import allocate_aligned, compile_kernel
from fairseq_syntax.kernels.quantization import (
    IDENTITY_ACTIVATION,
    dequantize_vector,
    quantize_row,
    quantize_weight,
)
from fairseq_syntax.kernels.simd import LANE_COUNT, load_vector, store_vector

_ENGINE = "fbgemm" if platform.machine() in ("x86_64", "AMD64") else "qnnpack"


@compile_kernel
def _quantize_rows(x: ndarray) -> tuple[ndarray, ndarray]:
    """Return the quantized rows of `x` as float32, followed by one extra row, and their scales.

    The extra row spans the range of int8, so that PyTorch's own quantization has the scale 1.
    """
    quantized_x, row_scales = allocate_aligned(len(x) + 1, x.shape[1]), np.empty(len(x), float32)
    for row in range(len(x)):
        row_scales[row] = quantize_row(x, row, 0, quantized_x, row)
    quantized_x[-1] = -128
    quantized_x[-1, 0] = 127
    return quantized_x, row_scales


@compile_kernel
def _dequantize_rows(
    products: ndarray, row_scales: ndarray, weight_scales: ndarray, bias: ndarray, activation: Any
) -> None:
    """Overwrite the first `len(row_scales)` rows of `products` with the layer's outputs."""
    for row, row_scale in enumerate(row_scales):
        for j in range(0, len(bias), LANE_COUNT):
            offset, tail_length = row * len(bias) + j, len(bias) - j
            outputs = dequantize_vector(
                load_vector(products, offset, tail_length),
                row_scale,
                load_vector(weight_scales, j, tail_length),
                load_vector(bias, j, tail_length),
                activation,
            )
            store_vector(products, offset, tail_length, outputs)


class TorchInt8Linear:
    """A linear layer with the interface and the results of `Int8Linear`."""

    def __init__(self, weight: ndarray, bias: ndarray) -> None:
        quantized_weight, self._weight_scales = quantize_weight(weight)
        self._bias = bias
        integers = torch.from_numpy(quantized_weight[:, : weight.shape[1]]).float()
        # PyTorch's default engine is for x86 only. Packed weights keep their engine.
        torch.backends.quantized.engine = _ENGINE
        with warnings.catch_warnings(action="ignore"):  # PyTorch 2.15 deprecates quantized tensors
            quantized_tensor = torch.quantize_per_tensor(integers, 1.0, 0, torch.qint8)
        self._packed_weight = torch.ops.quantized.linear_prepack(quantized_tensor, None)

    def __call__(self, x: ndarray, activation: tuple[float, bool] = IDENTITY_ACTIVATION) -> ndarray:
        quantized_x, row_scales = _quantize_rows(x)
        products = torch.ops.quantized.linear_dynamic(
            torch.from_numpy(quantized_x), self._packed_weight, False
        ).numpy()
        _dequantize_rows(products, row_scales, self._weight_scales, self._bias, activation)
        return products[:-1]

    def apply_feed_forward(self, fc2: Self, activation: tuple[float, bool], x: ndarray) -> ndarray:
        """Return fc2(activation(self(x)))."""
        return fc2(self(x, activation))
