"""Datasets of sentence pairs, for translation."""

from random import Random
from typing import Any

import numpy as np
from fairseq.data import LanguagePairDataset
from torch import Tensor
from torch.utils.data import Dataset

from fairseq_syntax.data.batching import BucketedDataset, OversizedSampleDataset
from fairseq_syntax.data.resampling import SourceResampler


class SentencePairDataset(OversizedSampleDataset, LanguagePairDataset):
    """A shallow copy of a `LanguagePairDataset` that accepts samples over ``--max-tokens``."""

    def __init__(self, dataset: LanguagePairDataset) -> None:
        self.__dict__.update(dataset.__dict__)


class TrainingPairDataset(BucketedDataset, SentencePairDataset):
    """The training split, with optional dependency trees and per-epoch source resampling.

    With `trees`, `net_input` also has `tree`, [batch, time, 2], indexed by target position. With
    `should_shuffle_trees`, each sentence gets a random sentence's tree, truncated or padded to its
    length.
    """

    def __init__(
        self,
        dataset: LanguagePairDataset,
        trees: Dataset[Tensor] | None,
        resampler: SourceResampler | None,
        seed: int,
        should_shuffle_trees: bool,
    ) -> None:
        super().__init__(dataset)
        self.trees, self.should_shuffle_trees = trees, should_shuffle_trees
        self.resampler, self._original_sources = resampler, dataset.src
        self.seed, self._epoch, self._tree_indices = seed, 0, np.arange(len(dataset))

    def __getstate__(self) -> dict[str, Any]:
        """Omit the resampler: a spawned worker only reads the current epoch's resampled sources."""
        return vars(self) | {"resampler": None}

    def ordered_indices(self) -> np.ndarray:
        """Return a random order when bucketing, since mixed lengths even out batch token counts."""
        return np.random.permutation(len(self)) if self.uses_buckets else super().ordered_indices()

    def set_epoch(self, epoch: int) -> None:
        if epoch == self._epoch:
            return
        self._epoch = epoch
        if self.should_shuffle_trees:
            self._tree_indices = np.random.default_rng([self.seed, epoch]).permutation(len(self))
        if self.resampler is not None:
            self.src = self.resampler(
                self._original_sources, len(self), Random(f"{self.seed} {epoch}")
            )
            self.src_sizes = self.src.sizes
            self.sizes = np.stack([self.src_sizes, self.tgt_sizes], 1)

    def collater(self, samples: list[dict[str, Any]], pad_to_length: Any = None) -> dict[str, Any]:
        batch = super().collater(samples, pad_to_length)
        if batch and self.trees is not None:
            batch["net_input"]["tree"] = batch["target"].new_zeros(*batch["target"].shape, 2)
            for row, index in enumerate(batch["id"].tolist()):
                tree = self.trees[self._tree_indices[index]].view(-1, 2)
                tree = tree[: self.tgt_sizes[index] - 1]
                batch["net_input"]["tree"][row, : len(tree)] = tree
        return self.add_static_batches(batch)
