"""Helpers that run `fairseq-syntax` and fairseq's tools as subprocesses and parse their output."""

import json
import os
import pty
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from fairseq_syntax.runtime.commands import PLUGIN_DIRECTORY

BIN_DIRECTORY = Path(sys.executable).parent
ROOT = Path(__file__).parents[2]
COLD_START_ENVIRONMENT = {"WARM_START": ""}
"""Environment without the fork server, for tests of a process's locale, limits, imports or exit."""
ASCII_LOCALE_ENVIRONMENT = COLD_START_ENVIRONMENT | {
    "LC_ALL": "C",
    "PYTHONUTF8": "0",
    "PYTHONCOERCECLOCALE": "0",
}
TINY_MODEL_FLAGS = (
    "--encoder-layers 1 --decoder-layers 1 --encoder-embed-dim 48 --encoder-ffn-embed-dim 96 "
    "--num-workers 0"
)


def run_process(*argv, stdin="", should_succeed=True, cwd=None, **environment_overrides):
    """Run `argv`, and assert success or, if not `should_succeed`, failure without a traceback."""
    environment = {
        **os.environ,
        "PATH": f"{BIN_DIRECTORY}{os.pathsep}{os.environ['PATH']}",
        **environment_overrides,
    }
    process = subprocess.run(
        list(map(str, argv)),
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        env=environment,
        cwd=cwd,
    )
    output_tail = process.stdout[-2000:] + process.stderr[-3000:]
    assert (process.returncode == 0) == should_succeed, output_tail
    if not should_succeed:
        assert "Traceback" not in process.stderr, process.stderr[-3000:]
    return process


def run_cli(*arguments, **process_options):
    return run_process("fairseq-syntax", *arguments, **process_options)


@contextmanager
def run_cli_until_file_exists(directory, glob_pattern, *arguments):
    """Start `fairseq-syntax`, and yield its process once a file in `directory` matches the pattern.

    The process receives SIGKILL when the `with` block exits.
    """
    argv = [BIN_DIRECTORY / "fairseq-syntax", *map(str, arguments)]
    with subprocess.Popen(
        argv,
        env=os.environ | COLD_START_ENVIRONMENT,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as process:
        try:
            while not any(directory.glob(glob_pattern)):
                assert process.poll() is None
                time.sleep(0.01)
            yield process
        finally:
            process.kill()


def run_fairseq(tool, *arguments, task="dependency_translation", **process_options):
    """Run `fairseq-<tool>` with the plugin as `--user-dir`. `task=None` omits `--task`."""
    plugin_flags = ["--user-dir", PLUGIN_DIRECTORY]
    if task:
        plugin_flags += ["--task", task]
    return run_process(f"fairseq-{tool}", *plugin_flags, *arguments, **process_options)


def parse_generated_lines(output, prefix):
    """Return the last field of each `<prefix>-<id>` line, such as D-0, sorted by sentence ID."""
    rows = [line.split("\t") for line in output.split("\n") if line.startswith(f"{prefix}-")]
    return [row[-1] for row in sorted(rows, key=lambda row: int(row[0][2:]))]


def parse_log_records(output, tag):
    """Return the JSON log records of `tag`, such as "valid", without the `<tag>_` key prefix."""
    records = [line.partition(f"| {tag} | ")[2] for line in output.split("\n")]
    return [
        {key.removeprefix(f"{tag}_"): float(value) for key, value in json.loads(record).items()}
        for record in records
        if record.startswith("{")
    ]


def read_file_lines(path):
    return Path(path).read_text(encoding="utf-8").split("\n")[:-1]


def run_on_terminal(*argv, should_succeed=True):
    """Run `argv` with standard error on a pseudoterminal, and return (stdout, terminal output)."""
    reader_fd, terminal_fd = pty.openpty()
    with tempfile.TemporaryFile("w+", encoding="utf-8") as stdout:
        with subprocess.Popen(list(map(str, argv)), stdout=stdout, stderr=terminal_fd) as process:
            os.close(terminal_fd)
            terminal_output = b""
            with suppress(OSError):  # EIO, once the last writer has closed the terminal
                while chunk := os.read(reader_fd, 65536):
                    terminal_output += chunk
        os.close(reader_fd)
        stdout.seek(0)
        assert (process.returncode == 0) == should_succeed, terminal_output.decode()[-3000:]
        return stdout.read(), terminal_output.decode()


def get_visible_lines(terminal_output):
    """Return the lines that stay on the screen: each carriage return overwrites its line."""
    rows = terminal_output.replace("\x1b[K", "").split("\r\n")
    return [text for row in rows if (text := row.rpartition("\r")[2].strip())]
