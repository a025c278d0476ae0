"""Kernels of the CPU beam search.

Rows are computed independently, so no result depends on the other sentences in the batch.
"""

import numpy as np
from numpy import float32, ndarray

from fairseq_syntax.kernels.compilation import NEGATIVE_INFINITY, compile_inline, compile_kernel
from fairseq_syntax.kernels.simd import (
    LANE_COUNT,
    broadcast,
    compute_exp,
    reduce_max,
    reduce_sum,
    select_max,
)
from fairseq_syntax.kernels.softmax import load_logits

_SCAN_LENGTH = 8 * LANE_COUNT  # The logits that are compared with the k-th best at once.


@compile_inline
def _find_top_logits(
    logits: ndarray, row: int, suppression_mask: ndarray, top_logits: ndarray, tokens: ndarray
) -> float32:
    """Sort the best unsuppressed logits of `row` into all but the last column of `top_logits`.

    Their ids are written to `tokens`. Returns the maximum of the whole row.
    """
    vocabulary_size, top_k = logits.shape[1], tokens.shape[1] - 1
    kth_best_logit = row_max = NEGATIVE_INFINITY
    for start in range(0, vocabulary_size, _SCAN_LENGTH):
        stop, lane_max = min(start + _SCAN_LENGTH, vocabulary_size), broadcast(NEGATIVE_INFINITY)
        for j in range(start, stop, LANE_COUNT):
            lane_max = select_max(lane_max, load_logits(logits, row, j))
        scan_max = reduce_max(lane_max)
        row_max = max(row_max, scan_max)
        if scan_max <= kth_best_logit:
            continue
        for j in range(start, stop):
            logit = logits[row, np.uintp(j)]
            if logit > kth_best_logit and not suppression_mask[j]:
                k = top_k - 1
                while k and top_logits[row, k - 1] < logit:  # insertion sort
                    top_logits[row, k], tokens[row, k] = top_logits[row, k - 1], tokens[row, k - 1]
                    k -= 1
                top_logits[row, k], tokens[row, k] = logit, j
                kth_best_logit = top_logits[row, top_k - 1]
    return row_max


@compile_kernel
def select_top_tokens(
    logits: ndarray,
    log_probs: ndarray,
    positions: ndarray,
    max_lengths: ndarray,
    min_length: int,
    suppression_mask: ndarray,
    top_k: int,
    eos_id: int,
) -> tuple[ndarray, ndarray]:
    """Return the cumulative log probabilities and ids of the candidates, both [rows, top_k + 1].

    The candidates are the `top_k` best tokens outside `suppression_mask`, followed by `eos_id`.
    The first four arguments have one entry per row. A row at its maximum length can only end, and
    any other row cannot end before `min_length`.
    """
    scores = np.full((len(logits), top_k + 1), NEGATIVE_INFINITY, float32)
    tokens = np.full((len(logits), top_k + 1), eos_id, np.int64)
    for i in range(len(logits)):
        row_max = _find_top_logits(logits, i, suppression_mask, scores, tokens)
        scores[i, top_k], lane_sums = logits[i, eos_id], broadcast(0)
        for j in range(0, logits.shape[1], LANE_COUNT):
            lane_sums += compute_exp(load_logits(logits, i, j) - row_max)
        score_offset = log_probs[i] - row_max - np.log(reduce_sum(lane_sums))
        for k in range(top_k + 1):
            scores[i, k] += score_offset
        if positions[i] >= max_lengths[i]:
            scores[i, :top_k] = NEGATIVE_INFINITY
        elif positions[i] < min_length:
            scores[i, top_k] = NEGATIVE_INFINITY
    return scores, tokens


@compile_kernel
def find_free_slots(
    slot_table: ndarray, lengths: ndarray, capacity: int, slot_count: int
) -> ndarray:
    """Return the first `slot_count` slots absent from `slot_table`. They may exceed `capacity`."""
    is_free = np.ones(capacity + slot_count, np.bool_)
    for i in range(len(slot_table)):
        for j in range(lengths[i]):
            is_free[slot_table[i, j]] = False
    return np.flatnonzero(is_free)[:slot_count]


