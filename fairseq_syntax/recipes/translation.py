"""The recipes for translation."""

from dataclasses import replace

from fairseq_syntax.checkpoints.manifest import Manifest
from fairseq_syntax.recipes.architectures import describe_architecture
from fairseq_syntax.recipes.flags import Flags, Recipe


def _build_validation_flags(metric: str) -> Flags:
    return {"--best-checkpoint-metric": metric, "--maximize-best-checkpoint-metric": True}


_PAPER_RECIPE = Recipe(
    arch={"--arch": "syntax_transformer_enc_dec_ez"},
    criterion={"--criterion": "cross_entropy"},
    optimizer={"--optimizer": "adamw", "--adam-betas": "0.9,0.999", "--weight-decay": 0.02},
    lr_scheduler={"--lr-scheduler": "reduce_lr_on_plateau", "--lr-shrink": 0.5, "--lr-patience": 0},
    validation=_build_validation_flags("accuracy"),
    other_flags={"--lr": 0.0001, "--max-epoch": 35, "--batch-size": 120, "--syntax": "bias"},
)

# The authors' notebooks use a Noam schedule: inverse square root, peaking at (256 * 3000) ** -0.5.
_AUTHORS_RECIPE = replace(
    _PAPER_RECIPE,
    optimizer={**_PAPER_RECIPE.optimizer, "--amsgrad": True},
    lr_scheduler={"--lr-scheduler": "inverse_sqrt", "--warmup-updates": 3000},
).set_flags({"--lr": 0.001141, "--batch-size": 240})
_AUTHORS_MODEL_FLAGS = {
    "--embed-init-std": 1,
    "--m-unit-init": "random",
    "--mmhdpa-heads": 1,
    "--syntax-weight": 0.0625,
    "--syntax-row": "predicted",
    "--mmhdpa-init": "random",
}

_SMALL_RECIPE = Recipe(
    arch={"--arch": "syntax_transformer", "--end-penalty": 3},
    criterion={
        "--criterion": "label_smoothed_cross_entropy_with_rdrop",
        "--label-smoothing": 0.2,
        "--rdrop-alpha": 2.5,
    },
    optimizer={"--optimizer": "adamw", "--adam-betas": "0.9,0.98", "--weight-decay": 0.1},
    lr_scheduler={"--lr-scheduler": "linear_decay", "--warmup-updates": 400},
    validation=_build_validation_flags("bleu"),
    other_flags={
        "--lr": 0.003,
        "--max-epoch": 40,
        "--max-tokens": 1024,
        "--syntax": "bias",
        "--aligned-start": True,
        "--piece-sampling": 0.3,
        "--validate-interval": 4,
        "--num-workers": 0,
        "--required-batch-size-multiple": 1,
    },
)
_DEEP_ENCODER_FLAGS = {
    "--arch": "syntax_transformer",
    "--encoder-layers": 6,
    "--encoder-ffn-embed-dim": 2048,
}
_MEDIUM_RECIPE = replace(
    _SMALL_RECIPE,
    arch=_DEEP_ENCODER_FLAGS | {"--decoder-layers": 3, "--dropout": 0.3},
    criterion={"--criterion": "label_smoothed_cross_entropy", "--label-smoothing": 0.1},
    other_flags={"--lr": 0.0015, "--max-epoch": 40, "--max-tokens": 4096, "--syntax": "bias"},
).set_flags({"--weight-decay": 0.01, "--warmup-updates": 1500, "--aligned-start": True})
_LARGE_RECIPE = replace(
    _MEDIUM_RECIPE,
    arch={
        **_DEEP_ENCODER_FLAGS,
        "--decoder-layers": 6,
        "--encoder-embed-dim": 512,
        "--encoder-attention-heads": 8,
        "--decoder-attention-heads": 8,
    },
).set_flags({"--lr": 0.001, "--warmup-updates": 4000, "--max-tokens": 8192})
_RECIPES_BY_TOKEN_LIMIT = {
    25_000: _SMALL_RECIPE.set_flags({"--max-tokens": 512, "--max-epoch": 100}),
    60_000: _SMALL_RECIPE.set_flags({"--max-tokens": 512}),
    1_000_000: _SMALL_RECIPE,
    8_000_000: _MEDIUM_RECIPE,
}

_SHORT_PAIR_TOKENS, _LONG_PAIR_TOKENS = 20, 40


def _build_default_recipe(manifest: Manifest) -> Recipe:
    """Select the model size and the schedule by the number of training tokens."""
    recipe = next(
        (
            candidate
            for token_limit, candidate in _RECIPES_BY_TOKEN_LIMIT.items()
            if manifest.train_tokens < token_limit
        ),
        _LARGE_RECIPE,
    )
    # The end penalty lengthens short outputs, but keeps long ones from ending, so it decreases
    # linearly to 0 between the two mean lengths.
    end_penalty = recipe.arch.get("--end-penalty")
    mean_length = manifest.train_tokens / max(1, manifest.train_pairs)
    if end_penalty and mean_length > _SHORT_PAIR_TOKENS:
        scale = max(0, (_LONG_PAIR_TOKENS - mean_length) / (_LONG_PAIR_TOKENS - _SHORT_PAIR_TOKENS))
        return recipe.set_flags({"--end-penalty": round(end_penalty * scale, 1)})
    return recipe


def get_translation_recipes(manifest: Manifest, user_flags: Flags) -> dict[str, Recipe]:
    """Return the translation recipes by name."""
    arch = str(user_flags.get("--arch", "syntax_transformer"))
    has_plugin_layers = describe_architecture(arch, user_flags).has_plugin_layers
    return {
        "default": _build_default_recipe(manifest),
        "paper": _PAPER_RECIPE,
        "authors": _AUTHORS_RECIPE.set_flags(_AUTHORS_MODEL_FLAGS if has_plugin_layers else {}),
    }


def adapt_recipe(
    recipe: Recipe, user_flags: Flags, should_disable_syntax: bool, has_subwords: bool
) -> Recipe:
    """Remove or change the flags of `recipe` that the model, the data or `user_flags` rule out."""
    flags = recipe.resolve_flags(user_flags) | dict(user_flags)
    architecture = describe_architecture(str(flags["--arch"]), user_flags)
    has_mmhdpa = (architecture.has_mmhdpa or "--mmhdpa" in flags) and "--no-mmhdpa" not in flags
    if not (has_mmhdpa or flags.get("--syntax-layer")):
        recipe = recipe.remove_flags("--syntax")
    elif should_disable_syntax:
        recipe = recipe.set_flags({"--syntax": "off"})
    if "--criterion" in user_flags and "rdrop" not in str(user_flags["--criterion"]):
        recipe = recipe.remove_flags("--end-penalty")  # outputs would be too long
    if not architecture.has_plugin_layers:
        recipe = recipe.remove_flags("--aligned-start")
    if not has_subwords:
        recipe = recipe.remove_flags("--piece-sampling")
    if (metric := user_flags.get("--best-checkpoint-metric")) in ("bleu", "accuracy"):
        return replace(recipe, validation=_build_validation_flags(metric))
    if "--no-eval-bleu" in user_flags:
        return replace(recipe, validation=_build_validation_flags("accuracy"))
    return recipe
