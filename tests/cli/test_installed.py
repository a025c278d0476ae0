"""The package installed from a wheel, outside the repository."""

import os
import shutil
import sys

from tests.helpers.commands import ROOT, read_file_lines, run_process

STARTUP_FILES = "fairseq_syntax.start", "fairseq_syntax_startup.py"
PACKAGING_FILES = "pyproject.toml", "setup.py", "MANIFEST.in", "README.md", "LICENSE"


def test_demo_runs_from_an_installed_wheel(tmp_path):
    source_directory, site_directory = tmp_path / "source", tmp_path / "site"
    output_directory = tmp_path / "out"
    shutil.copytree(ROOT / "fairseq_syntax", source_directory / "fairseq_syntax")
    shutil.copytree(ROOT / "scripts", source_directory / "scripts")
    for name in PACKAGING_FILES + STARTUP_FILES:
        shutil.copy(ROOT / name, source_directory)
    pip_command, offline_flags = (sys.executable, "-m", "pip"), ("--no-deps", "--no-index")
    run_process(
        *pip_command,
        "wheel",
        *offline_flags,
        "--no-build-isolation",
        source_directory,
        cwd=tmp_path,
    )
    run_process(
        *pip_command, "install", *offline_flags, "--target", site_directory, *tmp_path.glob("*.whl")
    )
    # Numba reuses a compiled kernel if its source has the same modification time.
    kernel_directory = site_directory / "fairseq_syntax/kernels"
    for path in kernel_directory.glob("*.py"):
        shutil.copystat(ROOT / "fairseq_syntax/kernels" / path.name, path)
    (kernel_directory / "__pycache__").mkdir(exist_ok=True)
    for path in ROOT.glob("fairseq_syntax/kernels/__pycache__/*.nb[ci]"):
        shutil.copy(path, kernel_directory / "__pycache__")

    python_path = f"{site_directory}{os.pathsep}{os.environ['PYTHONPATH']}"
    command = site_directory / "bin/fairseq-syntax", "demo", "--out", output_directory
    process = run_process(*command, cwd=tmp_path, PYTHONPATH=python_path)
    assert f"--user-dir {site_directory / 'fairseq_syntax'}" in process.stderr
    assert "synthetic" in process.stdout
    assert float(process.stdout.partition("char BLEU\t")[2].split()[0]) > 80
    assert float(process.stdout.partition("WER\t")[2].split()[0]) < 30
    example_texts = [line[13:] for line in process.stdout.split("\n")]  # without the labels
    assert example_texts[4] == example_texts[1]  # the source translates equally in both scripts
    assert (output_directory / "model/curves.html").exists()
    assert (output_directory / "converter/curves.html").exists()
    assert (site_directory / "fairseq_syntax/experiments/table7.toml").exists()
    assert all((site_directory / name).exists() for name in STARTUP_FILES)
    test_sources = set(read_file_lines(output_directory / "synthetic/test.mn"))
    assert test_sources.isdisjoint(read_file_lines(output_directory / "synthetic/train.mn"))
