"""Base classes that group the samples of the plugin's datasets into batches."""

from typing import Any

import numpy as np
from fairseq.data import FairseqDataset, data_utils
from numpy import ndarray

from fairseq_syntax.data.collation import (
    BatchShape,
    CollationConfig,
    collate_static_batch,
    round_up_length,
    round_up_row_count,
)


class OversizedSampleDataset(FairseqDataset):
    """A dataset that batches a sample longer than ``--max-tokens`` alone; fairseq rejects it."""

    def batch_by_size(
        self,
        indices: ndarray,
        max_tokens: int | None = None,
        max_sentences: int | None = None,
        required_batch_size_multiple: int = 1,
    ) -> Any:
        token_counts = self.num_tokens_vec(indices).astype(np.int64)
        return data_utils.batch_by_size(
            indices,
            self.num_tokens,
            np.minimum(token_counts, max_tokens) if max_tokens else token_counts,
            max_tokens,
            max_sentences,
            required_batch_size_multiple,
        )


class BucketedDataset(OversizedSampleDataset):
    """A dataset that buckets samples by length, so that its batches have few distinct shapes.

    `uses_buckets` enables bucketing, and `collation_config` adds `static_batches` to each batch. A
    batch's bucket is its longest sequence length, rounded up, and determines the batch size. The
    last batch of a bucket is filled with the next shorter samples, so at most one is incomplete.

    A subclass provides `sizes`, [samples, 2]: the source and target lengths, including EOS.
    """

    # The batches change each epoch, and reused loader workers would keep the first epoch's data.
    can_reuse_epoch_itr_across_epochs = False
    is_training_set = True
    collation_config: CollationConfig | None = None
    uses_buckets = False
    _max_shapes: dict[tuple[int, int], BatchShape]
    """The elementwise maximum shape of the batches with each (bucket length, batch size)."""

    def batch_by_size(
        self,
        indices: ndarray,
        max_tokens: int | None = None,
        max_sentences: int | None = None,
        required_batch_size_multiple: int = 1,
    ) -> Any:
        batch_constraints = max_tokens, max_sentences, required_batch_size_multiple
        if not self.uses_buckets:
            return super().batch_by_size(indices, *batch_constraints)
        lengths = self.sizes
        bucket_lengths = round_up_length(lengths.max(1))
        remaining_indices = indices[np.argsort(-bucket_lengths[indices], kind="stable")]
        self._max_shapes, batches = {}, []
        while len(remaining_indices):
            bucket_length = int(bucket_lengths[remaining_indices[0]])
            batch_size = _compute_batch_size(bucket_length, *batch_constraints)
            batch, remaining_indices = np.split(remaining_indices, [batch_size])
            shape = BatchShape(
                *round_up_length(lengths[batch].max(0)), *round_up_row_count(lengths[batch].sum(0))
            )
            shape_key = bucket_length, len(batch)
            max_shape = np.maximum(shape, self._max_shapes.get(shape_key, shape))
            self._max_shapes[shape_key] = BatchShape(*map(int, max_shape))
            batches.append(batch)
        return batches[::-1]  # Shortest sentences first, as --curriculum expects.

    def add_static_batches(self, batch: dict[str, Any]) -> dict[str, Any]:
        """Add `static_batches` to a collated `batch` if `collation_config` is set."""
        if batch and self.collation_config is not None:
            max_length = max(self.num_tokens_vec(batch["id"].numpy()))
            shape_key = int(round_up_length(max_length)), batch["nsentences"]
            shape = vars(self).get("_max_shapes", {}).get(shape_key, BatchShape())
            batch["static_batches"] = collate_static_batch(batch, shape, self.collation_config)
        return batch


def _compute_batch_size(
    bucket_length: int, max_tokens: int | None, max_sentences: int | None, size_multiple: int
) -> int:
    """Return the maximum batch size, rounded down to a multiple of `size_multiple` if larger."""
    size_from_tokens = max(1, max_tokens // bucket_length) if max_tokens else None
    batch_size = min(filter(None, (size_from_tokens, max_sentences)))
    return batch_size - batch_size % size_multiple if batch_size > size_multiple else batch_size
