"""Detect the spans of a corpus in which one side is shifted by a few lines.

The lengths of a sentence and its translation are correlated (Gale and Church, 1993). In a shifted
span, the source length correlates with that of a nearby target instead of the paired target.
"""

import math
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy import ndarray

_OFFSETS = [offset for distance in range(1, 6) for offset in (distance, -distance)]
_WINDOW_LINES = 41
_MIN_STANDARD_DEVIATION = 0.1  # of log lengths; smaller differences are rounding noise
_CORRELATION = 0.8
_OUTLIER_PROBABILITY = 0.1
_MAX_EXPONENT = 1.5  # caps the log-likelihood ratio of a single pair
# A shift must explain the lengths better than both correct alignment and independent lengths.
# Each log-likelihood ratio must exceed log(pair count) by its margin. The log(pair count) term
# corrects for multiple comparisons, since a span can start at any pair.
_MARGIN_OVER_ALIGNMENT = 10.0
_MARGIN_OVER_INDEPENDENCE = 5.0


class Misalignment(NamedTuple):
    """A span of pair indices [`start`, `stop`) in which source i matches target i + `offset`."""

    start: int
    stop: int
    offset: int


def _compute_local_mean(series: ndarray) -> ndarray:
    padded_series = np.pad(series, _WINDOW_LINES // 2, mode="symmetric")
    return np.convolve(
        padded_series, np.full(_WINDOW_LINES, 1 / _WINDOW_LINES, np.float32), "valid"
    )


def _standardize_lengths(lengths: ndarray) -> ndarray:
    """Return the z-scores of the log `lengths` in a sliding window, with NaN for an empty line.

    With corpus-wide statistics, sorting or a change of domain would correlate any two nearby lines.
    """
    log_lengths = np.log(lengths[lengths > 0], dtype=np.float32)
    deviations = log_lengths - _compute_local_mean(log_lengths)
    standard_deviations = np.sqrt(_compute_local_mean(deviations**2))
    standard_deviations[standard_deviations < _MIN_STANDARD_DEVIATION] = np.nan
    z_scores = np.full(len(lengths), np.nan, np.float32)
    z_scores[lengths > 0] = deviations / standard_deviations
    return z_scores


def _score_pairs(source_z_scores: ndarray, target_z_scores: ndarray) -> ndarray:
    """Return each pair's log-likelihood ratio of correlated against independent lengths."""
    variance = 1 - _CORRELATION**2
    residuals = target_z_scores - _CORRELATION * source_z_scores
    exponent = (target_z_scores**2 - residuals**2 / variance) / 2
    likelihood_ratios = np.exp(np.minimum(exponent, _MAX_EXPONENT)) / variance**0.5
    return np.nan_to_num(
        np.log(_OUTLIER_PROBABILITY + (1 - _OUTLIER_PROBABILITY) * likelihood_ratios)
    )


def _find_high_gain_spans(score_gains: ndarray, threshold: float) -> Iterator[slice]:
    """Yield each span of `score_gains` whose sum exceeds `threshold`.

    A span ends at the peak of its running sum, once that sum drops to 0 or by over `threshold`.
    """
    start = stop = 0
    running_sum = peak_sum = 0.0
    # The sentinel -inf ends the last span.
    for end_index, gain in enumerate(chain(memoryview(score_gains), [-math.inf]), 1):
        running_sum += gain
        if running_sum > peak_sum:
            peak_sum, stop = running_sum, end_index
        elif running_sum <= 0 or running_sum < peak_sum - threshold:
            if peak_sum > threshold:
                yield slice(start, stop)
            start, running_sum, peak_sum = end_index, 0.0, 0.0


def _extend_span(span: slice, aligned_scores: ndarray) -> tuple[int, int]:
    """Extend `span` over adjacent pairs with negative scores, as when a shift grows gradually."""
    max_extension = span.stop - span.start
    preceding_scores = aligned_scores[max(0, span.start - max_extension) : span.start][::-1]
    following_scores = aligned_scores[span.stop : span.stop + max_extension]
    left_extension, right_extension = (
        int(np.argmin(np.cumsum(np.r_[0, scores])))
        for scores in (preceding_scores, following_scores)
    )
    return span.start - left_extension, span.stop + right_extension


def find_misalignments(lengths: ndarray) -> list[Misalignment]:
    """Return the misaligned spans in corpus order. `lengths` is [pairs, 2], in characters."""
    if not lengths.any(0).all():
        return []
    source_z_scores, target_z_scores = map(_standardize_lengths, lengths.T)
    aligned_scores = _score_pairs(source_z_scores, target_z_scores)
    log_pair_count = math.log(len(lengths))
    misalignments = []
    for offset in _OFFSETS:
        shifted_scores = _score_pairs(source_z_scores, np.roll(target_z_scores, -offset))
        score_gains = shifted_scores - aligned_scores
        for span in _find_high_gain_spans(score_gains, log_pair_count + _MARGIN_OVER_ALIGNMENT):
            if shifted_scores[span].sum() > log_pair_count + _MARGIN_OVER_INDEPENDENCE:
                misalignments.append(Misalignment(*_extend_span(span, aligned_scores), offset))
    return sorted(misalignments)
