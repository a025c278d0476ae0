"""Thread pools in which each thread processes a whole shard, and sleeps while it is idle.

PyTorch's intra-op threads split each operation and spin until all of them have finished. On
shared cores, each operation then waits for whichever thread the scheduler has preempted.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from threading import get_ident
from typing import Any

import torch

from fairseq_syntax.runtime.processes import get_core_count

_MAX_THREAD_COUNT = 8  # more threads would contend for the GIL
_MAX_POOL_COUNT = 32


def get_thread_count(max_shard_count: int = _MAX_THREAD_COUNT) -> int:
    """Return the number of threads for work that splits into at most `max_shard_count` shards."""
    thread_count = min(max_shard_count, _MAX_THREAD_COUNT, torch.get_num_threads())
    return min(thread_count, get_core_count()) if thread_count > 1 else 1


@lru_cache(_MAX_POOL_COUNT)
def _get_executors(
    thread_count: int, torch_thread_count: int, caller_id: tuple[int, int]
) -> list[ThreadPoolExecutor]:
    """Return `thread_count` single-thread executors, which divide PyTorch's threads among them.

    They are cached because oneDNN caches its kernels per thread. `caller_id`, a process and a
    thread, is only part of the cache key: threads do not survive a fork, and one caller's shards
    must not wait for another's.
    """

    def initialize_thread() -> None:
        torch.get_num_threads()  # triggers a lazy initialization that would undo the next line
        torch.set_num_threads(max(1, min(torch_thread_count, get_core_count()) // thread_count))

    executors = [ThreadPoolExecutor(1) for _ in range(thread_count)]
    for executor in executors:
        executor.submit(initialize_thread).result()
    torch.set_num_threads(torch_thread_count)
    return executors


def parallel_map(
    process_shard: Callable[[Any], Any], shards: Sequence[Any], thread_count: int
) -> list[Any]:
    """Apply `process_shard` to at most `thread_count` shards, one per thread, keeping the order."""
    if thread_count == 1:
        return list(map(process_shard, shards))
    executors = _get_executors(thread_count, torch.get_num_threads(), (os.getpid(), get_ident()))
    futures = [executors[index].submit(process_shard, shard) for index, shard in enumerate(shards)]
    return [future.result() for future in futures]


def partition_by_size(item_sizes: Sequence[int], max_group_count: int) -> list[list[int]]:
    """Partition the indices of `item_sizes` greedily into nonempty groups of similar total size."""
    groups: list[list[int]] = [[] for _ in range(max_group_count)]
    group_sizes = [0] * max_group_count
    for index in sorted(range(len(item_sizes)), key=lambda index: -item_sizes[index]):
        smallest_group_index = group_sizes.index(min(group_sizes))
        groups[smallest_group_index].append(index)
        group_sizes[smallest_group_index] += item_sizes[index]
    return [group for group in groups if group]
