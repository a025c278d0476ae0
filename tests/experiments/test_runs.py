import json
import shutil

import pytest
from fairseq import options

from fairseq_syntax import InputError
from fairseq_syntax.experiments.runs import execute_runs, plan_runs
from fairseq_syntax.experiments.variants import PAPER_VARIANTS_PATH, VariantSet
from fairseq_syntax.io.writing import acquire_lock
from fairseq_syntax.metrics.corpus_scores import score_translations
from fairseq_syntax.recipes.command import build_training_command
from tests.helpers.commands import (
    ROOT,
    TINY_MODEL_FLAGS,
    read_file_lines,
    run_cli,
    run_cli_until_file_exists,
)
from tests.helpers.models import build_task, parse_training_flags

SHORT_SCHEDULE_FLAGS = "--dropout 0 --lr 0.01 --warmup-updates 10 --max-epoch 9 --no-eval-bleu"
VARIANTS_TOML = f"""
seeds = [1, 2]
flags = "{TINY_MODEL_FLAGS} {SHORT_SCHEDULE_FLAGS} --criterion cross_entropy"

[variants]
Plain = "--syntax off"
"Greedy | <b>" = {{ flags = "--syntax off", beam = 1 }}
Untrained = "--max-epoch 1 --lr 0.000001 --no-aligned-start"
"""


def test_default_variant_set_matches_table_7(data_directory, tmp_path):
    runs_by_variant = plan_runs(
        data_directory, tmp_path, VariantSet.read(PAPER_VARIANTS_PATH), [], 0.25, "test"
    )
    assert [run.seed for run in runs_by_variant[0]] == [100, 6421, 2169, 500, 256]
    assert len({run.directory for runs in runs_by_variant for run in runs}) == 75
    configs = [parse_training_flags(" ".join(runs[0].flags)) for runs in runs_by_variant]
    assert {(config.encoder_embed_dim, config.decoder_ffn_embed_dim) for config in configs} == {
        (64, 512)
    }
    assert [(config.decoder_layers, config.activation_fn) for config in configs] == 5 * [
        (6, "leaky_relu"),
        (5, "leaky_relu"),
        (5, "squared_leaky_relu"),
    ]
    assert [(config.m_unit, config.mmhdpa, config.syntax) for config in configs[::3]] == [
        ("off", False, "off"),
        ("absolute", False, "off"),
        ("off", True, "bias"),
        ("absolute", True, "off"),
        ("absolute", True, "bias"),
    ]


@pytest.mark.parametrize("set_name", ["primer_ez", "embeddings", "recipe"])
def test_example_variant_sets_share_one_training_schedule(data_directory, tmp_path, set_name):
    variant_set = VariantSet.read(ROOT / "examples/mn_zh/ablations" / f"{set_name}.toml")
    runs_by_variant = plan_runs(data_directory, tmp_path, variant_set, [], 1, "test")
    assert len({runs[0].directory for runs in runs_by_variant}) == len(variant_set.variants)
    for variant in variant_set.variants:
        command = build_training_command(data_directory, tmp_path, variant.recipe, variant.flags)
        args = options.parse_args_and_arch(options.get_training_parser(), command.arguments)
        schedule = args.lr, args.lr_scheduler, args.warmup_updates, args.max_tokens, args.max_epoch
        assert schedule == ([0.002], "linear_decay", 400, 1024, 10)


def test_full_length_set_uses_the_default_recipe_as_baseline(data_directory, tmp_path):
    variant_set = VariantSet.read(ROOT / "examples/mn_zh/ablations/full_length.toml")
    runs_by_variant = plan_runs(data_directory, tmp_path, variant_set, [], 1, "valid")
    assert len({runs[0].directory for runs in runs_by_variant}) == len(variant_set.variants) == 4
    assert (variant_set.variants[0].recipe, list(variant_set.variants[0].flags)) == ("default", [])


