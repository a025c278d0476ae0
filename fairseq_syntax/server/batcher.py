"""Dynamic batching: a worker thread runs the models, and requests take turns."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from threading import Condition, Thread
from typing import Any, NamedTuple

MAX_BATCH_COST = 16_000.0
"""The size of a batch, in Mongolian characters to translate. It bounds the wait for a turn."""

_BATCH_TIMEOUT_SECONDS = 0.004
"""The maximum wait for the next requests of the clients that the previous batch served."""

BatchFunction = Callable[[list[str]], Iterable[Any]]
"""A function that returns one output for each line. Jobs with equal functions share a batch."""


class _Job(NamedTuple):
    batch_function: BatchFunction
    lines: Sequence[str]
    cost: float
    virtual_finish_time: float
    future: Future[Sequence[Any]]


class Batcher:
    """A scheduler by fair queueing: a short job precedes long ones, but cannot starve them.

    Each request has one job pending at a time. Virtual time is the cost that each would have been
    served if all shared the worker equally.
    """

    def __init__(self) -> None:
        self._pending_jobs: list[_Job] = []
        self._condition = Condition()
        self._expected_job_count, self._virtual_time = 1, 0.0
        Thread(target=self._run_worker, daemon=True).start()

    def submit(
        self, batch_function: BatchFunction, lines: Sequence[str], cost: float
    ) -> Future[Sequence[Any]]:
        """Enqueue `lines`, and return a future for their outputs. Cancel it to drop the job."""
        with self._condition:
            job = _Job(batch_function, lines, cost, self._virtual_time + cost, Future())
            self._pending_jobs.append(job)
            self._condition.notify()
        return job.future

    def _dequeue_batch(self) -> list[_Job]:
        """Wait for jobs, then dequeue the next one and those with its function that fit."""
        with self._condition:
            self._condition.wait_for(lambda: self._pending_jobs)
            self._condition.wait_for(
                lambda: len(self._pending_jobs) >= self._expected_job_count, _BATCH_TIMEOUT_SECONDS
            )
            jobs = sorted(self._pending_jobs, key=lambda job: job.virtual_finish_time)
            batch_jobs, self._pending_jobs, cost = list[_Job](), [], 0.0
            for job in jobs:
                if batch_jobs and (
                    job.batch_function != batch_jobs[0].batch_function
                    or cost + job.cost > MAX_BATCH_COST
                ):
                    self._pending_jobs.append(job)
                elif job.future.set_running_or_notify_cancel():
                    batch_jobs.append(job)
                    cost += job.cost
            self._virtual_time += cost / len(jobs)
        return batch_jobs

    def _run_batch(self, jobs: list[_Job]) -> None:
        """Run `jobs` as one batch. After an exception, retry them singly to isolate the failure."""
        try:
            outputs = list(jobs[0].batch_function([line for job in jobs for line in job.lines]))
        except Exception as error:
            if len(jobs) == 1:
                jobs[0].future.set_exception(error)
            else:
                for job in jobs:
                    self._run_batch([job])
            return
        self._expected_job_count = len(jobs) + len(self._pending_jobs)
        for job in jobs:
            job.future.set_result(outputs[: len(job.lines)])
            outputs = outputs[len(job.lines) :]

    def _run_worker(self) -> None:
        while True:
            if jobs := self._dequeue_batch():
                self._run_batch(jobs)
