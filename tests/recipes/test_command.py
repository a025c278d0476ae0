import json
import shlex
import shutil
from dataclasses import replace

import pytest
import torch
from fairseq import options
from torch.testing import assert_close

from fairseq_syntax import InputError, Translator
from fairseq_syntax.checkpoints.manifest import Manifest
from fairseq_syntax.recipes.command import build_training_command
from tests.helpers.commands import TINY_MODEL_FLAGS, parse_log_records, run_cli


def parse_recipe_args(data_directory, recipe="default", flags=""):
    """Build the training command of `recipe`, and parse it with fairseq's argument parser."""
    command = build_training_command(
        data_directory, data_directory / "model", recipe, flags.split()
    )
    return options.parse_args_and_arch(options.get_training_parser(), command.arguments)


def test_paper_recipe_matches_section_5_2(data_directory):
    args = parse_recipe_args(data_directory, "paper")
    assert (args.arch, args.syntax) == ("syntax_transformer_enc_dec_ez", "bias")
    assert (args.lr, args.adam_betas, args.weight_decay) == ([1e-4], "0.9,0.999", 0.02)
    assert (args.dropout, args.batch_size, args.max_epoch) == (0.2, 120, 35)
    assert (args.lr_scheduler, args.lr_shrink) == ("reduce_lr_on_plateau", 0.5)
    assert args.best_checkpoint_metric == "accuracy" and args.maximize_best_checkpoint_metric


def test_authors_recipe_follows_the_noam_schedule(data_directory, tmp_path):
    args = parse_recipe_args(data_directory, "authors")
    assert (args.mmhdpa_heads, args.syntax_weight, args.syntax_row) == (1, 1 / 16, "predicted")
    assert (args.amsgrad, args.batch_size, args.embed_init_std) == (True, 240, 1)
    flags = f"--recipe authors {TINY_MODEL_FLAGS} --max-update 3 --no-eval-bleu --log-format json"
    process = run_cli("train", data_directory, "--save-dir", tmp_path, *flags.split())
    (record,) = parse_log_records(process.stderr, "train")
    assert record["lr"] == pytest.approx(256**-0.5 * 3 * 3000**-1.5, rel=1e-3)


@pytest.mark.parametrize("recipe", ["default", "paper", "authors"])
@pytest.mark.parametrize(
    ("flags", "expected_args"),
    [
        ("--arch syntax_transformer_enc", {"syntax": "off", "encoder_layers": 6}),
        ("--arch syntax_transformer_dec_ez", {"syntax": "bias"}),
        ("--arch transformer", {"arch": "transformer"}),
        ("--no-mmhdpa", {"syntax": "off"}),
        ("--syntax off --lr=0.5", {"syntax": "off", "lr": [0.5]}),
        ("--max-update 9 --max-tokens 99", {"max_epoch": 0, "batch_size": None}),
        ("--optimizer sgd --lr-scheduler fixed --criterion cross_entropy", {"optimizer": "sgd"}),
        ("--batch-size 512", {"max_tokens": None, "batch_size": 512}),
        ("--max-sentences=7 --max-update 100", {"max_tokens": None, "max_epoch": 0}),
        ("--max-update 35", {"max_epoch": 0}),
        ("--keep-last-epochs 3", {"no_epoch_checkpoints": False}),
        ("--best-checkpoint-metric loss", {"maximize_best_checkpoint_metric": False}),
        ("--best-checkpoint-metric bleu", {"maximize_best_checkpoint_metric": True}),
    ],
)
def test_user_flags_override_the_recipe(data_directory, recipe, flags, expected_args):
    assert expected_args.items() <= vars(parse_recipe_args(data_directory, recipe, flags)).items()


def test_user_learning_rate_scales_the_manual_schedule(lexicon_directory):
    learning_rate_by_epoch = json.loads(
        parse_recipe_args(lexicon_directory, "paper-lstm", "--lr 0.01").epoch2lr
    )
    assert (learning_rate_by_epoch["1"], learning_rate_by_epoch["21"]) == (0.01, 0.009)


