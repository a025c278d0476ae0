"""Tests that a user's plugin works when passed as --user-dir, and is never imported otherwise."""

import json
import shlex
import shutil

import pytest
import torch

from fairseq_syntax.checkpoints.serialization import Checkpoint, read_checkpoint
from fairseq_syntax.models.presets import PRESETS
from fairseq_syntax.runtime.commands import PLUGIN_DIRECTORY
from tests.helpers.commands import (
    TINY_MODEL_FLAGS,
    parse_generated_lines,
    read_file_lines,
    run_cli,
    run_fairseq,
)
from tests.helpers.models import parse_training_flags
from tests.helpers.user_plugin import write_user_plugin

SHORT_TRAINING_FLAGS = f"{TINY_MODEL_FLAGS} --max-update 3 --no-eval-bleu".split()

# This variant adds no parameters and its --arch resembles a built-in preset, so the built-in layers
# could load its weights by mistake.
UNIFORM_ATTENTION_PLUGIN = """
from pathlib import Path
from fairseq.models import register_model
from fairseq_syntax.extensions import *

Path(__file__).with_name("imported").touch()

class UniformAttention(SelfAttention):
    def compute_weights(self, query, key, m, bias):
        return super().compute_weights(query * 0, key, m, bias)

class ConstantMUnit(MUnit):
    def forward(self, x, batch):
        return self.compute_columns(x, 1).expand(-1, -1, batch.max_key_count) * 0 + 2

@register_model("uniform")
class UniformTransformer(SyntaxTransformer):
    @classmethod
    def build_model(cls, args, task):
        model = super().build_model(args, task)
        for layer in model.encoder.layers:
            layer.self_attn = UniformAttention(args.encoder_embed_dim, 4, 0)
            layer.m_unit = ConstantMUnit(args.encoder_embed_dim, 4, 17, True)
        return model

register_preset("uniform", "syntax_transformer_uniform")
register_syntax_links("everything", lambda tree: tree[:, :, :1] * tree[:, None, :, 0] > 0)
"""

# This plugin does not import fairseq_syntax.
FAIRSEQ_MODELS_PLUGIN = """
from fairseq.models import lstm, register_model, register_model_architecture, transformer

@register_model("my_transformer")
class MyTransformer(transformer.TransformerModel):
    pass

register_model_architecture("my_transformer", "my_transformer")(transformer.tiny_architecture)
register_model_architecture("lstm", "my_lstm")(lstm.base_architecture)
"""


def read_first_chunk(page_path):
    """Return the JSON data of the first chunk of the first line in an inspection page."""
    html = page_path.read_text("utf-8").partition('id="data"')[2].partition(">")[2]
    return json.loads(html.partition("</script>")[0])[0]["chunks"][0]


def test_variant_runs_its_layers_and_is_imported_only_with_user_dir(
    data_directory, corpus_directory, tmp_path
):
    plugin_directory = write_user_plugin(tmp_path / "uniform_plugin", UNIFORM_ATTENTION_PLUGIN)
    save_directory, page_path = tmp_path / "model", tmp_path / "page.html"
    user_flags = "--user-dir", plugin_directory
    flags = "--arch", "syntax_transformer_uniform", "--syntax-links", "everything"
    run_cli(
        "train",
        data_directory,
        "--save-dir",
        save_directory,
        *user_flags,
        *flags,
        *SHORT_TRAINING_FLAGS,
    )
    (plugin_directory / "imported").unlink()

    source = read_file_lines(corpus_directory / "test.mn")[0]
    checkpoint_path = save_directory / "checkpoint_best.pt"
    generate_command = "generate", data_directory, "--path", checkpoint_path, "--beam", 1
    for process in (
        run_cli("translate", save_directory, stdin=source, should_succeed=False),
        run_cli("inspect", save_directory, "--out", page_path, stdin=source, should_succeed=False),
        run_fairseq(*generate_command, should_succeed=False),
    ):
        assert "'syntax_transformer_uniform' is not" in process.stderr
        assert "Pass --user-dir" in process.stderr
    assert not (plugin_directory / "imported").exists()

    assert run_cli("translate", save_directory, *user_flags, stdin=source).stdout.count("\n") == 1
    assert len(parse_generated_lines(run_fairseq(*generate_command, *user_flags).stdout, "D")) == 45
    run_cli("inspect", save_directory, *user_flags, "--out", page_path, stdin=source)
    chunk = read_first_chunk(page_path)
    assert (chunk["m"]["low"], chunk["m"]["high"]) == (2, 2)
    assert chunk["encoder"] == chunk["withoutM"]  # All scores are zero, so M has no effect.


