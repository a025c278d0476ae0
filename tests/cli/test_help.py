"""The ``--help`` output lists the plugin's model and task flags."""

import re

import pytest

from tests.helpers.commands import run_cli, run_fairseq

MODEL_FLAGS = {"--m-unit", "--syntax", "--mmhdpa", "--no-mmhdpa"}
TASK_FLAGS = {"--aligned-start", "--piece-sampling", "--plain-layers", "--precision"}


def extract_flags(help_text):
    return set(re.findall(r"(?m)^  (--[\w-]+)", help_text))


def test_train_help_lists_model_and_task_flags():
    help_text = run_cli("train", "--help").stdout
    assert MODEL_FLAGS | TASK_FLAGS | {"--recipe", "--user-dir"} <= extract_flags(help_text)
    assert "syntax_transformer_enc_dec_ez" in help_text


@pytest.mark.parametrize("task", [None, "dependency_translation"])
def test_fairseq_train_help_lists_model_and_task_flags(task):
    help_text = run_fairseq("train", "--arch", "syntax_transformer", "--help", task=task).stdout
    assert MODEL_FLAGS | TASK_FLAGS | {"--encoder-layers", "--lr"} <= extract_flags(help_text)


@pytest.mark.parametrize(
    ("tool", "arguments", "task", "expected_flag"),
    [
        ("train", ["--arch", "conversion_lstm"], None, "--lstm-units"),
        ("train", ["--arch", "lstm", "--optimizer", "adamw"], None, "--amsgrad"),
        ("train", [], None, "--max-epoch"),
        ("generate", [], "dependency_translation", "--plain-layers"),
    ],
)
def test_help_lists_the_flags_of_the_selected_components(tool, arguments, task, expected_flag):
    assert expected_flag in extract_flags(run_fairseq(tool, "-h", *arguments, task=task).stdout)
