"""Running fairseq's command-line tools with the plugin."""

import os
import shlex
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from fairseq_syntax.errors import InputError
from fairseq_syntax.runtime.processes import PARENT_PID_VARIABLE

PLUGIN_DIRECTORY = Path(__file__).resolve().parent.parent
"""The value of ``--user-dir``."""


def get_task_flags(task: str) -> list[str]:
    return ["--user-dir", str(PLUGIN_DIRECTORY), "--task", task]


def _add_parent_pid(environment: dict[str, str] | None) -> dict[str, str]:
    """Return `environment` with the variable that makes a child exit when this process does."""
    return {PARENT_PID_VARIABLE: str(os.getpid())} | (environment or {})


def create_failure_error(program_name: str, exit_status: int, output: str) -> InputError:
    """Create the error for a failed program, with the last line of `output` as the cause."""
    cause = output.strip().rpartition("\n")[2].removeprefix("error: ")
    return InputError(f"{program_name} failed with status {exit_status}: {cause}")


def run_program(
    program_name: str,
    argv: list[str],
    working_directory: Path | str | None,
    environment: dict[str, str],
) -> str:
    """Run `argv` with the additional variables in `environment`, and return its standard output.

    Raise `InputError` if the exit status is not 0.
    """
    process = subprocess.run(
        argv,
        cwd=working_directory,
        env=os.environ | environment,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if process.returncode:
        raise create_failure_error(
            program_name, process.returncode, process.stderr.strip() or process.stdout
        )
    return process.stdout


@dataclass(frozen=True)
class FairseqCommand:
    """A `fairseq-<tool>` command. It runs as a module, so the script need not be on PATH."""

    tool: str
    arguments: list[str]

    def __str__(self) -> str:
        return shlex.join([f"fairseq-{self.tool}", *self.arguments])

    @property
    def _argv(self) -> list[str]:
        return [sys.executable, "-P", "-m", f"fairseq_cli.{self.tool}", *self.arguments]

    def run(
        self, working_directory: Path | None = None, environment: dict[str, str] | None = None
    ) -> str:
        """Run the command with `run_program`, and return its standard output."""
        return run_program(
            f"fairseq-{self.tool}", self._argv, working_directory, _add_parent_pid(environment)
        )

    def stream_output(self, on_line: Callable[[str], None], environment: dict[str, str]) -> int:
        """Pass each line of standard output and error to `on_line`, and return the exit status."""
        with subprocess.Popen(
            self._argv,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=os.environ | _add_parent_pid(environment),
            encoding="utf-8",
            errors="surrogateescape",
        ) as process:
            try:
                for line in process.stdout or ():
                    on_line(line)
                exit_status = process.wait()
            finally:
                process.kill()
        return exit_status if exit_status >= 0 else 128 - exit_status  # 128 + signal, as in a shell
