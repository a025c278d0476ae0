"""The CPU kernel for `training.fused_cross_entropy.compute_loss_and_gradient`."""

import numpy as np
from numpy import float32, ndarray

from fairseq_syntax.kernels.compilation import (
    NEGATIVE_INFINITY,
    compile_inline,
    compile_tensor_kernel,
)
from fairseq_syntax.kernels.simd import (
    LANE_COUNT,
    broadcast,
    load_vector,
    mask_tail,
    reduce_max,
    reduce_sum,
    select_max,
    store_vector,
)
from fairseq_syntax.kernels.softmax import exponentiate_row, load_logits


@compile_inline
def _compute_softmax(logits: ndarray, row: int, log_probs: ndarray, probs: ndarray) -> float32:
    """Write the log-softmax and softmax of `logits[row]`, zero-padded. Return sum(log_probs)."""
    vocabulary_size = logits.shape[1]
    lane_max, lane_sums = broadcast(NEGATIVE_INFINITY), broadcast(0)
    for j in range(0, vocabulary_size, LANE_COUNT):
        vector = load_logits(logits, row, j)
        lane_max = select_max(lane_max, vector)
        store_vector(log_probs, j, LANE_COUNT, vector)
    row_max = reduce_max(lane_max)
    exp_sum = exponentiate_row(log_probs, 0, vocabulary_size, row_max, probs)
    log_normalizer, inverse_sum = row_max + np.log(exp_sum), float32(1) / exp_sum
    for j in range(0, vocabulary_size, LANE_COUNT):
        vector = mask_tail(
            vocabulary_size - j, load_vector(log_probs, j, LANE_COUNT) - log_normalizer, 0
        )
        lane_sums += vector
        store_vector(log_probs, j, LANE_COUNT, vector)
        store_vector(probs, j, LANE_COUNT, load_vector(probs, j, LANE_COUNT) * inverse_sum)
    return reduce_sum(lane_sums)


@compile_tensor_kernel
def compute_loss_in_place(
    logits: ndarray,
    target: ndarray,
    token_mask: ndarray,
    label_smoothing: float,
    rdrop_alpha: float,
) -> tuple[np.float64, ...]:
    """Overwrite `logits`, [passes * rows, vocabulary], with the gradient of the loss.

    Returns the total loss, the negative log-likelihood and R-Drop's symmetric KL divergence, each
    summed over the rows in `token_mask`. p and q are the distributions of R-Drop's two passes.
    """
    row_count, vocabulary_size, pass_count = len(target), logits.shape[1], 2 if rdrop_alpha else 1
    smoothing_weight = float32(label_smoothing / (vocabulary_size - 1))
    nll_weight = float32(1 - label_smoothing) - smoothing_weight
    kl_weight = float32(rdrop_alpha / 2)
    buffers = np.zeros((4, vocabulary_size + LANE_COUNT), float32)
    log_p, p, log_q, q = buffers[0], buffers[1], buffers[2], buffers[3]
    nll_loss = smooth_loss = kl_loss = np.float64(0)
    for row in range(row_count):
        if not token_mask[row]:
            logits[row::row_count] = 0
            continue
        smooth_loss -= float(_compute_softmax(logits, row, log_p, p))
        nll_loss -= log_p[target[row]]
        if rdrop_alpha:
            smooth_loss -= float(_compute_softmax(logits, row_count + row, log_q, q))
            nll_loss -= log_q[target[row]]
            kl_pq_sums = kl_qp_sums = broadcast(0)
            for j in range(0, vocabulary_size, LANE_COUNT):
                log_ratio = load_vector(log_p, j, LANE_COUNT) - load_vector(log_q, j, LANE_COUNT)
                kl_pq_sums += load_vector(p, j, LANE_COUNT) * log_ratio
                kl_qp_sums -= load_vector(q, j, LANE_COUNT) * log_ratio
            kl_pq, kl_qp = reduce_sum(kl_pq_sums), reduce_sum(kl_qp_sums)
            kl_loss += (kl_pq + kl_qp) / 2
            # Add the gradient of the KL term to p and q.
            for j in range(0, vocabulary_size, LANE_COUNT):
                log_ratio = load_vector(log_p, j, LANE_COUNT) - load_vector(log_q, j, LANE_COUNT)
                p_j, q_j = load_vector(p, j, LANE_COUNT), load_vector(q, j, LANE_COUNT)
                store_vector(
                    p, j, LANE_COUNT, p_j + (p_j * (log_ratio - kl_pq) + p_j - q_j) * kl_weight
                )
                store_vector(
                    q, j, LANE_COUNT, q_j + (q_j - p_j - q_j * (log_ratio + kl_qp)) * kl_weight
                )
        # The cross-entropy gradient is the predicted distribution minus the smoothed target.
        for pass_index in range(pass_count):
            gradient = q if pass_index else p
            gradient[target[row]] -= nll_weight
            for j in range(0, vocabulary_size, LANE_COUNT):
                offset = (pass_index * row_count + row) * vocabulary_size + j
                store_vector(
                    logits,
                    offset,
                    vocabulary_size - j,
                    load_vector(gradient, j, LANE_COUNT) - smoothing_weight,
                )
    return (
        nll_weight * nll_loss + smoothing_weight * smooth_loss + rdrop_alpha * kl_loss,
        nll_loss,
        kl_loss,
    )
