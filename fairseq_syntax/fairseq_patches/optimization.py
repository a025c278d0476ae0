"""Patches that speed up the Adam and EMA steps in runs of the plugin's tasks."""

from typing import Any

import torch
from fairseq.models.ema.ema import EMA
from fairseq.optim.adam import Adam
from torch.optim.adamw import adamw

from fairseq_syntax.fairseq_patches.patching import Function, active_run, patch_function


@patch_function(Adam, "step")
def _run_fused_adam_step(original_function: Function, optimizer: Any, closure: Any) -> Any:
    """Run the step of ``--optimizer adam`` with PyTorch's fused kernel, where that is possible.

    The kernel makes one pass over each parameter, and fairseq's implementation makes many.
    """
    if not active_run.trainer:
        return original_function(optimizer, closure)
    param_group, *other_groups = optimizer.param_groups
    parameters = [parameter for parameter in param_group["params"] if parameter.grad is not None]
    states = [optimizer.state[parameter] for parameter in parameters]
    step_counts = {state.get("step", 0) for state in states}
    is_dense_cpu_fp32 = all(
        parameter.dtype == torch.float32 and parameter.is_cpu and not parameter.grad.is_sparse
        for parameter in parameters
    )
    if (
        closure
        or other_groups
        or param_group["amsgrad"]
        or not is_dense_cpu_fp32
        or len(step_counts) != 1
        or 0 in step_counts  # fairseq's first step initializes the optimizer state
    ):
        return original_function(optimizer, closure)
    step_count, (beta1, beta2) = step_counts.pop(), param_group["betas"]
    adamw(
        [parameter.data for parameter in parameters],
        [parameter.grad for parameter in parameters],
        [state["exp_avg"] for state in states],
        [state["exp_avg_sq"] for state in states],
        [],
        [torch.tensor(float(step_count)) for _ in states],
        fused=True,
        amsgrad=False,
        maximize=False,
        beta1=beta1,
        beta2=beta2,
        lr=param_group["lr"],
        weight_decay=param_group["weight_decay"],
        # fairseq adds eps before the bias correction, and PyTorch after it.
        eps=param_group["eps"] / (1 - beta2 ** (step_count + 1)) ** 0.5,
    )
    for state in states:
        state["step"] += 1


@patch_function(EMA, "_step_internal")
def _update_ema_in_place(original_function: Function, ema: Any, model: Any, updates: Any) -> None:
    """Update `ema` in place. fairseq copies each weight three times and decays tied ones twice."""
    if not active_run.trainer or ema.config.ema_fp32 or ema.skip_keys:
        return original_function(ema, model, updates)
    with torch.no_grad():
        torch._foreach_lerp_(list(ema.model.parameters()), list(model.parameters()), 1 - ema.decay)
