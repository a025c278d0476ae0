"""The patches preserve fairseq's signatures, and have no effect outside their intended scope."""

import inspect
import logging
import sys

import pytest
import torch
from fairseq import checkpoint_utils
from fairseq.data import Dictionary, data_utils
from fairseq.file_io import PathManager
from torch.testing import assert_close

from fairseq_syntax.fairseq_patches.patching import PATCHED_FUNCTIONS
from fairseq_syntax.runtime.commands import PLUGIN_DIRECTORY
from tests.helpers.commands import TINY_MODEL_FLAGS, run_fairseq, run_process


@pytest.mark.parametrize(
    ("owner", "function_name"), PATCHED_FUNCTIONS, ids=[name for _, name in PATCHED_FUNCTIONS]
)
def test_patch_preserves_the_original_signature(owner, function_name):
    patched_function = getattr(owner, function_name)
    expected_signature = inspect.signature(patched_function.__wrapped__)
    assert inspect.signature(patched_function, follow_wrapped=False) == expected_signature


def test_patches_accept_positional_and_keyword_arguments(model_directory, tmp_path):
    batches = data_utils.batch_by_size(range(11), lambda _: 5, None, 40, None, 8)
    assert list(map(len, batches)) == [8, 3]
    assert "model" in checkpoint_utils.load_checkpoint_to_cpu(
        path=model_directory / "checkpoint_last.pt"
    )
    (tmp_path / "a").write_text("x y")
    PathManager().copy(src_path=str(tmp_path / "a"), dst_path=str(tmp_path / "b"))
    token_counts = Dictionary()._add_file_to_dictionary_single_worker(
        tmp_path / "b", str.split, "z", 0, 0
    )
    assert token_counts == dict.fromkeys("xyz", 1)


def test_importing_the_plugin_does_not_replace_the_excepthook():
    program = "import sys, fairseq_cli.train, fairseq_syntax.tasks; print(sys.excepthook)"
    assert run_process(sys.executable, "-c", program).stdout == "<built-in function excepthook>\n"


def test_fairseq_translation_task_keeps_its_default_behavior(data_directory, tmp_path):
    flags = (
        f"--arch transformer {TINY_MODEL_FLAGS} --encoder-attention-heads 2 "
        "--decoder-attention-heads 2 --optimizer adam --max-tokens 500 --store-ema "
        "--disable-validation"
    )
    command = "train", data_directory, "--save-dir", tmp_path, *flags.split()
    run_fairseq(*command, "--lr", 0.01, "--max-update", 2, task=None)
    process = run_fairseq(*command, "--lr", 0.02, "--max-update", 3, task=None)
    assert "@ 2 updates)" in process.stdout
    assert [path.name for path in tmp_path.iterdir()] == ["checkpoint_last.pt"]
    checkpoint_path = tmp_path / "checkpoint_last.pt"
    (model,), _ = checkpoint_utils.load_model_ensemble([str(checkpoint_path)])
    assert_close(model.state_dict(), torch.load(checkpoint_path)["model"])


def test_training_runs_in_one_process_are_independent(
    data_directory, tmp_path, monkeypatch, caplog
):
    """Check that run b gets its own best checkpoint and log, although it scores below run a."""
    caplog.set_level("INFO")
    with monkeypatch.context() as import_monkeypatch:
        import_monkeypatch.setattr(logging, "basicConfig", lambda **_: None)
        from fairseq_cli import train

    def run_training(run_name, flags):
        flags += (
            f" --arch syntax_transformer {TINY_MODEL_FLAGS} --optimizer adamw --max-tokens 500 "
            f"--task dependency_translation --user-dir {PLUGIN_DIRECTORY} --no-eval-bleu"
        )
        argv = ["fairseq-train", str(data_directory), "--save-dir", str(tmp_path / run_name)]
        argv += ["--log-file", str(tmp_path / f"{run_name}.log"), *flags.split()]
        monkeypatch.setattr(sys, "argv", argv)
        train.cli_main()

    run_training("a", "--lr 0.01 --max-update 5")
    run_training("a", "--lr 0.01 --max-update 9")
    first_log = (tmp_path / "a.log").read_text()
    run_training("b", "--lr 1e-9 --max-update 1")
    first_state = torch.load(tmp_path / "a/checkpoint_last.pt")
    assert first_state["optimizer_history"][-1]["num_updates"] == 9
    assert (tmp_path / "b/checkpoint_best.pt").exists()
    assert (tmp_path / "a.log").read_text() == first_log
    assert (tmp_path / "b.log").read_text().count("| loss") == 2  # training and validation
    lock_program = "import filelock, sys; filelock.FileLock(sys.argv[1]).acquire(0)"
    run_process(sys.executable, "-c", lock_program, tmp_path / "b/.lock")


@pytest.mark.parametrize(
    ("first_statement", "expected_start_method"),
    [("from fairseq_cli.train import cli_main", "fork"), ("pass", "forkserver")],
)
def test_only_fairseq_commands_use_the_fork_start_method(first_statement, expected_start_method):
    program = (
        f"{first_statement}; import fairseq_syntax.tasks, multiprocessing; "
        "print(multiprocessing.get_start_method())"
    )
    assert run_process(sys.executable, "-c", program).stdout.strip() == expected_start_method
