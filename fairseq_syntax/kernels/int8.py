"""The int8 linear layer for x86: quantization, multiplication, bias and activation in one call.

It gives the results of `torch_int8`, and is faster: `benchmarks.speed --only int8` compares them.
"""

from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy import float32, ndarray

from fairseq_syntax.kernels.compilation import allocate_aligned, compile_helper, compile_kernel
from fairseq_syntax.kernels.llvm_ir import (
    CPU_FEATURES,
    INT_TYPE,
    INT_VECTOR_TYPE,
    emit_broadcast,
    emit_element_pointer,
    emit_llvm_call,
)
from fairseq_syntax.kernels.quantization import (
    GROUP_SIZE,
    IDENTITY_ACTIVATION,
    dequantize_vector,
    quantize_row,
    quantize_weight,
)
from fairseq_syntax.kernels.simd import LANE_COUNT, intrinsic, load_vector, store_vector

IS_SUPPORTED = "+avx2" in CPU_FEATURES

_HAS_VNNI = not CPU_FEATURES.isdisjoint({"+avx512vnni", "+avxvnni"})
# The accumulators of a tile stay in registers. AVX-512 has 32 registers, and AVX2 has 16.
_TILE_ROWS, _TILE_VECTORS = (5, 4) if LANE_COUNT == 16 else (4, 2)
_TILE_COLUMNS = _TILE_VECTORS * LANE_COUNT
_BLOCK_ROWS = 40  # The rows of a block share one pass over the weights.
_ZERO_POINT = 128  # Quantized inputs are unsigned.
_BYTE_VECTOR_TYPE = ir.VectorType(ir.IntType(8), 4 * LANE_COUNT)
_WORD_VECTOR_TYPE = ir.VectorType(ir.IntType(16), 2 * LANE_COUNT)


def _emit_dot_product(builder: Any, lane_sums: Any, inputs: Any, weights: Any) -> Any:
    """In each lane, add the dot product of 8 uint8 inputs and 8 int8 weights to `lane_sums`.

    `inputs` and `weights` are each two vectors with 4 bytes per lane.
    """
    operand_pairs = zip(inputs, weights, strict=True)
    if _HAS_VNNI:
        for operands in operand_pairs:
            name = f"x86.avx512.vpdpbusd.{32 * LANE_COUNT}"
            lane_sums = emit_llvm_call(builder, name, INT_VECTOR_TYPE, lane_sums, *operands)
        return lane_sums
    byte_name, word_name = (
        ("x86.avx2.pmadd.ub.sw", "x86.avx2.pmadd.wd")
        if LANE_COUNT == 8
        else ("x86.avx512.pmaddubs.w.512", "x86.avx512.pmaddw.d.512")
    )
    pair_sums = (
        emit_llvm_call(
            builder,
            byte_name,
            _WORD_VECTOR_TYPE,
            *(builder.bitcast(operand, _BYTE_VECTOR_TYPE) for operand in operands),
        )
        for operands in operand_pairs
    )
    # `quantize_weight` guarantees that this int16 addition does not overflow.
    word_sums, ones = builder.add(*pair_sums), _WORD_VECTOR_TYPE([1] * 2 * LANE_COUNT)
    return builder.add(
        lane_sums, emit_llvm_call(builder, word_name, INT_VECTOR_TYPE, word_sums, ones)
    )


@intrinsic(prefer_literal=True)
def _multiply_tile(
    _: Any, x: Any, row: Any, weight: Any, column: Any, out: Any, row_count: Any
) -> Any:
    """Write the int32 tile of x @ weight that starts at (`row`, `column`) to `out[row:]`.

    The `row_count` of the tile must be a constant.
    """

    def generate_code(context: Any, builder: Any, _: Any, args: Any) -> None:
        def load_element(pointer: Any, index: Any) -> Any:
            return builder.load(builder.gep(pointer, [index]), align=1)

        emit_pointer, index_type = partial(emit_element_pointer, context, builder), args[1].type
        input_dim = builder.extract_value(context.make_array(x)(context, builder, args[0]).shape, 1)
        row_offsets = (
            builder.mul(builder.add(args[1], index_type(i)), input_dim)
            for i in range(row_count.literal_value)
        )
        row_pointers = [emit_pointer(x, args[0], offset, INT_TYPE) for offset in row_offsets]
        # Each column has a 4-byte zero-point correction in addition to its weights.
        weight_offset = builder.mul(args[3], builder.add(input_dim, index_type(4)))
        weight_pointer = emit_pointer(weight, args[2], weight_offset, INT_VECTOR_TYPE)
        corrections = [load_element(weight_pointer, index_type(j)) for j in range(_TILE_VECTORS)]
        accumulators = [
            [cgutils.alloca_once_value(builder, correction) for correction in corrections]
            for _ in row_pointers
        ]
        with cgutils.for_range(builder, builder.udiv(input_dim, index_type(GROUP_SIZE))) as loop:
            group_offset = builder.mul(loop.index, index_type(2 * _TILE_VECTORS))
            group_pointer = builder.gep(weight_pointer, [group_offset])
            input_offset = builder.mul(loop.index, index_type(2))
            for row_pointer, row_accumulators in zip(row_pointers, accumulators, strict=True):
                input_pointer = builder.gep(row_pointer, [input_offset])
                inputs = [
                    emit_broadcast(builder, load_element(input_pointer, index_type(half)))
                    for half in range(2)
                ]
                for j, accumulator in enumerate(row_accumulators):
                    weights = [
                        load_element(group_pointer, index_type((1 + half) * _TILE_VECTORS + j))
                        for half in range(2)
                    ]
                    lane_sums = builder.load(accumulator)
                    builder.store(
                        _emit_dot_product(builder, lane_sums, inputs, weights), accumulator
                    )
        out_offset = builder.mul(args[1], index_type(_TILE_COLUMNS))
        out_pointer = emit_pointer(out, args[4], out_offset, INT_VECTOR_TYPE)
        for index, accumulator in enumerate(chain.from_iterable(accumulators)):
            builder.store(
                builder.load(accumulator), builder.gep(out_pointer, [index_type(index)]), align=1
            )

    return types.none(x, types.intp, weight, types.intp, out, row_count), generate_code


