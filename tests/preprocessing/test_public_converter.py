import re

import pytest

from fairseq_syntax import Converter
from fairseq_syntax.demo import synthetic_lexicon
from fairseq_syntax.preprocessing.public_converter import KHUDAM, LYRICS
from tests.helpers.commands import TINY_MODEL_FLAGS, run_cli
from tests.helpers.public_files import write_public_files
from tests.helpers.server import serve_directory


def test_converter_is_built_from_local_files_and_hash_mismatch_is_rejected(tmp_path):
    entries = synthetic_lexicon.generate_entries(100)
    write_public_files(tmp_path, entries)
    command = (
        "get-converter",
        "--out",
        tmp_path / "my model",
        *TINY_MODEL_FLAGS.split(),
        "--max-epoch",
        1,
    )
    with serve_directory(tmp_path) as url:
        not_found_process = run_cli(
            *command, "--from", f"{url}/absent", no_proxy="127.0.0.1", should_succeed=False
        )
        hash_mismatch_process = run_cli(
            *command, "--from", url, no_proxy="127.0.0.1", should_succeed=False
        )
    assert "lyrics.txt.gz: its SHA-256 is" in hash_mismatch_process.stderr
    local_process = run_cli(*command, "--from", tmp_path)
    assert "404" in not_found_process.stderr
    assert "CC BY-SA 4.0" in local_process.stderr
    assert "no licence" in (tmp_path / "my model/SOURCES.txt").read_text()
    converted_words = Converter.load(tmp_path / "my model").convert(
        [*(entry.cyrillic for entry in entries), "усаар"], "traditional"
    )
    assert converted_words == [*(entry.traditional for entry in entries), "ᠤᠰᠤ\u202fᠪᠠᠷ"]


@pytest.mark.parametrize("dataset", [KHUDAM, LYRICS])
def test_dataset_url_is_pinned_to_a_commit(dataset):
    assert re.search(r"/[0-9a-f]{40}\b", dataset.file.url)


@pytest.mark.parametrize("file_name", ["khudam-main.tar.gz", "lyrics.txt.gz"])
@pytest.mark.parametrize("defect", ["missing", "replaced", "truncated"])
def test_missing_or_corrupt_file_is_reported_with_its_url(tmp_path, file_name, defect):
    write_public_files(tmp_path, synthetic_lexicon.generate_entries(5))
    path = tmp_path / file_name
    if defect == "missing":
        path.unlink()
    else:
        path.write_bytes(path.read_bytes()[:30] if defect == "truncated" else b"<html>")
    stderr = run_cli(
        "get-converter", "--out", tmp_path / "model", "--from", tmp_path, should_succeed=False
    ).stderr
    assert f"can't read {path}" in stderr
    assert "Save https://" in stderr
    assert not (tmp_path / "model").exists()
