"""Attention for one decoding step on a CPU, over keys and values stored in cache slots.

The hypotheses of a sentence share its source and most of their prefix, so they are processed in
groups that read each shared slot once. No row's result depends on the other sentences in the batch.

A `group_shape` is (row count, shared slot count, key count, embed_dim). `slot_offsets` is
[rows, keys]: the flat offset in `kv_pool` of each slot, which holds K followed by V.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy import float32, ndarray

from fairseq_syntax.kernels.blocks import store_rows
from fairseq_syntax.kernels.compilation import (
    NEGATIVE_INFINITY,
    allocate_aligned,
    compile_inline,
    compile_kernel_variant,
)
from fairseq_syntax.kernels.simd import (
    LANE_COUNT,
    broadcast,
    load_vector,
    mask_tail,
    prefetch_cache_line,
    reduce_max,
    reduce_row_sums,
    select_max,
    store_vector,
)
from fairseq_syntax.kernels.softmax import exponentiate_row

_MAX_GROUP_SIZE = 5  # The loops are unrolled for this size: sumR is the accumulator of row R.
_TILE_SIZE = LANE_COUNT * LANE_COUNT


@compile_inline
def _find_group(slot_table: ndarray, lengths: ndarray, start_row: int) -> tuple[int, int]:
    """Return the size of the group at `start_row` and the length of its common slot prefix."""
    group_size, shared_count = 1, lengths[start_row]
    while (
        group_size < _MAX_GROUP_SIZE
        and start_row + group_size < len(slot_table)
        and slot_table[start_row + group_size, 0] == slot_table[start_row, 0]
    ):
        j = 0
        while (
            j < shared_count and slot_table[start_row + group_size, j] == slot_table[start_row, j]
        ):
            j += 1
        group_size, shared_count = group_size + 1, j
    return group_size, shared_count if group_size > 1 else 0


@compile_inline
def _list_group_slots(slot_table: ndarray, lengths: ndarray, start_row: int, out: ndarray) -> int:
    """Write the slots of the group at `start_row` to `out`, the shared ones once. Count them."""
    (group_size, shared_count), slot_count = _find_group(slot_table, lengths, start_row), 0
    for i in range(group_size):
        for k in range(shared_count if i else 0, lengths[start_row]):
            out[slot_count] = slot_table[start_row + i, k]
            slot_count += 1
    return slot_count


@compile_inline
def _prefetch_slot(
    kv_pool: ndarray, prefetch_queue: Any, index: int, head_start: int, head_dim: int
) -> None:
    """Prefetch one head's share of slot `index` of `prefetch_queue`.

    The queue is (the next group's slots, their count, the elements per cache line). Slots are
    scattered in memory, and prefetching all of them in one burst would block the computation.
    """
    slots, slot_count, cache_line_length = prefetch_queue
    offset = slots[np.uintp(min(index, slot_count - 1))] * kv_pool.shape[1] + 2 * head_start
    for j in range(0, 2 * head_dim, cache_line_length):
        prefetch_cache_line(kv_pool, offset + j)


@compile_inline
def _compute_scores(
    queries: ndarray,
    kv_pool: ndarray,
    slot_offsets: ndarray,
    group_shape: Any,
    head_start: int,
    head_dim: int,
    prefetch_queue: Any,
    partial_sums: ndarray,
    scores: ndarray,
) -> None:
    """Write one head's dot products of each row's query and keys to `scores`.

    Keys are processed `LANE_COUNT` at a time. `partial_sums` holds a tile of their unreduced dot
    products for each row.
    """
    group_size, shared_count, key_count, embed_dim = group_shape
    visited_count = 0
    for key_start in range(0, key_count, LANE_COUNT):
        key_end = min(key_start + LANE_COUNT, key_count)
        for k in range(key_start, min(key_end, shared_count)):
            _prefetch_slot(kv_pool, prefetch_queue, visited_count, head_start, head_dim)
            key_offset, visited_count = slot_offsets[0, np.uintp(k)], visited_count + 1
            sum0 = sum1 = sum2 = sum3 = sum4 = broadcast(0)
            for column in range(0, head_dim, LANE_COUNT):
                j = head_start + column
                key = load_vector(kv_pool, key_offset + j, head_dim - column)
                sum0 += key * load_vector(queries, j, LANE_COUNT)
                sum1 += key * load_vector(queries, embed_dim + j, LANE_COUNT)
                sum2 += key * load_vector(queries, 2 * embed_dim + j, LANE_COUNT)
                sum3 += key * load_vector(queries, 3 * embed_dim + j, LANE_COUNT)
                sum4 += key * load_vector(queries, 4 * embed_dim + j, LANE_COUNT)
            offset = (k - key_start) * LANE_COUNT
            store_rows(partial_sums, offset, _TILE_SIZE, (sum0, sum1, sum2, sum3, sum4))
        for i in range(group_size):
            for k in range(max(key_start, shared_count), key_end):
                _prefetch_slot(kv_pool, prefetch_queue, visited_count, head_start, head_dim)
                visited_count += 1
                key_offset, lane_sums = slot_offsets[i, np.uintp(k)], broadcast(0)
                for column in range(0, head_dim, LANE_COUNT):
                    j = head_start + column
                    key = load_vector(kv_pool, key_offset + j, head_dim - column)
                    lane_sums += key * load_vector(queries, i * embed_dim + j, LANE_COUNT)
                store_vector(
                    partial_sums,
                    i * _TILE_SIZE + (k - key_start) * LANE_COUNT,
                    LANE_COUNT,
                    lane_sums,
                )
            dot_products = mask_tail(
                key_count - key_start,
                reduce_row_sums(partial_sums, i * _TILE_SIZE),
                NEGATIVE_INFINITY,
            )
            store_vector(scores, i * scores.shape[1] + key_start, LANE_COUNT, dot_products)


@compile_inline
def _compute_softmax_row(scores: ndarray, offset: int, key_count: int) -> float32:
    """Overwrite the row at `offset` with its unnormalized softmax, and return 1 / its sum."""
    lane_max = broadcast(NEGATIVE_INFINITY)
    for j in range(offset, offset + key_count, LANE_COUNT):
        lane_max = select_max(lane_max, load_vector(scores, j, LANE_COUNT))
    return float32(1) / exponentiate_row(scores, offset, key_count, reduce_max(lane_max), scores)


@compile_inline
def _sum_weighted_values(
    weights: ndarray,
    kv_pool: ndarray,
    slot_offsets: ndarray,
    group_shape: Any,
    head_start: int,
    head_dim: int,
    out: ndarray,
) -> None:
    """Write one head's weighted sum of values for each row to `out`, shared slots first."""
    group_size, shared_count, key_count, embed_dim = group_shape
    for j in range(head_start, head_start + head_dim, LANE_COUNT):
        sum0 = sum1 = sum2 = sum3 = sum4 = broadcast(0)
        for k in range(shared_count):
            value = load_vector(
                kv_pool, slot_offsets[0, k] + embed_dim + j, head_start + head_dim - j
            )
            sum0 += value * weights[0, k]
            sum1 += value * weights[1, k]
            sum2 += value * weights[2, k]
            sum3 += value * weights[3, k]
            sum4 += value * weights[4, k]
        store_rows(out, j - head_start, out.shape[1], (sum0, sum1, sum2, sum3, sum4))
    if shared_count >= key_count:
        return
    for i in range(group_size):
        for j in range(0, head_dim, 2 * LANE_COUNT):
            offset = i * out.shape[1] + j
            vector0_sums = load_vector(out, offset, LANE_COUNT)
            vector1_sums = load_vector(out, offset + LANE_COUNT, LANE_COUNT)
            for k in range(shared_count, key_count):
                value_offset = slot_offsets[i, np.uintp(k)] + embed_dim + head_start + j
                weight = weights[i, np.uintp(k)]
                vector0_sums += load_vector(kv_pool, value_offset, head_dim - j) * weight
                if j + LANE_COUNT < head_dim:
                    vector1_sums += (
                        load_vector(kv_pool, value_offset + LANE_COUNT, head_dim - j - LANE_COUNT)
                        * weight
                    )
            store_vector(out, offset, LANE_COUNT, vector0_sums)
            store_vector(out, offset + LANE_COUNT, LANE_COUNT, vector1_sums)


@cache
def get_step_attention_kernel(
    num_heads: int, head_dim: int, pool_dtype: np.dtype
) -> Callable[..., ndarray]:
    """Return a kernel specialized for a head shape and `pool_dtype`, so that its loops unroll."""
    embed_dim, scale = num_heads * head_dim, float32(head_dim**-0.5)
    slot_size, cache_line_length = 2 * embed_dim, 64 // pool_dtype.itemsize

    def attend_to_slots(
        queries: ndarray, kv_pool: ndarray, slot_table: ndarray, lengths: ndarray
    ) -> ndarray:
        """Compute the attention of row i over the slots `slot_table[i, :lengths[i]]` of `kv_pool`.

        A row of `queries` holds Q. If it also holds K and V, they are first stored in the row's
        last slot.
        """
        out, query_stride = allocate_aligned(len(queries), embed_dim), queries.shape[1]
        slot_offsets = np.empty((_MAX_GROUP_SIZE, slot_table.shape[1]), np.intp)
        next_slots = np.empty(slot_offsets.size, np.intp)
        weights = allocate_aligned(
            _MAX_GROUP_SIZE, (slot_table.shape[1] // LANE_COUNT + 1) * LANE_COUNT
        )
        scaled_queries = allocate_aligned(_MAX_GROUP_SIZE + LANE_COUNT, embed_dim)
        partial_sums = allocate_aligned(_MAX_GROUP_SIZE, _TILE_SIZE)
        value_sums = allocate_aligned(_MAX_GROUP_SIZE, (head_dim // LANE_COUNT + 2) * LANE_COUNT)
        inverse_sums = np.empty(_MAX_GROUP_SIZE, float32)
        weights[:] = scaled_queries[:] = partial_sums[:] = value_sums[:] = 0
        row = 0
        while row < len(queries):
            group_size, shared_count = _find_group(slot_table, lengths, row)
            key_count, next_row = lengths[row], min(row + group_size, len(queries) - 1)
            for i in range(group_size):
                query_offset = (row + i) * query_stride
                for k in range(key_count):
                    slot_offsets[i, k] = slot_table[row + i, k] * slot_size
                for j in range(0, embed_dim, LANE_COUNT):
                    vector = load_vector(queries, query_offset + j, embed_dim - j)
                    store_vector(scaled_queries, i * embed_dim + j, embed_dim - j, vector * scale)
                for j in range(0, query_stride - embed_dim, LANE_COUNT):
                    vector = load_vector(queries, query_offset + embed_dim + j, slot_size - j)
                    store_vector(kv_pool, slot_offsets[i, key_count - 1] + j, slot_size - j, vector)
            next_slot_count = _list_group_slots(slot_table, lengths, next_row, next_slots)
            group_shape = group_size, shared_count, key_count, embed_dim
            for head_start in range(0, embed_dim, head_dim):
                _compute_scores(
                    scaled_queries,
                    kv_pool,
                    slot_offsets,
                    group_shape,
                    head_start,
                    head_dim,
                    (next_slots, next_slot_count, cache_line_length),
                    partial_sums,
                    weights,
                )
                for i in range(group_size):
                    inverse_sums[i] = _compute_softmax_row(weights, i * weights.shape[1], key_count)
                _sum_weighted_values(
                    weights, kv_pool, slot_offsets, group_shape, head_start, head_dim, value_sums
                )
                for i in range(group_size):
                    for j in range(0, head_dim, LANE_COUNT):
                        vector = (
                            load_vector(value_sums, i * value_sums.shape[1] + j, LANE_COUNT)
                            * inverse_sums[i]
                        )
                        store_vector(
                            out, (row + i) * embed_dim + head_start + j, head_dim - j, vector
                        )
            row += group_size
        return out

    return compile_kernel_variant(attend_to_slots, f"{num_heads}x{head_dim}_{pool_dtype.name}")
