import os
import shutil
from pathlib import Path

import psutil
import pytest

from fairseq_syntax import InputError
from fairseq_syntax.checkpoints.paths import MANIFEST_FILE
from fairseq_syntax.checkpoints.staging import stage_directory
from tests.helpers.commands import run_process

FILE_NAMES = "a", MANIFEST_FILE, "z"


def build_directory(directory):
    with stage_directory(directory) as (work_directory, _):
        for name in FILE_NAMES:
            (work_directory / name).touch()


def test_no_file_is_open_when_the_staging_directory_is_removed(tmp_path, monkeypatch):
    """NFS renames an open file instead of deleting it, so its directory can't be removed."""
    original_rmtree, open_files = shutil.rmtree, []

    def record_and_remove(path, **kwargs):
        open_files.extend(
            file for file in psutil.Process().open_files() if Path(file.path).is_relative_to(path)
        )
        original_rmtree(path, **kwargs)

    monkeypatch.setattr(shutil, "rmtree", record_and_remove)
    build_directory(tmp_path / "data")
    assert (open_files, os.listdir(tmp_path)) == ([], ["data"])


def test_mount_point_is_filled_without_modifying_its_parent(tmp_path):
    mount_point = tmp_path / "disk"
    (mount_point / "lost+found").mkdir(parents=True)
    inode, parent_mtime = mount_point.stat().st_ino, tmp_path.stat().st_mtime_ns
    build_directory(mount_point)
    assert (mount_point.stat().st_ino, tmp_path.stat().st_mtime_ns) == (inode, parent_mtime)
    assert set(os.listdir(mount_point)) == {*FILE_NAMES, "lost+found"}
    with pytest.raises(InputError, match="already exists"):
        build_directory(mount_point)


def test_prepare_writes_into_the_working_directory_of_the_shell(corpus_directory, tmp_path):
    script = 'fairseq-syntax prepare --trainpref "$1" --parser none --destdir . && ls'
    process = run_process("sh", "-c", script, "-", corpus_directory / "test", cwd=tmp_path)
    assert MANIFEST_FILE in process.stdout


def test_files_of_an_interrupted_move_are_removed(tmp_path):
    for name in ("a", ".partial/moving/a", f".partial/data/{MANIFEST_FILE}"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("stale")
    build_directory(tmp_path)
    content_by_name = {path.name: path.read_text() for path in tmp_path.iterdir()}
    assert content_by_name == dict.fromkeys(FILE_NAMES, "")
