"""Check training and decoding on the GPU, then benchmark against stock fairseq and CTranslate2.

It generates synthetic data. Without a GPU, it runs the CPU-compatible checks on tiny models, and
the timings are not meaningful.
"""

import sys
import tempfile
from argparse import ArgumentParser
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from importlib.util import find_spec
from itertools import chain
from pathlib import Path

import torch

from benchmarks import synthetic_data
from benchmarks.gpu_checks import HAS_GPU, iter_checks
from benchmarks.models import (
    LABEL_SMOOTHING_FLAGS,
    MODEL_FLAGS_BY_SIZE,
    ModelFlags,
    build_model_pair,
)
from benchmarks.timing import (
    STOCK_COMMAND,
    BenchmarkError,
    ComparisonRow,
    build_fairseq_command,
    measure_engine,
    measure_generation,
    measure_training,
    print_comparison_table,
)

type Benchmark = Callable[[], float]
"""A function that returns a throughput in tokens per second, or raises `BenchmarkError`."""

_MODEL_FLAGS = MODEL_FLAGS_BY_SIZE["paper"]
_TINY_MODEL_FLAGS = " ".join(
    f"--{side}-layers 1 --{side}-embed-dim 32 --{side}-ffn-embed-dim 32"
    for side in ("encoder", "decoder")
)
_DEVICE_FLAGS = "--max-tokens 8192" if HAS_GPU else f"--max-tokens 256 {_TINY_MODEL_FLAGS}"
_TRAINING_FLAGS = f"{LABEL_SMOOTHING_FLAGS} --lr 0.0001 --distributed-world-size 1 {_DEVICE_FLAGS}"
_TIMED_UPDATES = range(200, 300) if HAS_GPU else range(10, 20)
_OUTPUT_LENGTH = 40 if HAS_GPU else 4
_STOCK_PRECISION_FLAGS = ["--fp16"] if HAS_GPU else []
_STOCK_LABEL = " ".join(["fairseq", *_STOCK_PRECISION_FLAGS])
_GRAPH_FLAGS_BY_LABEL_SUFFIX = {"": [], ", CUDA graphs": ["--cuda-graphs"]} if HAS_GPU else {"": []}


class BenchmarkRunner:
    """A runner for checks and benchmarks that reports each failure and continues."""

    def __init__(self) -> None:
        self.has_failure = False

    def run_step[T](self, label: str, function: Callable[[], T]) -> T | None:
        """Return `function()`, or None after printing its `BenchmarkError` under `label`."""
        try:
            return function()
        except BenchmarkError as error:
            self.has_failure = True
            print(f"{label} failed:\n{error}", file=sys.stderr)
            return None

    def compare_throughputs(
        self, label: str, baselines: Mapping[str, Benchmark], variants: Mapping[str, Benchmark]
    ) -> Iterator[ComparisonRow]:
        """Yield a row for each pair of a plugin variant and a baseline that both succeed.

        `baselines` is keyed by name, and `variants` by the suffix that is appended to `label`.
        """
        baseline_throughputs = {
            baseline_name: self.run_step(baseline_name, benchmark)
            for baseline_name, benchmark in baselines.items()
        }
        for label_suffix, benchmark in variants.items():
            plugin_throughput = self.run_step(label + label_suffix, benchmark)
            for baseline_name, baseline_throughput in baseline_throughputs.items():
                if plugin_throughput is not None and baseline_throughput is not None:
                    row_label = f"{label}{label_suffix}, tokens/s"
                    yield row_label, plugin_throughput, baseline_name, baseline_throughput


