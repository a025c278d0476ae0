"""Character-level BLEU as in the translation paper, overall and by reference length."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise

from sacrebleu.metrics import BLEU

_BUCKET_MAX_LENGTHS = (5, 10, 15, 20, 30, 50, 80)
LENGTH_BUCKET_NAMES = [
    *(
        f"{lower_bound + 1}–{upper_bound}"
        for lower_bound, upper_bound in pairwise((0, *_BUCKET_MAX_LENGTHS))
    ),
    f"{_BUCKET_MAX_LENGTHS[-1] + 1}+",
]
"""The ranges of reference length, in characters."""

BLEU_STATISTIC_COUNT = 10
"""Four n-gram match counts, four n-gram totals, the output length and the reference length."""


def create_character_bleu(references: Sequence[Sequence[str]] | None = None) -> BLEU:
    """Create unsmoothed character BLEU, which also splits Latin text and digits (section 5.3.1)."""
    return BLEU(tokenize="char", smooth_method="none", force=True, references=references)


def count_bleu_statistics_by_length(
    outputs: Sequence[str], references: Sequence[str]
) -> list[list[int]]:
    """Return the BLEU statistics of each length bucket. They sum across buckets and batches."""
    buckets: list[list[tuple[str, str]]] = [[] for _ in LENGTH_BUCKET_NAMES]
    for output, reference in zip(outputs, references, strict=True):
        buckets[bisect_left(_BUCKET_MAX_LENGTHS, len(reference))].append((output, reference))

    def count_statistics(bucket: list[tuple[str, str]]) -> list[int]:
        bucket_outputs, bucket_references = zip(*bucket, strict=True)
        bleu = create_character_bleu().corpus_score(bucket_outputs, [bucket_references])
        return [*bleu.counts, *bleu.totals, bleu.sys_len, bleu.ref_len]

    return [
        count_statistics(bucket) if bucket else [0] * BLEU_STATISTIC_COUNT for bucket in buckets
    ]


def compute_bleu(statistics: Sequence[int]) -> float:
    """Compute unsmoothed BLEU from `statistics`, ordered as `BLEU_STATISTIC_COUNT` describes."""
    output_length, reference_length = statistics[8:]
    return BLEU.compute_bleu(
        list(statistics[:4]), list(statistics[4:8]), output_length, reference_length, "none"
    ).score


def compute_bleu_by_length(bucket_statistics: Sequence[Sequence[int]]) -> dict[str, float]:
    """Return BLEU by bucket name, omitting the buckets whose reference length is 0."""
    return {
        bucket_name: compute_bleu(statistics)
        for bucket_name, statistics in zip(LENGTH_BUCKET_NAMES, bucket_statistics, strict=True)
        if statistics[-1]
    }
