import io
import json
import re
import shlex
import shutil
import sys
import tarfile
import zipfile
from dataclasses import replace

import pytest
from fairseq import options

from fairseq_syntax.checkpoints.manifest import Manifest
from fairseq_syntax.recipes.command import build_training_command
from fairseq_syntax.runtime.commands import get_task_flags
from tests.helpers.commands import ROOT, TINY_MODEL_FLAGS, read_file_lines, run_process
from tests.helpers.server import serve_directory

EXAMPLE_DIRECTORY = ROOT / "examples" / "mn_zh"


@pytest.mark.parametrize("script_name", ["paper.sh", "ours.sh"])
def test_example_script_trains_translates_and_scores(corpus_directory, tmp_path, script_name):
    output_directory = tmp_path / "my run"
    process = run_process(
        EXAMPLE_DIRECTORY / script_name,
        corpus_directory,
        output_directory,
        *TINY_MODEL_FLAGS.split(),
        "--max-update",
        2,
        PARSER="conllu",
    )
    assert len(read_file_lines(output_directory / "test.zh")) == 45
    assert "char BLEU" in process.stdout


@pytest.mark.parametrize(
    ("script_name", "recipe_name"), [("paper.sh", "paper"), ("ours.sh", "default")]
)
def test_example_script_flags_equal_recipe_flags(
    data_directory, tmp_path, script_name, recipe_name
):
    data_copy_directory = shutil.copytree(data_directory, tmp_path / "data")
    manifest = Manifest.read_optional(data_copy_directory)
    replace(manifest, train_tokens=150_000, train_pairs=12_000).write(data_copy_directory)
    script_text = (EXAMPLE_DIRECTORY / script_name).read_text().replace("\\\n", "")
    script_text = script_text.replace("$output_directory", str(tmp_path))
    script_arguments = shlex.split(
        re.search(r'^fairseq-train (.*) "\$@"', script_text, re.MULTILINE)[1]
    )
    script_arguments[1:2] = get_task_flags("dependency_translation")
    expected_arguments = build_training_command(
        data_copy_directory, tmp_path / "model", recipe_name, []
    ).arguments
    script_flags, expected_flags = (
        options.parse_args_and_arch(options.get_training_parser(), arguments)
        for arguments in (script_arguments, expected_arguments)
    )
    assert vars(script_flags) == vars(expected_flags)


@pytest.fixture
def massive_archive(tmp_path):
    """A small archive with the directory structure and record format of MASSIVE."""
    partitions = ["train", "dev", "test", "test"]
    utterances_by_locale = {
        "mn-MN": ["ном", "ус", "цай", "ном"],
        "zh-CN": list("书水茶本"),
        "en-US": list("abcd"),
    }
    path = tmp_path / "amazon-massive-dataset-1.0.tar.gz"
    with tarfile.open(path, "w:gz") as archive:
        for locale, utterances in utterances_by_locale.items():
            rows = [
                json.dumps({"id": str(index), "partition": partitions[index], "utt": utterance})
                for index, utterance in enumerate(utterances)
            ]
            content = "\n".join(rows[::-1] if locale == "zh-CN" else rows).encode()
            member = tarfile.TarInfo(f"1.0/data/{locale}.jsonl")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return path


def run_download_script(corpus_name, *arguments, should_succeed=True):
    script_path = EXAMPLE_DIRECTORY / f"download_{corpus_name}.py"
    return run_process(
        sys.executable, script_path, *arguments, should_succeed=should_succeed, no_proxy="127.0.0.1"
    )


def read_pairs(directory, split):
    source_lines = read_file_lines(directory / f"{split}.mn")
    target_lines = read_file_lines(directory / f"{split}.zh")
    return list(zip(source_lines, target_lines, strict=True))


def write_mtnls_archive(directory, rows):
    with zipfile.ZipFile(directory / "data.zip", "w") as archive:
        archive.writestr("data/zh_mn_train.json", "\ufeff" + json.dumps(rows))


def test_massive_is_joined_by_id_and_test_split_excludes_training_sources(
    massive_archive, tmp_path
):
    run_download_script("massive", tmp_path / "corpus", "--from", tmp_path)
    assert {path.name: read_file_lines(path) for path in (tmp_path / "corpus").iterdir()} == {
        "train.mn": ["ном"],
        "valid.mn": ["ус"],
        "test.mn": ["цай"],
        "train.zh": ["书"],
        "valid.zh": ["水"],
        "test.zh": ["茶"],
    }


@pytest.mark.parametrize("corpus_name", ["massive", "mtnls"])
def test_failed_download_leaves_no_output_directory(massive_archive, tmp_path, corpus_name):
    massive_archive.write_bytes(massive_archive.read_bytes()[:150])
    (tmp_path / "data.zip").write_text("<html>")
    with serve_directory(tmp_path) as url:
        for flags, expected_message in (
            (("--url", f"{url}/absent"), "404"),
            (("--from", url), "its SHA-256 is"),
            (("--from", tmp_path), f"can't read {tmp_path}"),
        ):
            process = run_download_script(
                corpus_name, tmp_path / "corpus", *flags, should_succeed=False
            )
            assert expected_message in process.stderr
    assert not list(tmp_path.glob("*corpus*"))


def test_mtnls_splits_have_no_duplicate_or_empty_sentences(tmp_path):
    rows = [{"mn": f"ᠨᠣᠮ\u202fᠤᠨ \n {index}", "zh": f"书{index}"} for index in range(100)]
    write_mtnls_archive(tmp_path, [*rows, {"mn": "ᠤᠰᠤ", "zh": "书7"}, {"mn": " ", "zh": "水"}])
    process = run_download_script("mtnls", tmp_path / "out", "--from", tmp_path)
    assert "CC BY-NC 4.0" in process.stderr
    splits = [read_pairs(tmp_path / "out", split) for split in ("train", "valid", "test")]
    assert all(splits) and len(splits[0]) > 70
    all_pairs = sorted(pair for split in splits for pair in split)
    assert all_pairs == sorted((f"ᠨᠣᠮ\u202fᠤᠨ {index}", f"书{index}") for index in range(100))


def test_mtnls_script_runs_end_to_end_and_rerun_skips_training(corpus_directory, tmp_path):
    pairs = read_pairs(corpus_directory, "train")
    write_mtnls_archive(tmp_path, [{"mn": source, "zh": target} for source, target in pairs])
    command = (
        EXAMPLE_DIRECTORY / "mtnls.sh",
        tmp_path / "my run",
        *TINY_MODEL_FLAGS.split(),
        "--max-update",
        2,
    )
    first_run = run_process(*command, "--from", tmp_path)
    assert first_run.stdout.startswith("char BLEU\t")
    assert len(read_file_lines(tmp_path / "my run/test.zh")) == len(
        read_file_lines(tmp_path / "my run/corpus/test.mn")
    )
    (tmp_path / "data.zip").unlink()
    second_run = run_process(*command, "--from", tmp_path)
    assert "already ended" in second_run.stderr and second_run.stdout == first_run.stdout
