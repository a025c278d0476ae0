"""Monitoring of `fairseq-train`: its log file, a progress summary and its error output."""

import logging
import re
import sys
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, suppress
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from fairseq_syntax.runtime.commands import FairseqCommand, create_failure_error
from fairseq_syntax.runtime.progress import create_progress_bar
from fairseq_syntax.runtime.training_events import EVENTS_VARIABLE, Event, split_event

logger = logging.getLogger(__name__)

TRAINING_LOG_FILE = "train.log"

_LOG_RECORD_PATTERN = re.compile(
    r"[\d-]+ [\d:]+ \| (?P<level>[A-Z]+) \| (?P<name>\S+) \| (?P<message>.*)"
)
_SCORE_LABELS = {"bleu": "BLEU", "wer": "WER", "cer": "CER"}
_MAX_ERROR_LINES = 100


class TrainingResult(NamedTuple):
    """The exit status of `fairseq-train`, and its output after the last log record or event."""

    exit_status: int
    error_text: str

    def require_success(self) -> None:
        if self.exit_status:
            raise create_failure_error("fairseq-train", self.exit_status, self.error_text)


def monitor_training(
    command: FairseqCommand,
    on_text: Callable[[str], None],
    on_event: Callable[[Event], None],
    environment: dict[str, str] | None = None,
) -> TrainingResult:
    """Run `command`, passing each log line to `on_text` and each event to `on_event`."""
    error_lines: deque[str] = deque(maxlen=_MAX_ERROR_LINES)

    def handle_line(line: str) -> None:
        text, event = split_event(line)
        if text:
            on_text(text)
            error_lines.append(text)
        if event or _LOG_RECORD_PATTERN.match(text):
            error_lines.clear()
        if event:
            on_event(event)

    exit_status = command.stream_output(handle_line, {EVENTS_VARIABLE: "1"} | (environment or {}))
    has_usage_text = error_lines and ": error: " in error_lines[-1]  # argparse prints it first
    return TrainingResult(exit_status, error_lines[-1] if has_usage_text else "".join(error_lines))


class _LogFile:
    """A log file that is buffered until training starts, so that a rejected run writes nothing."""

    def __init__(self, path: Path, exit_stack: ExitStack) -> None:
        self.path, self._exit_stack = path, exit_stack
        self._buffer = BytesIO()
        self._stream: BinaryIO | None = self._buffer

    def open(self, start_event: Event) -> None:
        """Open the file and flush the buffer, unless nothing is saved or fairseq writes it."""
        self._stream = None
        is_written_by_fairseq = Path(start_event["log_file"] or "").resolve() == self.path.resolve()
        if start_event["saves"] and not is_written_by_fairseq:
            with suppress(OSError):
                self._stream = self._exit_stack.enter_context(self.path.open("ab", buffering=0))
                self._stream.write(self._buffer.getvalue())

    def write(self, text: str) -> None:
        if self._stream:
            with suppress(OSError):  # saving the next checkpoint reports a full disk
                self._stream.write(text.encode(errors="surrogateescape"))


class _TrainingSummary:
    """A terminal display: one progress bar for the run, a line per validation, and warnings."""

    def __init__(self, exit_stack: ExitStack) -> None:
        self._exit_stack = exit_stack
        self._bar: Any = None
        self._has_validation = False

    def show_text(self, text: str) -> None:
        if not (record := _LOG_RECORD_PATTERN.match(text)):
            return
        if record["level"] not in ("DEBUG", "INFO"):
            logger.warning("%s: %s", record["level"].lower(), record["message"])
        elif record["name"].startswith("fairseq_syntax"):
            logger.info("%s", record["message"])

    def show_event(self, event: Event) -> None:
        if event["kind"] == "start":
            self._has_validation = event["validates"]
            if event["updates"]:
                logger.info("resuming after update %d", event["updates"])
        elif event["kind"] == "update":
            self._update_bar(event)
        elif (event["split"] != "train") == self._has_validation:
            # Training scores are shown only if the run has no validation scores.
            formatted_scores = ", ".join(
                f"{_SCORE_LABELS.get(name, name)} {value:.2f}"
                for name, value in event["scores"].items()
            )
            logger.info(
                "epoch %s, update %s, %s: %s",
                event["epoch"],
                event["updates"],
                event["split"],
                formatted_scores,
            )

    def _update_bar(self, event: Event) -> None:
        # The first update compiles the kernels, so the rate is measured from its end.
        if self._bar is None:
            self._bar = self._exit_stack.enter_context(
                create_progress_bar(
                    "training", event["total"], "updates", initial=event["updates"], delay=0
                )
            )
        self._bar.total = event["total"]
        self._bar.set_postfix_str(f"epoch {event['epoch']}", refresh=False)
        self._bar.update(event["updates"] - self._bar.n)


def run_training(
    command: FairseqCommand,
    model_directory: Path,
    should_print_full_log: bool = False,
    on_event: Callable[[Event], None] = lambda _: None,
) -> TrainingResult:
    """Run `command`, and append its log to `TRAINING_LOG_FILE` in `model_directory`.

    Standard error receives the full log if `should_print_full_log`, and a summary otherwise.
    """
    with ExitStack() as exit_stack:
        log_file = _LogFile(model_directory / TRAINING_LOG_FILE, exit_stack)
        summary = _TrainingSummary(exit_stack)

        def handle_text(text: str) -> None:
            log_file.write(text)
            if should_print_full_log:
                print(text, end="", file=sys.stderr, flush=True)
            else:
                summary.show_text(text)

        def handle_event(event: Event) -> None:
            if event["kind"] == "start":
                log_file.open(event)
            if not should_print_full_log:
                summary.show_event(event)
            on_event(event)

        return monitor_training(command, handle_text, handle_event)
