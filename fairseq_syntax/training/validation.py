"""Accuracy, character BLEU and error rates, as counts that are summed over batches and ranks."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import batched, chain
from typing import Any

import numpy as np
from fairseq.logging import metrics
from torch import Tensor

from fairseq_syntax.metrics.bleu import (
    BLEU_STATISTIC_COUNT,
    LENGTH_BUCKET_NAMES,
    compute_bleu,
    compute_bleu_by_length,
    count_bleu_statistics_by_length,
)
from fairseq_syntax.metrics.error_rates import ErrorCounts
from fairseq_syntax.text.scripts import OTHER_SCRIPT

_BLEU_KEYS = [
    f"_bleu_{bucket_index}_{statistic_index}"
    for bucket_index in range(len(LENGTH_BUCKET_NAMES))
    for statistic_index in range(BLEU_STATISTIC_COUNT)
]


def count_correct_tokens(logits: Tensor, target: Tensor, padding_index: int) -> dict[str, int]:
    """Count the correct and the total tokens. `logits` is [batch, time, vocabulary].

    It comes from teacher forcing: each position is conditioned on the preceding `target` tokens.
    """
    token_mask = target.ne(padding_index)
    correct_mask = logits.argmax(-1).eq(target) & token_mask
    return {"_correct": int(correct_mask.sum()), "_predicted": int(token_mask.sum())}


def count_bleu_statistics(hypotheses: Sequence[str], references: Sequence[str]) -> dict[str, int]:
    """Return the BLEU statistics of each length bucket, as a flat logging output."""
    statistics = chain.from_iterable(count_bleu_statistics_by_length(hypotheses, references))
    return dict(zip(_BLEU_KEYS, statistics, strict=True))


def _get_error_keys(key_suffix: str) -> list[str]:
    return [f"_{field}{key_suffix}" for field in ErrorCounts._fields]


def flatten_error_counts(counts_by_script: dict[str, ErrorCounts]) -> dict[str, int]:
    """Return the error counts of each target script and their totals, as a flat logging output."""
    total_counts = map(sum, zip(*counts_by_script.values(), strict=True))
    logging_output = dict(zip(_get_error_keys(""), total_counts, strict=True))
    for script, error_counts in counts_by_script.items():
        logging_output |= zip(_get_error_keys(f"_{script}"), error_counts, strict=True)
    return logging_output


def _derive_error_rate(metric_name: str, key_suffix: str, meters: Any) -> float:
    error_counts = ErrorCounts(*(meters[key].sum for key in _get_error_keys(key_suffix)))
    return round(getattr(error_counts, metric_name), 2)


def _derive_accuracy(meters: Any) -> float:
    return round(100 * meters["_correct"].sum / meters["_predicted"].sum, 3)


def _read_bleu_statistics(meters: Any) -> list[list[int]]:
    """Read the summed BLEU statistics from `meters`, one list per length bucket."""
    return [
        [int(meters[key].sum) for key in bucket_keys]
        for bucket_keys in batched(_BLEU_KEYS, BLEU_STATISTIC_COUNT)
    ]


def _derive_bleu(meters: Any) -> float:
    return round(compute_bleu(np.sum(_read_bleu_statistics(meters), 0).tolist()), 2)


def read_bleu_by_length(meters: Any) -> dict[str, float]:
    return compute_bleu_by_length(_read_bleu_statistics(meters))


_DERIVED_METRICS: dict[str, tuple[list[str], Callable[[Any], float]]] = {
    "accuracy": (["_correct", "_predicted"], _derive_accuracy),
    "bleu": (_BLEU_KEYS, _derive_bleu),
} | {
    metric_name + key_suffix: (
        _get_error_keys(key_suffix),
        partial(_derive_error_rate, metric_name, key_suffix),
    )
    for key_suffix in ("", *(f"_{script}" for script in OTHER_SCRIPT))
    for metric_name in ("wer", "cer")
}
"""For each metric, the keys of its counts and the function that derives it from the meters."""


def log_scores(logging_outputs: Sequence[dict[str, Any]]) -> None:
    """Log the summed counts in `logging_outputs`, and each metric that is derived from them."""
    count_keys = set()
    for metric_name, (keys, derive_metric) in _DERIVED_METRICS.items():
        if any(keys[0] in output for output in logging_outputs):
            count_keys.update(keys)
            metrics.log_derived(metric_name, derive_metric)
    for key in sorted(count_keys):
        metrics.log_scalar(key, sum(int(output.get(key, 0)) for output in logging_outputs))