def _benchmark_training(work_directory: Path, runner: BenchmarkRunner) -> Iterator[ComparisonRow]:
    def measure_throughput(command: list[str], *flags: str) -> float:
        all_flags = " ".join([*flags, _TRAINING_FLAGS])
        measurement = measure_training(command, work_directory / "data", all_flags, _TIMED_UPDATES)
        return measurement.tokens_per_second

    stock_benchmark = partial(
        measure_throughput,
        [*STOCK_COMMAND, "train"],
        f"--arch transformer --optimizer adam {_MODEL_FLAGS.baseline_flags}",
        *_STOCK_PRECISION_FLAGS,
    )
    plugin_flags = (
        f"{_MODEL_FLAGS.plugin_flags} --syntax bias --optimizer adamw "
        f"--num-workers {2 if HAS_GPU else 0}"
    )
    variants = {
        label_suffix: partial(
            measure_throughput, build_fairseq_command("train"), plugin_flags, *graph_flags
        )
        for label_suffix, graph_flags in _GRAPH_FLAGS_BY_LABEL_SUFFIX.items()
    }
    yield from runner.compare_throughputs(
        "`fairseq-train`", {_STOCK_LABEL: stock_benchmark}, variants
    )


def _benchmark_decoding(work_directory: Path, runner: BenchmarkRunner) -> Iterator[ComparisonRow]:
    """Compare decoding throughput at a fixed output length, which needs no trained models."""
    data_directory, source_path = work_directory / "data", work_directory / "test.mn"
    size_flags = "" if HAS_GPU else _TINY_MODEL_FLAGS
    plugin_directory, baseline_directory = build_model_pair(
        data_directory,
        work_directory,
        ModelFlags(*(f"{flags} {size_flags}" for flags in _MODEL_FLAGS)),
    )
    baselines: dict[str, Benchmark] = {
        _STOCK_LABEL: partial(
            measure_generation,
            [*STOCK_COMMAND, "generate"],
            data_directory,
            baseline_directory / "stock.pt",
            f"--min-len={_OUTPUT_LENGTH}",
            f"--max-len-b={_OUTPUT_LENGTH}",
            *_STOCK_PRECISION_FLAGS,
        )
    }
    length_flags = "--length", _OUTPUT_LENGTH
    if find_spec("ctranslate2"):
        device_flags = ("--device", "cuda", "--precision", "float16") if HAS_GPU else ()
        flags = *length_flags, "--cores", 1, *device_flags, "--batch"
        baselines["CTranslate2"] = lambda: max(
            measure_engine("ctranslate2", baseline_directory, source_path, *flags, batch_size)
            for batch_size in (128, 512)
        )
    variants = {
        label_suffix: partial(
            measure_engine, "plugin", plugin_directory, source_path, *length_flags, *graph_flags
        )
        for label_suffix, graph_flags in _GRAPH_FLAGS_BY_LABEL_SUFFIX.items()
    }
    yield from runner.compare_throughputs("Decoding, beam size 5", baselines, variants)


def main() -> None:
    ArgumentParser(description=__doc__).parse_args()
    device_name = torch.cuda.get_device_name() if HAS_GPU else "No GPU: tiny models on the CPU"
    print(f"{device_name}, torch {torch.__version__}\n\n| Check | Result |\n|---|---|")
    runner = BenchmarkRunner()
    with tempfile.TemporaryDirectory() as temporary_directory:
        work_directory = Path(temporary_directory)
        synthetic_data.write_corpus(
            work_directory,
            pair_count=20_000 if HAS_GPU else 200,
            vocabulary_size=6000 if HAS_GPU else 30,
            median_length=28 if HAS_GPU else 4,
        )
        synthetic_data.write_lexicon(work_directory, entry_count=2000 if HAS_GPU else 200)
        for label, check in iter_checks(work_directory):
            summary = runner.run_step(label, check) if check else "needs a GPU"
            print(f"| {label} | {summary or 'FAILED'} |", flush=True)
        print()
        training_rows = _benchmark_training(work_directory, runner)
        decoding_rows = _benchmark_decoding(work_directory, runner)
        print_comparison_table(chain(training_rows, decoding_rows))
    sys.exit(runner.has_failure)


if __name__ == "__main__":
    main()
