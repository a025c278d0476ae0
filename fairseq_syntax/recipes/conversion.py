"""The recipes for script conversion."""

import json

from fairseq_syntax.checkpoints.manifest import Manifest
from fairseq_syntax.recipes.flags import Flags, Recipe

_WER_VALIDATION_FLAGS = {"--best-checkpoint-metric": "wer"}
_LSTM_LEARNING_RATE = 0.0005


def build_paper_transformer_recipe(schedule_fraction: float = 1.0) -> Recipe:
    """Build the paper's Transformer recipe, with its update counts scaled by `schedule_fraction`.

    Tensor2Tensor's learning rate of 0.2 is a factor on a Noam schedule, which peaks at
    0.2 * 10 * (128 * 8000) ** -0.5.
    """
    return Recipe(
        arch={"--arch": "conversion_transformer"},
        criterion={"--criterion": "label_smoothed_cross_entropy", "--label-smoothing": 0.1},
        optimizer={"--optimizer": "adamw", "--adam-betas": "0.9,0.997", "--adam-eps": 1e-9},
        lr_scheduler={
            "--lr-scheduler": "inverse_sqrt",
            "--warmup-updates": max(1, round(8000 * schedule_fraction)),
        },
        validation=_WER_VALIDATION_FLAGS,
        other_flags={
            "--lr": 0.001976,
            "--max-update": max(1, round(100_000 * schedule_fraction)),
            "--max-tokens": 4096,
        },
    )


def build_paper_lstm_recipe(
    has_attention: bool, schedule_fraction: float = 1.0, learning_rate: float = _LSTM_LEARNING_RATE
) -> Recipe:
    """Build the paper's LSTM recipe, with its epoch counts scaled by `schedule_fraction`.

    It trains for 100 epochs, and multiplies `learning_rate` by 0.9 after every 20.
    """
    learning_rate_by_epoch = {
        str(1 + round(20 * schedule_fraction * decay_count)): round(
            learning_rate * 0.9**decay_count, 12
        )
        for decay_count in range(5)
    }
    return Recipe(
        arch={"--arch": "conversion_lstm_attention" if has_attention else "conversion_lstm"},
        criterion={"--criterion": "cross_entropy"},
        optimizer={"--optimizer": "adamw"},
        lr_scheduler={"--lr-scheduler": "manual", "--epoch2lr": json.dumps(learning_rate_by_epoch)},
        validation=_WER_VALIDATION_FLAGS,
        other_flags={
            "--lr": learning_rate,
            "--max-epoch": max(1, round(100 * schedule_fraction)),
            "--batch-size": 32,
            "--batch-size-valid": 256,
        },
    )


def _build_default_recipe(manifest: Manifest) -> Recipe:
    """Build the default recipe, which trains for more epochs on a smaller lexicon."""
    token_count = manifest.train_tokens * len(manifest.target_langs)
    epoch_count = max(
        10, min(24, round(14_000_000 / token_count)), min(100, 2_000_000 // token_count)
    )
    return Recipe(
        arch={
            "--arch": "conversion_transformer",
            "--encoder-layers": 2,
            "--decoder-layers": 2,
            "--encoder-ffn-embed-dim": 384,
            "--attention-dropout": 0,
            "--activation-dropout": 0,
            "--lexicon-hints": 3,
            "--m-unit": "relative",
            "--mmhdpa": True,
            "--mmhdpa-residual": True,
            "--mmhdpa-convolution": True,
            "--mmhdpa-init": "random",
        },
        criterion={
            "--criterion": "label_smoothed_cross_entropy_with_rdrop",
            "--label-smoothing": 0.1,
            "--rdrop-alpha": 1,
        },
        optimizer={"--optimizer": "adamw", "--adam-betas": "0.9,0.98", "--weight-decay": 0.1},
        lr_scheduler={
            "--lr-scheduler": "linear_decay",
            "--warmup-updates": min(200, token_count // 500),
        },
        validation=_WER_VALIDATION_FLAGS,
        other_flags={
            "--lr": 0.003,
            "--max-epoch": epoch_count,
            "--max-tokens": 1024 if token_count >= 100_000 else 512,
            "--max-tokens-valid": 16000,
            "--spelling-noise": 0.25,
            "--num-workers": 0,
        },
    )


def _build_quick_recipe(manifest: Manifest) -> Recipe:
    """Build a recipe that takes a few minutes on a CPU, whatever the size of the lexicon.

    A run this short needs neither dropout nor R-Drop.
    """
    recipe = _build_default_recipe(manifest)
    max_epoch_count = max(1, round(2_000_000 / manifest.train_tokens))
    return recipe.remove_flags("--rdrop-alpha").set_flags(
        {
            "--criterion": "label_smoothed_cross_entropy",
            "--dropout": 0,
            "--lr": 0.004,
            "--max-epoch": min(recipe.other_flags["--max-epoch"], max_epoch_count),
            "--max-tokens": 2 * recipe.other_flags["--max-tokens"],
            "--spelling-noise": 0.1,
        }
    )


def get_conversion_recipes(manifest: Manifest, user_flags: Flags) -> dict[str, Recipe]:
    """Return the conversion recipes by name. The LSTM schedules start at the user's ``--lr``."""
    try:
        learning_rate = float(user_flags.get("--lr", _LSTM_LEARNING_RATE))
    except ValueError:  # fairseq parses the flag too, and reports the error
        learning_rate = _LSTM_LEARNING_RATE
    return {
        "default": _build_default_recipe(manifest),
        "quick": _build_quick_recipe(manifest),
        "paper": build_paper_transformer_recipe(),
        "paper-lstm": build_paper_lstm_recipe(has_attention=False, learning_rate=learning_rate),
        "paper-lstm-attention": build_paper_lstm_recipe(
            has_attention=True, learning_rate=learning_rate
        ),
    }
