"""Print and run a recipe's fairseq-train command. Other flags go to fairseq-train."""

import logging
import sys
import time
from argparse import SUPPRESS, Action, ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path
from typing import Any

from fairseq_syntax.cli.arguments import parse_positive_int
from fairseq_syntax.errors import InputError
from fairseq_syntax.runtime.progress import is_terminal
lazy from fairseq_syntax.cli.training_flags import add_training_flags
lazy from fairseq_syntax.conversion.joint_sequence import DEFAULT_NGRAM_ORDER, train_joint_sequence
lazy from fairseq_syntax.recipes.command import build_training_command
lazy from fairseq_syntax.reports.curves import write_training_curves
lazy from fairseq_syntax.runtime.commands import FairseqCommand
lazy from fairseq_syntax.runtime.training_monitor import TRAINING_LOG_FILE, run_training

logger = logging.getLogger(__name__)

_JOINT_SEQUENCE_RECIPE = "paper-joint"
_CONVERSION_ONLY_RECIPES = "quick", "paper-lstm", "paper-lstm-attention", _JOINT_SEQUENCE_RECIPE
_CURVES_INTERVAL_SECONDS = 60


class _FullHelpAction(Action):
    """A ``--help`` action that first adds the model and task flags, which imports fairseq."""

    def __call__(self, parser: ArgumentParser, *_: Any) -> None:
        add_training_flags(parser)
        parser.print_help()
        parser.exit()


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-h",
        "--help",
        action=_FullHelpAction,
        nargs=0,
        default=SUPPRESS,
        help="show this help message and exit",
    )
    parser.add_argument(
        "data", type=Path, metavar="DATA", help="data directory; must precede fairseq's flags"
    )
    parser.add_argument(
        "--save-dir", type=Path, required=True, metavar="MODEL", help="model directory to write"
    )
    parser.add_argument(
        "--recipe",
        choices=("default", "paper", "authors", *_CONVERSION_ONLY_RECIPES),
        default="default",
        help="set of training flags; authors is only for translation, and the last four are only "
        "for script conversion",
    )
    parser.add_argument(
        "--order",
        type=parse_positive_int,
        metavar="N",
        help=f"n-gram order for --recipe {_JOINT_SEQUENCE_RECIPE} (default: 8)",
    )
    parser.add_argument(
        "--dry-run", action="store_true", help="print the command without running it"
    )


def _run_joint_sequence_recipe(args: Namespace) -> None:
    parser = ArgumentParser(
        f"fairseq-syntax train --recipe {_JOINT_SEQUENCE_RECIPE}", add_help=False
    )
    parser.add_argument("-s", "--source-lang")
    parser.add_argument("-t", "--target-lang")
    lang_args = parser.parse_args(args.fairseq_flags)
    if args.dry_run:
        raise InputError(
            f"{_JOINT_SEQUENCE_RECIPE} runs Phonetisaurus, so it has no fairseq-train command"
        )
    train_joint_sequence(
        args.data,
        args.save_dir,
        args.order or DEFAULT_NGRAM_ORDER,
        lang_args.source_lang,
        lang_args.target_lang,
    )


def _run_training_with_curves(command: FairseqCommand, model_directory: Path) -> int:
    """Run `command`, refresh the training curves periodically, and return its exit status.

    Standard error gets a summary if it is a terminal, and the full log otherwise.
    """
    last_refresh_time = time.monotonic()

    def refresh_curves() -> None:
        with suppress(InputError, OSError):  # fairseq-train itself reports a full disk
            write_training_curves(model_directory)

    def refresh_curves_if_due(_: object) -> None:
        nonlocal last_refresh_time
        if time.monotonic() - last_refresh_time >= _CURVES_INTERVAL_SECONDS:
            last_refresh_time = time.monotonic()
            refresh_curves()

    if is_terminal():
        logger.info("starting; the full log goes to %s", model_directory / TRAINING_LOG_FILE)
    training_result = run_training(
        command, model_directory, not is_terminal(), refresh_curves_if_due
    )
    refresh_curves()
    if training_result.exit_status and is_terminal():
        fallback_message = f"error: fairseq-train ended with status {training_result.exit_status}"
        logger.error("%s", training_result.error_text.rstrip() or fallback_message)
    return training_result.exit_status


def run_command(args: Namespace) -> None:
    if args.recipe == _JOINT_SEQUENCE_RECIPE:
        return _run_joint_sequence_recipe(args)
    if args.order:
        raise InputError(f"--order needs --recipe {_JOINT_SEQUENCE_RECIPE}")
    command = build_training_command(args.data, args.save_dir, args.recipe, args.fairseq_flags)
    print(command, flush=True)
    if not args.dry_run:
        sys.exit(_run_training_with_curves(command, args.save_dir))
