"""Capture and replay of CUDA graphs, which launch many operations on fixed memory in one call."""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch


@cache
def _get_capture_stream(device: torch.device) -> Any:
    return torch.cuda.Stream(device)


class CudaGraphCache:
    """CUDA graphs by key.

    The graphs share one memory pool, so a captured function must write its results to tensors
    that were allocated before the capture.
    """

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self._replay_by_key: dict[object, Callable[[], None] | None] = {}
        self._memory_pool: Any = None

    def warm_up(self, function: Callable[[], None]) -> None:
        """Run `function` on the capture stream, so that libraries allocate workspaces for it."""
        capture_stream = _get_capture_stream(self.device)
        current_stream = torch.cuda.current_stream(self.device)
        capture_stream.wait_stream(current_stream)
        with torch.cuda.stream(capture_stream):
            function()
        current_stream.wait_stream(capture_stream)

    def capture(self, function: Callable[[], None]) -> Callable[[], None]:
        """Capture `function` as a graph, and return the function that replays it."""
        graph = torch.cuda.CUDAGraph()
        # "thread_local", because the data loader's threads may call CUDA during the capture.
        capture_context = torch.cuda.graph(
            graph, self._memory_pool, _get_capture_stream(self.device), "thread_local"
        )
        with torch.cuda.device(self.device), capture_context:
            function()
        self._memory_pool = graph.pool()
        return graph.replay

    def run(self, key: object, function: Callable[[], None]) -> None:
        """Run `function`: eagerly on the first call with `key`, and as a graph on later calls."""
        if key not in self._replay_by_key:
            self._replay_by_key[key] = None
            return self.warm_up(function)
        replay = self._replay_by_key[key] = self._replay_by_key[key] or self.capture(function)
        return replay()
