"""The int8 quantization of weights and inputs, and the conversion of int32 products to outputs.

Weights have one scale per output feature, and inputs one scale per row. Integer accumulation is
exact, so the result of a row does not depend on the other rows.
"""

from typing import Any

import numpy as np
from numpy import float32, ndarray

from fairseq_syntax.kernels.compilation import compile_inline, compile_kernel
from fairseq_syntax.kernels.simd import (
    LANE_COUNT,
    broadcast,
    load_vector,
    reduce_max,
    round_to_integers,
    select_max,
    select_positive,
    store_vector,
)

MAX_QUANTIZED_VALUE = 127
IDENTITY_ACTIVATION = 1.0, False  # negative_slope, is_squared
GROUP_SIZE = 8
"""The input features of one iteration of the matrix multiplication. Weights are padded to this."""

_MAX_INT16_WEIGHT_SUM = 128  # 128 times the largest uint8 input fits in int16.


@compile_kernel
def quantize_weight(weight: ndarray) -> tuple[ndarray, ndarray]:
    """Return `weight` as int8, [outputs, padded inputs], and the scale of each output feature.

    Without VNNI, x86 adds products in int16: those of weights 0, 1, 4 and 5 of a group, and those
    of weights 2, 3, 6 and 7. The scale is large enough that no input can overflow these sums.
    """
    output_dim, input_dim = weight.shape
    quantized_weight = np.zeros((output_dim, input_dim + -input_dim % GROUP_SIZE), np.int8)
    row, scales = np.zeros(quantized_weight.shape[1], float32), np.empty(output_dim, float32)
    for i in range(output_dim):
        for j in range(input_dim):
            row[j] = weight[i, j]
        max_sum = float32(1e-20)
        for start in range(0, len(row), GROUP_SIZE):
            for j in (start, start + 2):
                absolute_sum = abs(row[j]) + abs(row[j + 1]) + abs(row[j + 4]) + abs(row[j + 5])
                signed_sum = row[j] + row[j + 1] + row[j + 4] + row[j + 5]
                # This is the larger of the sums of the positive and of the negative weights.
                max_sum = max(max_sum, (absolute_sum + abs(signed_sum)) / float32(2))
        # Rounding adds at most 2 to a sum of four weights.
        scales[i] = max_sum / float32(_MAX_INT16_WEIGHT_SUM - 2)
        for j in range(input_dim):
            quantized_weight[i, j] = np.rint(row[j] / scales[i])
    return quantized_weight, scales


@compile_inline
def quantize_row(x: ndarray, row: int, zero_point: int, out: ndarray, out_row: int) -> float32:
    """Write round(x[row] / scale) + `zero_point` to `out[out_row]`, and return the scale."""
    input_dim, max_magnitudes = x.shape[1], broadcast(1e-20)
    for j in range(0, input_dim, LANE_COUNT):
        inputs = load_vector(x, row * input_dim + j, input_dim - j)
        max_magnitudes = select_max(max_magnitudes, select_max(inputs, 0 - inputs))
    scale = reduce_max(max_magnitudes) / float32(MAX_QUANTIZED_VALUE)
    inverse_scale = float32(1) / scale
    for j in range(0, input_dim, LANE_COUNT):
        inputs = load_vector(x, row * input_dim + j, input_dim - j)
        integers = round_to_integers(inputs * inverse_scale) + zero_point
        store_vector(out, out_row * out.shape[1] + j, input_dim - j, integers)
    return scale


@compile_inline
def dequantize_vector(
    products: Any, row_scale: Any, scales: Any, biases: Any, activation: Any
) -> Any:
    """Scale `products`, add `biases`, and apply `activation`: (negative_slope, is_squared)."""
    negative_slope, is_squared = activation
    outputs = products * (scales * row_scale) + biases
    if negative_slope != 1:
        outputs = select_positive(outputs, outputs, outputs * negative_slope)
    return outputs * outputs if is_squared else outputs
