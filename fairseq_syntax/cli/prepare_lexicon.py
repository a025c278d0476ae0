"""Preprocess pairs of Cyrillic and Traditional words into a data directory."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from fairseq_syntax.cli.arguments import add_encoding_argument
from fairseq_syntax.errors import InputError
lazy from fairseq_syntax.preprocessing.lexicon_directory import prepare_lexicon


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--train",
        type=Path,
        metavar="WORDS.tsv",
        help="TSV, CSV or xlsx table of training word pairs",
    )
    parser.add_argument(
        "--sentences",
        action="append",
        default=[],
        metavar="P",
        help="prefix of a corpus in P.cyrillic, in P.traditional, or line-aligned in both; "
        "can be repeated",
    )
    parser.add_argument(
        "--valid",
        type=Path,
        metavar="F",
        help="table of validation pairs (default: a sample of the training pairs)",
    )
    parser.add_argument(
        "--test",
        type=Path,
        metavar="F",
        help="table of test pairs, which are not added to the converter's lexicon",
    )
    add_encoding_argument(parser)
    parser.add_argument(
        "--destdir", type=Path, required=True, metavar="DATA", help="data directory to create"
    )
    parser.add_argument(
        "--held-out",
        type=float,
        metavar="FRACTION",
        help="for evaluation, hold this fraction of the pairs out of training and the lexicon for "
        "each split that has no file",
    )
    parser.add_argument(
        "--seed", type=int, default=1, help="random seed for splitting the pairs (default: 1)"
    )
    parser.add_argument(
        "--allow-overlap",
        action="store_true",
        help="accept a --valid or --test table whose pairs are mostly in --train",
    )


def run_command(args: Namespace) -> None:
    if args.held_out and not 0 <= args.held_out < 0.5:
        raise InputError(f"--held-out must be a fraction from 0 to below 0.5, not {args.held_out}")
    path_by_split = {
        split: path for split in ("train", "valid", "test") if (path := getattr(args, split))
    }
    prepare_lexicon(
        path_by_split,
        args.destdir,
        args.held_out,
        args.seed,
        args.encoding,
        args.sentences,
        args.allow_overlap,
    )
