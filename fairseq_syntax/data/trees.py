"""Loading of binarized dependency trees, and their validation against the target sentences."""

from pathlib import Path
from typing import Any

import numpy as np
from fairseq.data import ConcatDataset, data_utils
from torch import Tensor
from torch.utils.data import Dataset

from fairseq_syntax.errors import InputError


def load_trees(directory: Path, split: str, lang_pair: str, targets: Any) -> Dataset[Tensor]:
    """Load one tree of `split` for each sentence of `targets`, as flattened (word, head) pairs.

    fairseq's ``--load-alignments`` would discard trees with an index beyond the source length.
    """
    if isinstance(targets, ConcatDataset):  # The shards train, train1, train2 and so on.
        shard_trees = [
            load_trees(directory, f"{split}{shard_index or ''}", lang_pair, shard_targets)
            for shard_index, shard_targets in enumerate(targets.datasets)
        ]
        return ConcatDataset(shard_trees, targets.sample_ratios)
    path = directory / f"{split}.align.{lang_pair}"
    trees = data_utils.load_indexed_dataset(str(path))
    if trees is None:
        raise InputError(
            f"{path}.idx does not exist, so there are no trees. Prepare the corpus with a "
            "--parser, pass --align-suffix tree to fairseq-preprocess, or train with --syntax off"
        )
    _validate_trees(trees, np.asarray(targets.sizes) - 1, path)
    return trees


def _validate_trees(trees: Any, target_lengths: np.ndarray, path: Path) -> None:
    """Check that each nonempty tree has one entry per target token, and valid word indices."""
    tree_lengths = np.asarray(trees.sizes) // 2
    if len(tree_lengths) != len(target_lengths):
        raise InputError(
            f"{path} has {len(tree_lengths)} trees for {len(target_lengths)} target sentences"
        )
    invalid_indices = np.flatnonzero((tree_lengths != target_lengths) & (tree_lengths > 0))
    if len(invalid_indices):
        index = invalid_indices[0]
        raise InputError(
            f"{path}: the tree of line {index + 1} covers {tree_lengths[index]} tokens, but its "
            f"target sentence has {target_lengths[index]}; {len(invalid_indices)} trees do not "
            "match their sentences"
        )
    # A sentence has no more words than tokens, so its token count bounds every word index.
    if hasattr(trees, "_bin_buffer"):
        word_indices = np.frombuffer(trees._bin_buffer, trees._index.dtype)
        nonempty_indices = np.flatnonzero(tree_lengths)
        start_offsets = 2 * (np.cumsum(tree_lengths) - tree_lengths)[nonempty_indices]
        max_word_indices = np.maximum.reduceat(word_indices, start_offsets)
        invalid_indices = nonempty_indices[max_word_indices > tree_lengths[nonempty_indices]]
        if len(invalid_indices):
            raise InputError(
                f"{path}: the tree of line {invalid_indices[0] + 1} names a word index greater "
                "than the sentence length"
            )
