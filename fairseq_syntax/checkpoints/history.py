"""The training history: a run's losses and scores over time, stored in its model directory."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fairseq_syntax.errors import InputError
from fairseq_syntax.io.writing import write_lines

HISTORY_FILE = "history.json"
BLEU_BY_LENGTH_KEY = "bleu_by_length"

_METRIC_NAMES = ("loss", "accuracy", "bleu", "wer", "cer")
_MIN_BLEU, _MAX_WER = 6, 90  # approximately the scores of a model that ignores its source

HistoryRecord = dict[str, Any]
"""The keys `split`, `epoch`, `updates` and `seconds`, and the metrics logged for that split."""


def read_history(model_directory: Path) -> list[HistoryRecord]:
    path = model_directory / HISTORY_FILE
    try:
        return json.loads(path.read_bytes()) if path.exists() else []
    except ValueError:
        raise InputError(f"{path} is damaged; remove it") from None


def describe_failure_to_learn(model_directory: Path) -> str | None:
    """Describe the best validation BLEU or WER if it shows that the model has not learned."""
    records = [record for record in read_history(model_directory) if record["split"] != "train"]
    best_bleu = max((record["bleu"] for record in records if "bleu" in record), default=100)
    best_wer = min((record["wer"] for record in records if "wer" in record), default=0)
    if best_bleu < _MIN_BLEU:
        return f"its best validation BLEU is {best_bleu:.1f}"
    return f"its best validation WER is {best_wer:.1f}" if best_wer > _MAX_WER else None


def extract_scores(stats: Mapping[str, Any]) -> dict[str, float]:
    """Return the loss and the quality metrics among fairseq's logged `stats`."""
    return {name: float(stats[name]) for name in _METRIC_NAMES if name in stats}


def append_history_record(
    model_directory: Path, progress: HistoryRecord, stats: Mapping[str, Any]
) -> None:
    """Append a record with the fields of `progress` and the finite scores in `stats`.

    Records of the same split at the same or a later update are removed: they are stale after a
    run resumes from an earlier checkpoint.
    """
    new_record = progress | {
        name: score for name, score in extract_scores(stats).items() if math.isfinite(score)
    }
    if BLEU_BY_LENGTH_KEY in stats:
        new_record[BLEU_BY_LENGTH_KEY] = stats[BLEU_BY_LENGTH_KEY]
    earlier_records = [
        record
        for record in read_history(model_directory)
        if record["split"] != progress["split"] or record["updates"] < progress["updates"]
    ]
    write_lines(model_directory / HISTORY_FILE, [json.dumps([*earlier_records, new_record])])
