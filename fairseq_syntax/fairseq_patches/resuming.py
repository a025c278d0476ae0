"""Patches for starting, resuming and ending a training run."""

import logging
import weakref
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from fairseq import checkpoint_utils
from fairseq.distributed import utils as distributed_utils
from omegaconf import OmegaConf

from fairseq_syntax.checkpoints.history import describe_failure_to_learn
from fairseq_syntax.checkpoints.manifest import CONVERSION_TASK, TRANSLATION_TASK
from fairseq_syntax.checkpoints.paths import BEST_CHECKPOINT, LAST_CHECKPOINT, find_checkpoint
from fairseq_syntax.errors import InputError
from fairseq_syntax.fairseq_patches.loading import require_loadable_checkpoints
from fairseq_syntax.fairseq_patches.logs import close_stale_log_files
from fairseq_syntax.fairseq_patches.patching import (
    Function,
    active_run,
    find_fairseq_cli_module,
    patch_function,
)
from fairseq_syntax.fairseq_patches.resume_validation import require_same_run
from fairseq_syntax.io.writing import acquire_lock, remove_temporary_files
from fairseq_syntax.modules.config import ModelConfig

logger = logging.getLogger(__name__)

EARLY_STOPPING_KEY = "patience"
"""The key of the early-stopping state in a checkpoint's `extra_state`."""

_lock_finalizers: list[Any] = []
"""The finalizers that release this process's locks on save directories."""


def get_early_stopping_state() -> dict[str, Any]:
    """Return the mutable state of ``--patience``.

    fairseq stores it in attributes of `should_stop_early`, and omits it from checkpoints.
    """
    train_module = find_fairseq_cli_module("should_stop_early")
    return vars(train_module.should_stop_early) if train_module else {}


def _reset_global_state(trainer: Any) -> None:
    """Clear the best score, early-stopping state and log files of this process's previous run.

    Otherwise a new run would have to beat that score before it saved a best checkpoint.
    """
    vars(checkpoint_utils.save_checkpoint).pop("best", None)
    get_early_stopping_state().clear()
    close_stale_log_files(trainer.cfg.common.log_file)


def _claim_save_directory(checkpoint_config: Any, trainer: Any, run_config: Any) -> None:
    """Lock ``--save-dir``, and resume from its last or best checkpoint if `run_config` matches.

    fairseq lets concurrent runs share a directory, and resumes any run that it finds there. If
    only the best checkpoint remains, fairseq trains from scratch and overwrites it.
    """
    save_directory = Path(checkpoint_config.save_dir)
    if trainer.data_parallel_rank == 0 and not checkpoint_config.no_save:
        save_directory.mkdir(parents=True, exist_ok=True)
        lock_stack = ExitStack()
        lock_stack.enter_context(
            acquire_lock(
                save_directory / ".lock",
                f"another run is training in {save_directory}",
                timeout_seconds=10,
            )
        )
        _lock_finalizers.append(weakref.finalize(trainer, lock_stack.close))
        remove_temporary_files(save_directory)
    checkpoint_path = find_checkpoint(save_directory, LAST_CHECKPOINT, BEST_CHECKPOINT)
    if (
        checkpoint_path
        and checkpoint_config.restore_file == LAST_CHECKPOINT
        and not checkpoint_config.reset_optimizer
    ):
        require_same_run(checkpoint_path, run_config, trainer.task.corpus_fingerprint)
        checkpoint_config.continue_once = str(checkpoint_path)


def _restore_training_state(
    checkpoint_config: Any, trainer: Any, extra_state: dict[str, Any]
) -> None:
    """Restore the early-stopping state, and take the scheduler step that follows an epoch's save.

    Also stop a run that ``--max-update`` or ``--patience`` has ended, which fairseq would continue.
    """
    early_stopping_state = extra_state.get(EARLY_STOPPING_KEY, {})
    get_early_stopping_state().update(early_stopping_state)
    iterator_state = extra_state["train_iterator"]
    if iterator_state["iterations_in_epoch"] == 0 and not checkpoint_config.reset_lr_scheduler:
        trainer.lr_step(iterator_state["epoch"] - 1, extra_state["val_loss"])
    has_stopped_early = 0 < checkpoint_config.patience <= early_stopping_state.get("num_runs", 0)
    if 0 < trainer.cfg.optimization.max_update <= trainer.get_num_updates() or has_stopped_early:
        logger.info("this run has already ended")
        trainer.cfg.optimization.max_epoch = -1


def _require_task_inputs(trainer: Any) -> None:
    """Reject a task that cannot supply the model's trees or lexicon hints.

    The model would otherwise silently train without them.
    """
    model_config = getattr(getattr(trainer.get_model(), "decoder", None), "config", None)
    if not isinstance(model_config, ModelConfig):
        return
    task, task_name = trainer.task, trainer.cfg.task._name
    if model_config.syntax != "off" and not getattr(task, "can_load_trees", False):
        raise InputError(
            f"--syntax {model_config.syntax} needs --task {TRANSLATION_TASK}, which loads the "
            f"trees; this run has --task {task_name}"
        )
    if model_config.lexicon_hints and not getattr(task, "can_look_up_hints", False):
        raise InputError(
            f"--lexicon-hints needs --task {CONVERSION_TASK}, which looks up the hints; "
            f"this run has --task {task_name}"
        )


def _end_run() -> None:
    """Release the save directory's lock, and clear the active run."""
    while _lock_finalizers:
        _lock_finalizers.pop()()
    active_run.clear_trainer()


@patch_function(distributed_utils, "call_main")
def _run_main_with_cleanup(
    original_function: Function, config: Any, main: Function, **kwargs: Any
) -> Any:
    """Run `main`, warn if the model failed to learn, and release the run's lock and log files.

    The calling program may continue while a traceback or reference cycle keeps the trainer alive.
    """
    try:
        main_result = original_function(config, main, **kwargs)
        if _lock_finalizers and (
            failure_description := describe_failure_to_learn(Path(config.checkpoint.save_dir))
        ):
            logger.warning(
                "this model has not learned its task: %s. Check that the source and target lines "
                "are aligned, then train for longer or on more pairs",
                failure_description,
            )
        return main_result
    finally:
        if active_run.trainer or _lock_finalizers:
            close_stale_log_files(None)
        _end_run()


@patch_function(checkpoint_utils, "load_checkpoint")
def _start_run(
    original_function: Function, checkpoint_config: Any, trainer: Any, **kwargs: Any
) -> Any:
    """Validate and register the run, and load its checkpoint.

    `load_checkpoint` is the only call that receives the trainer before training starts.
    """
    _end_run()
    _require_task_inputs(trainer)
    active_run.set_trainer(trainer)
    run_config = OmegaConf.to_container(trainer.cfg, resolve=True, enum_to_str=True)
    if not checkpoint_config.no_save:
        require_loadable_checkpoints(run_config, trainer.task.state_dict())
    if not active_run.trainer:
        return original_function(checkpoint_config, trainer, **kwargs)
    _reset_global_state(trainer)
    _claim_save_directory(checkpoint_config, trainer, run_config)
    extra_state, epoch_iterator = original_function(checkpoint_config, trainer, **kwargs)
    if extra_state is not None and trainer.get_num_updates():  # resuming, not fine-tuning
        _restore_training_state(checkpoint_config, trainer, extra_state)
    return extra_state, epoch_iterator
