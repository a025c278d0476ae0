"""Write a compact model directory for distribution. fairseq's tools can also load it."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from fairseq_syntax.cli.arguments import parse_positive_int
lazy from fairseq_syntax.checkpoints.export import export_model


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="model directory to export")
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="model directory to create"
    )
    checkpoint_group = parser.add_mutually_exclusive_group()
    checkpoint_group.add_argument(
        "--average",
        type=parse_positive_int,
        metavar="N",
        help="average the weights of the last N checkpoints",
    )
    checkpoint_group.add_argument(
        "--checkpoint",
        type=Path,
        metavar="NAME",
        help="checkpoint to export (default: checkpoint_best.pt)",
    )


def run_command(args: Namespace) -> None:
    export_model(args.model, args.out, args.average, args.checkpoint)
