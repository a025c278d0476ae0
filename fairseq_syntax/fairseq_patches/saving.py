"""Patches for checkpoint saving in runs of the plugin's tasks."""

from pathlib import Path
from typing import Any

from fairseq import checkpoint_utils, file_io
from fairseq.trainer import Trainer

from fairseq_syntax.checkpoints.serialization import write_checkpoint_state
from fairseq_syntax.fairseq_patches.patching import (
    Function,
    PluginTaskMarker,
    active_run,
    patch_function,
)
from fairseq_syntax.io.writing import atomic_copy, atomic_write


@patch_function(checkpoint_utils, "torch_persistent_save")
def _save_checkpoint_atomically(
    original_function: Function, state: Any, path: str, async_write: bool
) -> None:
    """Write `state` to `path` atomically, without retries.

    After a failed write, fairseq appends a retry to the partial file and treats it as valid.
    """
    if async_write or not active_run.trainer:
        return original_function(state, path, async_write)
    with atomic_write(Path(path)) as temporary_path:
        return write_checkpoint_state(state, temporary_path)


@patch_function(file_io.PathManager, "copy")
def _copy_file_atomically(
    original_function: Function, source_path: str, destination_path: str, overwrite: bool
) -> bool:
    """Copy a file atomically, so that a killed run leaves no truncated `checkpoint_last.pt`.

    fairseq usually creates that file by copying another checkpoint.
    """
    if not (overwrite and active_run.trainer):
        return original_function(source_path, destination_path, overwrite)
    atomic_copy(Path(source_path), Path(destination_path))
    return True


@patch_function(Trainer, "begin_epoch")
def _force_final_checkpoint(original_function: Function, trainer: Any, epoch: int) -> None:
    """Validate and save the final epoch, even if it is not a multiple of ``--save-interval``."""
    if isinstance(trainer.task, PluginTaskMarker) and epoch == trainer.cfg.optimization.max_epoch:
        trainer.cfg.checkpoint.save_interval = trainer.cfg.dataset.validate_interval = 1
    original_function(trainer, epoch)