@compile_kernel
def append_free_slots(
    slot_table: ndarray, lengths: ndarray, capacity: int
) -> tuple[ndarray, ndarray, int]:
    """Append a free slot to each row. Return the slots, the new lengths and the highest slot."""
    slots = find_free_slots(slot_table, lengths, capacity, len(lengths))
    for i, slot in enumerate(slots):
        slot_table[i, lengths[i]] = slot
    return slots, lengths + 1, slots[-1]


@compile_kernel
def reorder_slot_table(
    slot_table: ndarray, lengths: ndarray, parent_rows: ndarray
) -> tuple[ndarray, ndarray]:
    """Select `parent_rows` of `slot_table` and `lengths`, leaving a column for the next token."""
    new_lengths = lengths[parent_rows]
    new_table = np.zeros(
        (len(parent_rows), (new_lengths.max() if len(new_lengths) else 0) + 1), np.int64
    )
    for i in range(len(parent_rows)):
        for j in range(new_lengths[i]):
            new_table[i, j] = slot_table[parent_rows[i], j]
    return new_table, new_lengths


@compile_kernel
def advance_beams(
    log_probs: ndarray,
    tokens: ndarray,
    sentence_ids: ndarray,
    beam_size: int,
    prune_margin: float,
    prune_thresholds: ndarray,
    remaining_hypothesis_counts: ndarray,
    early_stop_bounds: ndarray,
) -> tuple[ndarray, ndarray, ndarray, ndarray]:
    """Run one step of fairseq's beam search on rows that are grouped by sentence.

    `log_probs` and `tokens` are the result of `select_top_tokens`. An EOS candidate finishes a
    hypothesis if it is among the sentence's `beam_size` best candidates, and decrements
    `remaining_hypothesis_counts`. A sentence stops when that count is 0 or its best row is below
    `early_stop_bounds`. A candidate is pruned if it is more than `prune_margin` below the best row,
    or below a finished hypothesis as recorded in `prune_thresholds`.

    Returns the parent row, token and log probability of each new row, and the rows that finish.
    """
    log_probs, parent_rows = log_probs.copy(), np.empty(len(log_probs) * beam_size, np.int64)
    new_tokens, new_log_probs = np.empty_like(parent_rows), np.empty(len(parent_rows), float32)
    finished_rows = np.empty(len(log_probs), np.int64)
    active_count = finished_count = start = 0
    eos_column = log_probs.shape[1] - 1
    while start < len(log_probs):
        sentence, stop = sentence_ids[start], start
        beam_start, best_active_log_prob = active_count, NEGATIVE_INFINITY
        while stop < len(log_probs) and sentence_ids[stop] == sentence:
            stop += 1
        for rank in range(2 * beam_size):
            best_log_prob, row, column = NEGATIVE_INFINITY / float32(2), -1, 0
            for i in range(start, stop):
                for k in range(eos_column + 1):
                    if log_probs[i, k] > best_log_prob:
                        best_log_prob, row, column = log_probs[i, k], i, k
            if (
                row < 0
                or active_count - beam_start == beam_size
                or best_log_prob
                < max(prune_thresholds[sentence], best_active_log_prob - prune_margin)
            ):
                break
            log_probs[row, column] = NEGATIVE_INFINITY
            if column < eos_column:
                parent_rows[active_count], new_tokens[active_count] = row, tokens[row, column]
                new_log_probs[active_count] = best_log_prob
                active_count += 1
                best_active_log_prob = max(best_active_log_prob, best_log_prob)
            elif rank < beam_size and remaining_hypothesis_counts[sentence] > 0:
                prune_thresholds[sentence] = max(
                    prune_thresholds[sentence], best_log_prob - prune_margin
                )
                finished_rows[finished_count] = row
                finished_count += 1
                remaining_hypothesis_counts[sentence] -= 1
        if (
            remaining_hypothesis_counts[sentence] == 0
            or best_active_log_prob < early_stop_bounds[sentence]
        ):
            active_count = beam_start
        start = stop
    return (
        parent_rows[:active_count],
        new_tokens[:active_count],
        new_log_probs[:active_count],
        finished_rows[:finished_count],
    )
