"""The CPU train step: each thread runs a shard of the batch through a replica of the model."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from random import Random
from typing import Any

import torch
from torch import Tensor, nn

from fairseq_syntax.data.collation import CollationConfig, StaticBatch
from fairseq_syntax.kernels.elementwise import accumulate_gradients
from fairseq_syntax.kernels.loss import compute_loss_in_place
from fairseq_syntax.modules.activations import LEAKY_RELU_PARAMETERS
from fairseq_syntax.modules.attention import FusedLinear
from fairseq_syntax.modules.convolution import CausalConvolution
from fairseq_syntax.modules.dropout import Dropout
from fairseq_syntax.modules.layers import Layer, Residual
from fairseq_syntax.modules.m_unit import SlicedLinear
from fairseq_syntax.modules.module_replacement import copy_with_replacements
from fairseq_syntax.runtime.threads import parallel_map, partition_by_size
from fairseq_syntax.training.cpu_layers import (
    ActivationFunction,
    ConvolutionFunction,
    FusedDropout,
    FusedLayerNorm,
    LinearFunction,
)
from fairseq_syntax.training.fused_cross_entropy import LossConfig

_COLUMN_COUNT_MULTIPLE = 16  # limits the number of distinct shapes of an absolute M

_WeightCopies = dict[tuple[Tensor, ...], Tensor]
"""A mapping from weights, such as Q, K and V, to their concatenation in the compute dtype."""


class _ModelReplica:
    """One thread's copy of the model, with CPU kernels as layers and a separate dropout RNG.

    All replicas share the model's parameters and `weight_copies`, which the first replica fills.
    """

    def __init__(self, model: Any, dtype: torch.dtype, weight_copies: _WeightCopies) -> None:
        self.dtype, self._weight_copies, self.rng = dtype, weight_copies, Random()
        self.generate_seed = partial(self.rng.getrandbits, 31)
        self.model = copy_with_replacements(model, self._replace_module, self._adapt_module)

    def _get_compute_weight(self, weights: tuple[Tensor, ...]) -> Tensor:
        """Return the concatenation of `weights` in `self.dtype`, as an autograd leaf."""
        if self.dtype == torch.float32 and len(weights) == 1:
            return weights[0]
        if weights not in self._weight_copies:
            self._weight_copies[weights] = (
                torch.cat(weights).detach().to(self.dtype).requires_grad_()
            )
        return self._weight_copies[weights]

    def _replace_module(self, module: Any) -> Any:
        """Return the kernel-based replacement of `module`, or None if it has none."""
        if isinstance(module, SlicedLinear):
            return partial(self._forward_sliced_linear, module)
        if isinstance(module, FusedLinear | nn.Linear):
            linears = module.linears if isinstance(module, FusedLinear) else [module]
            weight = self._get_compute_weight(tuple(linear.weight for linear in linears))
            return lambda x: LinearFunction.apply(x.to(self.dtype), weight, module.bias)
        if isinstance(module, CausalConvolution):
            return lambda x, batch: ConvolutionFunction.apply(
                x, module.get_taps(x.size(1), torch.float32), batch.positions
            )
        if isinstance(module, Dropout):
            return FusedDropout(module.rate, self.generate_seed)
        return FusedLayerNorm(module) if isinstance(module, nn.LayerNorm) else None

    def _forward_sliced_linear(self, layer: SlicedLinear, x: Tensor, column_count: int) -> Tensor:
        weight, bias = layer.slice_parameters(column_count + -column_count % _COLUMN_COUNT_MULTIPLE)
        return LinearFunction.apply(x.to(self.dtype), weight.to(self.dtype), bias)

    def _adapt_module(self, module_copy: Any) -> Any:
        """Fuse the pre-norm residual or the activation of `module_copy`, and set training mode."""
        if isinstance(module_copy, Residual) and module_copy.normalize_before:
            return partial(self._forward_pre_norm_residual, module_copy.dropout)
        if isinstance(module_copy, Layer) and module_copy.activation in LEAKY_RELU_PARAMETERS:
            vars(module_copy)["feed_forward"] = partial(self._apply_feed_forward, module_copy)
        vars(module_copy)["training"] = True
        return module_copy

    def _forward_pre_norm_residual(
        self, dropout: Any, x: Tensor, layer_norm: FusedLayerNorm, sublayer: Callable
    ) -> Tensor:
        residual, normalized_input = layer_norm.forward_with_residual(x, self.dtype)
        return dropout.add_residual(residual, sublayer(normalized_input))

    def _apply_feed_forward(self, layer: Any, x: Tensor) -> Tensor:
        kernel_arguments = (
            *LEAKY_RELU_PARAMETERS[layer.activation],
            layer.activation_dropout.rate,
            self.generate_seed(),
        )
        return layer.fc2(ActivationFunction.apply(layer.fc1(x), *kernel_arguments))


class CpuTrainStep:
    """The multithreaded CPU counterpart of `DeviceTrainStep`.

    The gradients of a parameter are summed in thread order, so the result is deterministic.
    """

    def __init__(
        self, model: Any, loss_config: LossConfig, dtype: torch.dtype, thread_count: int
    ) -> None:
        self.loss_config = loss_config
        self.collation_config = CollationConfig(thread_count, loss_config.pass_count)
        weight_copies: _WeightCopies = {}
        self._replicas = [_ModelReplica(model, dtype, weight_copies) for _ in range(thread_count)]
        parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
        self._leaves = [*parameters, *weight_copies.values()]
        # Each parameter's `(leaf_index, rows)` in `_leaves`: first itself, then its copies.
        self._leaf_slices: dict[Tensor, list[tuple[int, slice]]] = defaultdict(list)
        for leaf_index, leaf_parameters in enumerate([*zip(parameters), *weight_copies]):
            start = 0
            for parameter in leaf_parameters:
                rows = slice(start, start + len(parameter))
                self._leaf_slices[parameter].append((leaf_index, rows))
                start = rows.stop
        parameter_sizes = [parameter.numel() for parameter in parameters]
        self._parameter_shards = [
            [parameters[index] for index in indices]
            for indices in partition_by_size(parameter_sizes, thread_count)
        ]

    def _refresh_weight_copies(self, parameters: list[Tensor]) -> None:
        for parameter in parameters:
            for leaf_index, rows in self._leaf_slices[parameter][1:]:
                self._leaves[leaf_index].data[rows].copy_(parameter.data)

    def _compute_shard_gradients(
        self, shard: tuple[_ModelReplica, StaticBatch]
    ) -> tuple[list[float], Any]:
        """Return the four loss sums of one shard of the batch, and the gradient of each leaf."""
        replica, static_batch = shard
        logits, syntax_loss = replica.model.forward_static_batch(
            static_batch, replica.generate_seed
        )
        # The kernel overwrites `logits` with their gradient.
        loss_sums = compute_loss_in_place(
            logits, static_batch["labels"], static_batch["target_row_mask"], *self.loss_config
        )
        outputs, grad_outputs = [logits], [logits.detach()]
        if syntax_loss is not None:
            outputs, grad_outputs = [logits, syntax_loss], [*grad_outputs, torch.ones(())]
        gradients = torch.autograd.grad(outputs, self._leaves, grad_outputs, allow_unused=True)
        return [*loss_sums, 0.0 if syntax_loss is None else syntax_loss.item()], gradients

    def _reduce_gradients(self, gradients_by_thread: Any, parameters: list[Tensor]) -> None:
        """Add all threads' gradients of `parameters`, and of their copies, to their `grad`."""
        for parameter in parameters:
            terms = [
                gradients[leaf_index][rows].contiguous().view(-1)
                for leaf_index, rows in self._leaf_slices[parameter]
                for gradients in gradients_by_thread
                if gradients[leaf_index] is not None
            ]
            while terms:  # the kernel adds up to two terms of the same dtype at a time
                has_grad = parameter.grad is not None
                if parameter.grad is None:
                    parameter.grad = torch.empty_like(parameter)
                term = terms.pop(0)
                next_term = terms.pop(0) if terms and terms[0].dtype == term.dtype else term[:0]
                accumulate_gradients(term, next_term, has_grad, parameter.grad.view(-1))

    def __call__(self, model: Any, static_batches: list[StaticBatch], loss_scale: Tensor) -> Tensor:
        """Run one of `static_batches` per thread. `loss_scale` is 1, or 0 for a dummy batch."""
        if not loss_scale:
            return torch.zeros(4)
        for replica in self._replicas:
            replica.rng.seed(int(torch.randint(2**62, ())))
        map_in_threads = partial(parallel_map, thread_count=len(self._replicas))
        map_in_threads(self._refresh_weight_copies, self._parameter_shards)
        batch_shards = list(zip(self._replicas, static_batches, strict=False))
        shard_outputs = map_in_threads(self._compute_shard_gradients, batch_shards)
        gradients_by_thread = [gradients for _, gradients in shard_outputs]
        map_in_threads(partial(self._reduce_gradients, gradients_by_thread), self._parameter_shards)
        return torch.tensor([loss_sums for loss_sums, _ in shard_outputs]).sum(0)
