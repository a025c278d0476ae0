"""Parallel execution of training jobs, with the GPUs and CPU cores divided among the workers."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue

import torch

from fairseq_syntax.runtime.processes import get_core_count

Job = Callable[[dict[str, str]], None]
"""A function whose argument is the environment variables for the processes that it starts."""


def run_jobs_in_parallel(jobs: Sequence[Job], max_workers: int | None) -> None:
    """Run `jobs`, at most `max_workers` at a time. An exception cancels the pending jobs.

    The default is one worker for each GPU or, without a GPU, one for each CPU core.
    """
    visible_devices = os.environ.get("CUDA_VISIBLE_DEVICES")
    gpu_ids = [
        visible_devices.split(",")[index] if visible_devices else str(index)
        for index in range(torch.cuda.device_count())
    ]
    worker_count = max(1, min(len(jobs), max_workers or len(gpu_ids) or get_core_count()))
    thread_count = os.environ.get("OMP_NUM_THREADS", str(max(1, get_core_count() // worker_count)))
    free_environments: SimpleQueue[dict[str, str]] = SimpleQueue()
    for index in range(worker_count):
        gpu_variables = {"CUDA_VISIBLE_DEVICES": gpu_ids[index % len(gpu_ids)]} if gpu_ids else {}
        free_environments.put({"OMP_NUM_THREADS": thread_count, **gpu_variables})

    def run_job(job: Job) -> None:
        environment = free_environments.get()
        try:
            job(environment)
        finally:
            free_environments.put(environment)

    with ThreadPoolExecutor(worker_count) as pool:
        list(pool.map(run_job, jobs))
