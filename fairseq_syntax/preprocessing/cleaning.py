"""Detect the defects for which a sentence pair is dropped from the training data."""

import numpy as np
import regex
from numpy import ndarray

from fairseq_syntax.io.reading import DECODE_ERROR_MARKER
from fairseq_syntax.preprocessing.mojibake import has_mojibake
from fairseq_syntax.text.scripts import HAN_RUN_PATTERN, detect_language

# A defect code is an index into this tuple, and 0 means no defect. The descriptions are written
# to dropped.tsv.
DEFECT_DESCRIPTIONS = (
    "",
    "with undecodable bytes",
    "copied from one side to the other",
    "with mojibake",
    "with markup",
    "with a spreadsheet's error",
    "with an absurd ratio of lengths",
    "repeated",
    "with a held-out source",
    "in a misaligned stretch",
)
(
    _DECODING_DEFECT,
    _COPY_DEFECT,
    _MOJIBAKE_DEFECT,
    _MARKUP_DEFECT,
    _SPREADSHEET_DEFECT,
    _LENGTH_RATIO_DEFECT,
    _DUPLICATE_DEFECT,
    HELD_OUT_DEFECT,
    MISALIGNED_DEFECT,
) = range(1, len(DEFECT_DESCRIPTIONS))
UNREADABLE_DEFECTS = (
    _DECODING_DEFECT,
    _COPY_DEFECT,
    _MOJIBAKE_DEFECT,
    _MARKUP_DEFECT,
    _SPREADSHEET_DEFECT,
    MISALIGNED_DEFECT,
)

_MARKUP_PATTERN = regex.compile(
    r"</?[a-zA-Z][\w:-]*+(?:\s[^<>]{0,300})?/?>|<!--|&(?:[a-z]{2,6}|#\d{2,6}|#x[\da-fA-F]{2,5});"
)
_CELL_ERROR_PATTERN = regex.compile(
    r"\s*#(?:N/A|NAME\?|(?:DIV/0|NULL|NUM|REF|VALUE|SPILL|CALC)!)\s*"
)
_LENGTH_SMOOTHING, _MAX_LENGTH_RATIO = 2, 4


def detect_pair_defect(source: str, target: str) -> int:
    """Return the defect code of a pair of raw (not normalized) sentences, or 0 if it has none."""
    pair_text = f"{source} {target}"
    if DECODE_ERROR_MARKER in pair_text:
        return _DECODING_DEFECT
    if has_mojibake(source, target):
        return _MOJIBAKE_DEFECT
    if _CELL_ERROR_PATTERN.fullmatch(source) or _CELL_ERROR_PATTERN.fullmatch(target):
        return _SPREADSHEET_DEFECT
    if _MARKUP_PATTERN.search(pair_text):
        return _MARKUP_DEFECT
    if source.strip() and source.split() == target.split() and detect_language(source):
        return _COPY_DEFECT
    if (
        HAN_RUN_PATTERN.search(source)
        and detect_language(source) == detect_language(target) == "Chinese"
    ):
        return _MOJIBAKE_DEFECT  # a Mongolian source that was decoded as GBK
    return 0


def mark_corpus_level_defects(
    defects: ndarray, lengths: ndarray, pair_hashes: ndarray, nonempty_mask: ndarray
) -> None:
    """Mark length-ratio outliers and duplicate pairs in `defects`, in place.

    `lengths` is [pairs, 2], in characters. The first occurrence of a duplicate stays unmarked.
    """
    clean_mask = nonempty_mask & (defects == 0)
    if not clean_mask.any():
        return
    source_lengths, target_lengths = lengths.T
    median_ratio = np.median(source_lengths[clean_mask] / target_lengths[clean_mask])
    relative_ratios = (source_lengths / median_ratio + _LENGTH_SMOOTHING) / (
        target_lengths + _LENGTH_SMOOTHING
    )
    outlier_mask = np.abs(np.log(relative_ratios)) > np.log(_MAX_LENGTH_RATIO)
    defects[clean_mask & outlier_mask] = _LENGTH_RATIO_DEFECT
    clean_indices = np.flatnonzero(nonempty_mask & (defects == 0))
    _, first_occurrences = np.unique(pair_hashes[clean_indices], return_index=True)
    defects[np.delete(clean_indices, first_occurrences)] = _DUPLICATE_DEFECT
