"""Export of a model directory with one checkpoint and no training state."""

import logging
import re
from pathlib import Path
from typing import Any

import torch

from fairseq_syntax.checkpoints.directory import copy_model_files
from fairseq_syntax.checkpoints.manifest import Manifest
from fairseq_syntax.checkpoints.paths import (
    BEST_CHECKPOINT,
    CONVERTER_DIRECTORY,
    CONVERTER_FILES,
    select_checkpoint,
)
from fairseq_syntax.checkpoints.serialization import (
    get_inference_weights,
    read_checkpoint_state,
    write_checkpoint_state,
)
from fairseq_syntax.checkpoints.staging import require_empty_directory, stage_directory
from fairseq_syntax.errors import InputError

logger = logging.getLogger(__name__)

_NUMBERED_CHECKPOINT_PATTERN = re.compile(r"checkpoint(\d+|_\d+_\d+)\.pt")


def _read_latest_states(model_directory: Path, checkpoint_count: int) -> list[dict[str, Any]]:
    """Read the `checkpoint_count` numbered checkpoints with the most updates, oldest first."""
    # An epoch checkpoint and an update checkpoint with the same update count are duplicates.
    state_by_update_count = {
        state["optimizer_history"][-1]["num_updates"]: state
        for state in (
            read_checkpoint_state(path)
            for path in model_directory.iterdir()
            if _NUMBERED_CHECKPOINT_PATTERN.fullmatch(path.name)
        )
    }
    if len(state_by_update_count) < checkpoint_count:
        raise InputError(
            f"{model_directory} has {len(state_by_update_count)} numbered checkpoints; to average "
            f"{checkpoint_count}, train with --keep-last-epochs {checkpoint_count}"
        )
    update_counts = sorted(state_by_update_count)[-checkpoint_count:]
    logger.info("averaging the checkpoints after %s updates", ", ".join(map(str, update_counts)))
    return [state_by_update_count[update_count] for update_count in update_counts]


def _average_weights(states: list[dict[str, Any]]) -> dict[str, torch.Tensor]:
    """Average the inference weights of `states`. Tied weights stay tied, and are stored once."""
    state_dicts = list(map(get_inference_weights, states))
    averaged_weights: dict[str, torch.Tensor] = {}
    average_by_storage: dict[object, torch.Tensor] = {}
    for name, last_weight in state_dicts[-1].items():
        model_weight = states[-1]["model"][name]
        storage_key = model_weight.data_ptr(), model_weight.shape
        if storage_key not in average_by_storage:
            if any(
                name not in state_dict or state_dict[name].shape != last_weight.shape
                for state_dict in state_dicts
            ):
                raise InputError("the checkpoints to average are of different models")
            mean = torch.stack([state_dict[name] for state_dict in state_dicts]).double().mean(0)
            average_by_storage[storage_key] = (
                mean.to(last_weight.dtype) if last_weight.is_floating_point() else last_weight
            ).clone()
        averaged_weights[name] = average_by_storage[storage_key]
    return averaged_weights


def export_model(
    model_directory: Path,
    output_directory: Path,
    average_count: int | None,
    checkpoint_path: Path | None,
) -> None:
    """Write a copy of `model_directory` for inference to `output_directory`.

    Its weights are the average of the last `average_count` numbered checkpoints if that is set,
    and otherwise those of the checkpoint that `select_checkpoint` returns for `checkpoint_path`.
    """
    require_empty_directory(output_directory)
    if (manifest := Manifest.read_optional(model_directory)) is None:
        raise InputError(f"{model_directory} is not a model directory")
    states = (
        _read_latest_states(model_directory, average_count)
        if average_count
        else [read_checkpoint_state(select_checkpoint(model_directory, checkpoint_path))]
    )
    state = {key: value for key, value in states[-1].items() if key != "last_optimizer_state"}
    state["extra_state"] = {
        key: value
        for key, value in state.get("extra_state", {}).items()
        if not key.startswith("ema")
    }
    state["model"] = _average_weights(states)
    with stage_directory(output_directory) as (work_directory, _):
        copy_model_files(
            model_directory, work_directory, manifest, *CONVERTER_FILES, f"{CONVERTER_DIRECTORY}/*"
        )
        write_checkpoint_state(state, work_directory / BEST_CHECKPOINT)