def test_ablate_scores_each_run_once_and_resumes(data_directory, corpus_directory, tmp_path):
    (tmp_path / "set.toml").write_text(VARIANTS_TOML)
    output_directory = tmp_path / "my runs"
    command = (
        "ablate",
        data_directory,
        "--out",
        output_directory,
        "--variants",
        tmp_path / "set.toml",
    )
    run_cli(*command, "--seeds", 2)
    modification_times = {
        path: path.stat().st_mtime_ns for path in output_directory.glob("runs/*/*/*")
    }
    next(output_directory.glob("runs/Untrained.*/seed2/test.beam5.txt")).unlink()
    process = run_cli(*command)
    assert "3 of 4 runs are pending" in process.stderr
    modified_suffixes = {
        path.suffix
        for path, mtime in modification_times.items()
        if path.stat().st_mtime_ns != mtime
    }
    assert modified_suffixes == {".txt"}

    results_path = output_directory / "results.json"
    plain_row, greedy_row, untrained_row = json.loads(results_path.read_text())["variants"]
    assert plain_row["folder"] == greedy_row["folder"]
    run_directory = output_directory / "runs" / plain_row["folder"] / "seed1"
    outputs = read_file_lines(run_directory / "test.beam5.txt")
    references = read_file_lines(corpus_directory / "test.zh")
    assert plain_row["scores"][0] == score_translations(outputs, [references])[0].value
    assert (run_directory / "train.log").read_text().count("train_loss") == 9
    assert plain_row["scores"][0] != plain_row["scores"][1]
    assert plain_row["mean"] > untrained_row["mean"] + 5
    assert max(untrained_row["p_values"]) < 0.01
    model = build_task(data_directory, TINY_MODEL_FLAGS)[1]
    assert plain_row["parameters"] == sum(weight.numel() for weight in model.parameters())
    curves_html = (output_directory / "curves.html").read_text("utf-8")
    assert curves_html.count('"split":"train"') == 2 * (9 + 9 + 1)
    assert process.stdout == (output_directory / "results.md").read_text()
    assert r"| Greedy \| \<b\> |" in process.stdout

    modified_data_directory = shutil.copytree(data_directory, tmp_path / "other")
    for path in data_directory.glob("valid.*"):
        shutil.copy(path, modified_data_directory / path.name.replace("valid", "test"))
    process = run_cli("ablate", modified_data_directory, *command[2:], "--seeds", 1)
    outputs = read_file_lines(run_directory / "test.beam5.txt")
    new_scores = json.loads(results_path.read_text())["variants"][0]["scores"]
    assert new_scores == [
        score_translations(outputs, [read_file_lines(corpus_directory / "valid.zh")])[0].value
    ]
    assert "training" not in process.stderr


def test_killing_ablate_terminates_its_training_processes(data_directory, tmp_path):
    (tmp_path / "set.toml").write_text(
        f'seeds = [1]\n[variants]\nA = "{TINY_MODEL_FLAGS} --max-epoch 9999"'
    )
    flags = "--out", tmp_path, "--variants", tmp_path / "set.toml"
    with run_cli_until_file_exists(
        tmp_path, "runs/*/*/checkpoint_last.pt", "ablate", data_directory, *flags
    ):
        pass
    (run_directory,) = tmp_path.glob("runs/*/seed1")
    with acquire_lock(
        run_directory / ".lock", "the training process is still running", timeout_seconds=30
    ):
        assert not (run_directory / "trained.json").exists()


def test_results_not_written_by_ablate_are_not_overwritten(tmp_path):
    (tmp_path / "results.md").write_text("written by the user")
    with pytest.raises(InputError, match=r"results\.md was not written by ablate"):
        execute_runs([], tmp_path, None)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[variants]\nA = ", "set.toml.*end of document"),
        ("seeds = [1]", r"\[variants\]"),
        ('seeds = 3\n[variants]\nA = ""', "list of integers"),
        ('[variants.A]\nflag = ""', "variant 'A': unknown key 'flag'"),
        ('[variants]\nA = ""\nB = "--no-such-flag"', "variant 'B'.*--no-such-flag"),
        ('[variants]\nA = "--syntax-layer 9"', "variant 'A'.*from 0 to"),
    ],
)
def test_invalid_variant_set_is_rejected_before_any_run(data_directory, tmp_path, text, message):
    (tmp_path / "set.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        plan_runs(data_directory, tmp_path, VariantSet.read(tmp_path / "set.toml"), [], 1, "test")


def test_table_7_on_subword_data_warns_about_the_tokenization(data_directory, tmp_path, caplog):
    paper_set = VariantSet.read(PAPER_VARIANTS_PATH)
    plan_runs(data_directory, tmp_path, VariantSet(paper_set.variants[:1], [1]), [], 1, "test")
    assert "prepare --recipe paper" in caplog.text
