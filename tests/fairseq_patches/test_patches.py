"""Regression tests for the fairseq defects that the patches work around."""

import errno
import shutil
import sys
from argparse import Namespace
from inspect import unwrap

import numpy as np
import pytest
import torch
from fairseq import binarizer, checkpoint_utils, utils
from fairseq.data import Dictionary, data_utils
from fairseq.file_io import PathManager
from fairseq.optim.adam import Adam
from torch.testing import assert_close

from fairseq_syntax import InputError, Translator
from fairseq_syntax.fairseq_patches.patching import active_run
from tests.helpers.commands import (
    TINY_MODEL_FLAGS,
    parse_generated_lines,
    parse_log_records,
    run_fairseq,
    run_process,
)
from tests.helpers.models import create_dictionary


def build_batches(batch_by_size, lengths, max_tokens):
    lengths = np.array(lengths, dtype=np.int64)
    batches = batch_by_size(
        np.arange(len(lengths)),
        lengths.__getitem__,
        num_tokens_vec=lengths,
        max_tokens=max_tokens,
        required_batch_size_multiple=8,
    )
    return [batch.tolist() for batch in batches]


def test_last_partial_batch_is_kept():
    assert build_batches(data_utils.batch_by_size.__wrapped__, [5] * 11, 40) == [list(range(8))]
    assert build_batches(data_utils.batch_by_size, [5] * 11, 40) == [list(range(8)), [8, 9, 10]]


class PicklePayload:
    """An object that creates the file `marker_path` when it is unpickled."""

    def __init__(self, marker_path):
        self.marker_path = marker_path

    def __reduce__(self):
        return open, (str(self.marker_path), "w")


@pytest.mark.parametrize(
    "payload_location",
    ["pickle", "arch", "softmax", "xformers", "betas", "criterion", "task", "legacy args"],
)
def test_loading_a_checkpoint_executes_no_code(
    data_directory, model_directory, tmp_path, payload_location
):
    marker_path, checkpoint_path = tmp_path / "marker", tmp_path / "untrusted.pt"
    payload_code = f"open({str(marker_path)!r}, 'w') and [1]"
    state = torch.load(model_directory / "checkpoint_best.pt")
    config = state["cfg"]
    if payload_location == "pickle":
        state["extra"] = PicklePayload(marker_path)
    elif payload_location == "arch":
        config["model"] = Namespace(_name="fconv", arch="fconv", encoder_layers=payload_code)
    elif payload_location == "softmax":
        vars(config["model"]).update(_name="transformer", adaptive_softmax_cutoff=payload_code)
    elif payload_location == "xformers":
        vars(config["model"]).update(_name="transformer", encoder_xformers_att_config=payload_code)
    elif payload_location == "betas":
        config["optimizer"]["adam_betas"] = payload_code
    elif payload_location == "criterion":
        config["criterion"] = {"_name": "ctc", "wer_args": payload_code}
    elif payload_location == "task":
        config["task"]["task"] = "audio_finetuning"
    else:
        state["args"] = Namespace(arch="fconv", encoder_layers=payload_code)
    torch.save(state, checkpoint_path)
    with pytest.raises(InputError, match=r"untrusted\.pt"):
        checkpoint_utils.load_model_ensemble_and_task([str(checkpoint_path)])
    with pytest.raises(InputError, match=r"untrusted\.pt"):
        Translator.load(model_directory, checkpoint_path)
    if payload_location in ("pickle", "xformers"):
        environment = {"TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD": "1"}  # fairseq's users often set this
        command = "generate", data_directory, "--path", checkpoint_path
        assert "untrusted.pt" in run_fairseq(*command, should_succeed=False, **environment).stderr
    assert not marker_path.exists()


@pytest.mark.parametrize("byte_count", [0, 1000, 100_000])
def test_truncated_checkpoint_is_rejected(model_directory, tmp_path, byte_count):
    checkpoint_bytes = (model_directory / "checkpoint_best.pt").read_bytes()
    (tmp_path / "truncated.pt").write_bytes(checkpoint_bytes[:byte_count])
    with pytest.raises(InputError, match=r"truncated\.pt"):
        checkpoint_utils.load_checkpoint_to_cpu(str(tmp_path / "truncated.pt"))


def test_checkpoint_loads_without_its_pretrained_embedding_file(model_directory, tmp_path):
    state = torch.load(model_directory / "checkpoint_best.pt")
    state["cfg"]["model"].encoder_embed_path = str(tmp_path / "missing.vec")
    torch.save(state, tmp_path / "checkpoint.pt")
    (model,), _ = checkpoint_utils.load_model_ensemble([str(tmp_path / "checkpoint.pt")])
    assert_close(model.state_dict(), state["model"])


def test_failed_copy_leaves_the_last_checkpoint_intact(tmp_path, monkeypatch):
    def write_partial_copy(_, destination_path):
        destination_path.write_text("ne")
        raise OSError(errno.ENOSPC, "disk full")

    monkeypatch.setattr(active_run, "_trainer_ref", object)
    (tmp_path / "last").write_text("old")
    monkeypatch.setattr(shutil, "copyfile", write_partial_copy)
    with pytest.raises(InputError, match="last: disk full"):
        PathManager.copy(str(tmp_path / "best"), str(tmp_path / "last"), overwrite=True)
    assert (tmp_path / "last").read_text() == "old"


