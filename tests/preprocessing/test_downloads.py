import hashlib

import pytest

from fairseq_syntax import InputError
from fairseq_syntax.preprocessing.downloads import PinnedFile
from tests.helpers.server import serve_directory


def test_hash_mismatch_rejects_download_and_warns_for_local_file(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    served_directory = tmp_path / "public"
    served_directory.mkdir()
    (served_directory / "file").write_bytes(b"pinned")
    with serve_directory(served_directory) as url:
        pinned_file = PinnedFile("file", f"{url}/file", hashlib.sha256(b"pinned").hexdigest())
        assert pinned_file.fetch(pinned_file.get_location(None), tmp_path).read_bytes() == b"pinned"
        (served_directory / "file").write_bytes(b"changed")
        with pytest.raises(InputError, match=f"its SHA-256 is .*{pinned_file.sha256}"):
            pinned_file.fetch(pinned_file.get_location(url), tmp_path)
        with pytest.raises(InputError, match="404"):
            pinned_file.fetch(pinned_file.get_location(f"{url}/absent"), tmp_path)
    assert not caplog.text
    assert (
        pinned_file.fetch(pinned_file.get_location(str(served_directory)), tmp_path)
        == served_directory / "file"
    )
    assert "may differ from the manual's" in caplog.text
