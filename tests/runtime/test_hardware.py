"""CPU quotas, read-only installations, supported Python versions and the startup hook."""

import builtins
import io
import os
import sys
import tomllib

import pytest
import torch
from numba.core import caching
from packaging.specifiers import SpecifierSet

from fairseq_syntax.kernels.compilation import compile_kernel
from fairseq_syntax.runtime import hardware, processes
from tests.helpers.commands import ROOT, run_process

CPU_QUOTA_PATH = "/sys/fs/cgroup/cpu.max"


@pytest.fixture
def single_core_quota(monkeypatch):
    """Simulate a container with a quota of one core on a host with 64."""
    original_exists, original_open = os.path.exists, builtins.open

    def open_file(path, *args, **kwargs):
        return (
            io.StringIO("100000 100000")
            if path == CPU_QUOTA_PATH
            else original_open(path, *args, **kwargs)
        )

    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)))
    monkeypatch.setattr(
        os.path, "exists", lambda path: path == CPU_QUOTA_PATH or original_exists(path)
    )
    monkeypatch.setattr(builtins, "open", open_file)
    processes.get_core_count.cache_clear()
    yield
    processes.get_core_count.cache_clear()
    torch.set_num_threads(1)


def test_worker_and_thread_counts_respect_the_cpu_quota(single_core_quota, monkeypatch):
    assert processes.get_max_worker_count() == 1
    monkeypatch.delenv("OMP_NUM_THREADS")
    torch.set_num_threads(4)
    hardware.tune_process.__wrapped__()
    assert torch.get_num_threads() == 1


def test_cpu_quota_is_passed_to_pytorch_before_its_import(single_core_quota, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS")
    monkeypatch.delitem(sys.modules, "torch")
    hardware.tune_process.__wrapped__()
    assert os.environ["OMP_NUM_THREADS"] == "1"
    assert "torch" not in sys.modules


def test_kernels_run_without_a_writable_cache_directory(monkeypatch):
    def raise_permission_error(_):
        raise PermissionError

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", raise_permission_error)
    assert compile_kernel(lambda x: x + 1)(1) == 2


def test_requires_python_excludes_unsupported_versions():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    supported_versions = SpecifierSet(project["requires-python"])
    assert list(supported_versions.filter(["3.11", "3.13.5", "3.14.0", "3.15.1"])) == ["3.15.1"]


def test_startup_hook_does_not_affect_a_program_without_fairseq():
    program = "import dataclasses, sys; print(hasattr(dataclasses, '_MISSING_TYPE'), *sys.modules)"
    patch_status, *module_names = run_process(sys.executable, "-I", "-c", program).stdout.split()
    assert patch_status == "False"
    assert "fairseq_syntax_startup" in module_names
    assert {"fairseq_syntax", "fairseq", "torch"}.isdisjoint(module_names)


def test_fairseq_imports_without_the_plugin_and_reads_optional_flags():
    program = (
        "from fairseq import options; import torch; "
        "args = options.get_training_parser().parse_args(['--max-tokens', '7']); "
        "print(repr(args.max_tokens), torch.jit.script.__module__)"
    )
    process = run_process(sys.executable, "-I", "-c", program)
    assert (process.stdout, process.stderr) == ("7 torch.jit._script\n", "")
