"""Every checkpoint trained with the plugin loads, and an untrusted checkpoint executes no code."""

import ast
import re
import shutil
from argparse import Namespace
from pathlib import Path

import fairseq
import numpy as np
import pytest
import torch
from fairseq import checkpoint_utils
from fairseq.data import Dictionary
from fairseq.models import ARCH_CONFIG_REGISTRY
from omegaconf import OmegaConf
from torch.testing import assert_close

from fairseq_syntax import InputError, Translator
from fairseq_syntax.checkpoints.config_validation import EVALUATED_SETTING_NAME, find_unsafe_setting
from fairseq_syntax.checkpoints.serialization import read_checkpoint_state
from fairseq_syntax.fairseq_patches.loading import require_loadable_checkpoints
from fairseq_syntax.models.config import validate_model_flags
from fairseq_syntax.runtime.commands import PLUGIN_DIRECTORY
from tests.helpers.commands import (
    TINY_MODEL_FLAGS,
    parse_generated_lines,
    read_file_lines,
    run_cli,
    run_fairseq,
    run_process,
)

TRAINING_FLAGS = "--optimizer adam --lr 0.01 --max-tokens 500 --no-epoch-checkpoints"
EVAL_FUNCTION_NAMES = {"eval", "eval_str_list", "eval_str_dict", "eval_bool"}


def test_every_setting_that_fairseq_evaluates_is_checked():
    evaluated_names = set()
    for path in Path(fairseq.__file__).parent.rglob("*.py"):
        source_code = path.read_text("utf-8")
        has_eval_call = any(f"{name}(" in source_code for name in EVAL_FUNCTION_NAMES)
        if "examples" in path.parts or not has_eval_call:
            continue
        for node in ast.walk(ast.parse(source_code)):
            if isinstance(node, ast.Call) and node.args:
                callee = ast.unparse(node.func)
                is_edit_distance = re.search(r"\bed", callee)  # `editdistance.eval` or `ed.eval`
                if callee.split(".")[-1] in EVAL_FUNCTION_NAMES and not is_edit_distance:
                    evaluated_names.add(ast.unparse(node.args[0]).split(".")[-1])
    assert len(evaluated_names) > 25
    unchecked_names = {
        name for name in evaluated_names if not EVALUATED_SETTING_NAME.fullmatch(name)
    }
    # These are the parameters of fairseq's eval helpers, and the data files of a speech task.
    assert unchecked_names == {"x", "uf", "strip()"}


def test_defaults_of_every_text_architecture_are_safe():
    unsafe_settings = []
    for arch, set_arch_defaults in ARCH_CONFIG_REGISTRY.items():
        if arch.startswith(("fconv", "lstm", "lightconv", "transformer", "bart", "nonauto")):
            flags = Namespace(attention_dropout=0)
            set_arch_defaults(flags)
            unsafe_settings.append(find_unsafe_setting(flags))
    assert len(unsafe_settings) > 50
    assert set(unsafe_settings) == {None}


@pytest.mark.parametrize(
    "config",
    [
        {"model": Namespace(decoder_attention=b"print(1)")},
        {"model": {"nested": [{"conv_feature_layers": "[().__class__]"}]}},
        {"model": {"encoder_layers": "${task.innocent}"}},
        {"model": "${oc.create:'{_name: fconv}'}"},
        {"task": {"_name": "speech_unit_modeling"}},
        {"task": {"_name": "${common.innocent}"}},
    ],
)
def test_nested_and_interpolated_code_is_detected(config):
    assert find_unsafe_setting(config)


def test_numeric_numpy_arrays_load_and_object_arrays_are_rejected(model_directory, tmp_path):
    state = torch.load(model_directory / "checkpoint_last.pt")
    numeric_values = [np.arange(6).reshape(2, 3).T, np.float32(0.5), (np.array([True]),)]
    torch.save(state | {"extra": numeric_values}, tmp_path / "numbers.pt")
    loaded_values = read_checkpoint_state(tmp_path / "numbers.pt")["extra"]
    assert_close(loaded_values, numeric_values, check_dtype=False)
    torch.save(state | {"extra": np.array([None])}, tmp_path / "objects.pt")
    with pytest.raises(InputError, match=r"objects\.pt"):
        read_checkpoint_state(tmp_path / "objects.pt")


def test_unloadable_config_is_rejected_before_training(data_directory, tmp_path):
    flags = (
        f"--arch syntax_transformer {TINY_MODEL_FLAGS} {TRAINING_FLAGS} "
        "--adam-betas (0.9,min(0.9,1))"
    )
    command = "train", data_directory, "--save-dir", tmp_path, *flags.split()
    process = run_fairseq(*command, task=None, should_succeed=False)
    assert "code in the setting adam_betas" in process.stderr
    assert "begin training" not in process.stdout
    with pytest.raises(InputError, match="Python objects"):
        require_loadable_checkpoints({}, {"dictionary": Dictionary()})


def test_fairseq_translation_task_with_eval_bleu_resumes_and_generates(data_directory, tmp_path):
    flags = f"--arch syntax_transformer {TINY_MODEL_FLAGS} {TRAINING_FLAGS} --eval-bleu".split()
    flags += ["--eval-bleu-args", '{"beam": 1, "max_len_b": 9}', "--validate-interval-updates", 1]
    command = "train", data_directory, "--save-dir", tmp_path, *flags
    run_fairseq(*command, "--max-update", 2, task=None)
    assert "@ 2 updates)" in run_fairseq(*command, "--max-update", 3, task=None).stdout
    flags = "--path", tmp_path / "checkpoint_last.pt", "--beam", 1, "--max-len-b", 3
    process = run_fairseq("generate", data_directory, *flags, task=None)
    assert len(parse_generated_lines(process.stdout, "H")) == 45


