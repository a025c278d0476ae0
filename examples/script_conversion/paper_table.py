#!/usr/bin/env python3
"""Train the conversion paper's four systems in both directions, and print their error rates.

DATA is a directory from `prepare-lexicon`, with all three splits. A rerun skips finished systems
and resumes interrupted ones.
"""

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

from fairseq_syntax import Converter, InputError
from fairseq_syntax.checkpoints.directory import compute_fingerprint
from fairseq_syntax.checkpoints.paths import MANIFEST_FILE
from fairseq_syntax.conversion.joint_sequence import NGRAM_ORDERS, train_joint_sequence
from fairseq_syntax.experiments.scheduler import run_jobs_in_parallel
from fairseq_syntax.io.writing import write_lines
from fairseq_syntax.metrics.error_rates import ErrorCounts
from fairseq_syntax.mongolian.lexicon import group_references, load_entries
from fairseq_syntax.recipes.command import build_training_command
from fairseq_syntax.recipes.conversion import (
    build_paper_lstm_recipe,
    build_paper_transformer_recipe,
)
from fairseq_syntax.recipes.flags import Recipe
from fairseq_syntax.text.scripts import CYRILLIC, OTHER_SCRIPT, TRADITIONAL

_BEAM_SIZE = 4  # Tensor2Tensor's default; the paper does not specify a beam size
_TARGET_SCRIPTS = TRADITIONAL, CYRILLIC


class SystemConfig(NamedTuple):
    """A joint-sequence model with `ngram_order`, or a neural model with `recipe` and `flags`."""

    name: str
    ngram_order: int = 0
    recipe: Recipe | None = None
    flags: str = ""


def iter_systems(grid_name: str, schedule_fraction: float) -> Iterator[SystemConfig]:
    """Yield the paper's systems in the model sizes that `grid_name` selects."""

    def select_sizes[T](all_sizes: Iterable[T], smallest_size: T, best_size: T) -> Iterable[T]:
        return {"full": all_sizes, "smallest": [smallest_size], "best": [best_size]}[grid_name]

    for ngram_order in select_sizes(NGRAM_ORDERS, 8, 9):
        yield SystemConfig(f"Joint N={ngram_order}", ngram_order)
    for architecture_name, has_attention in (("RNN", False), ("RNN+ATT", True)):
        best_size = (1024, 2) if has_attention else (1024, 1)
        lstm_sizes = select_sizes(product((512, 1024), (1, 2, 4)), (512, 1), best_size)
        for hidden_size, layer_count in lstm_sizes:
            yield SystemConfig(
                f"{architecture_name} {hidden_size}U_{layer_count}L",
                recipe=build_paper_lstm_recipe(has_attention, schedule_fraction),
                flags=f"--lstm-units {hidden_size} --lstm-layers {layer_count}",
            )
    for layer_count, num_heads in select_sizes(product((1, 2, 4, 6), (2, 4)), (1, 2), (6, 4)):
        flags = " ".join(
            f"--{side}-layers {layer_count} --{side}-attention-heads {num_heads}"
            for side in ("encoder", "decoder")
        )
        yield SystemConfig(
            f"Transformer {layer_count}S_{num_heads}H",
            recipe=build_paper_transformer_recipe(schedule_fraction),
            flags=flags,
        )


def get_model_directory(args: Namespace, system: SystemConfig, target_script: str) -> Path:
    return args.out / f"{system.name.replace(' ', '-')}.{args.share:g}.{target_script}"


def get_scores_path(args: Namespace, system: SystemConfig, target_script: str) -> Path:
    """Return a path with the data's fingerprint, so that a changed split invalidates the scores."""
    fingerprint = compute_fingerprint(args.data, ("train", "valid", "test"))[:10]
    return get_model_directory(args, system, target_script) / f"scores.{fingerprint}.json"


def train_and_score_system(
    args: Namespace, system: SystemConfig, target_script: str, environment: dict[str, str]
) -> None:
    """Train `system` in one direction, and save its WER and CER on the valid and test splits."""
    model_directory = get_model_directory(args, system, target_script)
    if system.recipe is not None:
        flags = f"-t {target_script} --num-workers 0 --distributed-world-size 1 {system.flags}"
        command = build_training_command(args.data, model_directory, system.recipe, flags.split())
        command.run(environment=environment)
    elif not (model_directory / MANIFEST_FILE).exists():
        train_joint_sequence(args.data, model_directory, system.ngram_order, target=target_script)
    converter, scores = Converter.load(model_directory), {}
    for split in ("valid", "test"):
        entries = load_entries(args.data / "raw" / f"{split}.tsv")
        references = group_references(entries, OTHER_SCRIPT[target_script], target_script)
        outputs = converter.guess(list(references), target_script, _BEAM_SIZE)
        error_counts = ErrorCounts.from_outputs(outputs, references.values())
        scores[split] = error_counts.wer, error_counts.cer
    write_lines(get_scores_path(args, system, target_script), [json.dumps(scores)])
    print(f"{system.name}, to {target_script}: {scores}", file=sys.stderr)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    add_argument = parser.add_argument
    add_argument("data", type=Path, metavar="DATA")
    add_argument("--out", type=Path, required=True, help="output directory for the models")
    add_argument(
        "--grid",
        choices=("smallest", "best", "full"),
        default="smallest",
        help="which of the paper's model sizes to train (default: smallest)",
    )
    add_argument(
        "--share",
        type=float,
        default=1.0,
        metavar="FRACTION",
        help="fraction of the paper's training schedules (default: 1)",
    )
    add_argument(
        "--jobs", type=int, help="parallel runs (default: one per GPU, or else one per core)"
    )
    args = parser.parse_args()
    systems = list(iter_systems(args.grid, args.share))
    pending_jobs = [
        partial(train_and_score_system, args, system, target_script)
        for system, target_script in product(systems, _TARGET_SCRIPTS)
        if not get_scores_path(args, system, target_script).exists()
    ]
    try:
        run_jobs_in_parallel(pending_jobs, args.jobs)
    except InputError as error:
        sys.exit(f"error: {error}")
    print("| System | To Traditional, valid | Test | To Cyrillic, valid | Test |")
    print("|---" * 5 + "|")
    for system in systems:
        cells = [system.name]
        for target_script in _TARGET_SCRIPTS:
            scores = json.loads(get_scores_path(args, system, target_script).read_bytes())
            cells += [f"{wer:.1f} / {cer:.1f}" for wer, cer in scores.values()]
        print("|", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