@pytest.mark.parametrize("recipe", ["default", "authors"])
def test_fine_tuning_inherits_the_syntax_mode_and_accepts_another_criterion(
    data_directory, model_directory, tmp_path, recipe
):
    state = torch.load(model_directory / "checkpoint_best.pt")
    state["cfg"]["model"].syntax = "supervise"
    torch.save(state, tmp_path / "pretrained.pt")
    flags = f"--finetune-from-model {tmp_path / 'pretrained.pt'}"
    args = parse_recipe_args(data_directory, recipe, flags)
    assert (args.syntax, args.mmhdpa_heads, args.end_penalty) == ("supervise", 0, 3)
    args = parse_recipe_args(
        data_directory, recipe, f"{flags} --criterion label_smoothed_cross_entropy"
    )
    assert (args.criterion, args.encoder_embed_dim) == ("label_smoothed_cross_entropy", 48)


def test_default_recipe_adapts_to_the_corpus(data_directory, tmp_path):
    data_copy = shutil.copytree(
        data_directory,
        tmp_path / "data",
        ignore=shutil.ignore_patterns("*align*", "valid*", "*.model"),
    )
    small_corpus_args = parse_recipe_args(data_copy)
    assert (small_corpus_args.syntax, small_corpus_args.disable_validation) == ("off", True)
    assert small_corpus_args.end_penalty > 0
    assert parse_recipe_args(data_directory, flags="--criterion cross_entropy").end_penalty == 0
    assert small_corpus_args.piece_sampling == 0 < parse_recipe_args(data_directory).piece_sampling
    assert not parse_recipe_args(data_copy, flags="--valid-subset test").disable_validation
    with pytest.raises(InputError, match="validation"):
        parse_recipe_args(data_copy, "paper")
    replace(Manifest.read_optional(data_copy), train_tokens=15_000_000).write(data_copy)
    large_corpus_args = parse_recipe_args(data_copy)
    assert large_corpus_args.encoder_embed_dim > small_corpus_args.encoder_embed_dim
    assert large_corpus_args.max_tokens > small_corpus_args.max_tokens


@pytest.mark.parametrize(
    ("mean_length", "expected_penalty"), [(12, 3), (20, 3), (30, 1.5), (40, 0), (90, 0)]
)
def test_end_penalty_decreases_with_sentence_length(
    data_directory, tmp_path, mean_length, expected_penalty
):
    data_copy = shutil.copytree(data_directory, tmp_path / "data")
    replace(Manifest.read_optional(data_copy), train_tokens=601 * mean_length).write(data_copy)
    assert parse_recipe_args(data_copy).end_penalty == expected_penalty


def test_train_prints_its_command(training_run):
    model_directory, process = training_run
    arguments = shlex.split(process.stdout)
    assert arguments[:2] == ["fairseq-train", process.args[2]]
    assert arguments[arguments.index("--save-dir") + 1] == str(model_directory)


def test_fine_tuning_keeps_the_vocabulary_and_the_model(
    corpus_directory, model_directory, tmp_path
):
    tuning_data_directory, tuned_directory = tmp_path / "data", tmp_path / "tuned"
    flags = "--trainpref", corpus_directory / "test", "--vocab-from", model_directory
    run_cli("prepare", *flags, "--parser", "none", "--destdir", tuning_data_directory)
    checkpoint_path = model_directory / "checkpoint_best.pt"
    flags = "--finetune-from-model", checkpoint_path, "--max-update", 2
    run_cli("train", tuning_data_directory, "--save-dir", tuned_directory, *flags)
    state_dicts = [
        torch.load(path)["model"]
        for path in (checkpoint_path, tuned_directory / "checkpoint_last.pt")
    ]
    assert_close(*state_dicts, atol=1e-3, rtol=0)
    assert Translator.load(tuned_directory).translate(["ᠪᠢ ᠴᠠᠢ ᠤᠤᠭᠤᠪᠠ᠃"]) != [""]


def test_resuming_or_fine_tuning_with_another_vocabulary_is_rejected(
    corpus_directory, model_directory, tmp_path
):
    flags = "--trainpref", corpus_directory / "test", "--parser", "none"
    run_cli("prepare", *flags, "--destdir", tmp_path / "data")
    process = run_cli(
        "train", tmp_path / "data", "--save-dir", model_directory, should_succeed=False
    )
    assert "belongs to another corpus" in process.stderr
    with pytest.raises(InputError, match="--vocab-from"):
        parse_recipe_args(
            tmp_path / "data",
            flags=f"--finetune-from-model {model_directory / 'checkpoint_best.pt'}",
        )
