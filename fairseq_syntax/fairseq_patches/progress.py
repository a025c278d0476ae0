"""Patches that report training progress to the parent `fairseq-syntax` command.

fairseq's progress bars cover only one epoch each.
"""

import math
import os
from functools import partial
from typing import Any

from fairseq import checkpoint_utils
from fairseq.logging import progress_bar
from fairseq.trainer import Trainer

from fairseq_syntax.checkpoints.history import extract_scores
from fairseq_syntax.fairseq_patches.patching import Function, patch_function
from fairseq_syntax.runtime.training_events import EVENTS_VARIABLE, write_event


def _print_and_report_stats(
    print_stats: Function, epoch: int | None, stats: dict, tag: Any = None, step: Any = None
) -> None:
    print_stats(stats, tag, step)
    write_event("scores", split=tag, epoch=epoch, updates=step, scores=extract_scores(stats))


class _ProgressReporter:
    """The writer of progress events for the process's single training run. Only rank 0 writes."""

    def __init__(self) -> None:
        self._trainer: Any = None
        self._epoch_fields: dict[str, int | None] = {}

    def report_start(
        self, original_function: Function, checkpoint_config: Any, trainer: Any, **kwargs: Any
    ) -> Any:
        """Load the checkpoint, which claims ``--save-dir``, and then write the start event."""
        extra_state, epoch_iterator = original_function(checkpoint_config, trainer, **kwargs)
        if trainer.data_parallel_rank == 0:
            self._trainer = trainer
            write_event(
                "start",
                updates=trainer.get_num_updates(),
                saves=not checkpoint_config.no_save,
                validates=not trainer.cfg.dataset.disable_validation,
                log_file=trainer.cfg.common.log_file,
            )
        return extra_state, epoch_iterator

    def _estimate_total_updates(self, batches: Any, epoch: int) -> int | None:
        """Return the run's final update count, or None if the run has no limit.

        The estimate assumes that each later epoch has as many updates as `batches`.
        """
        optimization_config = self._trainer.cfg.optimization
        total_updates = optimization_config.max_update or math.inf
        if max_epoch := optimization_config.max_epoch:
            remaining_updates = (max_epoch - epoch + 1) * len(batches) - batches.n
            total_updates = min(total_updates, self._trainer.get_num_updates() + remaining_updates)
        return None if total_updates == math.inf else int(total_updates)

    def report_epoch(self, original_function: Function, batches: Any, *args: Any) -> Any:
        """Create a progress bar that also writes an event whenever it prints its final scores."""
        bar = original_function(batches, *args)
        _, _, _, epoch, validation_prefix, *_ = args
        if self._trainer is None:
            return bar
        if validation_prefix is None:
            self._epoch_fields = {
                "epoch": epoch,
                "total": self._estimate_total_updates(batches, epoch),
            }
        bar.print = partial(_print_and_report_stats, bar.print, epoch)
        return bar

    def report_update(self, original_function: Function, trainer: Any, *args: Any) -> Any:
        """Run a training step, and then write an update event."""
        logging_output = original_function(trainer, *args)
        if trainer is self._trainer:
            write_event("update", updates=trainer.get_num_updates(), **self._epoch_fields)
        return logging_output


if os.environ.get(EVENTS_VARIABLE):
    _reporter = _ProgressReporter()
    patch_function(checkpoint_utils, "load_checkpoint")(_reporter.report_start)
    patch_function(progress_bar, "progress_bar")(_reporter.report_epoch)
    patch_function(Trainer, "train_step")(_reporter.report_update)
