"""A patch that makes ``--help`` list model and task flags, which fairseq adds too late for it."""

import sys
from argparse import ArgumentParser
from collections.abc import Callable
from typing import Any

from fairseq import options
from fairseq.models import ARCH_MODEL_REGISTRY

from fairseq_syntax.checkpoints.manifest import CONVERSION_TASK, TRANSLATION_TASK
from fairseq_syntax.fairseq_patches.patching import Function, patch_function

_HELP_FLAGS = "-h", "--help"


def _set_help_defaults(parser: ArgumentParser, argv: list[str]) -> None:
    """Default ``--arch`` to `syntax_transformer`, and ``--task`` to a plugin model's task."""
    args, _ = parser.parse_known_args(argv)
    if not hasattr(args, "arch"):  # this command builds no new model
        return
    arch = args.arch or "syntax_transformer"
    parser.set_defaults(arch=arch)
    model_classes = getattr(ARCH_MODEL_REGISTRY.get(arch), "__mro__", ())
    if any(model_class.__module__.startswith("fairseq_syntax.") for model_class in model_classes):
        parser.set_defaults(
            task=CONVERSION_TASK if arch.startswith("conversion") else TRANSLATION_TASK
        )


@patch_function(options, "parse_args_and_arch")
def _defer_help(
    original_function: Function,
    parser: ArgumentParser,
    input_args: list[str] | None,
    parse_known: bool,
    suppress_defaults: bool,
    modify_parser: Callable[[ArgumentParser], None] | None,
) -> Any:
    """Parse the arguments, deferring ``--help`` until `parser` has every flag.

    fairseq calls `modify_parser` before its first parse, and again after adding all flags.
    """
    argv = sys.argv[1:] if input_args is None else input_args
    argv_without_help = [argument for argument in argv if argument not in _HELP_FLAGS]
    if len(argv_without_help) == len(argv) or not parser.add_help:
        return original_function(parser, input_args, parse_known, suppress_defaults, modify_parser)
    for action in parser._actions:
        action.required = False
    has_all_flags = False

    def print_help_on_second_call(parser: ArgumentParser) -> None:
        nonlocal has_all_flags
        if modify_parser:
            modify_parser(parser)
        if has_all_flags:
            parser.print_help()
            parser.exit()
        _set_help_defaults(parser, argv_without_help)
        has_all_flags = True

    return original_function(
        parser, argv_without_help, parse_known, False, print_help_on_second_call
    )
