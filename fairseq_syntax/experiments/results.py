"""The scores of an ablation, as results.json, results.md and an HTML report."""

import json
import statistics
from pathlib import Path
from typing import Any

import regex
from sacrebleu.significance import PairedTest

from fairseq_syntax.experiments.runs import TrainingRun
from fairseq_syntax.io.writing import write_lines
from fairseq_syntax.metrics.bleu import (
    compute_bleu_by_length,
    count_bleu_statistics_by_length,
    create_character_bleu,
)
from fairseq_syntax.reports.curves import CURVES_FILE, read_run_data, write_curves


def compute_results(runs_by_variant: list[list[TrainingRun]]) -> dict[str, Any]:
    """Score every run, and return the content of results.json.

    A paired bootstrap test compares each run with the baseline's run that has the same seed. The
    baseline is the first variant.
    """
    bleu_by_seed = []
    for seed_runs in zip(*runs_by_variant, strict=True):
        systems = [(run.variant.name, run.read_outputs_and_references()[0]) for run in seed_runs]
        references = [seed_runs[0].read_outputs_and_references()[1]]
        signatures, test_results = PairedTest(
            systems, {"BLEU": create_character_bleu()}, references, "bs"
        )()
        bleu_by_seed.append(test_results["BLEU"])
    rows: list[dict[str, Any]] = []
    for runs, bleu_results in zip(runs_by_variant, zip(*bleu_by_seed, strict=True), strict=True):
        scores = [bleu.score for bleu in bleu_results]
        rows.append(
            {
                "name": runs[0].variant.name,
                "folder": runs[0].directory.parent.name,
                "scores": scores,
                "mean": statistics.mean(scores),
                "spread": statistics.stdev(scores) if len(scores) > 1 else None,
                "p_values": [bleu.p_value for bleu in bleu_results] if rows else None,
                "parameters": runs[0].read_statistics()["parameters"],
                "training_seconds": statistics.mean(
                    run.read_statistics()["seconds"] for run in runs
                ),
                "reported": runs[0].variant.reported_score,
            }
        )
    return {
        "split": runs_by_variant[0][0].split,
        "seeds": [run.seed for run in runs_by_variant[0]],
        "signature": str(signatures["BLEU"]),
        "variants": rows,
    }


def _escape_markdown(text: str) -> str:
    return regex.sub(r"[\\`*\[\]<>|&~]|\b_|_\b", r"\\\g<0>", " ".join(text.split()))


def _format_table_rows(results: dict[str, Any]) -> list[list[str]]:
    """Return the cells of the header, followed by those of one row for each variant."""
    variants = results["variants"]
    header = ["Variant", *(f"Seed {seed}" for seed in results["seeds"]), "Mean", "Spread", "Gain"]
    header += ["p, by seed", "Parameters", "Minutes"]
    rows = [
        [
            variant["name"],
            *(f"{score:.2f}" for score in variant["scores"]),
            f"{variant['mean']:.2f}",
            "" if variant["spread"] is None else f"{variant['spread']:.2f}",
            f"{variant['mean'] - variants[0]['mean']:+.2f}" if variant["p_values"] else "",
            ", ".join(f"{p_value:.3f}" for p_value in variant["p_values"] or ()),
            f"{variant['parameters']:,}",
            f"{variant['training_seconds'] / 60:.1f}",
        ]
        for variant in variants
    ]
    if any(variant["reported"] is not None for variant in variants):
        header.append("Reported")
        for row, variant in zip(rows, variants, strict=True):
            row.append(str(variant["reported"] or ""))
    return [header, *rows]


def _format_table_note(results: dict[str, Any]) -> str:
    return (
        f"Character BLEU on `{results['split']}`. The spread is the standard deviation, and "
        f"p is the paired bootstrap test against the first row: `{results['signature']}`"
    )


def format_markdown(results: dict[str, Any]) -> list[str]:
    """Return the lines of results.md."""
    header, *rows = _format_table_rows(results)
    rows = [[_escape_markdown(name), *score_cells] for name, *score_cells in rows]
    table_lines = [f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *rows)]
    return [*table_lines, "", _format_table_note(results)]


def write_result_tables(results: dict[str, Any], output_directory: Path) -> None:
    """Write `results` to results.json and results.md in `output_directory`."""
    for filename, lines in (
        ("results.json", [json.dumps(results, indent=2, ensure_ascii=False)]),
        ("results.md", format_markdown(results)),
    ):
        write_lines(output_directory / filename, lines)


def write_ablation_curves(
    runs_by_variant: list[list[TrainingRun]], results: dict[str, Any], output_directory: Path
) -> None:
    """Write the HTML report of all runs. Its BLEU by length is the mean over the seeds."""
    bleu_by_length = {}
    for runs in runs_by_variant:
        scores_by_seed = [
            compute_bleu_by_length(
                count_bleu_statistics_by_length(*run.read_outputs_and_references())
            )
            for run in runs
        ]
        bleu_by_length[runs[0].variant.name] = {
            bucket: statistics.mean(scores[bucket] for scores in scores_by_seed)
            for bucket in scores_by_seed[0]
        }
    write_curves(
        output_directory / CURVES_FILE,
        [
            read_run_data(run.variant.name, run.seed, run.directory)
            for runs in runs_by_variant
            for run in runs
        ],
        _format_table_rows(results),
        _format_table_note(results),
        bleu_by_length,
    )
