"""An interpolated Kneser-Ney n-gram model over zero-padded sequences of token ids."""

from collections.abc import Iterator

import numpy as np
from numpy import ndarray

_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_DISCOUNT = 0.85
_BASE_PROBABILITY = 1e-4  # the uniform distribution that unigrams back off to


def _hash_ngrams(sequences: ndarray, order: int) -> Iterator[tuple[ndarray, ndarray]]:
    """Yield the (context hashes, n-gram hashes) of all tokens, for each n from 1 to `order`.

    `sequences` is `[batch, length]`. The first zero of a sequence counts as its end token.
    """
    padded_ids = np.pad(sequences, ((0, 0), (order - 1, 1))).astype(np.uint64)
    token_mask = np.arange(sequences.shape[1] + 1) <= np.count_nonzero(sequences, 1)[:, None]
    token_ids = padded_ids[:, order - 1 :][token_mask]
    context_hashes = np.zeros_like(token_ids)
    for offset in range(order):
        if offset:
            previous_ids = padded_ids[:, order - 1 - offset : -offset][token_mask]
            context_hashes = (context_hashes + previous_ids + np.uint64(1)) * _HASH_MULTIPLIER
            context_hashes ^= context_hashes >> np.uint64(29)
        yield context_hashes, context_hashes + token_ids


class KneserNeyModel:
    """An n-gram model with n = `order`, estimated from `sequences` of shape `[batch, length]`."""

    def __init__(self, sequences: ndarray, order: int) -> None:
        # Per order: n-gram hashes, discounted probabilities, context hashes, backoff weights.
        self._tables: list[tuple[ndarray, ndarray, ndarray, ndarray]] = []
        positions = np.arange(np.count_nonzero(sequences) + len(sequences))
        for contexts, ngrams in reversed(list(_hash_ngrams(sequences, order))):
            ngram_keys, first_indices, ngram_counts = np.unique(
                ngrams[positions], return_index=True, return_counts=True
            )
            # Continuation counts: the next lower order counts each distinct n-gram only once.
            positions = positions[first_indices]
            context_keys, context_indices, type_counts = np.unique(
                contexts[positions], return_inverse=True, return_counts=True
            )
            context_counts = np.bincount(context_indices, ngram_counts)
            probabilities = (ngram_counts - _DISCOUNT) / context_counts[context_indices]
            backoff_weights = _DISCOUNT * type_counts / context_counts
            self._tables.insert(0, (ngram_keys, probabilities, context_keys, backoff_weights))

    def compute_log_probabilities(self, sequences: ndarray) -> ndarray:
        """Return the log probability of each sequence, including its end token: `[batch]`."""
        probabilities = np.array(_BASE_PROBABILITY)
        hashes_by_order = _hash_ngrams(sequences, len(self._tables))
        for (contexts, ngrams), table in zip(hashes_by_order, self._tables, strict=True):
            backoff_probabilities = probabilities * _look_up_values(contexts, *table[2:], default=1)
            probabilities = _look_up_values(ngrams, *table[:2], default=0) + backoff_probabilities
        lengths = np.count_nonzero(sequences, 1) + 1
        return np.add.reduceat(np.log(probabilities), np.cumsum(lengths) - lengths)


def _look_up_values(queries: ndarray, keys: ndarray, values: ndarray, default: float) -> ndarray:
    """Return the value of each query in the sorted `keys`, or `default` if it is missing."""
    indices = np.searchsorted(keys, queries).clip(max=len(keys) - 1)
    return np.where(keys[indices] == queries, values[indices], default)
