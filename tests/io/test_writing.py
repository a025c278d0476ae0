import pytest

from fairseq_syntax.io.writing import atomic_write


def test_failed_write_preserves_the_old_file_and_removes_the_temporary_file(tmp_path):
    (tmp_path / "file").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_write(tmp_path / "file") as temporary_path:
        temporary_path.write_text("new")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
