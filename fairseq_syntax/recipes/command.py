"""Construction of a `fairseq-train` command from a recipe and the user's flags."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from fairseq_syntax.checkpoints.directory import require_same_vocabulary
from fairseq_syntax.checkpoints.manifest import CONVERSION_TASK, Manifest
from fairseq_syntax.checkpoints.paths import SENTENCEPIECE_FILE, has_split, has_trees
from fairseq_syntax.data.manifest_inference import read_or_infer_manifest
from fairseq_syntax.errors import InputError
from fairseq_syntax.recipes.architectures import adopt_user_architecture, describe_architecture
from fairseq_syntax.recipes.conversion import get_conversion_recipes
from fairseq_syntax.recipes.devices import count_gpus, distribute_batch, scale_batch_for_gpus
from fairseq_syntax.recipes.flags import Recipe, flags_to_arguments, parse_flags
from fairseq_syntax.recipes.translation import adapt_recipe, get_translation_recipes
from fairseq_syntax.runtime.commands import FairseqCommand, get_task_flags
lazy from fairseq_syntax.checkpoints.serialization import read_checkpoint
lazy from fairseq_syntax.modules.config import ModelConfig


def _adopt_checkpoint_architecture(
    recipe: Recipe, checkpoint_path: Path, data_directory: Path, manifest: Manifest
) -> Recipe:
    """Replace the model flags of `recipe` by those of the checkpoint to fine-tune."""
    hint = f"prepare the text with --vocab-from {checkpoint_path.parent}"
    require_same_vocabulary(
        data_directory, checkpoint_path.parent, manifest, hint, allow_extension=True
    )
    checkpoint = read_checkpoint(checkpoint_path)
    if not checkpoint.has_plugin_layers:
        raise InputError(
            f"pass --arch {checkpoint.flags.arch} and the model sizes of {checkpoint_path}"
        )
    model_flags = ModelConfig.from_flags(checkpoint.flags).to_flags()
    return replace(
        recipe.remove_flags(*model_flags), arch={"--arch": "syntax_transformer"} | model_flags
    )


def build_training_command(
    data_directory: Path,
    model_directory: Path,
    recipe: str | Recipe,
    user_arguments: Sequence[str],
    gpu_count: int | None = None,
) -> FairseqCommand:
    """Build the `fairseq-train` command for `recipe`, which is a `Recipe` or the name of one.

    `user_arguments` come last and override the recipe. `gpu_count` defaults to all visible GPUs.
    """
    user_flags = parse_flags(user_arguments)
    manifest = read_or_infer_manifest(data_directory, task=user_flags.get("--task"))
    if not has_split(data_directory, user_flags.get("--train-subset", "train")):
        raise InputError(f"{data_directory} has no training split")
    manifest = manifest.select_direction(
        user_flags.get("--source-lang"), user_flags.get("--target-lang"), data_directory
    )
    is_default_recipe = recipe == "default"
    if isinstance(recipe, str):
        recipes = (
            get_conversion_recipes(manifest, user_flags)
            if manifest.task == CONVERSION_TASK
            else get_translation_recipes(manifest, user_flags)
        )
        if recipe not in recipes:
            raise InputError(
                f"the recipes for {data_directory} are {', '.join(recipes)}, not {recipe}"
            )
        recipe = recipes[recipe]

    recipe = adopt_user_architecture(recipe, user_flags)
    if user_flags.get("--finetune-from-model") and "--arch" not in user_flags:
        checkpoint_path = Path(str(user_flags["--finetune-from-model"]))
        recipe = _adopt_checkpoint_architecture(recipe, checkpoint_path, data_directory, manifest)
    if manifest.task != CONVERSION_TASK:
        has_target_trees = manifest.has_chinese_target and has_trees(data_directory)
        recipe = adapt_recipe(
            recipe,
            user_flags,
            should_disable_syntax=is_default_recipe and not has_target_trees,
            has_subwords=(data_directory / SENTENCEPIECE_FILE).exists(),
        )
    architecture = describe_architecture(str(user_flags.get("--arch")), user_flags)
    if architecture.is_stock_lstm and "--rdrop-alpha" in recipe.criterion:
        # R-Drop duplicates the batch, but fairseq's LSTM needs sentences sorted by length.
        recipe = recipe.remove_flags("--rdrop-alpha").set_flags(
            {"--criterion": "label_smoothed_cross_entropy"}
        )
    if "--disable-validation" in user_flags or not (
        "--valid-subset" in user_flags or has_split(data_directory, "valid")
    ):
        if recipe.resolve_flags(user_flags).get("--lr-scheduler") == "reduce_lr_on_plateau":
            raise InputError(
                "--recipe paper needs a validation split, because it halves the learning rate "
                "when the validation score stops improving"
            )
        recipe = replace(recipe, validation={"--disable-validation": True})

    gpu_count = count_gpus(user_flags) if gpu_count is None else gpu_count
    if is_default_recipe:
        recipe = scale_batch_for_gpus(recipe, user_flags, gpu_count, model_directory)
    recipe = distribute_batch(recipe, user_flags, gpu_count)

    recipe_flags = recipe.set_flags({"--no-epoch-checkpoints": True}).resolve_flags(user_flags)
    return FairseqCommand(
        "train",
        [
            str(data_directory),
            *get_task_flags(manifest.task),
            "--save-dir",
            str(model_directory),
            *flags_to_arguments(recipe_flags),
            *user_arguments,
        ],
    )
