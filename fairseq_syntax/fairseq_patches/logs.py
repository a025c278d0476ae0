"""Patches for the training log."""

import logging
import os
from functools import partial
from pathlib import Path
from typing import Any

from fairseq.logging import progress_bar

from fairseq_syntax.checkpoints.history import BLEU_BY_LENGTH_KEY, append_history_record
from fairseq_syntax.fairseq_patches.patching import Function, active_run, patch_function


def _get_file_handlers(logger: logging.Logger) -> dict[str, logging.FileHandler]:
    """Return the file handlers of `logger`, keyed by absolute path."""
    return {
        handler.baseFilename: handler
        for handler in logger.handlers
        if isinstance(handler, logging.FileHandler)
    }


def close_stale_log_files(current_log_file: str | None) -> None:
    """Close fairseq's log files, except `current_log_file`.

    fairseq never closes a ``--log-file``, so a later run in the same process would append to it.
    """
    for logger in (progress_bar.logger, logging.getLogger("fairseq_cli.train")):
        for path, handler in _get_file_handlers(logger).items():
            if not current_log_file or path != os.path.abspath(current_log_file):
                logger.removeHandler(handler)
                handler.close()


def _record_and_print_stats(
    print_stats: Function, epoch: int | None, stats: dict, tag: Any = None, step: Any = None
) -> None:
    """Append `stats` to the active run's history, then print all but the BLEU by length.

    Only rank 0 writes the history, and only without ``--no-save``. `tag` is the name of the split.
    """
    trainer = active_run.trainer
    if epoch and trainer and trainer.data_parallel_rank == 0 and not trainer.cfg.checkpoint.no_save:
        training_progress = {
            "split": tag,
            "epoch": epoch,
            "updates": trainer.get_num_updates(),
            "seconds": round(float(trainer.cumulative_training_time()), 1),
        }
        append_history_record(Path(trainer.cfg.checkpoint.save_dir), training_progress, stats)
    print_stats(
        {name: value for name, value in stats.items() if name != BLEU_BY_LENGTH_KEY}, tag, step
    )


@patch_function(progress_bar, "progress_bar")
def _create_progress_bar(
    original_function: Function,
    iterator: Any,
    log_format: str | None,
    log_interval: int,
    log_file: str | None,
    epoch: int | None,
    *args: Any,
) -> Any:
    """Create a progress bar that reuses an open `log_file` and records a plugin run's history.

    fairseq adds a file handler for each epoch's bar, so epoch n would log every line n times.
    Without a log file, fairseq does not save the scores of past epochs.
    """
    if log_file and os.path.abspath(log_file) in _get_file_handlers(progress_bar.logger):
        log_file = None
    bar = original_function(iterator, log_format, log_interval, log_file, epoch, *args)
    if active_run.trainer:
        bar.print = partial(_record_and_print_stats, bar.print, epoch)
    return bar
