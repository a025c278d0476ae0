"""Corpus-level scores from sacreBLEU, each with the signature needed to reproduce it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.metrics.base import Metric
from sacrebleu.significance import PairedTest

from fairseq_syntax.metrics.bleu import create_character_bleu
from fairseq_syntax.metrics.shape_scores import ShapeBLEU, ShapeCHRF
from fairseq_syntax.metrics.strict_bleu import StrictBLEU
from fairseq_syntax.mongolian.menksoft import menksoft_to_unicode
from fairseq_syntax.runtime.processes import map_batches
from fairseq_syntax.text.scripts import detect_language

TranslationSets = Sequence[Sequence[str]]
"""One or more translations of the same corpus, each with one string per sentence."""


@dataclass(frozen=True)
class Score:
    name: str
    value: float
    signature: str

    def __str__(self) -> str:
        return f"{self.name}\t{self.value:.2f}\t{self.signature}"


def _get_metric_factories(references: TranslationSets) -> dict[str, Callable[[], Metric]]:
    """Return a constructor for each metric. A constructor counts the n-grams of `references`."""
    if detect_language(menksoft_to_unicode("".join(references[0]))) == "Mongolian":
        return {
            "chrF": partial(ShapeCHRF, references=references),
            "word BLEU": partial(ShapeBLEU, tokenize="none", force=True, references=references),
        }
    return {
        "char BLEU": partial(create_character_bleu, references),
        "zh BLEU": partial(BLEU, tokenize="zh", force=True, references=references),
        "chrF": partial(CHRF, references=references),
        "BLEU5-SBP": partial(StrictBLEU, references),
    }


def score_translations(
    outputs: Sequence[str], references: TranslationSets, worker_count: int = 1
) -> list[Score]:
    """Score `outputs` with the metrics for their language, in up to `worker_count` processes."""
    metric_factories = _get_metric_factories(references)

    def compute_scores(metric_names: list[str]) -> list[Score]:
        metrics = {name: metric_factories[name]() for name in metric_names}
        return [
            Score(name, metric.corpus_score(outputs, None).score, str(metric.get_signature()))
            for name, metric in metrics.items()
        ]

    return list(map_batches(compute_scores, metric_factories, 1, worker_count))


def compare_systems(
    system_outputs: TranslationSets, references: TranslationSets
) -> list[list[tuple[Score, float | None]]]:
    """Return each system's scores, with paired bootstrap p-values against the first system."""
    named_systems = [(str(index), outputs) for index, outputs in enumerate(system_outputs)]
    scores_by_metric = []
    for metric_name, create_metric in _get_metric_factories(references).items():
        signatures, results_by_key = PairedTest(
            named_systems, {metric_name: create_metric()}, None, "bs"
        )()
        ((metric_key, signature),) = signatures.items()
        test_results: list[Any] = results_by_key[metric_key]
        scores_by_metric.append(
            [
                (Score(metric_name, test_result.score, str(signature)), test_result.p_value)
                for test_result in test_results
            ]
        )
    return list(map(list, zip(*scores_by_metric, strict=True)))
