"""Atomic creation of a directory, by building it in a hidden staging directory."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fairseq_syntax.checkpoints.paths import MANIFEST_FILE
from fairseq_syntax.errors import InputError
from fairseq_syntax.io.writing import acquire_lock, explain_full_disk

_INNER_STAGING_DIRECTORY = ".partial"
_MOVE_JOURNAL_DIRECTORY = "moving"  # has an empty file for each entry that is to be moved


def _list_interrupted_moves(directory: Path) -> list[str]:
    """List the entries that a killed process was moving into `directory`."""
    journal_directory = directory / _INNER_STAGING_DIRECTORY / _MOVE_JOURNAL_DIRECTORY
    is_incomplete = (directory / _INNER_STAGING_DIRECTORY / "data" / MANIFEST_FILE).exists()
    return os.listdir(journal_directory) if is_incomplete and journal_directory.exists() else []


def require_empty_directory(directory: Path) -> None:
    """Raise `InputError` if `directory` exists and has more than the remains of a killed run."""
    ignored_names = {_INNER_STAGING_DIRECTORY, "lost+found", *_list_interrupted_moves(directory)}
    if directory.exists() and not (
        directory.is_dir() and ignored_names.issuperset(os.listdir(directory))
    ):
        raise InputError(f"{directory} already exists; remove it or choose another directory")


def _remove_partial_output(directory: Path, staging_directory: Path) -> None:
    """Remove the entries of an interrupted move, and the subdirectories of `staging_directory`."""
    paths = [directory / name for name in _list_interrupted_moves(directory)]
    paths += [staging_directory / name for name in (_MOVE_JOURNAL_DIRECTORY, "data", "scratch")]
    for path in paths:
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink(missing_ok=True)


def _move_entries(work_directory: Path, directory: Path) -> None:
    """Journal the entries of `work_directory`, and then move them into `directory`."""
    # The manifest is moved last, because it marks a directory as complete.
    names = sorted(os.listdir(work_directory), key=lambda name: name == MANIFEST_FILE)
    journal_directory = work_directory.with_name(_MOVE_JOURNAL_DIRECTORY)
    journal_directory.mkdir()
    for name in names:
        (journal_directory / name).touch()
    for name in names:
        (work_directory / name).replace(directory / name)


@contextmanager
def stage_directory(directory: Path) -> Iterator[tuple[Path, Path]]:
    """Yield `(work_directory, staging_directory)`. On success, the former becomes `directory`.

    `staging_directory` contains `work_directory` and the temporary directory `scratch`. After a
    failure, it is kept only if it has a nonempty `*.tree` file, so that parsing can resume.
    An existing `directory` must be empty. It is filled and never replaced, because it may be a
    mount point or the working directory of a shell.
    """
    require_empty_directory(directory)
    directory = directory.resolve()
    is_existing_directory = directory.is_dir()
    staging_directory = (
        directory / _INNER_STAGING_DIRECTORY
        if is_existing_directory
        else directory.with_name(f".{directory.name}.partial")
    )
    staging_directory.mkdir(parents=True, exist_ok=True)
    work_directory = staging_directory / "data"
    lock = acquire_lock(staging_directory / "lock", f"another command is writing {directory}")
    is_finished = False
    try:
        with lock, explain_full_disk(directory):
            try:
                _remove_partial_output(directory, staging_directory)
                work_directory.mkdir()
                (staging_directory / "scratch").mkdir()
                yield work_directory, staging_directory
                if is_existing_directory:
                    _move_entries(work_directory, directory)
                else:
                    work_directory.replace(directory)
                is_finished = True
            finally:
                _remove_partial_output(directory, staging_directory)
    finally:  # after the lock file is closed, because NFS can't remove a directory with open files
        if is_finished or not any(path.stat().st_size for path in staging_directory.glob("*.tree")):
            with suppress(OSError):
                shutil.rmtree(staging_directory)
