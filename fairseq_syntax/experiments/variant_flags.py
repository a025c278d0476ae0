"""Validation, scaling and hashing of a variant's training flags."""

import hashlib
import json
import os
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

import fairseq_syntax.tasks  # noqa: F401

# isort: split
from fairseq import options

from fairseq_syntax.checkpoints.paths import has_trees
from fairseq_syntax.errors import InputError
from fairseq_syntax.experiments.variants import Variant
from fairseq_syntax.models.config import validate_model_flags
from fairseq_syntax.models.presets import PRESETS, has_plugin_layers
from fairseq_syntax.modules.attention import is_formula_unchanged
from fairseq_syntax.modules.config import format_flag
from fairseq_syntax.recipes.command import build_training_command
from fairseq_syntax.runtime.commands import PLUGIN_DIRECTORY

_PLACEHOLDER_DIRECTORY = Path(os.devnull)


def _raise_input_error(message: str) -> NoReturn:
    raise InputError(message)


def parse_variant_flags(data_directory: Path, variant: Variant, flags: Sequence[str]) -> Namespace:
    """Parse the full fairseq-train command, to reject an invalid flag before any run starts."""
    try:
        command = build_training_command(
            data_directory, _PLACEHOLDER_DIRECTORY, variant.recipe, flags, gpu_count=0
        )
        parser = options.get_training_parser()
        parser.error = _raise_input_error
        args = options.parse_args_and_arch(parser, command.arguments)
        if (
            has_plugin_layers(args.arch)
            and validate_model_flags(args, allows_unknown_flags=False).syntax != "off"
            and not has_trees(data_directory)
        ):
            raise InputError(
                f"--syntax needs dependency trees, but {data_directory} was prepared without a "
                "parser"
            )
    except InputError as error:
        raise InputError(f"variant {variant.name!r}: {error}") from None
    return args


def build_scaling_flags(args: Namespace, scale: float) -> list[str]:
    """Return flags that multiply the embedding and feed-forward dimensions by `scale`.

    Each dimension is rounded to a multiple of twice the number of attention heads.
    """
    flags = []
    for stack_name in ("encoder", "decoder"):
        if hasattr(args, f"{stack_name}_ffn_embed_dim"):  # only a Transformer has this flag
            step = 2 * getattr(args, f"{stack_name}_attention_heads")
            for flag_name in (f"{stack_name}_embed_dim", f"{stack_name}_ffn_embed_dim"):
                dimension = step * max(1, round(getattr(args, flag_name) * scale / step))
                flags += [format_flag(flag_name), str(dimension)]
    return flags


def _hash_source_files(directory: Path) -> str:
    source_code = b"".join(path.read_bytes() for path in sorted(directory.rglob("*.py")))
    return hashlib.blake2b(source_code).hexdigest()


def compute_variant_hash(
    data_directory: Path, corpus_fingerprint: str, variant: Variant, flags: Sequence[str]
) -> str:
    """Return the hash that names the directory of a variant's runs.

    It covers the corpus, the preset and the explicit arguments of the training command, so it does
    not change on another machine or when a new flag is declared. It also covers the code that the
    user edits, so that results of the old code are not reported for the new code.
    """
    args = parse_variant_flags(data_directory, variant, flags)
    command = build_training_command(
        data_directory, _PLACEHOLDER_DIRECTORY, variant.recipe, flags, gpu_count=0
    )
    hash_inputs = [
        corpus_fingerprint,
        PRESETS.get(args.arch),
        *(argument for argument in command.arguments[1:] if argument != str(PLUGIN_DIRECTORY)),
    ]
    if Path(args.user_dir).resolve() != PLUGIN_DIRECTORY:
        hash_inputs.append(_hash_source_files(Path(args.user_dir)))
    if args.plain_layers or not is_formula_unchanged():
        hash_inputs.append(_hash_source_files(PLUGIN_DIRECTORY / "modules"))
    return hashlib.blake2b(
        json.dumps(hash_inputs, sort_keys=True).encode(), digest_size=5
    ).hexdigest()
