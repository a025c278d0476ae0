"""A CPU emulation of CUDA graphs. As on a GPU, a replay runs none of the captured Python code."""

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from fairseq_syntax.runtime.cuda_graphs import CudaGraphCache


class OperatorRecorder(TorchDispatchMode):
    """A dispatch mode that records each ATen operator call with its arguments and outputs."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        # Tensor.item() is a device-to-host synchronization, which CUDA forbids during a capture.
        assert operator is not torch.ops.aten._local_scalar_dense.default
        kwargs = kwargs or {}
        outputs = operator(*args, **kwargs)
        self.calls.append((operator, args, kwargs, outputs))
        return outputs

    @torch.no_grad()
    def replay_calls(self):
        """Repeat the recorded calls, and copy their results into the recorded output tensors."""
        for operator, args, kwargs, recorded_outputs in self.calls:
            new_outputs = operator(*args, **kwargs)
            output_pairs = zip(tree_leaves(recorded_outputs), tree_leaves(new_outputs), strict=True)
            for old_output, new_output in output_pairs:
                if torch.is_tensor(old_output) and old_output.data_ptr() != new_output.data_ptr():
                    old_output.copy_(new_output)


class MockGraphCache(CudaGraphCache):
    """A graph cache that replays recorded operator calls, and counts replays over all instances."""

    replay_count = 0

    def warm_up(self, function):
        function()

    def capture(self, function):
        """Record `function`. Recording also executes it, so the first replay is a no-op."""
        with OperatorRecorder() as recorder:
            function()
        is_first_replay = True

        def replay_graph():
            nonlocal is_first_replay
            MockGraphCache.replay_count += 1
            if not is_first_replay:
                recorder.replay_calls()
            is_first_replay = False

        return replay_graph
