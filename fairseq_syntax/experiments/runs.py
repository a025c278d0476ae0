"""Planning and executing an ablation: one run for each variant and seed."""

import json
import logging
import shlex
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import regex

import fairseq_syntax.tasks  # noqa: F401  (applies the patches, before any import of fairseq)

# isort: split
from fairseq_syntax.checkpoints.directory import compute_fingerprint
from fairseq_syntax.checkpoints.manifest import TRANSLATION_TASK
from fairseq_syntax.checkpoints.paths import (
    BEST_CHECKPOINT,
    LAST_CHECKPOINT,
    has_split,
    select_checkpoint,
)
from fairseq_syntax.checkpoints.serialization import read_checkpoint_state
from fairseq_syntax.data.manifest_inference import read_or_infer_manifest
from fairseq_syntax.errors import InputError
from fairseq_syntax.experiments.progress import AblationProgress
from fairseq_syntax.experiments.scheduler import run_jobs_in_parallel
from fairseq_syntax.experiments.variant_flags import (
    build_scaling_flags,
    compute_variant_hash,
    parse_variant_flags,
)
from fairseq_syntax.experiments.variants import Variant, VariantSet
from fairseq_syntax.io.reading import read_lines
from fairseq_syntax.io.writing import acquire_lock, write_lines
from fairseq_syntax.recipes.command import build_training_command
from fairseq_syntax.recipes.devices import count_gpus
from fairseq_syntax.recipes.flags import parse_flags
from fairseq_syntax.runtime.commands import FairseqCommand, get_task_flags
from fairseq_syntax.runtime.training_events import Event
from fairseq_syntax.runtime.training_monitor import TRAINING_LOG_FILE, monitor_training
from fairseq_syntax.text.grouping import group_by_key

logger = logging.getLogger(__name__)

_STATISTICS_FILE = "trained.json"
"""Written when training completes, so its presence marks a trained run."""


@dataclass(frozen=True)
class TrainingRun:
    """One variant with one seed. It is trained in `directory` and scored on `split`."""

    variant: Variant
    seed: int
    data_directory: Path
    directory: Path
    flags: list[str]
    split: str

    @property
    def translations_path(self) -> Path:
        return self.directory / f"{self.split}.beam{self.variant.beam_size}.txt"

    @property
    def references_path(self) -> Path:
        return self.directory / f"{self.split}.reference.txt"

    def remove_stale_translations(self) -> None:
        """Remove the translations and references of `split` if its fingerprint has changed."""
        fingerprint_path = self.directory / f"{self.split}.fingerprint"
        fingerprint = compute_fingerprint(self.data_directory, [self.split])
        if not (fingerprint_path.exists() and fingerprint_path.read_text() == fingerprint):
            for path in self.directory.glob(f"{self.split}.*.txt"):
                path.unlink()
            self.directory.mkdir(parents=True, exist_ok=True)
            fingerprint_path.write_text(fingerprint)

    def read_statistics(self) -> dict[str, Any]:
        """Return the parameter count as `parameters`, and the training time as `seconds`."""
        return json.loads((self.directory / _STATISTICS_FILE).read_bytes())

    def train_and_decode(
        self, environment: dict[str, str], on_event: Callable[[Event], None]
    ) -> None:
        """Train the model unless it is already trained, then decode `split`."""
        try:
            if not (self.directory / _STATISTICS_FILE).exists():
                logger.info(
                    "training %s, seed %d, in %s", self.variant.name, self.seed, self.directory
                )
                self._train_model(environment, on_event)
            self._decode_split(environment)
        except InputError as error:
            raise InputError(f"variant {self.variant.name!r}, seed {self.seed}: {error}") from None

    def build_command(self, flags: list[str]) -> FairseqCommand:
        """Build the training command with `flags`, for at most one GPU."""
        gpu_count = min(1, count_gpus(parse_flags(flags)))
        return build_training_command(
            self.data_directory, self.directory, self.variant.recipe, flags, gpu_count
        )

    def _train_model(self, environment: dict[str, str], on_event: Callable[[Event], None]) -> None:
        log_flags = "--log-format", "json", "--log-file", str(self.directory / TRAINING_LOG_FILE)
        command = self.build_command([*self.flags, "--seed", str(self.seed), *log_flags])
        write_lines(self.directory / "command.txt", [str(command)])
        monitor_training(command, lambda _: None, on_event, environment).require_success()
        state = read_checkpoint_state(self.directory / LAST_CHECKPOINT)
        # The key is the data pointer, so that tied weights are counted once.
        parameter_counts = {
            weight.data_ptr(): weight.numel()
            for name, weight in state["model"].items()
            if "version" not in name
        }
        statistics = {
            "parameters": sum(parameter_counts.values()),
            "seconds": state["extra_state"]["previous_training_time"],
        }
        write_lines(self.directory / _STATISTICS_FILE, [json.dumps(statistics)])
        if (self.directory / BEST_CHECKPOINT).exists():
            (self.directory / LAST_CHECKPOINT).unlink()

    def _decode_split(self, environment: dict[str, str]) -> None:
        """Run fairseq-generate, and write its references and translations in corpus order."""
        flags = ["--path", str(select_checkpoint(self.directory, None))]
        flags += "--gen-subset", self.split, "--beam", str(self.variant.beam_size)
        source_lang, target_lang = read_or_infer_manifest(self.directory).langs
        flags += "-s", source_lang, "-t", target_lang, "--max-tokens", "8000", "--num-workers", "0"
        if user_directory := parse_flags(self.flags).get("--user-dir"):
            flags += "--user-dir", user_directory
        command = FairseqCommand(
            "generate", [str(self.data_directory), *get_task_flags(TRANSLATION_TASK), *flags]
        )
        stdout = command.run(environment=environment).replace("<<unk>>", "\ufffd")
        for prefix, output_path in (("T", self.references_path), ("D", self.translations_path)):
            rows = regex.findall(rf"(?m)^{prefix}-(\d+)\t(?:[^\t\n]*\t)?([^\t\n]*)$", stdout)
            write_lines(
                output_path, (text for _, text in sorted(rows, key=lambda row: int(row[0])))
            )

    def read_outputs_and_references(self) -> tuple[list[str], list[str]]:
        return list(read_lines(self.translations_path)), list(read_lines(self.references_path))


