"""Functions that time a call, or run and measure a fairseq tool or an engine in a subprocess."""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from fairseq_syntax.runtime.commands import get_task_flags
from fairseq_syntax.runtime.processes import get_core_count

STOCK_COMMAND = [sys.executable, "-m", "benchmarks.stock"]
_LOG_INTERVAL_UPDATES = 10
_MAX_ERROR_CHARACTERS = 3000

type ComparisonRow = tuple[str, float, str, float]
"""The metric's label, the plugin's value, the baseline's name and the baseline's value."""


class BenchmarkError(Exception):
    """A failed check, or a failed subprocess with the end of its output as the message."""


class ProcessResult(NamedTuple):
    output: str
    peak_megabytes: float


class TrainingMeasurement(NamedTuple):
    tokens_per_second: float
    peak_megabytes: float


def time_call(function: Callable[[], object]) -> float:
    """Return the wall-clock seconds that `function()` takes."""
    start_time = time.perf_counter()
    function()
    return time.perf_counter() - start_time


def run_command(*command: object, stdin: str = "") -> ProcessResult:
    """Run `command`, and return its merged stdout and stderr and its peak resident memory."""
    with tempfile.TemporaryFile("w+", encoding="utf-8") as log_file:
        argv = list(map(str, command))
        process = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=log_file, stderr=log_file)
        assert process.stdin is not None
        with process.stdin:
            process.stdin.write(stdin.encode())
        _, wait_status, resource_usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(wait_status)
        log_file.seek(0)
        output = log_file.read()
    if process.returncode:
        raise BenchmarkError(output[-_MAX_ERROR_CHARACTERS:])
    return ProcessResult(output, resource_usage.ru_maxrss / 1024)


def build_cli_command(*arguments: object) -> list[str]:
    """Build the command line that runs `fairseq-syntax` with `arguments`."""
    return [sys.executable, "-m", "fairseq_syntax", *map(str, arguments)]


def build_fairseq_command(tool_name: str, task_name: str = "dependency_translation") -> list[str]:
    """Build the command line that runs a fairseq tool, such as `train`, with the plugin."""
    return [sys.executable, "-m", f"fairseq_cli.{tool_name}", *get_task_flags(task_name)]


def measure_engine(
    engine_name: str, model_directory: Path, source_path: Path, *flags: object
) -> float:
    """Run `benchmarks.engines`, and return tokens per second, or milliseconds with `--single`."""
    command = sys.executable, "-m", "benchmarks.engines", engine_name, model_directory, source_path
    return float(run_command(*command, "--cores", get_core_count(), *flags).output.split()[-1])


def measure_generation(
    command: list[str], data_directory: Path, checkpoint_path: Path, *flags: object
) -> float:
    """Run the `fairseq-generate` `command`, and return the tokens per second that it reports."""
    log_text = run_command(*command, data_directory, "--path", checkpoint_path, *flags).output
    return float(re.findall(r"([\d.]+) tokens/s", log_text)[-1])


def measure_training(
    command: list[str], data_directory: Path, flags: str, timed_updates: range
) -> TrainingMeasurement:
    """Run the `fairseq-train` `command`, and measure target tokens/s over `timed_updates`."""
    flags += (
        f" --disable-validation --no-save --log-format json --log-interval {_LOG_INTERVAL_UPDATES}"
        f" --max-update {timed_updates.stop}"
    )
    with tempfile.TemporaryDirectory() as save_directory:
        log_text, peak_megabytes = run_command(
            *command, data_directory, *flags.split(), "--save-dir", save_directory
        )
    log_records = re.findall(r'"wps": "([\d.]+)".*"wpb": "([\d.]+)"', log_text)
    timed_records = log_records[timed_updates.start // _LOG_INTERVAL_UPDATES :]
    throughputs = [float(throughput) for throughput, _ in timed_records]
    token_counts = [float(token_count) for _, token_count in timed_records]
    return TrainingMeasurement(statistics.harmonic_mean(throughputs, token_counts), peak_megabytes)


def measure_alternately(round_count: int, *measurements: Callable[[], float]) -> list[float]:
    """Return the median result of each of `measurements`, which take turns `round_count` times.

    Taking turns exposes all of them to the same changes in the speed of a shared machine.
    """
    rounds = [[measure() for measure in measurements] for _ in range(round_count)]
    return [statistics.median(results) for results in zip(*rounds, strict=True)]


def _format_value(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def print_comparison_table(rows: Iterable[ComparisonRow]) -> None:
    """Print `rows` as a Markdown table, in which a ratio above 1 means that the plugin is better.

    Higher values are better if the label ends in "/s", and lower values otherwise.
    """
    print("| Measurement | fairseq-syntax | Baseline | Baseline's result | Ratio |")
    print("|---" * 5 + "|")
    for label, plugin_value, baseline_name, baseline_value in rows:
        is_throughput = label.endswith("/s")
        ratio = plugin_value / baseline_value if is_throughput else baseline_value / plugin_value
        print(
            f"| {label} | {_format_value(plugin_value)} | {baseline_name} "
            f"| {_format_value(baseline_value)} | {ratio:.2f} |",
            flush=True,
        )