def test_variant_uses_the_default_recipe_and_trains_its_parameter(data_directory, tmp_path):
    plugin_directory = write_user_plugin(tmp_path / "my_plugin")
    command = "train", data_directory, "--save-dir", tmp_path / "model", *SHORT_TRAINING_FLAGS
    variant_flags = "--user-dir", plugin_directory, "--arch", "cosine_transformer"
    variant_arguments = set(shlex.split(run_cli(*command, *variant_flags).stdout))
    baseline_arguments = set(shlex.split(run_cli(*command, "--dry-run").stdout))
    assert {"--syntax", "--aligned-start", "--end-penalty"} < baseline_arguments
    assert baseline_arguments - variant_arguments == {"syntax_transformer"}
    weights = read_checkpoint(tmp_path / "model/checkpoint_last.pt").weights
    assert weights["encoder.layers.0.self_attn.scale"] != torch.tensor(48 / 4)


def test_ablate_decodes_a_variant_and_reruns_it_after_a_plugin_edit(data_directory, tmp_path):
    plugin_directory = write_user_plugin(tmp_path / "my_plugin")
    variants_path = tmp_path / "variants.toml"
    variants_path.write_text('seeds = [1]\n[variants]\nA = "--arch cosine_transformer"')
    flags = "--out", tmp_path / "out", "--variants", variants_path, *SHORT_TRAINING_FLAGS
    failed_process = run_cli("ablate", data_directory, *flags, should_succeed=False)
    assert "cosine_transformer" in failed_process.stderr
    command = "ablate", data_directory, "--user-dir", plugin_directory, *flags
    assert "| A |" in run_cli(*command).stdout
    (translations_path,) = tmp_path.glob("out/runs/*/seed1/test.beam5.txt")
    assert len(read_file_lines(translations_path)) == 45
    assert str(translations_path.parent) in run_cli(*command, "--dry-run").stdout
    (plugin_directory / "constants.py").write_text("SCALE = 2")
    assert str(translations_path.parent) not in run_cli(*command, "--dry-run").stdout


@pytest.mark.parametrize(
    ("arch", "has_encoder_attention"), [("my_transformer", True), ("my_lstm", False)]
)
def test_fairseq_model_supports_translate_and_inspect(
    data_directory, corpus_directory, tmp_path, open_page, arch, has_encoder_attention
):
    user_flags = "--user-dir", write_user_plugin(tmp_path / "models_plugin", FAIRSEQ_MODELS_PLUGIN)
    save_directory, page_path = tmp_path / "model", tmp_path / "page.html"
    dimension_flags = "--encoder-embed-dim 16 --decoder-embed-dim 16"
    if arch == "my_lstm":
        dimension_flags += " --decoder-out-embed-dim 16"
    flags = f"--arch {arch} {dimension_flags} --max-update 2 --no-eval-bleu".split()
    run_cli("train", data_directory, "--save-dir", save_directory, *user_flags, *flags)
    source = read_file_lines(corpus_directory / "test.mn")[0]
    assert run_cli("translate", save_directory, *user_flags, stdin=source).stdout.strip()
    inspect_command = "inspect", save_directory, *user_flags
    run_cli(*inspect_command, "--out", page_path, stdin=source)
    chunk = read_first_chunk(page_path)
    assert chunk["cross"]["shape"][:2] == ([2, 2] if has_encoder_attention else [1, 1])
    with open_page(page_path) as page:
        page.hover('.target [data-token="t0"]')
        page.hover('.latin [data-token="s0"]')
        assert page.locator('figure[data-name="cross"]').count() == 1
        assert page.locator('figure[data-name="encoder"]').count() == has_encoder_attention
    tree_flags = "--trees", tmp_path / "trees.conllu"
    run_cli(*inspect_command, *tree_flags, stdin=source, should_succeed=has_encoder_attention)


def test_package_copy_in_user_dir_replaces_the_installed_package(data_directory, tmp_path):
    copy_directory = shutil.copytree(PLUGIN_DIRECTORY, tmp_path / "fairseq_syntax")
    (copy_directory / "tasks/marker.py").write_text("exit('the copy was imported')")
    flags = "--save-dir", tmp_path / "model", "--user-dir", copy_directory
    process = run_cli("train", data_directory, *flags, should_succeed=False)
    assert "the copy was imported" in process.stderr


@pytest.mark.parametrize(
    ("directory_name", "message"),
    [("absent", "is not a directory"), ("json", "not globally unique")],
)
def test_invalid_user_directory_is_reported(model_directory, tmp_path, directory_name, message):
    write_user_plugin(tmp_path / "json", "pass")
    user_flags = "--user-dir", tmp_path / directory_name
    process = run_cli("translate", model_directory, *user_flags, should_succeed=False)
    assert message in process.stderr


@pytest.mark.parametrize("arch", [*PRESETS, "transformer", "transformer_iwslt_de_en"])
def test_each_builtin_preset_loads_without_fairseq(arch):
    assert Checkpoint(None, parse_training_flags(f"--arch {arch}"), {}).has_plugin_layers
