"""Backward compatibility with the directories of each format version, made from synthetic text."""

import shutil

import pytest

from fairseq_syntax import Converter, Translator
from fairseq_syntax.checkpoints.manifest import FORMAT_VERSION
from fairseq_syntax.checkpoints.serialization import read_checkpoint_state
from tests.helpers.commands import ROOT, parse_generated_lines, read_file_lines, run_fairseq

FORMATS_DIRECTORY = ROOT / "tests" / "formats"
parametrize_versions = pytest.mark.parametrize(
    "version_directory", sorted(FORMATS_DIRECTORY.iterdir()), ids=lambda path: path.name
)


def test_current_format_version_has_a_fixture():
    assert (FORMATS_DIRECTORY / str(FORMAT_VERSION)).is_dir()


@parametrize_versions
def test_stored_models_translate_and_convert(version_directory):
    translator = Translator.load(version_directory / "model", precision="fp32")
    assert translator.translate(["ᠡᠮᠴᠢ ᠨᠣᠮ ᠤᠩᠰᠢᠪᠠ᠃"]) == ["医生读了书。"]
    converter = Converter.load(version_directory / "converter", precision="fp32")
    assert converter.guess(["тулын"], "traditional") == ["ᠲᠤᠯ\u202fᠤᠨ"]
    assert converter.convert(["ᠯᠠᠳ\u202fᠠᠴᠠ"], "cyrillic") == ["Ладаас"]


@parametrize_versions
def test_fairseq_generate_reads_stored_directories(version_directory):
    flags = "--path", version_directory / "model/checkpoint_last.pt", "--gen-subset", "valid"
    process = run_fairseq("generate", version_directory / "data", *flags, "--precision", "fp32")
    references = read_file_lines(version_directory / "data/text/valid.zh")
    expected_lines = [line.replace(" ", "") for line in references]
    assert parse_generated_lines(process.stdout, "D") == expected_lines


@parametrize_versions
@pytest.mark.parametrize(
    ("data_name", "model_name", "task", "arch"),
    [
        ("data", "model", "dependency_translation", "syntax_transformer --syntax bias"),
        ("lexicon", "converter", "script_conversion", "conversion_transformer --lexicon-hints 1"),
    ],
)
def test_training_resumes_from_stored_checkpoints(
    version_directory, tmp_path, data_name, model_name, task, arch
):
    model_copy = shutil.copytree(version_directory / model_name, tmp_path / model_name)
    flags = (
        f"--arch {arch} --encoder-layers 1 --decoder-layers 1 --encoder-embed-dim 16 "
        "--encoder-ffn-embed-dim 16 --dropout 0 --attention-dropout 0 --activation-dropout 0 "
        "--optimizer adamw --lr 0.02 --max-tokens 4000 --max-epoch 151 --disable-validation"
    )
    process = run_fairseq(
        "train", version_directory / data_name, "--save-dir", model_copy, *flags.split(), task=task
    )
    assert "(epoch 151 @ 150 updates)" in process.stdout
    state = read_checkpoint_state(model_copy / "checkpoint_last.pt")
    assert state["optimizer_history"][-1]["num_updates"] == 151
