"""PyTorch's AdamW, which the paper uses. fairseq's `adam` has no AMSGrad and is not fused."""

import ast
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, List  # noqa: UP035  (fairseq reads the annotation's name)

import torch
from fairseq.dataclass import FairseqDataclass
from fairseq.optim import FairseqOptimizer, register_optimizer
from omegaconf import II
from torch.optim.adamw import adamw

from fairseq_syntax.runtime.threads import get_thread_count, parallel_map, partition_by_size


@dataclass
class AdamWConfig(FairseqDataclass):
    adam_betas: str = field(
        default="(0.9, 0.999)", metadata={"help": "decay rates of the first and second moments"}
    )
    adam_eps: float = field(default=1e-8, metadata={"help": "epsilon added to the denominator"})
    weight_decay: float = field(default=0.0, metadata={"help": "decoupled weight decay"})
    amsgrad: bool = field(default=False, metadata={"help": "use the AMSGrad variant"})
    lr: List[float] = II("optimization.lr")  # noqa: UP006


def _get_gradients(parameters: list[torch.Tensor]) -> list[Any]:
    return [parameter.grad for parameter in parameters]


def _map_parameter_shards(
    process_shard: Callable[[list[torch.Tensor]], Any], parameters: Iterable[torch.Tensor]
) -> list[Any]:
    """Apply `process_shard` to the `parameters` that have gradients, one shard per CPU thread."""
    parameters = [parameter for parameter in parameters if parameter.grad is not None]
    thread_count = get_thread_count() if parameters and parameters[0].is_cpu else 1
    index_groups = partition_by_size([parameter.numel() for parameter in parameters], thread_count)
    shards = [[parameters[index] for index in indices] for indices in index_groups]
    return parallel_map(process_shard, shards, thread_count)


class _TorchAdamW(torch.optim.AdamW):
    """AdamW with a multithreaded CPU step, and float32 moments for 16-bit parameters.

    The parameters are 16-bit with ``--memory-efficient-fp16``.
    """

    supports_memory_efficient_fp16 = True
    supports_flat_params = True

    @torch.no_grad()
    def _step_shard(self, parameters: list[torch.Tensor]) -> None:
        (group,) = self.param_groups
        states = [self.state[parameter] for parameter in parameters]
        adamw(
            parameters,
            _get_gradients(parameters),
            exp_avgs=[state["exp_avg"] for state in states],
            exp_avg_sqs=[state["exp_avg_sq"] for state in states],
            max_exp_avg_sqs=[
                state["max_exp_avg_sq"] for state in states if "max_exp_avg_sq" in state
            ],
            state_steps=[state["step"] for state in states],
            fused=True,
            beta1=group["betas"][0],
            beta2=group["betas"][1],
            **{name: group[name] for name in ("lr", "eps", "weight_decay", "amsgrad", "maximize")},
        )

    def _step_in_float32(self, parameters: list[torch.Tensor]) -> None:
        """Upcast and update `parameters` one at a time, to limit the float32 memory in use."""
        gradients = _get_gradients(parameters)
        for parameter in parameters:
            parameter.grad = None
        for parameter, gradient in zip(parameters, gradients, strict=True):
            original_data = parameter.data
            parameter.data = original_data.float()
            parameter.grad = gradient.float()
            state = self.state[parameter]  # fairseq restores it on the CPU
            state.update({name: tensor.to(parameter.device) for name, tensor in state.items()})
            super().step()
            parameter.grad = None
            parameter.data = original_data.copy_(parameter.data)

    def step(self, closure: Any = None) -> Any:
        parameters = [
            parameter
            for group in self.param_groups
            for parameter in group["params"]
            if parameter.grad is not None
        ]
        if any(parameter.dtype.itemsize <= 2 for parameter in parameters):
            return self._step_in_float32(parameters)
        has_cpu_state = all(parameter.is_cpu and self.state[parameter] for parameter in parameters)
        if closure or len(self.param_groups) > 1 or not has_cpu_state:
            return super().step(closure)  # this also initializes the state
        _map_parameter_shards(self._step_shard, parameters)
        return None


@register_optimizer("adamw", dataclass=AdamWConfig)
class AdamW(FairseqOptimizer):
    def __init__(self, cfg: AdamWConfig, params: Iterable[torch.Tensor]) -> None:
        super().__init__(cfg)
        self._optimizer = _TorchAdamW(params, fused=True, **self.optimizer_config)

    @property
    def optimizer_config(self) -> dict[str, Any]:
        return {
            "lr": self.cfg.lr[0],
            "betas": tuple(ast.literal_eval(self.cfg.adam_betas)),
            "eps": self.cfg.adam_eps,
            "weight_decay": self.cfg.weight_decay,
            "amsgrad": self.cfg.amsgrad,
        }

    def multiply_grads(self, c: Any) -> None:
        _map_parameter_shards(
            lambda shard: torch._foreach_mul_(_get_gradients(shard), c), self.params
        )

    def clip_grad_norm(self, max_norm: float, aggregate_norm_fn: Any = None) -> torch.Tensor:
        """Clip with a few multi-tensor operations, instead of fairseq's two per parameter."""
        if aggregate_norm_fn or all(parameter.grad is None for parameter in self.params):
            return super().clip_grad_norm(max_norm, aggregate_norm_fn)
        norms_by_shard = _map_parameter_shards(
            lambda shard: torch._foreach_norm(_get_gradients(shard), 2, torch.float32), self.params
        )
        total_norm = torch.stack([norm for norms in norms_by_shard for norm in norms]).norm()
        if max_norm > 0:
            self.multiply_grads((max_norm / (total_norm + 1e-6)).clamp_(max=1))
        return total_norm
