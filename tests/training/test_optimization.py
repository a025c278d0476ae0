"""The AdamW optimizer and the linear decay schedule."""

import pytest
import torch
from fairseq import optim
from fairseq.optim import lr_scheduler
from torch.testing import assert_close

from fairseq_syntax import InputError
from tests.helpers.models import build_task


def build_optimizer_and_scheduler(data_directory, flags, parameter):
    config = build_task(data_directory, f"--optimizer adamw --lr 0.1 {flags}")[2]
    optimizer = optim.build_optimizer(config.optimizer, [parameter])
    return optimizer, lr_scheduler.build_lr_scheduler(config.lr_scheduler, optimizer)


def create_parameter(element_count, dtype=torch.float):
    return torch.nn.Parameter(torch.ones(element_count, dtype=dtype))


@pytest.mark.parametrize("uses_amsgrad", [False, True])
def test_adamw_equals_pytorch_adamw(data_directory, uses_amsgrad):
    plugin_parameter, torch_parameter = create_parameter(3), create_parameter(3)
    flags = "--adam-betas 0.8,0.5 --weight-decay 0.2"
    if uses_amsgrad:
        flags += " --amsgrad"
    optimizers = [
        build_optimizer_and_scheduler(data_directory, flags, plugin_parameter)[0],
        torch.optim.AdamW(
            [torch_parameter], 0.1, (0.8, 0.5), weight_decay=0.2, amsgrad=uses_amsgrad
        ),
    ]
    for gradient in (9.0, 1.0, -0.5):
        for parameter, optimizer in zip(
            (plugin_parameter, torch_parameter), optimizers, strict=True
        ):
            parameter.grad = torch.full((3,), gradient)
            optimizer.step()
    assert_close(plugin_parameter, torch_parameter)


def test_adamw_keeps_float32_moments_for_half_precision_weights(data_directory):
    float16_parameter, float32_parameter = create_parameter(3, torch.half), create_parameter(3)
    for parameter in (float16_parameter, float32_parameter):
        optimizer = build_optimizer_and_scheduler(data_directory, "", parameter)[0]
        for _ in range(3):
            parameter.grad = torch.full_like(parameter, 1e-4)  # its square underflows in float16
            optimizer.step()
    assert_close(float16_parameter, float32_parameter.half())


@pytest.mark.parametrize("duration_flag", ["--max-epoch 4", "--max-update 40"])
def test_learning_rate_warms_up_and_decays_to_zero(data_directory, duration_flag):
    flags = f"--lr-scheduler linear_decay --warmup-updates 4 {duration_flag}"
    _, scheduler = build_optimizer_and_scheduler(data_directory, flags, create_parameter(1))
    learning_rates = []
    for epoch in range(4):
        scheduler.step_begin_epoch(epoch + 1)
        learning_rates += [scheduler.step_update(10 * epoch + update) for update in range(1, 11)]
    assert learning_rates[0] < learning_rates[1] < learning_rates[2]
    assert learning_rates[19::10] == pytest.approx([0.05, 0.025, 0])


def test_linear_decay_requires_max_epoch_or_max_update(data_directory):
    with pytest.raises(InputError, match="--max-epoch"):
        build_optimizer_and_scheduler(
            data_directory, "--lr-scheduler linear_decay", create_parameter(1)
        )
