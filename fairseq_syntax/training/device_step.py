"""The GPU train step, which has static shapes and needs no device-to-host synchronization."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from fairseq_syntax.data.collation import CollationConfig, StaticBatch
from fairseq_syntax.runtime.cuda_graphs import CudaGraphCache
from fairseq_syntax.training.fused_cross_entropy import LossConfig, compute_loss_and_gradient


def get_loss_scale(optimizer: Any, device: torch.device) -> Tensor:
    """Return the factor that `optimizer.backward` applies: 1 without ``--fp16`` and ``--amp``."""
    unit_loss = torch.ones((), device=device, requires_grad=True)
    optimizer.backward(unit_loss)
    assert unit_loss.grad is not None
    return unit_loss.grad


class DeviceTrainStep:
    """The forward and backward pass of one batch, optionally as a CUDA graph.

    A call adds to the gradients of the parameters, and returns four sums: the loss, the negative
    log-likelihood, the R-Drop divergence and the syntax loss of the supervised head.
    """

    def __init__(
        self,
        loss_config: LossConfig,
        create_autocast: Callable[[], Any],
        graph_cache: CudaGraphCache | None,
    ) -> None:
        self.loss_config, self.create_autocast = loss_config, create_autocast
        self.graph_cache = graph_cache
        self.collation_config = CollationConfig(
            pass_count=loss_config.pass_count, has_fixed_row_count=True
        )
        self._input_buffers_by_shape: dict[object, StaticBatch] = {}
        self._output_buffers: list[Tensor] = []  # the loss sums, then one gradient per parameter

    def _compute_loss(
        self, model: Any, static_batch: StaticBatch, loss_scale: Tensor
    ) -> tuple[Tensor, Any, Any]:
        """Return the loss sums, and the `outputs` and `grad_outputs` for the backward pass."""
        with self.create_autocast():
            logits, syntax_loss = model(static_batch=static_batch)
        labels = static_batch["labels"]
        row_mask = static_batch["target_row_mask"][: len(labels)]
        loss_sums, grad_logits = compute_loss_and_gradient(
            logits, labels, row_mask, self.loss_config, loss_scale
        )
        if syntax_loss is None:
            return torch.cat([loss_sums, loss_sums.new_zeros(1)]), [logits], [grad_logits]
        return (
            torch.cat([loss_sums, syntax_loss.detach()[None]]),
            [logits, syntax_loss],
            [grad_logits, loss_scale],
        )

    def __call__(self, model: Any, static_batches: list[StaticBatch], loss_scale: Tensor) -> Tensor:
        (static_batch,) = static_batches
        if self.graph_cache is not None:
            return self._run_graph(self.graph_cache, model, static_batch | {"scale": loss_scale})
        loss_sums, outputs, grad_outputs = self._compute_loss(model, static_batch, loss_scale)
        torch.autograd.backward(outputs, grad_outputs)
        return loss_sums

    def _run_graph(self, graph_cache: CudaGraphCache, model: Any, inputs: StaticBatch) -> Tensor:
        """Copy `inputs` to static buffers, run the graph of their shapes, and add its gradients."""
        parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
        if not self._output_buffers:
            self._output_buffers = [
                inputs["scale"].new_zeros(4),
                *map(torch.zeros_like, parameters),
            ]
        loss_buffer, *gradient_buffers = self._output_buffers
        shapes = tuple(tensor.shape for tensor in inputs.values())
        if shapes not in self._input_buffers_by_shape:
            self._input_buffers_by_shape[shapes] = {
                name: torch.empty_like(tensor) for name, tensor in inputs.items()
            }
        input_buffers = self._input_buffers_by_shape[shapes]
        for name, tensor in inputs.items():
            input_buffers[name].copy_(tensor)

        def compute_gradients() -> None:
            loss_sums, outputs, grad_outputs = self._compute_loss(
                model, input_buffers, input_buffers["scale"]
            )
            gradients = torch.autograd.grad(
                outputs, parameters, grad_outputs, materialize_grads=True
            )
            loss_buffer.copy_(loss_sums)
            torch._foreach_copy_(gradient_buffers, list(gradients))

        graph_cache.run(shapes, compute_gradients)
        if parameters[0].grad is None:
            # Multiplying by 1 copies all buffers in one multi-tensor operation.
            for parameter, gradient in zip(
                parameters, torch._foreach_mul(gradient_buffers, 1), strict=True
            ):
                parameter.grad = gradient
        else:
            torch._foreach_add_([parameter.grad for parameter in parameters], gradient_buffers)
        return loss_buffer.clone()
