"""Softmax steps shared by the attention, loss and beam search kernels."""

from typing import Any

from numpy import float32, ndarray

from fairseq_syntax.kernels.compilation import NEGATIVE_INFINITY, compile_inline
from fairseq_syntax.kernels.simd import (
    LANE_COUNT,
    broadcast,
    compute_exp,
    load_vector,
    mask_tail,
    reduce_sum,
    store_vector,
)


@compile_inline
def load_logits(logits: ndarray, row: int, column: int) -> Any:
    """Load the vector at `logits[row, column]`, padded with `NEGATIVE_INFINITY` past the row."""
    tail_length = logits.shape[1] - column
    vector = load_vector(logits, row * logits.shape[1] + column, tail_length)
    return (
        vector if tail_length >= LANE_COUNT else mask_tail(tail_length, vector, NEGATIVE_INFINITY)
    )


@compile_inline
def exponentiate_row(
    x: ndarray, offset: int, length: int, row_max: float32, out: ndarray
) -> float32:
    """Write exp(x - `row_max`) to `out` for `length` elements from `offset`, and return the sum.

    The row must be padded to a multiple of `LANE_COUNT` with `NEGATIVE_INFINITY`.
    """
    lane_sums = broadcast(0)
    for j in range(offset, offset + length, LANE_COUNT):
        exponentials = compute_exp(load_vector(x, j, LANE_COUNT) - row_max)
        lane_sums += exponentials
        store_vector(out, j, LANE_COUNT, exponentials)
    return reduce_sum(lane_sums)
