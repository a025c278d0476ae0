"""Check that the dependencies can be compiled, before pip starts its large downloads.

`make` runs this file, and `setup.py` calls it under a plain `pip install`. It uses only syntax that
older Python versions can parse, so that it can also report an unsupported version.
"""

import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

MIN_PYTHON_VERSION = (3, 15)
MIN_RUST_VERSION = (1, 95)  # the rust-version of the orjson release in constraints.txt
MIN_ORJSON_WHEEL_GLIBC_VERSION = (2, 39)
SKIP_CHECKS_VARIABLE = "FAIRSEQ_SYNTAX_SKIP_CHECKS"


def parse_version(text: str) -> tuple[int, ...]:
    """Return the major and minor version numbers in `text`."""
    return tuple(int(digits) for digits in re.findall(r"\d+", text)[:2])


def is_installed(distribution_name: str) -> bool:
    """Return whether the target environment has `distribution_name`.

    This searches site-packages directly, because pip's build isolation removes it from `sys.path`.
    """
    return any(Path(sysconfig.get_path("platlib")).glob(f"{distribution_name}-*.dist-info"))


def check_compiler() -> list[str]:
    """Return an error message if the C++ compiler that setuptools will use fails on Python.h."""
    if os.name != "posix":
        return []
    compiler_command = shlex.split(
        os.environ.get("CXX") or sysconfig.get_config_var("CXX") or "c++"
    )
    if not shutil.which(compiler_command[0]):
        return [
            f"fairseq is compiled from source, and the C++ compiler {compiler_command[0]} "
            "is not on PATH. Install it (Debian, Ubuntu: apt install g++; "
            "macOS: xcode-select --install), or set CXX"
        ]
    include_directory = sysconfig.get_path("include")
    command = [*compiler_command, "-fsyntax-only", "-I", include_directory, "-x", "c++", "-"]
    process = subprocess.run(command, input="#include <Python.h>\n", capture_output=True, text=True)
    if process.returncode == 0:
        return []
    first_line = process.stderr.strip().partition("\n")[0]
    return [
        f"fairseq is compiled from source, and {compiler_command[0]} cannot compile Python.h "
        f"({first_line}). Install Python's headers (Debian, Ubuntu: python3.15-dev)"
    ]


def check_rust() -> list[str]:
    """Return an error message if orjson must be compiled and the Rust on PATH is too old.

    If PATH has no Rust, maturin downloads a toolchain.
    """
    libc_name, libc_version = platform.libc_ver()
    has_wheel = (
        libc_name != "glibc" or parse_version(libc_version) >= MIN_ORJSON_WHEEL_GLIBC_VERSION
    )
    if has_wheel or not shutil.which("cargo"):
        return []
    process = subprocess.run(["cargo", "--version"], capture_output=True, text=True)
    cargo_version = process.stdout.strip()
    if parse_version(cargo_version) >= MIN_RUST_VERSION:
        return []
    return [
        f"on glibc {libc_version}, orjson (for Stanza) is compiled from source with Rust "
        f"{MIN_RUST_VERSION[0]}.{MIN_RUST_VERSION[1]} or later, "
        f"and PATH has {cargo_version or 'a cargo that fails'}. "
        "Run `rustup update stable`, or remove cargo from PATH so that the build downloads Rust"
    ]


def check_cuda_home() -> list[str]:
    """Return an error message if CUDA_HOME is set, even to "": fairseq would build CUDA code."""
    if "CUDA_HOME" not in os.environ:
        return []
    return [
        "CUDA_HOME is set, so fairseq's build would compile CUDA extensions that this package "
        "never loads. Run `env -u CUDA_HOME pip install ...`, or `make install`. GPU support "
        "comes with PyTorch and is unaffected"
    ]


def require_prerequisites(builds_all_extensions: bool) -> None:
    """Exit with an error line per failed check. `builds_all_extensions` is True under plain pip."""
    if os.environ.get(SKIP_CHECKS_VARIABLE):
        return
    if sys.version_info < MIN_PYTHON_VERSION:
        sys.exit(
            f"error: fairseq-syntax needs Python 3.15, and {sys.executable} is "
            f"{platform.python_version()}. Select another with `make PYTHON=python3.15`"
        )
    error_messages = []
    if not (builds_all_extensions and is_installed("fairseq_fixed")):
        error_messages += check_compiler()
        if builds_all_extensions:
            error_messages += check_cuda_home()
    if not (builds_all_extensions and is_installed("orjson")):
        error_messages += check_rust()
    if error_messages:
        hint = f"To skip these checks, set {SKIP_CHECKS_VARIABLE}=1."
        sys.exit("".join(f"error: {message}.\n" for message in error_messages) + hint)


if __name__ == "__main__":
    require_prerequisites(builds_all_extensions=False)
