"""Fused `attention_weights`, dropout and weighted sum of values, for packed sentences.

A row of `queries` starts with Q, and a row of `kv` ends with K and V. `spans` is [sentences, 4]:
each sentence's first query row, query count, first key row and key count. `m` is
[tokens, heads, columns], indexed by key position or by relative position, and `dp` is
[sentences, query, key]. Either of `m` and `dp` may be empty.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32, ndarray

from fairseq_syntax.kernels.blocks import (
    load_block,
    multiply_blocks,
    round_up_to_tile,
    store_block,
    transpose_block,
)
from fairseq_syntax.kernels.compilation import (
    NEGATIVE_INFINITY,
    allocate_aligned,
    compile_helper,
    compile_inline,
    compile_tensor_kernel,
)
from fairseq_syntax.kernels.simd import (
    LANE_COUNT,
    broadcast,
    compute_dropout_factors,
    load_vector,
    mask_tail,
    reduce_max,
    reduce_sum,
    select_max,
    store_vector,
)
from fairseq_syntax.kernels.softmax import exponentiate_row


class AttentionConfig(NamedTuple):
    num_heads: int
    embed_dim: int
    is_causal: bool
    is_relative: bool
    dropout_rate: float
    seed: int


@compile_inline
def _get_m_window(
    column_count: int, is_relative: bool, position: int, key_count: int
) -> tuple[int, int, int]:
    """Return the key position of M's column 0, and the range of keys that M's columns cover."""
    origin = position - column_count // 2 if is_relative else 0
    return origin, max(0, origin), min(key_count, origin + column_count)


@compile_inline
def _expand_m_row(
    m: ndarray,
    row: int,
    head: int,
    position: int,
    key_count: int,
    config: AttentionConfig,
    out: ndarray,
) -> None:
    """Write M / sqrt(head_dim) for one query and each key to `out`.

    For keys outside M's window, M is the nearest column if it is relative, and otherwise 1.
    """
    scale, column_count = float32((config.embed_dim // config.num_heads) ** -0.5), m.shape[2]
    origin, start, stop = _get_m_window(column_count, config.is_relative, position, key_count)
    left_factor = right_factor = scale
    if config.is_relative:
        left_factor, right_factor = scale * m[row, head, 0], scale * m[row, head, column_count - 1]
    for j in range(0, key_count, LANE_COUNT):
        store_vector(out, j, LANE_COUNT, mask_tail(start - j, broadcast(left_factor), right_factor))
    for j in range(start, stop):
        out[np.uintp(j)] = scale * m[row, head, np.uintp(j - origin)]


@compile_inline
def _compute_softmax_row(
    scores: ndarray,
    offset: int,
    key_count: int,
    scaled_m: ndarray,
    dp: ndarray,
    sentence: int,
    position: int,
    out: ndarray,
) -> float32:
    """Write the unnormalized softmax of one query's logits to `out`, and return 1 / its sum.

    The logits are `scores[offset:] * scaled_m + dp[sentence, position]`.
    """
    dp_offset = (sentence * dp.shape[1] + position) * dp.shape[2]
    lane_max = broadcast(NEGATIVE_INFINITY)
    for j in range(0, key_count, LANE_COUNT):
        logits = load_vector(scores, offset + j, LANE_COUNT) * load_vector(scaled_m, j, LANE_COUNT)
        if len(dp):
            logits += load_vector(dp, dp_offset + j, key_count - j)
        logits = mask_tail(key_count - j, logits, NEGATIVE_INFINITY)
        lane_max = select_max(lane_max, logits)
        store_vector(out, j, LANE_COUNT, logits)
    return float32(1) / exponentiate_row(out, 0, key_count, reduce_max(lane_max), out)


@compile_helper
def _allocate_buffers(
    spans: ndarray, head_dim: int, block_count: int, matrix_count: int
) -> tuple[ndarray, ndarray, ndarray]:
    """Allocate zeroed [time, head_dim] blocks, [query, key] matrices and three [key] rows."""
    max_query_count = round_up_to_tile(spans[:, 1].max())
    max_key_count = round_up_to_tile(spans[:, 3].max())
    buffers = (
        allocate_aligned(
            block_count, max(max_query_count, max_key_count) * round_up_to_tile(head_dim)
        ),
        allocate_aligned(matrix_count, max_query_count * max_key_count),
        allocate_aligned(3, max_key_count),
    )
    for buffer in buffers:
        buffer[:] = 0
    return buffers


@compile_helper
def _zero_padding_rows(x: ndarray, start_rows: ndarray, lengths: ndarray) -> None:
    """Zero the rows of `x` that belong to no sentence."""
    end_row = 0
    for sentence in range(len(start_rows)):
        x[end_row : start_rows[sentence]] = 0
        end_row = start_rows[sentence] + lengths[sentence]
    x[end_row:] = 0


@compile_tensor_kernel
def attention_forward(
    queries: ndarray,
    kv: ndarray,
    spans: ndarray,
    m: ndarray,
    dp: ndarray,
    config: AttentionConfig,
    out: ndarray,
) -> None:
    """Write dropout(softmax(QK' / sqrt(head_dim) * M + DP)) V to `out`, [tokens, embed_dim]."""
    head_dim, key_offset = config.embed_dim // config.num_heads, kv.shape[1] - 2 * config.embed_dim
    blocks, matrices, rows = _allocate_buffers(spans, head_dim, 3, 1)
    _zero_padding_rows(out, spans[:, 0], spans[:, 1])
    query_block, kv_block, transposed_block = blocks[0], blocks[1], blocks[2]
    scores, scaled_m, exponentials = matrices[0], rows[0], rows[1]
    for sentence in range(len(spans)):
        query_start, query_count = spans[sentence, 0], spans[sentence, 1]
        key_start, key_count = spans[sentence, 2], spans[sentence, 3]
        block_stride, score_stride = round_up_to_tile(head_dim), round_up_to_tile(key_count)
        score_shape = query_count, head_dim, score_stride
        for head in range(config.num_heads):
            query_column, key_column = head * head_dim, key_offset + head * head_dim
            load_block(queries, query_start, query_count, query_column, head_dim, query_block)
            load_block(kv, key_start, key_count, key_column, head_dim, kv_block)
            transpose_block(kv_block, key_count, head_dim, transposed_block)
            multiply_blocks(query_block, (block_stride, 1), transposed_block, scores, score_shape)
            for i in range(query_count):
                visible_count, offset = i + 1 if config.is_causal else key_count, i * score_stride
                dropout_offset = ((query_start + i) * config.num_heads + head) * score_stride
                _expand_m_row(m, query_start + i, head, i, visible_count, config, scaled_m)
                inverse_sum = _compute_softmax_row(
                    scores, offset, visible_count, scaled_m, dp, sentence, i, exponentials
                )
                for j in range(0, key_count, LANE_COUNT):
                    weights = mask_tail(
                        visible_count - j, load_vector(exponentials, j, LANE_COUNT) * inverse_sum, 0
                    )
                    if config.dropout_rate:
                        weights *= compute_dropout_factors(
                            config.seed, dropout_offset + j, config.dropout_rate
                        )
                    store_vector(scores, offset + j, LANE_COUNT, weights)
            # `scores` now holds the attention weights, and `query_block` is reused for the output.
            load_block(kv, key_start, key_count, key_column + config.embed_dim, head_dim, kv_block)
            multiply_blocks(
                scores,
                (score_stride, 1),
                kv_block,
                query_block,
                (query_count, key_count, block_stride),
            )
            store_block(out, query_start, query_count, query_column, head_dim, query_block)


@compile_inline
def _store_m_gradient(
    grad_m_row: ndarray,
    row: int,
    head: int,
    position: int,
    key_count: int,
    is_relative: bool,
    grad_m: ndarray,
) -> None:
    """Reduce the per-key gradient `grad_m_row` to M's columns, the reverse of `_expand_m_row`."""
    origin, start, stop = _get_m_window(grad_m.shape[2], is_relative, position, key_count)
    for j in range(start, stop):
        grad_m[row, head, np.uintp(j - origin)] = grad_m_row[np.uintp(j)]
    if is_relative:
        left_sums = right_sums = broadcast(0)
        for j in range(0, key_count, LANE_COUNT):
            gradients = load_vector(grad_m_row, j, LANE_COUNT)
            left_sums += mask_tail(start - j, gradients, 0)
            right_sums += gradients - mask_tail(stop - j, gradients, 0)
        grad_m[row, head, 0] += reduce_sum(left_sums)
        grad_m[row, head, grad_m.shape[2] - 1] += reduce_sum(right_sums)


@compile_tensor_kernel
def attention_backward(
    queries: ndarray,
    kv: ndarray,
    spans: ndarray,
    m: ndarray,
    dp: ndarray,
    config: AttentionConfig,
    grad_output: ndarray,
    grad_queries: ndarray,
    grad_kv: ndarray,
    grad_m: ndarray,
) -> None:
    """Compute the input gradients of `attention_forward`, recomputing the attention weights."""
    head_dim, key_offset = config.embed_dim // config.num_heads, kv.shape[1] - 2 * config.embed_dim
    blocks, matrices, rows = _allocate_buffers(spans, head_dim, 5, 2)
    query_block, key_block, grad_block = blocks[0], blocks[1], blocks[2]
    temp_block, transposed_block = blocks[3], blocks[4]
    scores, grad_scores = matrices[0], matrices[1]
    scaled_m, softmax_row, grad_m_row = rows[0], rows[1], rows[2]
    scale = float32(head_dim**-0.5)
    _zero_padding_rows(grad_queries, spans[:, 0], spans[:, 1])
    _zero_padding_rows(grad_kv, spans[:, 2], spans[:, 3])
    for sentence in range(len(spans)):
        query_start, query_count = spans[sentence, 0], spans[sentence, 1]
        key_start, key_count = spans[sentence, 2], spans[sentence, 3]
        block_stride, score_stride = round_up_to_tile(head_dim), round_up_to_tile(key_count)
        score_shape = query_count, head_dim, score_stride
        for head in range(config.num_heads):
            query_column, key_column = head * head_dim, key_offset + head * head_dim
            value_column = key_column + config.embed_dim
            load_block(queries, query_start, query_count, query_column, head_dim, query_block)
            load_block(grad_output, query_start, query_count, query_column, head_dim, grad_block)
            load_block(kv, key_start, key_count, key_column, head_dim, key_block)
            transpose_block(key_block, key_count, head_dim, transposed_block)
            multiply_blocks(query_block, (block_stride, 1), transposed_block, scores, score_shape)
            load_block(kv, key_start, key_count, value_column, head_dim, temp_block)
            transpose_block(temp_block, key_count, head_dim, transposed_block)
            multiply_blocks(
                grad_block, (block_stride, 1), transposed_block, grad_scores, score_shape
            )
            # In place, `scores` goes from QK' to the weights after dropout, and `grad_scores` from
            # the gradient of those weights to the gradient of QK'.
            for i in range(query_count):
                visible_count, offset = i + 1 if config.is_causal else key_count, i * score_stride
                dropout_offset = ((query_start + i) * config.num_heads + head) * score_stride
                _expand_m_row(m, query_start + i, head, i, visible_count, config, scaled_m)
                inverse_sum = _compute_softmax_row(
                    scores, offset, visible_count, scaled_m, dp, sentence, i, softmax_row
                )
                lane_sums = broadcast(0)
                for j in range(0, key_count, LANE_COUNT):
                    weights = mask_tail(
                        visible_count - j, load_vector(softmax_row, j, LANE_COUNT) * inverse_sum, 0
                    )
                    store_vector(softmax_row, j, LANE_COUNT, weights)
                    if config.dropout_rate:
                        weights *= compute_dropout_factors(
                            config.seed, dropout_offset + j, config.dropout_rate
                        )
                    weighted_grad = weights * load_vector(grad_scores, offset + j, LANE_COUNT)
                    lane_sums += weighted_grad
                    store_vector(
                        grad_m_row, j, LANE_COUNT, load_vector(scores, offset + j, LANE_COUNT)
                    )
                    store_vector(scores, offset + j, LANE_COUNT, weights)
                    store_vector(grad_scores, offset + j, LANE_COUNT, weighted_grad)
                mean_grad = reduce_sum(lane_sums)
                for j in range(0, key_count, LANE_COUNT):
                    grad_logits = (
                        load_vector(grad_scores, offset + j, LANE_COUNT)
                        - load_vector(softmax_row, j, LANE_COUNT) * mean_grad
                    )
                    store_vector(
                        grad_scores,
                        offset + j,
                        LANE_COUNT,
                        grad_logits * load_vector(scaled_m, j, LANE_COUNT),
                    )
                    store_vector(
                        grad_m_row,
                        j,
                        LANE_COUNT,
                        grad_logits * load_vector(grad_m_row, j, LANE_COUNT) * scale,
                    )
                if m.shape[2]:
                    _store_m_gradient(
                        grad_m_row,
                        query_start + i,
                        head,
                        i,
                        visible_count,
                        config.is_relative,
                        grad_m,
                    )
            kv_shape = key_count, query_count, block_stride
            multiply_blocks(scores, (1, score_stride), grad_block, temp_block, kv_shape)
            store_block(grad_kv, key_start, key_count, value_column, head_dim, temp_block)
            multiply_blocks(grad_scores, (1, score_stride), query_block, temp_block, kv_shape)
            store_block(grad_kv, key_start, key_count, key_column, head_dim, temp_block)
            multiply_blocks(
                grad_scores,
                (score_stride, 1),
                key_block,
                temp_block,
                (query_count, key_count, block_stride),
            )
            store_block(grad_queries, query_start, query_count, query_column, head_dim, temp_block)
