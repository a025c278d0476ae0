"""Alignment of word pairs into graphones: one Cyrillic letter with its Traditional spelling.

A batch of words is a [words, max_length] array of small positive letter ids, padded with zeros.
A graphone id is a number in base `GRAPHONE_RADIX` whose digits are the Cyrillic letter followed by
up to `_MAX_SPELLING_LENGTH` Traditional letters. Weights are stored in a hash table of these ids.
"""

import numpy as np
from numpy import ndarray

from fairseq_syntax.kernels.compilation import compile_kernel

GRAPHONE_RADIX = 256
_MAX_SPELLING_LENGTH = 3
_TABLE_SIZE = 2**20 - 3  # Prime, so that the few thousand graphones of a lexicon rarely collide.


@compile_kernel
def _encode_graphone(letter: int, target: ndarray, start: int, length: int) -> int:
    """Return the id of the graphone that spells `letter` as `target[start : start + length]`."""
    graphone_id = letter
    for position in range(start, start + length):
        graphone_id = graphone_id * GRAPHONE_RADIX + target[position]
    return graphone_id


@compile_kernel
def _compute_forward_weights(source: ndarray, target: ndarray, weights: ndarray) -> ndarray:
    """Return the total weight of all alignments of `source[:i]` with `target[:j]`, at [i, j]."""
    forward_weights = np.zeros((len(source) + 1, len(target) + 1))
    forward_weights[0, 0] = 1
    for i in range(len(source)):
        for j in range(min(len(target), _MAX_SPELLING_LENGTH * i) + 1):
            for length in range(min(_MAX_SPELLING_LENGTH, len(target) - j) + 1):
                weight = weights[_encode_graphone(source[i], target, j, length) % _TABLE_SIZE]
                forward_weights[i + 1, j + length] += forward_weights[i, j] * weight
    return forward_weights


@compile_kernel
def _compute_expected_counts(
    cyrillic_words: ndarray, traditional_words: ndarray, weights: ndarray
) -> ndarray:
    """Compute the expected count of each graphone with the forward-backward algorithm."""
    expected_counts = np.zeros(_TABLE_SIZE, np.float32)
    for row in range(len(cyrillic_words)):
        source = cyrillic_words[row, : np.count_nonzero(cyrillic_words[row])]
        target = traditional_words[row, : np.count_nonzero(traditional_words[row])]
        forward_weights = _compute_forward_weights(source, target, weights)
        if forward_weights[-1, -1] < 1e-300:
            continue
        backward_weights = np.zeros_like(forward_weights)
        backward_weights[-1, -1] = 1 / forward_weights[-1, -1]
        for i in range(len(source) - 1, -1, -1):
            for j in range(min(len(target), _MAX_SPELLING_LENGTH * i) + 1):
                for length in range(min(_MAX_SPELLING_LENGTH, len(target) - j) + 1):
                    bucket = _encode_graphone(source[i], target, j, length) % _TABLE_SIZE
                    suffix_weight = weights[bucket] * backward_weights[i + 1, j + length]
                    backward_weights[i, j] += suffix_weight
                    expected_counts[bucket] += forward_weights[i, j] * suffix_weight
    return expected_counts


def estimate_graphone_probabilities(
    cyrillic_words: ndarray, traditional_words: ndarray, iteration_count: int = 6
) -> ndarray:
    """Estimate the probability of each graphone by expectation maximization."""
    weights = np.ones(_TABLE_SIZE, np.float32)
    for _ in range(iteration_count):
        expected_counts = _compute_expected_counts(cyrillic_words, traditional_words, weights)
        weights = (expected_counts + np.float32(1e-3)) / max(1, expected_counts.sum())
    return weights


@compile_kernel
def align_graphones(
    cyrillic_words: ndarray, traditional_words: ndarray, weights: ndarray
) -> ndarray:
    """Return the graphone id of each Cyrillic letter in the Viterbi alignment of its word pair.

    Every letter of a pair that has no alignment gets -1.
    """
    graphone_ids = np.zeros(cyrillic_words.shape, np.int64)
    for row in range(len(cyrillic_words)):
        source = cyrillic_words[row, : np.count_nonzero(cyrillic_words[row])]
        target = traditional_words[row, : np.count_nonzero(traditional_words[row])]
        best_weights = np.zeros((len(source) + 1, len(target) + 1))
        best_lengths = np.zeros(best_weights.shape, np.int64)
        best_weights[0, 0] = 1
        for i in range(len(source)):
            for j in range(min(len(target), _MAX_SPELLING_LENGTH * i) + 1):
                for length in range(min(_MAX_SPELLING_LENGTH, len(target) - j) + 1):
                    bucket = _encode_graphone(source[i], target, j, length) % _TABLE_SIZE
                    weight, end = best_weights[i, j] * weights[bucket], j + length
                    if weight > best_weights[i + 1, end]:
                        best_weights[i + 1, end], best_lengths[i + 1, end] = weight, length
        j = len(target)
        for i in range(len(source), 0, -1):
            length = best_lengths[i, j]
            j -= length
            graphone_ids[row, i - 1] = (
                _encode_graphone(source[i - 1], target, j, length)
                if best_weights[-1, -1] > 0
                else -1
            )
    return graphone_ids
