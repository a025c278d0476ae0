"""Fused layer normalization, dropout, activation and accumulation on [tokens, features] arrays.

`tail_length` is the number of elements from the current offset to the end of the row or array.
"""

from typing import Any

import numpy as np
from numpy import float32, ndarray

from fairseq_syntax.kernels.compilation import (
    allocate_aligned,
    compile_inline,
    compile_kernel,
    compile_tensor_kernel,
)
from fairseq_syntax.kernels.simd import (
    LANE_COUNT,
    broadcast,
    compute_dropout_factors,
    load_vector,
    mask_tail,
    reduce_sum,
    select_positive,
    store_vector,
)

_LAYER_NORM_EPSILON = float32(1e-5)


@compile_inline
def _compute_row_statistics(x: ndarray, offset: int, embed_dim: int) -> tuple[float32, float32]:
    """Return the mean and the inverse standard deviation of the row that starts at `offset`."""
    lane_sums = square_sums = broadcast(0)
    for j in range(0, embed_dim, LANE_COUNT):
        lane_sums += load_vector(x, offset + j, embed_dim - j)
    mean = reduce_sum(lane_sums) / float32(embed_dim)
    for j in range(0, embed_dim, LANE_COUNT):
        deviations = mask_tail(embed_dim - j, load_vector(x, offset + j, embed_dim - j) - mean, 0)
        square_sums += deviations * deviations
    return mean, float32(1) / np.sqrt(
        reduce_sum(square_sums) / float32(embed_dim) + _LAYER_NORM_EPSILON
    )


@compile_inline
def _normalize_row(x: ndarray, row: int, gain: ndarray, bias: ndarray, out: ndarray) -> None:
    """Write the layer normalization of `x[row]` to `out[row]`."""
    embed_dim, offset = len(gain), row * len(gain)
    mean, inverse_std = _compute_row_statistics(x, offset, embed_dim)
    for j in range(0, embed_dim, LANE_COUNT):
        tail_length = embed_dim - j
        x_hat = (load_vector(x, offset + j, tail_length) - mean) * inverse_std
        outputs = x_hat * load_vector(gain, j, tail_length) + load_vector(bias, j, tail_length)
        store_vector(out, offset + j, tail_length, outputs)


@compile_kernel
def add_layer_norm(x: ndarray, residual: ndarray, gain: ndarray, bias: ndarray) -> ndarray:
    """Return the layer normalization of x + residual. `residual` may be empty."""
    out, embed_dim = allocate_aligned(len(x), len(gain)), len(gain)
    for row in range(len(x)):
        if len(residual):
            for j in range(0, embed_dim, LANE_COUNT):
                offset, tail_length = row * embed_dim + j, embed_dim - j
                inputs = load_vector(x, offset, tail_length)
                inputs += load_vector(residual, offset, tail_length)
                store_vector(out, offset, tail_length, inputs)
        _normalize_row(out if len(residual) else x, row, gain, bias, out)
    return out


@compile_tensor_kernel
def layer_norm_forward(x: ndarray, gain: ndarray, bias: ndarray, out: ndarray) -> None:
    for row in range(len(x)):
        _normalize_row(x, row, gain, bias, out)


@compile_inline
def accumulate_vector(out: ndarray, offset: int, element_count: int, vector: Any) -> None:
    store_vector(out, offset, element_count, load_vector(out, offset, element_count) + vector)


