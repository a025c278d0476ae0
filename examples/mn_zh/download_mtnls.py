#!/usr/bin/env python3
"""Download MTNLS and write its Traditional Mongolian-Chinese training pairs as a corpus.

MTNLS (https://github.com/csdq777/MTNLS) is under CC BY-NC 4.0, so it is not for commercial use.
Its authors encrypt it to keep it out of web crawls, so do not publish any of its lines. The
archive's test file is not used.
"""

import json
import re
import zlib
from functools import partial
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from corpus_download import Splits, build_parser, download_corpus

from fairseq_syntax.preprocessing.downloads import PinnedFile

MTNLS_ARCHIVE = PinnedFile(
    "data.zip",
    "https://raw.githubusercontent.com/csdq777/MTNLS/"
    "ef05689b16362905ea0bbce9910bf746eedd3f73/data.zip",
    "606a2ad98c57f48b12ec25aad306168cbd1114f67c65cef505b0c0bb5d40de36",
)
PUBLISHED_PASSWORD = "mtnlsdata"  # from the authors' README
PAIRS_MEMBER = "data/zh_mn_train.json"
SPLIT_BY_HASH = ["valid", "test", *["train"] * 11]


def split_pairs(rows: list[dict[str, str]]) -> Splits:
    """Assign each pair to a split by the CRC-32 of its target.

    A pair is skipped if either side is empty or has already occurred.
    """
    splits: Splits = {split: [] for split in SPLIT_BY_HASH}
    seen_sentences = {""}
    for row in rows:
        source, target = (
            " ".join(re.findall("[^ \t\r\n\x85\u2028]+", row[lang])) for lang in ("mn", "zh")
        )
        if seen_sentences.isdisjoint((source, target)):
            seen_sentences.update((source, target))
            split = SPLIT_BY_HASH[zlib.crc32(target.encode()) % len(SPLIT_BY_HASH)]
            splits[split].append((source, target))
    return splits


def read_splits(archive_path: Path, password: str) -> Splits:
    try:
        with ZipFile(archive_path) as archive:
            return split_pairs(json.loads(archive.read(PAIRS_MEMBER, password.encode())))
    except (BadZipFile, RuntimeError, zlib.error) as error:  # RuntimeError: wrong password
        raise ValueError(error) from None


def main() -> None:
    parser = build_parser(__doc__, MTNLS_ARCHIVE)
    parser.add_argument(
        "--password",
        default=PUBLISHED_PASSWORD,
        help="archive password (default: the one in the MTNLS README)",
    )
    args = parser.parse_args()
    license_notice = "MTNLS is under CC BY-NC 4.0. Do not publish any of its lines."
    download_corpus(
        args, MTNLS_ARCHIVE, partial(read_splits, password=args.password), license_notice
    )


if __name__ == "__main__":
    main()