@compile_helper
def _apply_linear_to_block(
    x: ndarray,
    start_row: Any,
    row_count: int,
    parameters: Any,
    activation: Any,
    out: ndarray,
    out_start_row: Any,
) -> None:
    """Apply a linear layer and an activation to at most `_BLOCK_ROWS` rows of `x`.

    `parameters` is `Int8Linear.parameters`, and `activation` is (negative_slope, is_squared).
    """
    weight, weight_scales, bias = parameters
    output_dim = len(bias)
    quantized_x = np.zeros((row_count, weight.shape[1] * 4 - 4), np.uint8)
    row_scales = np.empty(row_count, float32)
    products = allocate_aligned(row_count, _TILE_COLUMNS).view(np.int32)
    for i in range(row_count):
        row_scales[i] = quantize_row(x, start_row + i, _ZERO_POINT, quantized_x, i)
    tiled_row_count = row_count - row_count % _TILE_ROWS
    for tile_column in range(0, output_dim, _TILE_COLUMNS):
        for i in range(0, tiled_row_count, _TILE_ROWS):
            _multiply_tile(quantized_x, i, weight, tile_column, products, _TILE_ROWS)
        for i in range(tiled_row_count, row_count):
            _multiply_tile(quantized_x, i, weight, tile_column, products, 1)
        for tile_offset in range(0, _TILE_COLUMNS, LANE_COUNT):
            j = tile_column + tile_offset
            scales = load_vector(weight_scales, j, output_dim - j)
            biases = load_vector(bias, j, output_dim - j)
            for i in range(row_count):
                vector = load_vector(products, i * _TILE_COLUMNS + tile_offset, LANE_COUNT)
                outputs = dequantize_vector(vector, row_scales[i], scales, biases, activation)
                store_vector(out, (out_start_row + i) * output_dim + j, output_dim - j, outputs)


@compile_kernel
def _apply_linear(x: ndarray, weight: ndarray, weight_scales: ndarray, bias: ndarray) -> ndarray:
    out, parameters = allocate_aligned(len(x), len(bias)), (weight, weight_scales, bias)
    for row in range(0, len(x), _BLOCK_ROWS):
        row_count = min(_BLOCK_ROWS, len(x) - row)
        _apply_linear_to_block(x, row, row_count, parameters, IDENTITY_ACTIVATION, out, row)
    return out


@compile_kernel
def _apply_feed_forward(
    x: ndarray, fc1: Any, fc2: Any, negative_slope: float, is_squared: bool
) -> ndarray:
    """Apply two linear layers, each passed as `Int8Linear.parameters`, one row block at a time."""
    hidden_states = allocate_aligned(min(len(x), _BLOCK_ROWS), len(fc1[2]))
    out = allocate_aligned(len(x), len(fc2[2]))
    for row in range(0, len(x), _BLOCK_ROWS):
        row_count = min(_BLOCK_ROWS, len(x) - row)
        _apply_linear_to_block(
            x, row, row_count, fc1, (negative_slope, is_squared), hidden_states, np.intp(0)
        )
        _apply_linear_to_block(
            hidden_states, np.intp(0), row_count, fc2, IDENTITY_ACTIVATION, out, row
        )
    return out


class Int8Linear:
    """A linear layer whose weights are quantized and packed in blocks of `_TILE_COLUMNS` outputs.

    A block starts with the zero-point correction of each output. Groups of four consecutive
    weights per output follow.
    """

    def __init__(self, weight: ndarray, bias: ndarray) -> None:
        quantized_weight, scales = quantize_weight(weight)
        quantized_weight = np.pad(quantized_weight, ((0, -len(weight) % _TILE_COLUMNS), (0, 0)))
        corrections = quantized_weight.sum(1, np.int32, keepdims=True) * -_ZERO_POINT
        packed_rows = np.hstack([corrections, quantized_weight.view(np.int32)])
        blocks = packed_rows.reshape(-1, _TILE_COLUMNS, packed_rows.shape[1]).mT
        aligned_blocks = allocate_aligned(len(blocks), blocks[0].size).view(np.int32)
        aligned_blocks.reshape(blocks.shape)[:] = blocks
        self.parameters = aligned_blocks.reshape(blocks.shape).view(np.int8), scales, bias

    def __call__(self, x: ndarray) -> ndarray:
        return _apply_linear(x, *self.parameters)

    def apply_feed_forward(
        self, fc2: Int8Linear, activation: tuple[float, bool], x: ndarray
    ) -> ndarray:
        """Return fc2(activation(self(x))). The hidden states stay in the CPU cache."""
        return _apply_feed_forward(x, self.parameters, fc2.parameters, *activation)
