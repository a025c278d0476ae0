"""Check a corpus for misaligned lines, and for held-out sources in the training data."""

import logging

import numpy as np

from fairseq_syntax.errors import InputError
from fairseq_syntax.preprocessing.cleaning import HELD_OUT_DEFECT, MISALIGNED_DEFECT
from fairseq_syntax.preprocessing.corpus import NormalizedCorpus
from fairseq_syntax.preprocessing.misalignment import find_misalignments
from fairseq_syntax.preprocessing.splitting import Split

logger = logging.getLogger(__name__)

_MAX_MISALIGNED_FRACTION = 0.1


def check_alignment(corpus: NormalizedCorpus) -> None:
    """Mark misaligned pairs in `corpus.defects`, so that they are dropped from training.

    Raise `InputError` if more than `_MAX_MISALIGNED_FRACTION` of the pairs are misaligned.
    """
    if not (misalignments := find_misalignments(corpus.lengths)):
        return
    misaligned_mask = np.zeros(len(corpus), bool)
    for start, stop, _ in misalignments:
        misaligned_mask[start:stop] = True
    raw_corpus = corpus.raw_corpus
    first_index, _, offset = misalignments[0]
    is_table = raw_corpus.source == raw_corpus.target
    message = (
        f"{raw_corpus.source}:{raw_corpus.get_line_number(first_index)}: "
        f"{'the columns' if is_table else f'this file and {raw_corpus.target}'} look misaligned "
        f"from near this line, in {misaligned_mask.sum()} of {len(corpus)} pairs: the sentence "
        f"lengths correlate better with the Chinese moved {'down' if offset < 0 else 'up'} by "
        f"{abs(offset)}"
    )
    if misaligned_mask.mean() > _MAX_MISALIGNED_FRACTION:
        raise InputError(f"{message}. Align the lines, or pass --allow-misaligned")
    logger.warning("%s", message)
    corpus.defects[misaligned_mask] = MISALIGNED_DEFECT


def _compute_overlap_mask(split: Split, other_splits: list[Split]) -> np.ndarray:
    """Return the mask of the nonempty pairs of `split` whose source occurs in `other_splits`."""
    overlap_masks = [
        np.isin(
            split.corpus.source_hashes, other_split.corpus.source_hashes[other_split.member_mask]
        )
        for other_split in other_splits
    ]
    return split.nonempty_mask & np.any(overlap_masks, axis=0)


def exclude_held_out_sources(training_split: Split, held_out_splits: list[Split]) -> None:
    """Mark the pairs of `training_split` whose source occurs in one of the `held_out_splits`.

    Raise `InputError` if that is more than half of its nonempty pairs.
    """
    corpus = training_split.corpus
    overlap_mask = _compute_overlap_mask(training_split, held_out_splits)
    pair_count = training_split.nonempty_mask.sum()
    if 2 * overlap_mask.sum() > pair_count:
        line_number = corpus.raw_corpus.get_line_number(int(overlap_mask.argmax()))
        raise InputError(
            f"{corpus.raw_corpus.source}:{line_number}: {overlap_mask.sum()} of its {pair_count} "
            f"training sources are also in "
            f"{' or '.join(split.name for split in held_out_splits)}, "
            "whose scores would measure only memorization. Hold out other pairs, or pass "
            "--allow-overlap to keep these in training"
        )
    corpus.defects[overlap_mask & (corpus.defects == 0)] = HELD_OUT_DEFECT


def report_overlap(held_out_split: Split, training_splits: list[Split]) -> None:
    """Warn about held-out sources that remain in training, which ``--allow-overlap`` permits."""
    overlap_mask = _compute_overlap_mask(held_out_split, training_splits)
    if overlap_mask.any():
        raw_corpus = held_out_split.corpus.raw_corpus
        logger.warning(
            "%s: %d of %d sources are also in train, which inflates its score; the first is %s:%d",
            held_out_split.name,
            overlap_mask.sum(),
            held_out_split.member_mask.sum(),
            raw_corpus.source,
            raw_corpus.get_line_number(int(overlap_mask.argmax())),
        )
