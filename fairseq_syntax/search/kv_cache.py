"""The key-value caches of the CPU search, and the decoder batch that reads them.

Keys and values are written once into slots and never reordered. A slot table lists the slots that
each row attends to, so reordering the beams copies only rows of that table, and all beams of a
sentence share the slots of its source.
"""

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from fairseq_syntax.kernels import beam_search
from fairseq_syntax.kernels.compilation import tensor_to_array
from fairseq_syntax.kernels.convolution import convolve_step
from fairseq_syntax.kernels.step_attention import get_step_attention_kernel
from fairseq_syntax.modules.attention import Attention, CrossAttention, SelfAttention

_CACHE_LINE_BYTES = 64  # Pools are aligned to this, so that a head's keys fill whole cache lines.


class KVCache:
    """A cache with one slot per token, which holds its keys and values for each attention layer.

    Row i attends to the slots `slot_table[i, :lengths[i]]`.
    """

    def __init__(self, dtype: torch.dtype, capacity: int) -> None:
        self.dtype, self.capacity = dtype, capacity
        self.pools: dict[object, ndarray] = {}
        self.slot_table = np.zeros((0, 1), np.int64)
        self.lengths = np.zeros(0, np.int64)

    def allocate_slots(self, slot_count: int) -> ndarray:
        """Return `slot_count` slots that no row references, increasing `capacity` if necessary."""
        slots = beam_search.find_free_slots(
            self.slot_table, self.lengths, self.capacity, slot_count
        )
        self._reserve_slot(slots[-1])
        return slots

    def append_slots(self) -> ndarray:
        """Extend each row with a new slot, and return those slots. `lengths` is replaced."""
        slots, self.lengths, max_slot = beam_search.append_free_slots(
            self.slot_table, self.lengths, self.capacity
        )
        self._reserve_slot(max_slot)
        return slots

    def _reserve_slot(self, slot: int) -> None:
        while slot >= self.capacity:
            self.capacity *= 2

    def _get_pool(self, layer: Attention, embed_dim: int) -> ndarray:
        """Return the [capacity, 2 * embed_dim] pool of `layer`, creating or growing it as needed.

        NumPy allocates the pool because, unlike PyTorch, it requests huge pages, which speed up
        scattered reads.
        """
        old_pool = self.pools.get(layer)
        if old_pool is None or len(old_pool) < self.capacity:
            dtype = np.dtype(np.float32 if self.dtype == torch.float32 else np.int16)
            byte_count = self.capacity * 2 * embed_dim * dtype.itemsize
            buffer = np.empty(byte_count + _CACHE_LINE_BYTES, np.uint8)
            offset = -buffer.ctypes.data % _CACHE_LINE_BYTES
            self.pools[layer] = (
                buffer[offset : offset + byte_count].view(dtype).reshape(self.capacity, -1)
            )
            if old_pool is not None:
                self.pools[layer][: len(old_pool)] = old_pool
        return self.pools[layer]

    def store_kv(self, layer: Attention, slots: ndarray, kv: Tensor) -> None:
        self._get_pool(layer, kv.size(1) // 2)[slots] = tensor_to_array(kv.to(self.dtype))

    def compute_attention(self, layer: Attention, queries: Tensor, projection_count: int) -> Tensor:
        """Attend to each row's slots. With 3 projections, first store the K and V in `queries`."""
        query_array = queries.numpy()
        embed_dim = query_array.shape[1] // projection_count
        pool = self._get_pool(layer, embed_dim)
        kernel = get_step_attention_kernel(
            layer.num_heads, embed_dim // layer.num_heads, pool.dtype
        )
        return torch.from_numpy(kernel(query_array, pool, self.slot_table, self.lengths))

    def add_rows(self, new_rows: ndarray, new_lengths: ndarray) -> None:
        """Append `new_rows` to the slot table, padding the narrower of the two with zeros."""
        row_count, column_count = self.slot_table.shape
        slot_table = np.zeros(
            (row_count + len(new_rows), max(column_count, new_rows.shape[1])), np.int64
        )
        slot_table[:row_count, :column_count] = self.slot_table
        slot_table[row_count:, : new_rows.shape[1]] = new_rows
        self.slot_table, self.lengths = slot_table, np.append(self.lengths, new_lengths)

    def reorder_cache(self, parent_rows: ndarray) -> None:
        """Replace each row i with the previous row `parent_rows[i]`."""
        self.slot_table, self.lengths = beam_search.reorder_slot_table(
            self.slot_table, self.lengths, parent_rows
        )


class StepBatch:
    """The decoder's `Batch` for one step on a CPU, with the latest token of each row."""

    positions: Tensor

    def __init__(self, source_cache: KVCache, target_cache: KVCache) -> None:
        self.source_cache, self.target_cache = source_cache, target_cache
        # Both hold the values of the last two steps, the latest first.
        self._previous_inputs: dict[object, tuple[ndarray, ndarray]] = {}
        self._parent_rows = np.zeros(0, np.int64), np.zeros(0, np.int64)

    def begin_step(self) -> ndarray:
        """Allocate a target slot for each row's token, and return the slots."""
        self.positions = torch.from_numpy(self.target_cache.lengths)
        return self.target_cache.append_slots()

    def reorder_cache(self, parent_rows: ndarray) -> None:
        self.source_cache.reorder_cache(parent_rows)
        self.target_cache.reorder_cache(parent_rows)
        self._parent_rows = parent_rows, self._parent_rows[0]

    def attend_to_self(self, layer: SelfAttention, qkv: Tensor, m: None, dp: None) -> Tensor:
        return self.target_cache.compute_attention(layer, qkv, 3)

    def attend_to_source(self, layer: CrossAttention, query: Tensor) -> Tensor:
        return self.source_cache.compute_attention(layer, query, 1)

    def convolve(self, taps: ndarray, cache_key: object, x: Tensor) -> Tensor:
        """Apply `CausalConvolution` with `taps` to `x`, and cache `x` under `cache_key`."""
        inputs = x.numpy()
        previous_inputs = self._previous_inputs.get(cache_key, (inputs, inputs))
        self._previous_inputs[cache_key] = inputs, previous_inputs[0]
        return torch.from_numpy(convolve_step(inputs, taps, *previous_inputs, *self._parent_rows))