@compile_tensor_kernel
def layer_norm_backward(
    x: ndarray,
    gain: ndarray,
    grad_output: ndarray,
    grad_residual: ndarray,
    grad_input: ndarray,
    grad_parameters: ndarray,
) -> None:
    """Write the gradient of `x` to `grad_input`, including `grad_residual` unless it is empty.

    The gradients of the gain and the bias are added to `grad_parameters`, [2, embed_dim].
    """
    embed_dim = len(gain)
    for offset in range(0, x.size, embed_dim):
        mean, inverse_std = _compute_row_statistics(x, offset, embed_dim)
        grad_sums = product_sums = broadcast(0)
        for j in range(0, embed_dim, LANE_COUNT):
            tail_length = embed_dim - j
            x_hat = (load_vector(x, offset + j, tail_length) - mean) * inverse_std
            gradients = load_vector(grad_output, offset + j, tail_length)
            accumulate_vector(grad_parameters, j, tail_length, gradients * x_hat)
            accumulate_vector(grad_parameters, embed_dim + j, tail_length, gradients)
            gradients *= load_vector(gain, j, tail_length)
            grad_sums, product_sums = grad_sums + gradients, product_sums + gradients * x_hat
        mean_grad = reduce_sum(grad_sums) / float32(embed_dim)
        mean_product = reduce_sum(product_sums) / float32(embed_dim)
        for j in range(0, embed_dim, LANE_COUNT):
            tail_length = embed_dim - j
            x_hat = (load_vector(x, offset + j, tail_length) - mean) * inverse_std
            gradients = (
                load_vector(grad_output, offset + j, tail_length)
                * load_vector(gain, j, tail_length)
                - mean_grad
                - x_hat * mean_product
            ) * inverse_std
            if len(grad_residual):
                gradients += load_vector(grad_residual, offset + j, tail_length)
            store_vector(grad_input, offset + j, tail_length, gradients)


@compile_tensor_kernel
def apply_dropout(
    residual: ndarray, x: ndarray, dropout_rate: float, seed: int, out: ndarray
) -> None:
    """Write residual + dropout(x) to `out`. `residual` may be empty.

    With the output gradient as `x` and the same `seed`, this is also the backward pass.
    """
    for offset in range(0, x.size, LANE_COUNT):
        tail_length = x.size - offset
        outputs = load_vector(x, offset, tail_length)
        if dropout_rate:
            outputs *= compute_dropout_factors(seed, offset, dropout_rate)
        if len(residual):
            outputs += load_vector(residual, offset, tail_length)
        store_vector(out, offset, tail_length, outputs)


@compile_tensor_kernel
def apply_activation(
    x: ndarray,
    grad_output: ndarray,
    negative_slope: float,
    is_squared: bool,
    dropout_rate: float,
    seed: int,
    out: ndarray,
) -> None:
    """Write the leaky ReLU of `x`, optionally squared, followed by dropout to `out`.

    If `grad_output` is not empty, write the gradient with respect to `x` instead.
    """
    for offset in range(0, x.size, LANE_COUNT):
        tail_length = x.size - offset
        inputs = load_vector(x, offset, tail_length)
        factors = select_positive(inputs, 1, negative_slope)
        if is_squared:
            factors *= inputs * factors * (2 if len(grad_output) else 1)
        if dropout_rate:
            factors *= compute_dropout_factors(seed, offset, dropout_rate)
        operand = load_vector(grad_output, offset, tail_length) if len(grad_output) else inputs
        store_vector(out, offset, tail_length, factors * operand)


@compile_tensor_kernel
def accumulate_column_sums(x: ndarray, out: ndarray) -> None:
    """Add the sum of each column of `x` to `out`."""
    for offset in range(0, x.size, len(out)):
        for j in range(0, len(out), LANE_COUNT):
            accumulate_vector(out, j, len(out) - j, load_vector(x, offset + j, len(out) - j))


@compile_tensor_kernel
def accumulate_gradients(
    gradient: ndarray, second_gradient: ndarray, should_accumulate: bool, out: ndarray
) -> None:
    """Write gradient + second_gradient to `out`, or add it to `out` if `should_accumulate`.

    `second_gradient` may be empty.
    """
    for offset in range(0, gradient.size, LANE_COUNT):
        tail_length = gradient.size - offset
        gradient_sums = load_vector(gradient, offset, tail_length)
        if len(second_gradient):
            gradient_sums += load_vector(second_gradient, offset, tail_length)
        if should_accumulate:
            gradient_sums += load_vector(out, offset, tail_length)
        store_vector(out, offset, tail_length, gradient_sums)
