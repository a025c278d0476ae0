"""Tests that the kernels never replace layers that a user has modified."""

import json

import pytest

from fairseq_syntax import Converter, InputError, Translator
from fairseq_syntax.checkpoints.history import read_history
from fairseq_syntax.checkpoints.serialization import read_checkpoint
from fairseq_syntax.modules import attention
from fairseq_syntax.runtime.commands import PLUGIN_DIRECTORY
from tests.helpers.commands import (
    TINY_MODEL_FLAGS,
    parse_generated_lines,
    read_file_lines,
    run_cli,
    run_fairseq,
    run_process,
)
from tests.helpers.user_plugin import write_user_plugin

SHORT_TRAINING_FLAGS = f"{TINY_MODEL_FLAGS} --max-update 3 --no-eval-bleu".split()
NO_DROPOUT_FLAGS = "--dropout", 0, "--attention-dropout", 0, "--activation-dropout", 0
EDITED_FORMULA_PLUGIN = """
from fairseq_syntax.modules import attention
original_formula = attention.attention_weights
attention.attention_weights = lambda query, key, m, bias: original_formula(query * 0, key, m, bias)
"""
EDITED_LAYER_PLUGIN = """
from fairseq_syntax.modules.layers import Residual
Residual.forward = lambda *_: exit("the edited layer ran")
"""


@pytest.fixture
def formula_calls(monkeypatch):
    """Return a list that gets one entry for each call of `attention_weights`."""
    recorded_calls, original_formula = [], attention.attention_weights

    def record_call(*inputs):
        recorded_calls.append(None)
        return original_formula(*inputs)

    monkeypatch.setattr(attention, "attention_weights", record_call)
    return recorded_calls


def test_plain_layers_call_the_formula_and_give_identical_translations(
    model_directory, corpus_directory, formula_calls
):
    sources = read_file_lines(corpus_directory / "test.mn")
    fast_translator = Translator.load(model_directory, precision="fp32")
    plain_translator = Translator.load(model_directory, plain_layers=True)
    formula_calls.clear()
    expected = fast_translator.translate(sources)
    assert not formula_calls
    assert plain_translator.translate(sources) == expected
    assert formula_calls


def test_converter_accepts_plain_layers(converter_directory, formula_calls):
    converter = Converter.load(converter_directory, plain_layers=True)
    formula_calls.clear()
    assert converter.guess(["ном"], "traditional")[0]
    assert formula_calls


def test_plain_layer_training_has_equal_loss_and_persists_the_flag(
    data_directory, corpus_directory, tmp_path, formula_calls
):
    fast_directory, plain_directory = tmp_path / "fast", tmp_path / "plain"
    flags = *SHORT_TRAINING_FLAGS, *NO_DROPOUT_FLAGS, "--autocast", "off"
    run_cli("train", data_directory, "--save-dir", fast_directory, *flags)
    run_cli("train", data_directory, "--save-dir", plain_directory, *flags, "--plain-layers")
    fast_losses, plain_losses = (
        [record["loss"] for record in read_history(directory)]
        for directory in (fast_directory, plain_directory)
    )
    assert plain_losses == pytest.approx(fast_losses, abs=0.002)
    translator = Translator.load(plain_directory)
    formula_calls.clear()
    translator.translate(read_file_lines(corpus_directory / "test.mn")[:1])
    assert formula_calls
    resume_process = run_cli(
        "train", data_directory, "--save-dir", plain_directory, *flags, should_succeed=False
    )
    assert "it has --plain-layers True" in resume_process.stderr


@pytest.mark.parametrize("command", ["train", "generate"])
def test_plain_layers_flag_runs_an_edited_layer(data_directory, model_directory, tmp_path, command):
    plugin_directory = write_user_plugin(tmp_path / "edit", EDITED_LAYER_PLUGIN)
    user_flags = "--user-dir", plugin_directory, "--plain-layers"
    if command == "train":
        flags = "--save-dir", tmp_path / "model", *SHORT_TRAINING_FLAGS, *user_flags
        process = run_cli("train", data_directory, *flags, should_succeed=False)
    else:
        flags = "--path", model_directory / "checkpoint_best.pt", *user_flags
        process = run_fairseq("generate", data_directory, *flags, should_succeed=False)
    assert "the edited layer ran" in process.stderr


def test_edited_formula_is_used_without_plain_layers_flag(
    data_directory, model_directory, corpus_directory, tmp_path, translator
):
    user_flags = "--user-dir", write_user_plugin(tmp_path / "edit", EDITED_FORMULA_PLUGIN)
    source_path = corpus_directory / "test.mn"
    process = run_cli("translate", model_directory, source_path, *user_flags)
    assert process.stdout.splitlines() != translator.translate(read_file_lines(source_path))
    assert "attention_weights is edited" in process.stderr
    generate_command = "generate", data_directory, "--path", model_directory / "checkpoint_best.pt"
    edited_output = run_fairseq(*generate_command, *user_flags).stdout
    original_output = run_fairseq(*generate_command).stdout
    assert parse_generated_lines(edited_output, "D") != parse_generated_lines(original_output, "D")

    save_directory = tmp_path / "model"
    run_cli(
        "train", data_directory, "--save-dir", save_directory, *SHORT_TRAINING_FLAGS, *user_flags
    )
    with pytest.raises(InputError, match="trained with an edited attention_weights"):
        Translator.load(save_directory)
    run_cli("translate", save_directory, *user_flags, stdin="ᠪᠢ")


def test_hydra_training_saves_plain_layers_flag(data_directory, tmp_path):
    config = {
        "common": {"user_dir": str(PLUGIN_DIRECTORY)},
        "task": {
            "_name": "dependency_translation",
            "data": str(data_directory),
            "plain_layers": True,
        },
        "model": {"_name": "syntax_transformer", "encoder_layers": 1, "encoder_embed_dim": 16},
        "criterion": {"_name": "cross_entropy"},
        "optimizer": {"_name": "adamw"},
        "lr_scheduler": {"_name": "fixed"},
        "optimization": {"max_update": 1},
        "dataset": {"max_tokens": 500, "disable_validation": True, "num_workers": 0},
        "checkpoint": {"save_dir": str(tmp_path / "model")},
    }
    (tmp_path / "run.yaml").write_text(json.dumps(config))
    run_process(
        "fairseq-hydra-train", "--config-dir", tmp_path, "--config-name", "run", cwd=tmp_path
    )
    assert read_checkpoint(tmp_path / "model/checkpoint_last.pt").flags.plain_layers
