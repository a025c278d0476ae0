"""The argument parser and download procedure shared by the corpus download scripts."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path

from fairseq_syntax.checkpoints.staging import stage_directory
from fairseq_syntax.errors import InputError
from fairseq_syntax.io.writing import write_lines
from fairseq_syntax.preprocessing.downloads import PinnedFile

type Splits = dict[str, list[tuple[str, str]]]
"""The (Mongolian, Chinese) sentence pairs of each split."""


def build_parser(description: str | None, archive: PinnedFile) -> ArgumentParser:
    parser = ArgumentParser(description=description)
    parser.add_argument("output_directory", type=Path, help="new directory for the corpus splits")
    add_argument = parser.add_mutually_exclusive_group().add_argument
    add_argument(
        "--from", dest="mirror", help=f"directory or base URL that contains {archive.name}"
    )
    add_argument("--url", help="full URL of a copy of the archive")
    return parser


def download_corpus(
    args: Namespace, archive: PinnedFile, read_splits: Callable[[Path], Splits], license_notice: str
) -> None:
    """Fetch `archive`, write its splits to `args.output_directory`, and print `license_notice`.

    `read_splits` must raise ValueError or LookupError for an archive that it cannot read.
    """
    location = args.url or archive.get_location(args.mirror)
    try:
        with stage_directory(args.output_directory) as (work_directory, staging_directory):
            archive_path = archive.fetch(location, staging_directory / "scratch")
            try:
                splits = read_splits(archive_path)
            except (ValueError, LookupError) as error:
                raise archive.create_error(location, error) from None
            for split, pairs in splits.items():
                write_lines(work_directory / f"{split}.mn", (source for source, _ in pairs))
                write_lines(work_directory / f"{split}.zh", (target for _, target in pairs))
                print(f"{split}: {len(pairs)} pairs", file=sys.stderr)
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
    print(license_notice, file=sys.stderr)
