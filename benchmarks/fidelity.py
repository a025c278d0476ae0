"""Measure what a translation model keeps of its source, with `--raw` and with the safeguards.

    python -m benchmarks.fidelity MODEL CORPUS/test

Amounts are read with cn2an and placeholders with a pattern of this module, so no measure depends
on the parser that it evaluates.
"""

import argparse
import re
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import cn2an
import numpy as np
from sacrebleu.metrics import CHRF

from fairseq_syntax import Translator
from fairseq_syntax.io.reading import read_lines
from fairseq_syntax.metrics.corpus_scores import score_translations
from fairseq_syntax.metrics.shape_scores import ShapeCHRF
from fairseq_syntax.runtime.hardware import tune_process
from fairseq_syntax.search.config import BeamSearchConfig, Hypothesis, SourceIds
from fairseq_syntax.translation.report import Flag, FlaggedSegment

_NUMERAL = r"\d+(?:\.\d+)?|[一二两三四五六七八九十][零一二两三四五六七八九十百千]*"
_AMOUNT_PATTERN = re.compile(rf"({_NUMERAL})[多余]?(万亿|万|亿|[%％])")
_MULTIPLIERS = {"万": 1e4, "亿": 1e8, "万亿": 1e12}
_PLACEHOLDER_PATTERN = re.compile(r"%\d\$[a-z]|%\d|%[a-z]\b|\{+[\w.]*\}+", re.ASCII)


def count_amounts(chinese_text: str) -> Counter[tuple[float, bool]]:
    """Count the amounts with 万, 亿 or %, as (value, whether it is a percentage)."""
    amounts: Counter[tuple[float, bool]] = Counter()
    for numeral, unit in _AMOUNT_PATTERN.findall(chinese_text):
        try:
            value = float(numeral if numeral[0].isdigit() else cn2an.cn2an(numeral, "normal"))
        except ValueError:  # an idiom
            continue
        amounts[round(value * _MULTIPLIERS.get(unit, 1), 4), unit not in _MULTIPLIERS] += 1
    return amounts


def format_amount_scores(outputs: Sequence[str], references: Sequence[str]) -> str:
    counts = [tuple(map(count_amounts, pair)) for pair in zip(outputs, references, strict=True)]
    match_count = sum((actual & expected).total() for actual, expected in counts)
    output_count, reference_count = (
        sum(amounts.total() for amounts in side) for side in zip(*counts, strict=True)
    )
    return (
        f"recall {match_count / max(1, reference_count):.1%} of {reference_count}, "
        f"precision {match_count / max(1, output_count):.1%} of {output_count}"
    )


def format_placeholder_score(sources: Sequence[str], outputs: Sequence[str]) -> str:
    is_intact = [
        Counter(_PLACEHOLDER_PATTERN.findall(output)) == placeholders
        for source, output in zip(sources, outputs, strict=True)
        if (placeholders := Counter(_PLACEHOLDER_PATTERN.findall(source)))
    ]
    return f"intact in {sum(is_intact)} of {len(is_intact)} lines"


def format_unsure_scores(sentence_scores: Sequence[float], unsure_indices: set[int]) -> str:
    """Compare the lines that are flagged as unsure with the worst quarter by `sentence_scores`."""
    worst_indices = np.argsort(sentence_scores, kind="stable")[: len(sentence_scores) // 4]
    match_count = len(unsure_indices.intersection(worst_indices.tolist()))
    return (
        f"{len(unsure_indices)} lines, precision {match_count / max(1, len(unsure_indices)):.0%}, "
        f"recall {match_count / max(1, len(worst_indices)):.0%}"
    )


def add_search_timer(translator: Translator, add_seconds: Callable[[float], None]) -> Translator:
    """Return a copy of `translator` that reports the duration of each search to `add_seconds`."""
    model = translator.pipeline.model

    def run_search(sources: SourceIds, config: BeamSearchConfig) -> list[list[Hypothesis]]:
        start_time = time.perf_counter()
        nbest_lists = model.search(sources, config)
        add_seconds(time.perf_counter() - start_time)
        return nbest_lists

    return Translator(replace(translator.pipeline, model=replace(model, search=run_search)))


def print_measures(
    translator: Translator, sources: list[str], references: list[str], is_raw: bool
) -> None:
    flagged_segments: list[FlaggedSegment] = []
    search_durations: list[float] = []
    start_time = time.perf_counter()
    outputs = add_search_timer(translator, search_durations.append).translate(
        sources, raw=is_raw, report=flagged_segments.append
    )
    seconds = time.perf_counter() - start_time
    chrf = CHRF() if translator.has_chinese_target else ShapeCHRF()
    sentence_scores = [
        chrf.sentence_score(output, [reference]).score
        for output, reference in zip(outputs, references, strict=True)
    ]
    unsure_indices = {row.line - 1 for row in flagged_segments if Flag.UNSURE in row.flags}
    scores = score_translations(outputs, [references])
    print("--raw" if is_raw else "default")
    print("  scores:", ", ".join(f"{score.name} {score.value:.2f}" for score in scores))
    if translator.has_chinese_target:
        print("  amounts:", format_amount_scores(outputs, references))
    print("  placeholders:", format_placeholder_score(sources, outputs))
    print("  flags:", dict(Counter(flag for row in flagged_segments for flag in row.flags)))
    print("  unsure:", format_unsure_scores(sentence_scores, unsure_indices))
    print(f"  time: {seconds:.1f} s, {1 - sum(search_durations) / seconds:.1%} outside the search")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("prefixes", nargs="+", metavar="PREFIX", help="PREFIX.mn and PREFIX.zh")
    args = parser.parse_args()
    tune_process()
    translator = Translator.load(args.model)
    langs = ("mn", "zh") if translator.has_chinese_target else ("zh", "mn")
    for prefix in args.prefixes:
        sources, references = (list(read_lines(Path(f"{prefix}.{lang}"))) for lang in langs)
        translator.translate(sources[:20])  # loads the kernels
        print(prefix)
        for is_raw in (True, False):
            print_measures(translator, sources, references, is_raw)


if __name__ == "__main__":
    main()
