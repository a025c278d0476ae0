"""Parse the targets of a training split. This can take hours, so it is resumable."""

import logging
import os
import shutil
from array import array
from hashlib import blake2b
from itertools import compress
from pathlib import Path

import numpy as np
from tqdm import tqdm

from fairseq_syntax.checkpoints.paths import has_trees, select_checkpoint
from fairseq_syntax.errors import InputError
from fairseq_syntax.preprocessing.splitting import Split
from fairseq_syntax.syntax.parser import Parser
from fairseq_syntax.syntax.tree import format_tree
lazy from fairseq_syntax.checkpoints.serialization import read_checkpoint

logger = logging.getLogger(__name__)


def uses_trees(directory: Path) -> bool:
    """Return whether a data `directory` has trees, or a model `directory` was trained on trees."""
    if not any(directory.glob("checkpoint*.pt")):
        return has_trees(directory)
    return (
        getattr(read_checkpoint(select_checkpoint(directory, None)).flags, "syntax", "off") != "off"
    )


def _truncate_partial_line(path: Path) -> tuple[int, int]:
    """Remove an unterminated last line from `path`, and return (line count, empty line count)."""
    with open(path, "a+b") as stream:
        stream.seek(0)
        line_sizes = array("q", (len(line) for line in stream if line.endswith(b"\n")))
        stream.truncate(sum(line_sizes))
    return len(line_sizes), line_sizes.count(len(b"\n"))


def parse_corpus(split: Split, parser: Parser, progress_directory: Path, output_path: Path) -> None:
    """Append to `output_path` one line per pair of `split`: its target's tree, or an empty line.

    Trees are first written to `progress_directory`, which persists after an interruption. The file
    is named by a hash of `parser.identity` and the targets, so only an identical job resumes it.
    """
    digest = blake2b(os.fsencode(parser.identity), digest_size=16)
    for line in compress(split.corpus.iter_targets(), split.member_mask):
        digest.update(f"\n{line}".encode())
    progress_path = progress_directory / f"{digest.hexdigest()}.tree"
    parsed_count, failure_count = _truncate_partial_line(progress_path)
    if parsed_count:
        logger.info("resuming: %d lines are already parsed", parsed_count)
    pending_mask = split.member_mask.copy()
    pending_mask[np.flatnonzero(split.member_mask)[:parsed_count]] = False
    line_count = int(split.member_mask.sum())
    with open(progress_path, "a", encoding="utf-8", newline="\n") as stream:
        for tree in tqdm(
            parser.parse(split.corpus.iter_targets(), pending_mask),
            "parsing",
            line_count,
            unit=" lines",
            initial=parsed_count,
            mininterval=1,
        ):
            if tree is None:
                failure_count += 1
            stream.write(format_tree(tree) + "\n")
    if failure_count == line_count:
        progress_path.unlink()
        raise InputError(f"the parser failed on every line of {split.corpus.raw_corpus.target}")
    logger.info("train: %d trees; %d lines have none", line_count - failure_count, failure_count)
    with open(progress_path, "rb") as progress_file, open(output_path, "ab") as output_file:
        shutil.copyfileobj(progress_file, output_file)
