#!/usr/bin/env python3
"""Download Amazon's MASSIVE and write its Cyrillic Mongolian-Chinese pairs as a corpus.

MASSIVE (FitzGerald et al., 2022; https://github.com/alexa/massive) is under CC BY 4.0. Its
languages are translations of the same voice commands, so mn-MN and zh-CN are joined by id.
"""

import json
import tarfile
from pathlib import Path

from corpus_download import Splits, build_parser, download_corpus

from fairseq_syntax.preprocessing.downloads import PinnedFile

MASSIVE_ARCHIVE = PinnedFile(
    "amazon-massive-dataset-1.0.tar.gz",
    "https://amazon-massive-nlu-dataset.s3.amazonaws.com/amazon-massive-dataset-1.0.tar.gz",
    "7df623fd2d300a4d235d6ee5bd396c9a28258d3a0ccb29abdb054506eba153f8",
)
LANG_BY_FILE_NAME = {"mn-MN.jsonl": "mn", "zh-CN.jsonl": "zh"}
SPLIT_BY_PARTITION = {"train": "train", "dev": "valid", "test": "test"}


def read_splits(archive_path: Path) -> Splits:
    """Read and pair the mn-MN and zh-CN utterances, without extracting the archive."""
    rows_by_lang = {}
    try:
        with tarfile.open(archive_path, "r|gz") as archive:
            for member in archive:
                lang = LANG_BY_FILE_NAME.get(member.name.rpartition("/")[2])
                if lang and (member_file := archive.extractfile(member)):
                    rows_by_lang[lang] = {row["id"]: row for row in map(json.loads, member_file)}
    except tarfile.TarError as error:
        raise ValueError(error) from None
    if len(rows_by_lang) != len(LANG_BY_FILE_NAME):
        raise ValueError(f"the archive lacks {' or '.join(LANG_BY_FILE_NAME)}")
    splits: Splits = {split: [] for split in SPLIT_BY_PARTITION.values()}
    for utterance_id, row in rows_by_lang["mn"].items():
        if utterance_id in rows_by_lang["zh"]:
            source, target = (
                " ".join(rows_by_lang[lang][utterance_id]["utt"].split()) for lang in ("mn", "zh")
            )
            splits[SPLIT_BY_PARTITION[row["partition"]]].append((source, target))
    # Many commands are duplicated, and a test source seen in training measures only memorization.
    training_sources = {source for source, _ in splits["train"]}
    splits["test"] = [
        (source, target) for source, target in splits["test"] if source not in training_sources
    ]
    return splits


def main() -> None:
    args = build_parser(__doc__, MASSIVE_ARCHIVE).parse_args()
    download_corpus(args, MASSIVE_ARCHIVE, read_splits, "MASSIVE is by Amazon, under CC BY 4.0.")


if __name__ == "__main__":
    main()
