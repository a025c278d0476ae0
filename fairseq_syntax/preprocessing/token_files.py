"""Write the tokenized text of a split, and filter the training pairs."""

import logging
from array import array
from collections import Counter
from itertools import islice
from pathlib import Path

import numpy as np
import regex

from fairseq_syntax.errors import InputError
from fairseq_syntax.preprocessing.cleaning import DEFECT_DESCRIPTIONS
from fairseq_syntax.preprocessing.corpus import PAIRS_PER_BATCH, Corpus
from fairseq_syntax.preprocessing.splitting import Split
from fairseq_syntax.runtime.processes import map_batches
from fairseq_syntax.runtime.progress import create_progress_bar
from fairseq_syntax.text import chinese
from fairseq_syntax.text.tokenizers import MongolianTokenizer
from fairseq_syntax.text.vocabulary import MAX_POSITIONS

logger = logging.getLogger(__name__)

DROPPED_PAIRS_FILE = "dropped.tsv"
# The start of a cell that a spreadsheet would parse as a formula or as a quoted field.
_FORMULA_START_PATTERN = regex.compile(r'^(?=[-=+@"])')


def _get_drop_reason(lengths: tuple[int, int], allowed_lengths: range, defect: int) -> str:
    """Return the reason to drop a pair with these token `lengths`, or "" to keep it."""
    if min(lengths) == 0:
        return DEFECT_DESCRIPTIONS[defect] or "with an empty side"
    if min(lengths) < allowed_lengths.start:
        return f"shorter than {allowed_lengths.start} tokens"
    if max(lengths) >= allowed_lengths.stop:
        return f"longer than {allowed_lengths.stop - 1} tokens"
    return DEFECT_DESCRIPTIONS[defect]


def _append_dropped_pairs(raw_corpus: Corpus, drop_reasons: dict[int, str], path: Path) -> None:
    """Append a row of file:line, reason, raw source and raw target for each dropped pair index."""
    with open(path, "a", encoding="utf-8", errors="replace", newline="\n") as stream:
        for pair_index, (line_number, *pair) in enumerate(
            islice(raw_corpus.iter_numbered_pairs(), max(drop_reasons) + 1)
        ):
            if pair_index in drop_reasons:
                cells = f"{raw_corpus.source.name}:{line_number}", drop_reasons[pair_index], *pair
                print(
                    *(_FORMULA_START_PATTERN.sub(" ", cell.replace("\t", " ")) for cell in cells),
                    sep="\t",
                    file=stream,
                )


def write_token_files(
    split: Split,
    tokenizer: MongolianTokenizer,
    text_directory: Path,
    langs: tuple[str, str],
    allowed_lengths: range,
    worker_count: int,
) -> np.ndarray:
    """Append the tokenized `split` to its two files, and return the token counts as [2, pairs].

    In `train`, a pair with a defect or a length outside `allowed_lengths` is dropped: it is cleared
    from `split.member_mask` and listed in `DROPPED_PAIRS_FILE`.
    """
    raw_corpus = split.corpus.raw_corpus
    written_lengths = array("i")
    drop_reasons: dict[int, str] = {}
    source_path, target_path = (text_directory / f"{split.name}.{lang}" for lang in langs)

    def tokenize_batch(batch: list[tuple[str, str]]) -> list[tuple[str, str, tuple[int, int]]]:
        token_pairs = [
            (tokenizer.tokenize(source), chinese.tokenize_text(target)) for source, target in batch
        ]
        return [
            (
                " ".join(source_tokens),
                " ".join(target_tokens),
                (len(source_tokens), len(target_tokens)),
            )
            for source_tokens, target_tokens in token_pairs
        ]

    tokenized_pairs = create_progress_bar(
        f"tokenizing {split.name}",
        int(split.member_mask.sum()),
        "pairs",
        map_batches(tokenize_batch, split.iter_pairs(), PAIRS_PER_BATCH, worker_count),
    )
    with (
        open(source_path, "a", encoding="utf-8", newline="\n") as source_file,
        open(target_path, "a", encoding="utf-8", newline="\n") as target_file,
    ):
        for pair_index, (source, target, lengths) in zip(
            map(int, np.flatnonzero(split.member_mask)), tokenized_pairs, strict=True
        ):
            if split.name == "train" and (
                reason := _get_drop_reason(
                    lengths, allowed_lengths, split.corpus.defects[pair_index]
                )
            ):
                drop_reasons[pair_index] = reason
                split.member_mask[pair_index] = False
                continue
            if max(lengths) >= MAX_POSITIONS:
                path = raw_corpus.source if lengths[0] >= MAX_POSITIONS else raw_corpus.target
                raise InputError(
                    f"{path}:{raw_corpus.get_line_number(pair_index)}: {max(lengths)} tokens "
                    f"exceed the maximum of {MAX_POSITIONS - 1} per sentence; split the line"
                )
            source_file.write(source + "\n")
            target_file.write(target + "\n")
            written_lengths.extend(lengths)
    drop_summary = ", ".join(
        f"{pair_count} {reason}" for reason, pair_count in Counter(drop_reasons.values()).items()
    )
    if not written_lengths:
        raise InputError(f"no training pair of {raw_corpus.source} is left; dropped {drop_summary}")
    summary = f"{split.name}: {split.member_mask.sum()} pairs"
    if drop_reasons:
        _append_dropped_pairs(
            raw_corpus, drop_reasons, text_directory.with_name(DROPPED_PAIRS_FILE)
        )
        summary += f"; dropped {len(drop_reasons)}: {drop_summary}"
    if split.corpus.swapped_pair_count:
        summary += f"; swapped the sides of {split.corpus.swapped_pair_count}"
    logger.info("%s", summary)
    return np.asarray(written_lengths).reshape(-1, 2).T