@pytest.mark.parametrize(
    "arch_flags",
    [
        "lstm --encoder-embed-dim 32 --decoder-embed-dim 32 --decoder-out-embed-dim 32",
        f"lightconv {TINY_MODEL_FLAGS} --encoder-kernel-size-list 3 --decoder-kernel-size-list 3",
        "fconv --encoder-layers [(32,3)]*2 --decoder-layers [(32,3)] --encoder-embed-dim 32 "
        "--decoder-embed-dim 32",
    ],
    ids=lambda arch_flags: arch_flags.split()[0],
)
def test_fairseq_builtin_models_train_generate_and_translate(
    corpus_directory, data_directory, tmp_path, arch_flags
):
    flags = f"--arch {arch_flags} --max-epoch 2 --lr 0.01 --warmup-updates 5 --autocast off"
    run_cli("train", data_directory, "--save-dir", tmp_path, *flags.split(), "--disable-validation")
    translator = Translator.load(tmp_path)
    max_length = translator.pipeline.model.manifest.max_output_length
    flags = "--path", tmp_path / "checkpoint_last.pt", "--beam", 1, "--max-len-b", max_length
    hypotheses = parse_generated_lines(run_fairseq("generate", data_directory, *flags).stdout, "D")
    assert (
        translator.translate(read_file_lines(corpus_directory / "test.mn"), beam=1, raw=True)
        == hypotheses
    )


def test_language_model_fusion_changes_the_scores(data_directory, model_directory, tmp_path):
    lm_directory = shutil.copytree(data_directory, tmp_path / "data")
    shutil.copy(lm_directory / "dict.zh.txt", lm_directory / "dict.txt")
    for suffix in ("bin", "idx"):
        shutil.copy(lm_directory / f"train.mn-zh.zh.{suffix}", lm_directory / f"train.{suffix}")
    flags = (
        "--arch transformer_lm --decoder-layers 1 --decoder-embed-dim 16 --tokens-per-sample 64 "
        f"--decoder-ffn-embed-dim 16 {TRAINING_FLAGS} --max-update 2 --disable-validation"
    )
    run_fairseq(
        "train", lm_directory, "--save-dir", tmp_path, *flags.split(), task="language_modeling"
    )
    command = "generate", lm_directory, "--path", model_directory / "checkpoint_best.pt"
    flags = "--lm-path", tmp_path / "checkpoint_last.pt", "--beam", 1
    baseline_scores, fused_scores = (
        parse_generated_lines(run_fairseq(*command, *flags, "--lm-weight", lm_weight).stdout, "P")
        for lm_weight in (0, 0.1)
    )
    assert len(fused_scores) == 45 and fused_scores != baseline_scores


def test_hydra_train_applies_the_model_config_and_the_model_translates(
    corpus_directory, data_directory, tmp_path
):
    (tmp_path / "run.yaml").write_text(f"""
common: {{user_dir: {PLUGIN_DIRECTORY}}}
task: {{_name: dependency_translation, data: {data_directory}, no_eval_bleu: true}}
model: {{_name: syntax_transformer, encoder_layers: 1, encoder_embed_dim: 32}}
criterion: {{_name: cross_entropy}}
optimizer: {{_name: adamw}}
lr_scheduler: {{_name: fixed}}
optimization: {{max_update: 2, lr: [0.001]}}
dataset: {{max_tokens: 500, num_workers: 0}}
checkpoint: {{save_dir: {tmp_path / "model"}}}
""")
    command = "fairseq-hydra-train", "--config-dir", tmp_path, "--config-name", "run"
    run_process(*command, cwd=tmp_path)
    weights = torch.load(tmp_path / "model/checkpoint_last.pt")["model"]
    assert weights["decoder.embed_tokens.weight"].size(1) == 32
    assert "encoder.layers.1.fc1.weight" not in weights
    sources = read_file_lines(corpus_directory / "test.mn")
    assert len(Translator.load(tmp_path / "model").translate(sources)) == 45
    model_flags = OmegaConf.create({"decoder_embed_dim": 8, "m_unti": "off"})
    with pytest.raises(InputError, match="no setting m_unti"):
        validate_model_flags(model_flags, allows_unknown_flags=False)


def test_legacy_hydra_checkpoint_loads_with_the_defaults_of_its_preset(data_directory, tmp_path):
    flags = "--max-update 1 --disable-validation --criterion cross_entropy --syntax off"
    run_cli("train", data_directory, "--save-dir", tmp_path, *flags.split())
    expected_translations = Translator.load(tmp_path, precision="fp32").translate(
        ["ᠪᠢ ᠴᠠᠢ"], beam=1
    )
    checkpoint_path = tmp_path / "checkpoint_last.pt"
    state = torch.load(checkpoint_path)
    state["cfg"]["model"] = {"_name": "syntax_transformer", "encoder_layers": 1}
    torch.save(state, checkpoint_path)
    assert Translator.load(tmp_path).translate(["ᠪᠢ ᠴᠠᠢ"], beam=1) == expected_translations
    (model,), _ = checkpoint_utils.load_model_ensemble([str(checkpoint_path)])
    assert len(model.encoder.layers) == 3