def plan_runs(
    data_directory: Path,
    output_directory: Path,
    variant_set: VariantSet,
    user_flags: Sequence[str],
    scale: float,
    split: str,
) -> list[list[TrainingRun]]:
    """Return, for each variant, one run for each seed.

    A run's directory is identified by a hash of its data and flags, so variants with the same hash
    share their runs, and an existing directory is reused.
    """
    manifest = read_or_infer_manifest(data_directory, task=TRANSLATION_TASK)
    if manifest.segmentation != "words" and any(
        variant.reported_score and variant.recipe == "paper" for variant in variant_set.variants
    ):
        logger.warning(
            "%s is tokenized into SentencePiece subwords, but the paper's scores are for whole "
            "words; to match the paper, use `prepare --recipe paper`",
            data_directory,
        )
    if not has_split(data_directory, split):
        raise InputError(f"{data_directory} has no split named {split} to score; see --split")
    corpus_fingerprint = compute_fingerprint(data_directory)
    directory_by_hash, runs_by_variant = dict[str, Path](), []
    for variant in variant_set.variants:
        flags = [*variant.flags, *user_flags]
        if scale != 1:
            flags += build_scaling_flags(parse_variant_flags(data_directory, variant, flags), scale)
        variant_hash = compute_variant_hash(data_directory, corpus_fingerprint, variant, flags)
        slug = regex.sub(r"\W+", "-", variant.name).strip("-")[:60]
        directory = next(
            output_directory.glob(f"runs/*.{variant_hash}"),
            output_directory / "runs" / f"{slug}.{variant_hash}",
        )
        directory = directory_by_hash.setdefault(variant_hash, directory)
        runs_by_variant.append(
            [
                TrainingRun(variant, seed, data_directory, directory / f"seed{seed}", flags, split)
                for seed in variant_set.seeds
            ]
        )
    return runs_by_variant


def execute_runs(
    runs_by_variant: list[list[TrainingRun]], output_directory: Path, max_workers: int | None
) -> None:
    """Train and decode the unfinished runs, starting all variants of a seed before the next."""
    results_path = next(output_directory.glob("results.[jm]*"), None)
    if results_path and not any(output_directory.glob("runs/*/seed*")):
        raise InputError(f"{results_path} was not written by ablate; choose another --out")
    output_directory.mkdir(parents=True, exist_ok=True)
    # Variants that differ only in their beam size share a directory and a trained model.
    runs_by_directory = group_by_key(
        (run.directory, run) for runs in zip(*runs_by_variant, strict=True) for run in runs
    )

    def run_job(directory: Path, progress: AblationProgress, environment: dict[str, str]) -> None:
        for run in runs_by_directory[directory]:
            if not run.translations_path.exists():
                run.train_and_decode(environment, partial(progress.handle_event, directory))
        progress.set_fraction(directory, 1)

    with acquire_lock(
        output_directory / ".lock", f"another ablate process is writing to {output_directory}"
    ):
        for runs in runs_by_directory.values():
            runs[0].remove_stale_translations()
        pending_directories = [
            directory
            for directory, runs in runs_by_directory.items()
            if not all(run.translations_path.exists() for run in runs)
        ]
        logger.info("%d of %d runs are pending", len(pending_directories), len(runs_by_directory))
        with closing(AblationProgress(len(pending_directories))) as progress:
            run_jobs_in_parallel(
                [partial(run_job, directory, progress) for directory in pending_directories],
                max_workers,
            )


def format_commands(runs_by_variant: list[list[TrainingRun]]) -> list[str]:
    """Return each run's training command, preceded by a shell comment with the variant's name."""
    return [
        f"# {shlex.quote(run.variant.name)}\n{run.build_command(run.flags)} --seed {run.seed}"
        for run in chain.from_iterable(runs_by_variant)
    ]
