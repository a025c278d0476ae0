"""Lexical translation probabilities, estimated with IBM Model 1 (Brown et al., 1993)."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

_MAX_LINK_COUNT = 8_000_000  # About 10,000 long sentence pairs, two seconds and 400 MB.
_EM_ITERATION_COUNT = 6


class TranslationTable(NamedTuple):
    """A sparse table of P(target token | source token), as three parallel arrays."""

    source_ids: np.ndarray
    target_ids: np.ndarray
    probabilities: np.ndarray


class _AlignmentLinks(NamedTuple):
    """The candidate links between the distinct source and target tokens of each sentence pair.

    A group is the set of links to one target token of one sentence pair.
    """

    keys: np.ndarray  # [links]: source_id * target_vocabulary_size + target_id
    source_counts: np.ndarray  # [links]: the occurrences of the source token in its sentence
    group_indices: np.ndarray  # [links]
    target_counts: np.ndarray  # [groups]: the occurrences of the target token in its sentence


def _collect_links(
    sentence_pairs: Iterable[tuple[np.ndarray, np.ndarray]], target_vocabulary_size: int
) -> _AlignmentLinks:
    links_by_pair, link_count, group_count = [], 0, 0
    for source_sentence, target_sentence in sentence_pairs:
        source_ids, source_counts = np.unique(source_sentence, return_counts=True)
        target_ids, target_counts = np.unique(target_sentence, return_counts=True)
        group_indices = np.arange(group_count, group_count + len(target_ids), dtype=np.int32)
        links = _AlignmentLinks(
            keys=np.add.outer(source_ids * target_vocabulary_size, target_ids).ravel(),
            source_counts=source_counts.astype(np.float32).repeat(len(target_ids)),
            group_indices=np.tile(group_indices, len(source_ids)),
            target_counts=target_counts,
        )
        links_by_pair.append(links)
        link_count, group_count = link_count + len(links.keys), group_count + len(target_ids)
        if link_count >= _MAX_LINK_COUNT:
            break
    return _AlignmentLinks(*map(np.concatenate, zip(*links_by_pair, strict=True)))


def estimate_translation_table(
    sentence_pairs: Iterable[tuple[np.ndarray, np.ndarray]], target_vocabulary_size: int
) -> TranslationTable:
    """Run EM on the first `sentence_pairs` of token ids, up to about `_MAX_LINK_COUNT` links."""
    links = _collect_links(sentence_pairs, target_vocabulary_size)
    keys, entry_indices = np.unique(links.keys, return_inverse=True)
    source_ids, target_ids = np.divmod(keys, target_vocabulary_size)
    probabilities = np.ones(len(keys))
    for _ in range(_EM_ITERATION_COUNT):
        # E-step: distribute each target token's count over the source tokens of its sentence pair.
        link_weights = probabilities[entry_indices] * links.source_counts
        group_sums = np.bincount(links.group_indices, link_weights)
        link_weights *= (links.target_counts / group_sums)[links.group_indices]
        expected_counts = np.bincount(entry_indices, link_weights)
        # M-step: normalize the expected counts for each source token.
        probabilities = expected_counts / np.bincount(source_ids, expected_counts)[source_ids]
    return TranslationTable(source_ids, target_ids, probabilities)
