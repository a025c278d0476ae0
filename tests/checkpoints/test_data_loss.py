"""Protection against data loss from killed processes, full disks and conflicting runs."""

import shutil

import pytest
import torch
from torch.testing import assert_close

from fairseq_syntax import InputError
from fairseq_syntax.checkpoints.serialization import read_checkpoint_state
from fairseq_syntax.fairseq_patches.resume_validation import (
    CORPUS_FINGERPRINT_KEY,
    require_same_run,
)
from fairseq_syntax.io.writing import acquire_lock
from tests.helpers.commands import (
    COLD_START_ENVIRONMENT,
    TINY_MODEL_FLAGS,
    run_cli,
    run_cli_until_file_exists,
    run_process,
)

TRAINING_FLAGS = (
    f"{TINY_MODEL_FLAGS} --max-epoch 5 --warmup-updates 5 --save-interval 2 --validate-interval 2"
).split()


def run_with_file_size_limit(max_kilobytes, *arguments):
    """Run a command that fails as on a full disk, and return the last line of standard error."""
    script = f'ulimit -f {max_kilobytes}; exec fairseq-syntax "$@"'
    process = run_process(
        "bash", "-c", script, "-", *arguments, should_succeed=False, **COLD_START_ENVIRONMENT
    )
    return process.stderr.splitlines()[-1]


def test_train_resumes_exactly_after_a_kill_and_a_full_disk(data_directory, tmp_path):
    reference_directory, resumed_directory = tmp_path / "reference", tmp_path / "resumed"
    run_cli("train", data_directory, "--save-dir", reference_directory, *TRAINING_FLAGS)
    command = "train", data_directory, "--save-dir", resumed_directory, *TRAINING_FLAGS
    with (
        run_cli_until_file_exists(resumed_directory, "checkpoint_last.pt", *command),
        pytest.raises(InputError, match="in use"),
    ):
        acquire_lock(resumed_directory / ".lock", "in use", timeout_seconds=0)
    (resumed_directory / ".checkpoint_last.pt.77.partial").write_text("left by a killed process")
    error_line = run_with_file_size_limit(500, *command)
    assert error_line.startswith(f"error: can't write {resumed_directory}/checkpoint_")
    (resumed_directory / "checkpoint_last.pt").unlink()
    assert "Loaded checkpoint" in run_cli(*command).stderr
    reference_state = torch.load(reference_directory / "checkpoint_last.pt")
    resumed_state = torch.load(resumed_directory / "checkpoint_last.pt")
    assert reference_state["extra_state"]["train_iterator"]["epoch"] == 6
    assert_close(reference_state["model"], resumed_state["model"], atol=0, rtol=0)
    assert not list(resumed_directory.glob("*.partial"))


def test_prepare_resumes_after_a_kill_and_a_full_disk(corpus_directory, data_directory, tmp_path):
    flags = "--trainpref", corpus_directory / "train", "--parser", "conllu"
    command = "prepare", *flags, "--destdir", tmp_path / "data"
    with run_cli_until_file_exists(tmp_path, ".*/data/text/train.tree", *command):
        pass
    assert run_with_file_size_limit(10, *command).startswith("error: ")
    assert not (tmp_path / "data").exists()
    assert "601 lines are already parsed" in run_cli(*command).stderr
    for path in data_directory.glob("train.*"):
        assert (tmp_path / "data" / path.name).read_bytes() == path.read_bytes()


def test_finished_run_is_not_modified_and_different_flags_are_rejected(data_directory, tmp_path):
    flags = f"{TINY_MODEL_FLAGS} --max-update 3".split()
    command = "train", data_directory, "--save-dir", tmp_path, *flags
    assert "has not learned its task: its best validation BLEU" in run_cli(*command).stderr
    checkpoint_path = tmp_path / "checkpoint_last.pt"
    checkpoint_bytes = checkpoint_path.read_bytes()
    assert "already ended" in run_cli(*command, "--log-interval", 7).stderr
    error_output = run_cli(*command, "--lr", 0.5, should_succeed=False).stderr
    assert "another recipe: it has --lr" in error_output
    assert checkpoint_path.read_bytes() == checkpoint_bytes
    run_cli(*command, "--lr", 0.5, "--max-update", 4, "--restore-file", checkpoint_path)
    assert checkpoint_path.read_bytes() != checkpoint_bytes


@pytest.mark.parametrize(
    ("section", "name"),
    [("model", "arch"), ("model", "dropout"), ("criterion", "_name"), ("common", "seed")],
)
def test_resuming_compares_each_config_section(model_directory, section, name):
    path = model_directory / "checkpoint_last.pt"
    config = read_checkpoint_state(path)["cfg"]
    config["optimization"]["max_epoch"] = config["model"].max_epoch = 999
    require_same_run(path, config, None)
    section_flags = vars(config[section]) if section == "model" else config[section]
    section_flags[name] = "other"
    with pytest.raises(InputError, match=r"another recipe.*this run has other"):
        require_same_run(path, config, None)


def test_different_corpus_with_the_same_vocabulary_is_rejected(
    data_directory, model_directory, tmp_path
):
    data_copy = shutil.copytree(data_directory, tmp_path / "data")
    for path in data_directory.glob("test.*"):
        shutil.copy(path, data_copy / path.name.replace("test", "train"))
    model_copy = shutil.copytree(model_directory, tmp_path / "model")
    state = read_checkpoint_state(model_copy / "checkpoint_last.pt")
    assert state["extra_state"][CORPUS_FINGERPRINT_KEY]
    flags = f"{TINY_MODEL_FLAGS} --syntax off".split()
    process = run_cli("train", data_copy, "--save-dir", model_copy, *flags, should_succeed=False)
    assert "trained on another corpus" in process.stderr
