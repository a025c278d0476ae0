"""The HTML report of training curves, for one run or for an ablation."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fairseq_syntax.checkpoints.history import BLEU_BY_LENGTH_KEY, read_history
from fairseq_syntax.metrics.bleu import LENGTH_BUCKET_NAMES
from fairseq_syntax.reports.page import write_page

CURVES_FILE = "curves.html"

_METRIC_LABELS = {
    "bleu": "BLEU",
    "accuracy": "Accuracy",
    "wer": "WER",
    "cer": "CER",
    "loss": "Loss",
}


def read_run_data(name: str, seed: int | None, model_directory: Path) -> dict[str, Any]:
    """Return one element of the `runs` argument of `write_curves`."""
    return {"name": name, "seed": seed, "history": read_history(model_directory)}


def write_curves(
    path: Path,
    runs: Sequence[dict[str, Any]],
    table_rows: Sequence[Sequence[str]],
    table_note: str,
    bleu_by_length: dict[str, dict[str, float]],
) -> None:
    """Write the report of `runs` to `path`.

    The first of `table_rows` is the header. `bleu_by_length` maps each variant's name to its BLEU
    for each length bucket.
    """
    page_data = {
        "runs": runs,
        "tableRows": table_rows,
        "tableNote": table_note,
        "bleuByLength": [(name, list(scores.items())) for name, scores in bleu_by_length.items()],
        "lengthBuckets": LENGTH_BUCKET_NAMES,
    }
    write_page(path, "curves", path.resolve().parent.name, page_data)


def write_training_curves(model_directory: Path) -> None:
    """Write the report of one run into `model_directory`, unless the run's history is empty.

    The table has one row for each validation. BLEU by length is from the validation with the
    highest BLEU.
    """
    run = read_run_data(model_directory.resolve().name, None, model_directory)
    validations = [record for record in run["history"] if record["split"] != "train"]
    metrics = [name for name in _METRIC_LABELS if any(name in record for record in validations)]
    header = ["Split", "Epoch", "Update", "Minutes", *(_METRIC_LABELS[name] for name in metrics)]
    rows = [
        [
            record["split"],
            str(record["epoch"]),
            str(record["updates"]),
            f"{record['seconds'] / 60:.1f}",
            *(f"{record[name]:.2f}" if name in record else "" for name in metrics),
        ]
        for record in validations
    ]
    best_record = max(
        (record for record in validations if BLEU_BY_LENGTH_KEY in record),
        key=lambda record: record["bleu"],
        default=None,
    )
    bleu_by_length = (
        {f"epoch {best_record['epoch']}": best_record[BLEU_BY_LENGTH_KEY]} if best_record else {}
    )
    table_note = (
        "Validation decodes each word greedily, so `convert` has lower error rates."
        if "wer" in metrics
        else "Validation decodes greedily by default, so `translate` scores higher."
    )
    if run["history"]:
        write_curves(
            model_directory / CURVES_FILE,
            [run],
            [header, *rows] if rows else [],
            table_note,
            bleu_by_length,
        )
