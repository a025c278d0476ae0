"""File output: text splicing, atomic writes, output path checks and file locks."""

import errno
import io
import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import IO

lazy from filelock import FileLock, Timeout

from fairseq_syntax.errors import InputError
from fairseq_syntax.io.reading import get_open_function

_DISK_FULL_ERRNOS = errno.ENOSPC, errno.EDQUOT, errno.EFBIG
_TEMPORARY_NAME = ".{name}.{process_id}.partial"
_TEMPORARY_NAME_PATTERN = re.compile(
    _TEMPORARY_NAME.replace(".", r"\.").format(
        name="(?P<name>.+)", process_id="(?P<process_id>[0-9]+)"
    ),
    re.DOTALL,
)


def write_lines(path: Path, lines: Iterable[str]) -> None:
    """Write `lines` to `path` atomically, each followed by a line feed."""
    with (
        atomic_write(path) as temporary_path,
        open(
            temporary_path, "w", encoding="utf-8", errors="surrogateescape", newline="\n"
        ) as stream,
    ):
        stream.writelines(line + "\n" for line in lines)


def replace_spans(text: str, replacements: Iterable[tuple[tuple[int, int], str]]) -> str:
    """Return `text` with each ((start, end), new text) applied. The spans must be in order."""
    fragments, offset = list[str](), 0
    for (start, end), new_text in replacements:
        fragments += text[offset:start], new_text
        offset = end
    return "".join([*fragments, text[offset:]])


def configure_utf8_output() -> None:
    """Set stdout and stderr to UTF-8 in any locale. Undecodable file name bytes pass through."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="surrogateescape")


def discard_stdout() -> None:
    """Redirect stdout to the null device, so that a closed pipe raises no error at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


class _FullDiskError(InputError):
    def __init__(self, path: Path, reason: str | None) -> None:
        super().__init__(f"can't write {path}: {reason}")
        self.reason = reason


@contextmanager
def explain_full_disk(path: Path) -> Iterator[None]:
    """Convert a disk-full error into an `InputError` that names `path`.

    The original error has no file name, or that of a temporary file.
    """
    try:
        yield
    except _FullDiskError as error:
        raise _FullDiskError(path, error.reason) from None
    except OSError as error:
        if error.errno not in _DISK_FULL_ERRNOS:
            raise
        raise _FullDiskError(path, error.strerror) from None


def _is_process_running(process_id: int) -> bool:
    if os.name != "posix":  # signal 0 tests for existence only on POSIX
        return True
    try:
        os.kill(process_id, 0)
    except ProcessLookupError, OverflowError:
        return False
    except PermissionError:  # the process belongs to another user
        pass
    return True


def _list_temporary_files(directory: Path) -> list[re.Match[str]]:
    """Return a match of `_TEMPORARY_NAME_PATTERN` for each temporary file in `directory`."""
    paths = directory.glob(_TEMPORARY_NAME.format(name="*", process_id="*"))
    return [match for path in paths if (match := _TEMPORARY_NAME_PATTERN.fullmatch(path.name))]


# Listing each directory only once lets writing n files into it take linear time.
_list_temporary_files_cached = lru_cache(64)(_list_temporary_files)


def _remove_stale_temporary_files(path: Path) -> None:
    """Remove the temporary files for `path` whose process is no longer running."""
    for match in _list_temporary_files_cached(path.parent.absolute()):
        if match["name"] == path.name and not _is_process_running(int(match["process_id"])):
            with suppress(OSError):
                path.with_name(match[0]).unlink()


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which is atomically renamed to `path` if the block succeeds."""
    _remove_stale_temporary_files(path)
    temporary_path = path.with_name(_TEMPORARY_NAME.format(name=path.name, process_id=os.getpid()))
    try:
        with explain_full_disk(path):
            yield temporary_path
            os.replace(temporary_path, path)
    finally:
        temporary_path.unlink(missing_ok=True)


def _is_same_file(path: Path, input_path: Path | None) -> bool:
    try:
        return os.path.samestat(path.stat(), input_path.stat() if input_path else os.fstat(0))
    except OSError:
        return False


def check_output_path(path: Path | None, input_paths: Iterable[Path | None]) -> None:
    """Raise `InputError` if `path` is an input, lacks its directory or is not a regular file.

    None is standard output as `path`, and standard input in `input_paths`.
    """
    if path is None:
        return
    if any(_is_same_file(path, input_path) for input_path in input_paths):
        raise InputError(f"{path} is also the input; choose another name")
    if not path.parent.is_dir():
        raise InputError(f"the directory {path.parent} does not exist")
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a regular file")


@contextmanager
def open_output(path: Path | None, input_paths: Iterable[Path | None]) -> Iterator[IO[bytes]]:
    """Open `path` for an atomic binary write, or standard output if `path` is None."""
    if path is None:
        yield sys.stdout.buffer
        return
    check_output_path(path, input_paths)
    with (
        atomic_write(path.resolve()) as temporary_path,
        get_open_function(path)(temporary_path, "wb") as stream,
    ):
        yield stream


def remove_temporary_files(directory: Path) -> None:
    """Remove all temporary files of `atomic_write`. The caller must hold the directory's lock."""
    for match in _list_temporary_files(directory):
        if (path := directory / match[0]).is_file():
            path.unlink()


def acquire_lock(
    path: Path, error_message: str, timeout_seconds: float = 2
) -> AbstractContextManager[object]:
    """Lock `path` until the result's `with` block ends, or the result is garbage-collected."""
    try:
        return FileLock(path).acquire(timeout=timeout_seconds)
    except Timeout:
        raise InputError(error_message) from None


def atomic_copy(source: Path, destination: Path) -> None:
    with atomic_write(destination) as temporary_path:
        shutil.copyfile(source, temporary_path)
