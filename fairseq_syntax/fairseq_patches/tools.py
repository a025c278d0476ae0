"""Patches for the input, output and process setup of fairseq's command-line tools."""

import multiprocessing
import os
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from fairseq.tasks.translation import TranslationTask

from fairseq_syntax.checkpoints.manifest import Manifest
from fairseq_syntax.errors import InputError
from fairseq_syntax.fairseq_patches.patching import (
    Function,
    PluginTaskMarker,
    find_fairseq_cli_module,
    is_fairseq_cli_process,
    patch_function,
)
from fairseq_syntax.io.reading import iter_chunks, read_lines
from fairseq_syntax.io.writing import configure_utf8_output, discard_stdout
from fairseq_syntax.runtime.processes import PARENT_PID_VARIABLE, exit_with_parent


def _handle_uncaught_exception(
    original_hook: Function, error_type: type, error: BaseException, traceback: Any
) -> None:
    """Report expected errors without a traceback. fairseq's tools catch no exceptions."""
    if PluginTaskMarker.has_instance and isinstance(error, BrokenPipeError):
        discard_stdout()
    elif PluginTaskMarker.has_instance and isinstance(error, KeyboardInterrupt):
        print("interrupted", file=sys.stderr)
    elif isinstance(error, InputError) or (
        PluginTaskMarker.has_instance and isinstance(error, OSError)
    ):
        print(f"error: {error}", file=sys.stderr)
    else:
        original_hook(error_type, error, traceback)


if is_fairseq_cli_process():
    configure_utf8_output()  # in an ASCII locale, printing Chinese would crash the tool
    sys.excepthook = partial(_handle_uncaught_exception, sys.excepthook)
    # With the default start method, each worker spends seconds importing PyTorch and fairseq.
    if sys.platform == "linux":
        multiprocessing.set_start_method("fork", force=True)

if _parent_pid := os.environ.pop(PARENT_PID_VARIABLE, None):
    exit_with_parent(int(_parent_pid))


@patch_function(TranslationTask, "get_interactive_tokens_and_lengths")
def _require_plugin_task(original_function: Function, task: Any, *args: Any) -> Any:
    """Reject fairseq's `translation` task in `fairseq-interactive` if the data has a manifest.

    That task, the default of ``--task``, would look up raw words as if they were tokens.
    """
    if type(task) is TranslationTask and (manifest := Manifest.read_optional(Path(task.cfg.data))):
        raise InputError(f"add --task {manifest.task}, which tokenizes the raw text")
    return original_function(task, *args)


def _read_line_batches(_: Function, input_name: str, buffer_size: int) -> Iterator[list[str]]:
    """Read the input of `fairseq-interactive` in batches of `buffer_size` lines.

    fairseq's reader treats a lone CR as a line break, which misaligns all later lines.
    """
    return iter_chunks(read_lines(None if input_name == "-" else Path(input_name)), buffer_size)


if _interactive_module := find_fairseq_cli_module("buffered_read"):
    patch_function(_interactive_module, "buffered_read")(_read_line_batches)
