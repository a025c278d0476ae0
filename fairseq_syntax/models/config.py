"""Declaration and validation of the model's flags on fairseq's command line."""

from argparse import ArgumentParser, Namespace
from dataclasses import fields
from functools import cache
from typing import Any

from fairseq.dataclass.utils import gen_parser_from_dataclass
from fairseq.models.transformer import TransformerConfig

from fairseq_syntax.errors import InputError
from fairseq_syntax.modules.config import NEGATABLE_FLAGS, ModelConfig, format_flag


def add_plugin_flags(parser: Any) -> None:
    """Add the flags that fairseq's `transformer` lacks to a parser or an argument group."""
    for flag in fields(ModelConfig):
        if flag.metadata and flag.type is bool:
            parser.add_argument(
                format_flag(flag.name), action="store_true", help=flag.metadata["help"]
            )
        elif flag.metadata:
            parser.add_argument(format_flag(flag.name), type=flag.type, **flag.metadata)
    for name in NEGATABLE_FLAGS:
        parser.add_argument(
            format_flag(f"no_{name}"),
            dest=name,
            action="store_false",
            help=f"disable {format_flag(name)}",
        )


def set_missing_flags(args: Namespace, defaults: dict[str, Any]) -> None:
    """Copy to `args` each entry of `defaults` that it does not have.

    Under `fairseq-hydra-train`, `args` is an OmegaConf config instead of a `Namespace`.
    """
    for name, value in defaults.items():
        if name not in args:
            setattr(args, name, value)


@cache
def get_unsupported_flags() -> dict[str, Any]:
    """Map each unsupported flag of fairseq's `transformer` to the value that disables it."""
    parser = ArgumentParser(add_help=False)
    gen_parser_from_dataclass(parser, TransformerConfig(), with_prefix="")
    defaults = vars(parser.parse_args([]))
    return {name: value for name, value in defaults.items() if not hasattr(ModelConfig, name)}


def validate_model_flags(args: Namespace, allows_unknown_flags: bool) -> ModelConfig:
    """Reject the flags in `args` that the model would ignore, and return its config.

    `allows_unknown_flags` is for model subclasses, which may declare additional flags.
    """
    required_values = get_unsupported_flags() | {"decoder_output_dim": args.decoder_embed_dim}
    for name, required_value in required_values.items():
        if getattr(args, name, None) not in (None, required_value):
            raise InputError(
                f"{format_flag(name)} is not supported by the syntax_transformer models"
            )
    # Unlike argparse, Hydra does not reject unknown names for this model.
    if not (isinstance(args, Namespace) or allows_unknown_flags):
        known_names = {"_name", "arch", *vars(ModelConfig()), *get_unsupported_flags()}
        if unknown_names := set(args) - known_names:
            raise InputError(f"the syntax_transformer models have no setting {min(unknown_names)}")
    return ModelConfig.from_flags(args)
