"""Selection of the train step for a run, and the logging output of a train step."""

from functools import partial
from typing import Any

import torch

from fairseq_syntax.errors import InputError
from fairseq_syntax.runtime.cuda_graphs import CudaGraphCache
from fairseq_syntax.runtime.threads import get_thread_count
from fairseq_syntax.training.autocast import create_training_autocast
from fairseq_syntax.training.cpu_step import CpuTrainStep
from fairseq_syntax.training.device_step import DeviceTrainStep
from fairseq_syntax.training.fused_cross_entropy import LossConfig

TrainStep = CpuTrainStep | DeviceTrainStep

_MIN_TOKENS_PER_THREAD = 256  # with fewer, a thread's time goes mostly to memory traffic
_ESTIMATED_TOKENS_PER_SENTENCE = 12


def create_train_step(task_config: Any, model: Any, criterion: Any) -> TrainStep | None:
    """Create the train step for `model`, or return None if fairseq's `criterion` must call it."""
    device, model_config = next(model.parameters()).device, model.decoder.config
    loss_config = LossConfig.from_criterion(criterion) if model.can_use_kernels else None
    # LayerDrop and activation checkpointing use the global RNG state, and PyTorch's DDP needs its
    # hooks to be called. Neither CUDA graphs nor the CPU train step support that.
    needs_eager_mode = (
        model_config.encoder_layerdrop
        or model_config.decoder_layerdrop
        or model_config.checkpoint_activations
        or (
            task_config.world_size > 1
            and str(task_config.ddp_backend) not in ("legacy_ddp", "no_c10d")
        )
    )
    if task_config.cuda_graphs and (device.type != "cuda" or not loss_config or needs_eager_mode):
        raise InputError(
            "--cuda-graphs needs a GPU, a cross-entropy criterion and, for several GPUs, "
            "--ddp-backend legacy_ddp; it is incompatible with LayerDrop, "
            "--checkpoint-activations, --plain-layers and user-defined models"
        )
    if loss_config is None:
        return None
    create_autocast = partial(
        create_training_autocast,
        str(task_config.autocast),
        device,
        task_config.fp16,
        task_config.amp,
    )
    max_dropout_rate = max(
        model_config.dropout, model_config.attention_dropout, model_config.activation_dropout
    )
    if device.type != "cpu" or task_config.fp16 or needs_eager_mode or max_dropout_rate >= 1:
        graph_cache = CudaGraphCache(device) if task_config.cuda_graphs else None
        return DeviceTrainStep(loss_config, create_autocast, graph_cache)
    with create_autocast():
        dtype = torch.bfloat16 if torch.is_autocast_enabled("cpu") else torch.float32
    batch_token_count = loss_config.pass_count * (
        task_config.max_tokens or (task_config.batch_size or 0) * _ESTIMATED_TOKENS_PER_SENTENCE
    )
    return CpuTrainStep(
        model, loss_config, dtype, get_thread_count(batch_token_count // _MIN_TOKENS_PER_THREAD)
    )


def build_logging_output(
    loss_sums: torch.Tensor, sample: Any, criterion: Any, model: Any
) -> tuple[int, dict[str, Any]]:
    """Return the sample size and the logging output of `criterion`, plus any syntax loss."""
    sample_size = sample["nsentences"] if criterion.sentence_avg else sample["ntokens"]
    logging_output = {
        "ntokens": sample["ntokens"],
        "nsentences": sample["nsentences"],
        "sample_size": sample_size,
        "loss": loss_sums[0],
        "nll_loss": loss_sums[1],
    }
    if getattr(criterion, "rdrop_alpha", 0):
        logging_output["rdrop_kl_loss"] = loss_sums[2]
    if model.decoder.config.syntax == "supervise":
        logging_output["syntax_loss"] = loss_sums[3]
    return sample_size, logging_output