def test_resuming_restores_the_plateau_schedule_and_early_stopping(data_directory, tmp_path):
    # The learning rate is too low to improve accuracy, so it is halved every second epoch, and
    # early stopping ends the run after epoch 6.
    flags = (
        f"--arch syntax_transformer {TINY_MODEL_FLAGS} --train-subset test --max-tokens 2000 "
        "--optimizer adamw --lr 1e-7 --lr-scheduler reduce_lr_on_plateau --lr-shrink 0.5 "
        "--lr-patience 1 --best-checkpoint-metric accuracy --maximize-best-checkpoint-metric "
        "--patience 5 --log-format json --no-epoch-checkpoints --no-eval-bleu"
    ).split()

    def collect_learning_rates(save_directory, *max_epochs):
        """Train up to each of `max_epochs` in turn, and return each epoch's learning rate."""
        command = "train", data_directory, *flags, "--save-dir", save_directory
        logs = [run_fairseq(*command, "--max-epoch", max_epoch).stdout for max_epoch in max_epochs]
        return [record["lr"] for log in logs for record in parse_log_records(log, "train")]

    expected_rates = [1e-7, 1e-7, 1e-7, 5e-8, 5e-8, 2.5e-8]
    assert collect_learning_rates(tmp_path / "uninterrupted", 20) == expected_rates
    assert collect_learning_rates(tmp_path / "resumed", 3, 20) == expected_rates


def test_successful_training_prints_no_warnings(training_run):
    _, process = training_run
    assert "Warning" not in process.stderr
    assert "has not learned" not in process.stderr


def test_interactive_strips_a_bom_and_does_not_split_lines_at_a_lone_cr(
    model_directory, translator, tmp_path
):
    (tmp_path / "input").write_bytes("\ufeffᠪᠢ ᠴᠠᠢ\rᠤᠤᠭᠤᠪᠠ᠃\nᠴᠢ ᠨᠣᠮ ᠦᠵᠡᠪᠡ᠃\n".encode())
    flags = "--path", model_directory / "checkpoint_best.pt", "--input", tmp_path / "input"
    process = run_fairseq("interactive", model_directory, *flags)
    assert parse_generated_lines(process.stdout, "D") == translator.translate(
        ["ᠪᠢ ᠴᠠᠢ ᠤᠤᠭᠤᠪᠠ᠃", "ᠴᠢ ᠨᠣᠮ ᠦᠵᠡᠪᠡ᠃"]
    )


def test_interactive_without_the_plugin_task_is_rejected(data_directory, model_directory):
    command = "interactive", data_directory, "--path", model_directory / "checkpoint_best.pt"
    process = run_fairseq(*command, task=None, stdin="ᠪᠢ\n", should_succeed=False)
    assert "add --task dependency_translation" in process.stderr


def test_package_imports_are_lazy_and_add_no_logging_handler():
    program = (
        "import logging, sys, fairseq_syntax.cli.main\n"
        "assert 'torch' not in sys.modules\n"
        "from fairseq_syntax import Translator\n"
        "assert 'fairseq' not in sys.modules\n"
        "import fairseq_syntax.tasks\n"
        "from fairseq.models import ARCH_MODEL_REGISTRY\n"
        "print(logging.root.handlers, 'syntax_transformer' in ARCH_MODEL_REGISTRY)"
    )
    assert run_process(sys.executable, "-c", program).stdout == "[] True\n"


@pytest.mark.parametrize("line", ["", "t1 t2\tt1\n", "t1 unseen t3"])
def test_patched_binarizer_and_token_counter_equal_the_originals(line, tmp_path):
    line_binarizer = binarizer.VocabularyDatasetBinarizer(create_dictionary(10))
    binarize_line = type(line_binarizer).binarize_line
    actual_summary, expected_summary = binarizer.BinarizeSummary(), binarizer.BinarizeSummary()
    assert_close(
        binarize_line(line_binarizer, line, actual_summary),
        binarize_line.__wrapped__(line_binarizer, line, expected_summary),
    )
    for field_name in ("num_seq", "num_tok", "num_replaced"):
        assert getattr(actual_summary, field_name) == getattr(expected_summary, field_name)

    (tmp_path / "text").write_text(line)
    count_tokens = Dictionary._add_file_to_dictionary_single_worker
    arguments = str(tmp_path / "text"), str.split, "</s>", 0, 0
    assert count_tokens(*arguments) == count_tokens.__wrapped__(*arguments)


def test_patched_alignment_parser_equals_the_original():
    for line in ("\n", "1-2 30-0\n"):
        assert_close(utils.parse_alignment(line), utils.parse_alignment.__wrapped__(line))
    with pytest.raises(InputError, match="pairs"):
        utils.parse_alignment("1-2 3")


def test_fused_adam_equals_fairseq_adam(monkeypatch):
    monkeypatch.setattr(active_run, "_trainer_ref", object)

    def run_adam_steps(step_function):
        torch.manual_seed(0)
        parameters = [torch.nn.Parameter(torch.randn(5, 40)) for _ in range(2)]
        optimizer = Adam(parameters, lr=0.1, betas=(0.9, 0.98), eps=0.1, weight_decay=0.2)
        for _ in range(6):
            for parameter in parameters:
                parameter.grad = torch.randn_like(parameter)
            step_function(optimizer)
        return parameters, optimizer.state_dict()["state"]

    assert_close(run_adam_steps(Adam.step), run_adam_steps(unwrap(Adam.step)))
