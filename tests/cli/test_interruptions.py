"""SIGINT and a full disk give a one-line error, and a killed run's temporary file is removed."""

import os
import subprocess
import sys

import pytest

from tests.helpers.commands import BIN_DIRECTORY, COLD_START_ENVIRONMENT, run_cli, run_process

INTERRUPTED_IMPORT_PROGRAM = """
import os, signal, sys

class InterruptingFinalizer:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)

def interrupt_import(event, arguments):
    global is_interrupted
    if event == "import" and arguments[0] == {module_name!r} and not is_interrupted:
        is_interrupted = True
        {interrupt_statement}

def raise_interrupt_as_import_error():
    try:
        signal.raise_signal(signal.SIGINT)
    except KeyboardInterrupt:
        raise ImportError("a C extension reports an interrupt like this") from None

is_interrupted = False
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(interrupt_import)
from fairseq_syntax.cli.main import main
main()
"""


@pytest.mark.parametrize(
    ("module_name", "interrupt_statement"),
    [
        ("argparse", "signal.raise_signal(signal.SIGINT)"),
        ("numpy", "raise_interrupt_as_import_error()"),
        ("numpy", "InterruptingFinalizer()"),
    ],
)
def test_sigint_during_imports_prints_one_line(
    model_directory, corpus_directory, module_name, interrupt_statement
):
    program = INTERRUPTED_IMPORT_PROGRAM.format(
        module_name=module_name, interrupt_statement=interrupt_statement
    )
    arguments = "translate", model_directory, corpus_directory / "test.mn"
    process = run_process(sys.executable, "-c", program, *arguments, should_succeed=False)
    assert (process.returncode, process.stderr) == (130, "interrupted\n")


@pytest.mark.parametrize(
    ("command", "max_kilobytes"), [("export", 1), ("export", 300), ("translate", 8), ("inspect", 8)]
)
def test_full_disk_prints_one_line_and_leaves_no_files(
    model_directory, corpus_directory, tmp_path, command, max_kilobytes
):
    input_paths = [] if command == "export" else [corpus_directory / "train.mn"]
    script = f'ulimit -f {max_kilobytes}; exec fairseq-syntax "$@"'
    arguments = command, model_directory, *input_paths, "--out", tmp_path / "out"
    process = run_process(
        "bash", "-c", script, "-", *arguments, should_succeed=False, **COLD_START_ENVIRONMENT
    )
    assert process.stderr == f"error: can't write {tmp_path / 'out'}: File too large\n"
    assert os.listdir(tmp_path) == []


def test_full_standard_output_prints_one_line(corpus_directory):
    script = 'fairseq-syntax score --ref "$1" "$1" > /dev/full'
    environment = COLD_START_ENVIRONMENT | {"PYTHONUNBUFFERED": ""}
    process = run_process(
        "sh", "-c", script, "-", corpus_directory / "test.zh", should_succeed=False, **environment
    )
    assert process.stderr.splitlines() == ["error: [Errno 28] No space left on device"]


def test_rerun_removes_only_the_temporary_file_of_a_killed_run(
    model_directory, corpus_directory, tmp_path
):
    output_flags = "--out", tmp_path / "out [1].zh"
    argv = [BIN_DIRECTORY / "fairseq-syntax", "translate", model_directory, *output_flags]
    with subprocess.Popen(
        argv, stdin=subprocess.PIPE, env=os.environ | COLD_START_ENVIRONMENT
    ) as process:
        while not os.listdir(tmp_path):
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.05)
        process.kill()
    unrelated_names = {f".out [1].zh.{os.getpid()}.partial", f".other.{process.pid}.partial"}
    for name in unrelated_names:
        (tmp_path / name).touch()
    run_cli("translate", model_directory, corpus_directory / "test.mn", *output_flags)
    assert set(os.listdir(tmp_path)) == {"out [1].zh", *unrelated_names}
