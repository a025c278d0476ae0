"""Copying, transposition and matrix multiplication of the blocks of one attention head.

A block is a flat float32 matrix whose row stride is padded to a multiple of `_TILE_WIDTH`.
"""

from typing import Any

import numpy as np
from numpy import ndarray

from fairseq_syntax.kernels.compilation import compile_helper, compile_inline
from fairseq_syntax.kernels.simd import (
    LANE_COUNT,
    broadcast,
    load_vector,
    store_vector,
    transpose_tile,
)

_TILE_WIDTH = 2 * LANE_COUNT


@compile_inline
def round_up_to_tile(length: int) -> int:
    return (length + _TILE_WIDTH - 1) // _TILE_WIDTH * _TILE_WIDTH


@compile_inline
def store_rows(out: ndarray, offset: int, row_stride: int, vectors: Any) -> None:
    """Store element i of the tuple `vectors` in `out` at `offset + i * row_stride`."""
    for i in range(len(vectors)):
        store_vector(out, offset + i * row_stride, LANE_COUNT, vectors[i])


@compile_helper
def multiply_blocks(lhs: ndarray, lhs_strides: Any, rhs: ndarray, out: ndarray, shape: Any) -> None:
    """Compute out = lhs @ rhs in tiles of 4 rows by 2 vectors.

    `shape` is (rows, inner dimension, columns). `lhs_strides` is (row stride, column stride), so
    swapping the two transposes `lhs`.
    """
    (row_stride, column_stride), (row_count, inner_dim, column_count) = lhs_strides, shape
    for i in range(0, row_count, 4):
        for j in range(0, column_count, _TILE_WIDTH):
            # sumRV is the accumulator for row R and vector V of the tile.
            sum00 = sum01 = sum10 = sum11 = sum20 = sum21 = sum30 = sum31 = broadcast(0)
            for k in range(inner_dim):
                rhs0 = load_vector(rhs, k * column_count + j, LANE_COUNT)
                rhs1 = load_vector(rhs, k * column_count + j + LANE_COUNT, LANE_COUNT)
                offset = i * row_stride + k * column_stride
                lhs0, lhs1 = lhs[np.uintp(offset)], lhs[np.uintp(offset + row_stride)]
                lhs2 = lhs[np.uintp(offset + 2 * row_stride)]
                lhs3 = lhs[np.uintp(offset + 3 * row_stride)]
                sum00, sum01 = sum00 + rhs0 * lhs0, sum01 + rhs1 * lhs0
                sum10, sum11 = sum10 + rhs0 * lhs1, sum11 + rhs1 * lhs1
                sum20, sum21 = sum20 + rhs0 * lhs2, sum21 + rhs1 * lhs2
                sum30, sum31 = sum30 + rhs0 * lhs3, sum31 + rhs1 * lhs3
            offset = i * column_count + j
            store_rows(out, offset, column_count, (sum00, sum10, sum20, sum30))
            store_rows(out, offset + LANE_COUNT, column_count, (sum01, sum11, sum21, sum31))


@compile_inline
def load_block(
    x: ndarray, start_row: int, row_count: int, start_column: int, head_dim: int, block: ndarray
) -> None:
    """Copy the [row_count, head_dim] submatrix of `x` at (start_row, start_column) to `block`."""
    for i in range(row_count):
        for j in range(0, head_dim, LANE_COUNT):
            vector = load_vector(x, (start_row + i) * x.shape[1] + start_column + j, head_dim - j)
            store_vector(block, i * round_up_to_tile(head_dim) + j, LANE_COUNT, vector)


@compile_inline
def store_block(
    x: ndarray, start_row: int, row_count: int, start_column: int, head_dim: int, block: ndarray
) -> None:
    """Copy `block` to the [row_count, head_dim] submatrix of `x` at (start_row, start_column)."""
    for i in range(row_count):
        for j in range(0, head_dim, LANE_COUNT):
            vector = load_vector(block, i * round_up_to_tile(head_dim) + j, LANE_COUNT)
            store_vector(x, (start_row + i) * x.shape[1] + start_column + j, head_dim - j, vector)


@compile_helper
def transpose_block(block: ndarray, row_count: int, head_dim: int, out: ndarray) -> None:
    """Write the transpose of `block` to `out`, including the padding of its last tiles."""
    stride, out_stride = round_up_to_tile(head_dim), round_up_to_tile(row_count)
    for i in range(0, row_count, LANE_COUNT):
        for j in range(0, head_dim, LANE_COUNT):
            transpose_tile(block, i * stride + j, stride, out, j * out_stride + i, out_stride)
