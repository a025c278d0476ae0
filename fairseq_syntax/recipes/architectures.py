"""The properties of an ``--arch``, built-in or user-defined, on which a recipe depends."""

from pathlib import Path
from typing import NamedTuple

lazy from fairseq.models import ARCH_MODEL_REGISTRY
lazy from fairseq.models.lstm import LSTMModel

from fairseq_syntax.recipes.flags import Flags, Recipe
from fairseq_syntax.runtime.commands import PLUGIN_DIRECTORY
lazy from fairseq_syntax.loading.user_directory import import_user_directory
lazy from fairseq_syntax.models.presets import get_preset_config


class Architecture(NamedTuple):
    has_plugin_layers: bool
    has_mmhdpa: bool
    is_stock_lstm: bool


def _import_user_plugin(user_flags: Flags) -> bool:
    """Import the ``--user-dir`` in `user_flags`, and return whether there was one to import.

    A copy of this package is not imported, because it has only the built-in presets.
    """
    user_directory = Path(str(user_flags.get("--user-dir", PLUGIN_DIRECTORY)))
    if user_directory.name == PLUGIN_DIRECTORY.name:
        return False
    import_user_directory(user_directory)
    return True


def describe_architecture(arch: str, user_flags: Flags) -> Architecture:
    """Describe `arch`. Without a user plugin, only its name is used, to avoid importing fairseq."""
    if not _import_user_plugin(user_flags):
        has_plugin_layers = arch.startswith("syntax_transformer")
        return Architecture(
            has_plugin_layers=has_plugin_layers,
            has_mmhdpa=has_plugin_layers and (arch == "syntax_transformer" or "_dec" in arch),
            is_stock_lstm=arch.startswith("lstm"),
        )
    config = get_preset_config(arch)
    return Architecture(
        has_plugin_layers=config is not None,
        has_mmhdpa=config is not None and config.mmhdpa,
        is_stock_lstm=issubclass(ARCH_MODEL_REGISTRY.get(arch, object), LSTMModel),
    )


def adopt_user_architecture(recipe: Recipe, user_flags: Flags) -> Recipe:
    """Put a user-defined ``--arch`` into `recipe` if it has the config of the recipe's preset.

    The recipe's model sizes and end penalty then still apply, so that a comparison differs only
    in the user's change. Any other ``--arch`` discards them.
    """
    if "--arch" not in user_flags or not _import_user_plugin(user_flags):
        return recipe
    config = get_preset_config(str(user_flags["--arch"]))
    if config is None or config != get_preset_config(recipe.arch["--arch"]):
        return recipe
    return recipe.set_flags({"--arch": user_flags["--arch"]})
