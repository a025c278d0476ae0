"""Build the wheels that pip would otherwise compile sequentially, after downloading PyTorch.

This script does not need PyTorch, so `make` runs it during that download.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from argparse import ArgumentParser
from pathlib import Path

SCRIPTS_DIRECTORY = Path(__file__).resolve().parent
CONSTRAINTS_PATH = SCRIPTS_DIRECTORY.parent / "constraints.txt"


def run_pip(*arguments: str | Path, **environment: str) -> None:
    """Run pip with constraints.txt, and exit with its status if it fails."""
    command = [sys.executable, "-m", "pip", *arguments, "--quiet", "--constraint", CONSTRAINTS_PATH]
    if exit_status := subprocess.run(command, env=os.environ | environment).returncode:
        sys.exit(exit_status)


def build_fairseq(wheel_directory: Path) -> None:
    """Build fairseq from its unmodified source archive, without the PyTorch extensions."""
    with tempfile.TemporaryDirectory() as build_directory:
        run_pip(
            "install", "--no-compile", "--target", build_directory, "setuptools", "cython", "numpy"
        )
        stub_path = Path(build_directory, "torch", "utils", "cpp_extension.py")
        stub_path.parent.mkdir(parents=True)
        shutil.copy(SCRIPTS_DIRECTORY / "cpp_extension_stub.py", stub_path)
        # With __init__.py, the stub is a regular package, which shadows an installed PyTorch.
        for package_directory in stub_path.parents[:2]:
            (package_directory / "__init__.py").touch()
        # Disable pip's cache, or environments that expect the full build would reuse this wheel.
        flags = "--no-deps", "--no-build-isolation", "--no-cache-dir"
        run_pip(
            "wheel",
            *flags,
            "--wheel-dir",
            wheel_directory,
            "fairseq-fixed",
            PYTHONPATH=build_directory,
        )


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("wheel_directory", type=Path)
    wheel_directory = parser.parse_args().wheel_directory
    flags = "--no-deps", "--build-constraint", CONSTRAINTS_PATH, "--wheel-dir", wheel_directory
    run_pip("wheel", *flags, "orjson")  # glibc 2.39 and later get a prebuilt wheel
    build_fairseq(wheel_directory)


if __name__ == "__main__":
    main()
