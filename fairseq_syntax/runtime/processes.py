"""Worker processes that map a function over a stream, in order and in bounded memory."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from functools import cache
from itertools import batched, chain, islice
from typing import Any

lazy from joblib import cpu_count

PARENT_PID_VARIABLE = "FAIRSEQ_SYNTAX_PARENT"
"""The environment variable with the PID that a fairseq tool passes to `exit_with_parent`."""

_worker_function: Callable[[Any], Any]  # set in each worker process


@cache
def get_core_count() -> int:
    """Return the number of cores that the CPU affinity and the container's quota allow."""
    return cpu_count()


def get_max_worker_count() -> int:
    """Return the core count on Linux, and 1 elsewhere.

    Workers are forked to share a loaded model, and forking is safe only on Linux.
    """
    return get_core_count() if sys.platform == "linux" else 1


def exit_with_parent(parent_pid: int) -> None:
    """Make this process exit when its parent `parent_pid` terminates, even by SIGKILL."""

    def poll_parent() -> None:
        while os.getppid() == parent_pid:
            time.sleep(0.2)
        os._exit(1)

    if os.name == "posix":
        threading.Thread(target=poll_parent, daemon=True).start()


def _initialize_worker(process_batch: Callable[[Any], Any], parent_pid: int) -> None:
    global _worker_function
    _worker_function = process_batch
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)
    exit_with_parent(parent_pid)


def _call_worker_function(batch: Any) -> Any:
    return _worker_function(batch)


def map_batches[Item, Result](
    process_batch: Callable[[list[Item]], Sequence[Result]],
    items: Iterable[Item],
    batch_size: int,
    worker_count: int,
) -> Iterator[Result]:
    """Apply `process_batch` to each batch of `batch_size` items, and yield the results in order.

    Up to `worker_count` processes are forked. With one worker or one batch, none is.
    """
    batches = map(list, batched(items, batch_size))
    initial_batches = list(islice(batches, worker_count))
    if len(initial_batches) < 2:
        yield from chain.from_iterable(map(process_batch, chain(initial_batches, batches)))
        return
    with ProcessPoolExecutor(
        max_workers=len(initial_batches),
        mp_context=multiprocessing.get_context("fork"),
        initializer=_initialize_worker,
        initargs=(process_batch, os.getpid()),
    ) as pool:
        pending_futures: deque[Future[Sequence[Result]]] = deque()
        for batch in chain(initial_batches, batches):
            pending_futures.append(pool.submit(_call_worker_function, batch))
            if len(pending_futures) > 2 * worker_count:
                yield from pending_futures.popleft().result()
        while pending_futures:
            yield from pending_futures.popleft().result()
