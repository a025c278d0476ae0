"""Download a public lexicon and corpus, and train a converter on them in a few minutes."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

lazy from fairseq_syntax.preprocessing.public_converter import build_public_converter


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, required=True, metavar="MODEL", help="model directory to create"
    )
    parser.add_argument(
        "--from",
        dest="mirror",
        metavar="DIR",
        help="directory or URL of a mirror that has khudam-main.tar.gz and lyrics.txt.gz",
    )


def run_command(args: Namespace) -> None:
    build_public_converter(args.out, args.mirror, args.fairseq_flags)
