"""A beam search that reproduces fairseq's generator and runs on the device of its models."""

from collections.abc import Sequence
from contextlib import nullcontext
from threading import Lock
from typing import Any

import torch

from fairseq_syntax.errors import InputError
from fairseq_syntax.runtime.cuda_graphs import CudaGraphCache
from fairseq_syntax.search.config import BeamSearchConfig, Hypothesis, SearchFunction, SourceIds
from fairseq_syntax.search.cpu import CpuSearch
from fairseq_syntax.search.device import DeviceSearch
from fairseq_syntax.search.inference_layers import optimize_for_inference
from fairseq_syntax.search.precision import resolve_precision

_DEVICE_LOCK = Lock()  # The search on a GPU reuses its buffers, so threads take turns.
_DIVERGENCE_MESSAGE = (
    "the model's weights or scores are not finite numbers; its training has diverged"
)


class BeamSearch:
    """A search over the ensemble `models`, each of which has an `encoder` and a `decoder`.

    The constructor packs the linear weights, so create a new search after updating a model.
    """

    def __init__(
        self, models: Sequence[Any], precision: str, uses_cuda_graphs: bool = False
    ) -> None:
        device = next(models[0].parameters()).device
        precision = resolve_precision(precision, device)
        if uses_cuda_graphs and device.type != "cuda":
            raise InputError("--cuda-graphs needs a GPU")
        # Check before quantization, which would hide non-finite weights.
        weight_sums = [
            weight.detach().sum(dtype=torch.float32)
            for model in models
            for weight in model.parameters()
        ]
        if not torch.stack(weight_sums).isfinite().all():
            raise InputError(_DIVERGENCE_MESSAGE)
        is_cpu = device.type == "cpu"
        self.encoders = [
            optimize_for_inference(model.encoder, precision, is_cpu) for model in models
        ]
        self.decoders = [
            optimize_for_inference(model.decoder, precision, is_cpu) for model in models
        ]
        cache_dtype = torch.float32 if precision == "fp32" else torch.bfloat16
        graph_cache_type = CudaGraphCache if uses_cuda_graphs else None
        self.backend: SearchFunction = (
            CpuSearch(self.encoders, self.decoders, cache_dtype)
            if is_cpu
            else DeviceSearch(self.encoders, self.decoders, cache_dtype, device, graph_cache_type)
        )

    def __call__(self, sources: SourceIds, config: BeamSearchConfig) -> list[list[Hypothesis]]:
        with nullcontext() if isinstance(self.backend, CpuSearch) else _DEVICE_LOCK:
            nbest_lists = self.backend(sources, config)
        if not all(nbest_lists):
            raise InputError(_DIVERGENCE_MESSAGE)
        return nbest_lists
