"""Training batches with precomputed indices and masks.

With these, a train step needs no device-to-host synchronization.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from fairseq_syntax.runtime.threads import partition_by_size
from fairseq_syntax.text.vocabulary import PAD

StaticBatch = dict[str, Tensor]
"""The tensors of one shard. Each of these keys exists with the prefixes `source_` and `target_`:

ids           [rows]          the packed input token ids, followed by filler rows
positions     [rows]          each token's position in its sentence
row_mask      [rows]          False at filler rows
cell_indices  [rows]          each row's flat index in the padded tensor
token_mask    [batch, time]   True at the tokens of the padded tensor
row_indices   [batch * time]  the row of each cell of the padded tensor
spans         [batch, 2]      each sentence's first row and length

These tensors and the optional `tree`, [batch, time, 2], are repeated for each forward pass.
`labels` has the packed token ids to predict, for one pass only.
"""

_ROW_COUNT_MULTIPLE = 32


class CollationConfig(NamedTuple):
    """The layout of static batches: `shard_count` shards, one per thread, and `pass_count` passes.

    R-Drop uses two forward passes. With `has_fixed_row_count`, all batches of a bucket have the
    same row count. Otherwise each batch's token count is rounded up separately.
    """

    shard_count: int = 1
    pass_count: int = 1
    has_fixed_row_count: bool = False


class BatchShape(NamedTuple):
    """The padded sequence length and the packed row count of each side of a batch."""

    source_length: int = 0
    target_length: int = 0
    source_row_count: int = 0
    target_row_count: int = 0


def _round_up_logarithmically(value: Any, steps_per_doubling: int, min_step: int) -> Any:
    """Round `value` up to one of `steps_per_doubling` values between consecutive powers of two."""
    step = np.maximum(2 ** (np.frexp(value)[1] - 1) // steps_per_doubling, min_step)
    return -(-value // step) * step


def round_up_length(length: Any) -> Any:
    return _round_up_logarithmically(length, 4, 2)


def round_up_row_count(token_count: Any, pass_count: int = 1) -> Any:
    return _round_up_logarithmically(token_count, 16, _ROW_COUNT_MULTIPLE // pass_count)


def _collate_side(
    side: str, padded_ids: ndarray, min_length: int, min_row_count: int, pass_count: int
) -> dict[str, ndarray]:
    """Return the `StaticBatch` entries of `side` for `padded_ids`, [batch, time]."""
    input_mask = padded_ids != PAD
    lengths = input_mask.sum(1)
    token_count = lengths.sum()
    padded_length = max(min_length, round_up_length(lengths.max()))
    row_count = max(min_row_count, round_up_row_count(token_count, pass_count))
    token_mask = np.arange(padded_length) < lengths[:, None]
    ids, cell_indices = np.full(row_count, PAD), np.zeros(row_count, np.int64)
    ids[:token_count] = padded_ids[input_mask]
    cell_indices[:token_count] = np.flatnonzero(token_mask)
    pass_indices = np.arange(pass_count)[:, None]
    row_indices = np.maximum(np.cumsum(token_mask) - 1, 0) + pass_indices * row_count
    start_rows = np.cumsum(lengths) - lengths + pass_indices * row_count
    return {
        f"{side}_ids": np.tile(ids, pass_count),
        f"{side}_positions": np.tile(cell_indices % padded_length, pass_count),
        f"{side}_row_mask": np.tile(np.arange(row_count) < token_count, pass_count),
        f"{side}_cell_indices": (cell_indices + pass_indices * token_mask.size).ravel(),
        f"{side}_token_mask": np.tile(token_mask, (pass_count, 1)),
        f"{side}_row_indices": row_indices.ravel(),
        f"{side}_spans": np.stack([start_rows.ravel(), np.tile(lengths, pass_count)], 1),
    }


def collate_static_batch(
    batch: dict[str, Any], min_shape: BatchShape, config: CollationConfig
) -> list[StaticBatch]:
    """Convert a collated fairseq `batch` to one `StaticBatch` per shard.

    `min_shape` is the shape of the batch's bucket, to which each shard is padded.
    """
    net_input, pass_count = batch["net_input"], config.pass_count
    source_ids, target_ids = net_input["src_tokens"].numpy(), batch["target"].numpy()
    previous_ids = net_input["prev_output_tokens"].numpy()
    if not config.has_fixed_row_count:
        min_shape = min_shape._replace(source_row_count=0, target_row_count=0)
    token_counts = (source_ids != PAD).sum(1) + (target_ids != PAD).sum(1)
    static_batches = []
    for shard in partition_by_size(token_counts.tolist(), config.shard_count):
        arrays = _collate_side(
            "source",
            source_ids[shard],
            min_shape.source_length,
            min_shape.source_row_count,
            pass_count,
        )
        arrays |= _collate_side(
            "target",
            previous_ids[shard],
            min_shape.target_length,
            min_shape.target_row_count,
            pass_count,
        )
        labels = target_ids[shard][target_ids[shard] != PAD]
        arrays["labels"] = np.zeros(len(arrays["target_ids"]) // pass_count, np.int64)
        arrays["labels"][: len(labels)] = labels
        if "tree" in net_input:
            padded_length = arrays["target_token_mask"].shape[1]
            trees = net_input["tree"].numpy()[shard, :padded_length]
            padded_trees = np.zeros((len(shard), padded_length, 2), int)
            padded_trees[:, : trees.shape[1]] = trees
            arrays["tree"] = np.tile(padded_trees, (pass_count, 1, 1))
        static_batches.append({name: torch.from_numpy(array) for name, array in arrays.items()})
    return static_batches
