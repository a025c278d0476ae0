"""Benchmark fairseq-syntax against stock fairseq and CTranslate2, and print a comparison table."""

import subprocess
import sys
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch

from benchmarks.models import LABEL_SMOOTHING_FLAGS, MODEL_FLAGS_BY_SIZE, Workload
from benchmarks.timing import (
    STOCK_COMMAND,
    ComparisonRow,
    TrainingMeasurement,
    build_cli_command,
    build_fairseq_command,
    measure_alternately,
    measure_engine,
    measure_generation,
    measure_training,
    print_comparison_table,
    run_command,
    time_call,
)
from fairseq_syntax.kernels import int8
from fairseq_syntax.kernels.torch_int8 import TorchInt8Linear
from fairseq_syntax.runtime.processes import get_core_count

_LONG_OUTPUT_LENGTH, _SHORT_OUTPUT_LENGTH = 40, 10
_CTRANSLATE2_BATCH_SIZES = (16, 32, 64, 128)
_RDROP_FLAGS = "--criterion label_smoothed_cross_entropy_with_rdrop --rdrop-alpha 2.5"
# The plugin's flags, and the flags of both systems.
_TRAINING_FLAGS_BY_WORKLOAD = {
    ("long", "default"): ("--piece-sampling 0.3", f"{_RDROP_FLAGS} --max-tokens 1024"),
    ("short", "paper"): ("--syntax bias", f"{LABEL_SMOOTHING_FLAGS} --max-tokens 2048"),
}
_SCHEDULE_FLAGS = "--lr 0.001 --lr-scheduler inverse_sqrt --warmup-updates 400 --num-workers 0"
_TIMED_UPDATES = range(10, 30)
_LINEAR_SHAPES = (5, 256, 768), (384, 256, 768), (384, 2048, 256)  # rows, inputs, outputs


def _measure_workload(workload: Workload, engine_name: str, *flags: object) -> float:
    plugin_directory, baseline_directory = workload.build_models()
    return measure_engine(
        engine_name,
        plugin_directory if engine_name == "plugin" else baseline_directory,
        workload.source_path,
        f"--length={workload.output_length}",
        *(["--precision=int8"] if engine_name == "ctranslate2" else []),
        *flags,
    )


def benchmark_translation(
    workloads: Sequence[Workload], round_count: int
) -> Iterator[ComparisonRow]:
    """Compare the throughput of the beam search with CTranslate2's at its best batch size."""
    for workload in workloads:
        for beam_size in (5, 1):
            measure = partial(_measure_workload, workload)
            measure_peer = partial(measure, "ctranslate2", "--beam", beam_size, "--batch")
            # Selecting the batch size in a separate pass keeps a lucky run out of the result.
            batch_size = max(_CTRANSLATE2_BATCH_SIZES, key=measure_peer)
            plugin_throughput, peer_throughput = measure_alternately(
                round_count,
                partial(measure, "plugin", "--beam", beam_size),
                partial(measure_peer, batch_size),
            )
            label = f"Beam size {beam_size}, {workload.label}, tokens/s"
            peer_name = f"CTranslate2 int8, batch size {batch_size}"
            yield label, plugin_throughput, peer_name, peer_throughput


def benchmark_generation(
    workloads: Sequence[Workload], _round_count: int
) -> Iterator[ComparisonRow]:
    """Compare the throughput of `fairseq-generate` with and without the plugin, in one round."""
    workload = workloads[0]
    plugin_directory, baseline_directory = workload.build_models()
    flags = f"--min-len={workload.output_length}", f"--max-len-b={workload.output_length}"
    plugin_throughput, stock_throughput = (
        measure_generation(command, workload.prepare_data(), checkpoint_path, *flags)
        for command, checkpoint_path in (
            (build_fairseq_command("generate"), plugin_directory / "checkpoint_last.pt"),
            ([*STOCK_COMMAND, "generate"], baseline_directory / "stock.pt"),
        )
    )
    label = f"`fairseq-generate`, {workload.label}, tokens/s"
    yield label, plugin_throughput, "fairseq", stock_throughput


def benchmark_latency(workloads: Sequence[Workload], round_count: int) -> Iterator[ComparisonRow]:
    """Compare the median latency of one sentence with CTranslate2's at its best thread count."""
    for workload in workloads:
        measure = partial(_measure_workload, workload)
        plugin_latency, *peer_latencies = measure_alternately(
            round_count,
            partial(measure, "plugin", "--single"),
            *(
                partial(measure, "ctranslate2", "--single", "--threads", thread_count)
                for thread_count in {1, get_core_count()}
            ),
        )
        label = f"One sentence, {workload.label}, ms"
        yield label, plugin_latency, "CTranslate2 int8", min(peer_latencies)


def _measure_workload_training(workload: Workload, uses_plugin: bool) -> TrainingMeasurement:
    plugin_flags, shared_flags = _TRAINING_FLAGS_BY_WORKLOAD[workload.corpus_name, workload.size]
    model_flags = MODEL_FLAGS_BY_SIZE[workload.size]
    if uses_plugin:
        command = build_fairseq_command("train")
        flags = f"{model_flags.plugin_flags} {plugin_flags} --optimizer adamw"
    else:
        command = [*STOCK_COMMAND, "train"]
        flags = f"--arch transformer {model_flags.baseline_flags} --optimizer adam"
    flags += f" {shared_flags} {_SCHEDULE_FLAGS}"
    return measure_training(command, workload.prepare_data(), flags, _TIMED_UPDATES)


def benchmark_training(workloads: Sequence[Workload], round_count: int) -> Iterator[ComparisonRow]:
    """Compare the throughput and peak memory of `fairseq-train` with and without the plugin."""
    for workload in workloads:
        if (workload.corpus_name, workload.size) in _TRAINING_FLAGS_BY_WORKLOAD:
            measure = partial(_measure_workload_training, workload)
            rounds = [
                [measure(uses_plugin=True), measure(uses_plugin=False)] for _ in range(round_count)
            ]
            (plugin_throughput, plugin_memory), (stock_throughput, stock_memory) = np.median(
                rounds, 0
            )
            label = f"`fairseq-train`, {workload.label}, tokens/s"
            yield label, plugin_throughput, "fairseq", stock_throughput
            yield f"Training memory, {workload.label}, MB", plugin_memory, "fairseq", stock_memory


def benchmark_cpu_contention(
    workloads: Sequence[Workload], _round_count: int
) -> Iterator[ComparisonRow]:
    """Compare the plugin's training throughput with and without a busy loop, in one round."""
    measure = partial(_measure_workload_training, workloads[0], uses_plugin=True)
    uncontended_throughput, _ = measure()
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy_process:
        try:
            contended_throughput, _ = measure()
        finally:
            busy_process.kill()
    label = "Training beside a busy loop, tokens/s"
    yield label, contended_throughput, "No contention", uncontended_throughput


def benchmark_startup(workloads: Sequence[Workload], round_count: int) -> Iterator[ComparisonRow]:
    """Compare the time to print `--help` and to translate one line with stock fairseq's."""
    plugin_directory, baseline_directory = workloads[0].build_models()
    source_line = workloads[0].source_path.read_text("utf-8").partition("\n")[0]
    stock_flags = (
        "-s",
        "mn",
        "-t",
        "zh",
        "--max-len-b=40",
        "--path",
        baseline_directory / "stock.pt",
    )
    commands_by_label: dict[str, tuple[Sequence[object], ...]] = {
        "`--help`, s": (build_cli_command("--help"), [*STOCK_COMMAND, "generate", "--help"]),
        "Command that translates one line, s": (
            build_cli_command("translate", plugin_directory, "--raw"),
            [*STOCK_COMMAND, "interactive", baseline_directory, *stock_flags],
        ),
    }
    for label, commands in commands_by_label.items():
        runs = (partial(run_command, *command, stdin=f"{source_line}\n") for command in commands)
        plugin_seconds, stock_seconds = measure_alternately(
            round_count, *(partial(time_call, run) for run in runs)
        )
        yield label, plugin_seconds, "fairseq", stock_seconds


def benchmark_int8_layers(
    _workloads: Sequence[Workload], round_count: int
) -> Iterator[ComparisonRow]:
    """Compare the int8 kernel for x86 with the layer on PyTorch's int8 product, on one thread."""
    torch.set_num_threads(1)
    rng = np.random.default_rng(0)
    for row_count, input_dim, output_dim in _LINEAR_SHAPES if int8.IS_SUPPORTED else ():
        x, weight, bias = (
            rng.standard_normal(shape, np.float32)
            for shape in ((row_count, input_dim), (output_dim, input_dim), (output_dim,))
        )
        layers = int8.Int8Linear(weight, bias), TorchInt8Linear(weight, bias)
        kernel_seconds, library_seconds = measure_alternately(
            100 * round_count, *(partial(time_call, partial(layer, x)) for layer in layers)
        )
        operation_count = 2e-9 * row_count * input_dim * output_dim
        label = f"int8 linear layer, {row_count} × {input_dim} × {output_dim}, GOP/s"
        yield label, operation_count / kernel_seconds, "PyTorch", operation_count / library_seconds


BENCHMARKS = {
    "translating": benchmark_translation,
    "single": benchmark_latency,
    "generating": benchmark_generation,
    "training": benchmark_training,
    "sharing": benchmark_cpu_contention,
    "starting": benchmark_startup,
    "int8": benchmark_int8_layers,
}


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    add_argument = partial(parser.add_argument, type=Path, required=True, metavar="DIRECTORY")
    add_argument("--short", help="corpus of short sentences: train, test and train.zh.conllu")
    add_argument("--long", help="corpus of long sentences: train and test")
    add_argument("--work", help="cache for the prepared data and the models")
    parser.add_argument(
        "--only", nargs="*", choices=BENCHMARKS, default=list(BENCHMARKS), help="benchmarks to run"
    )
    parser.add_argument("--rounds", type=int, default=3, help="measurements per median")
    args = parser.parse_args()
    workloads = [
        Workload("long", args.long, _LONG_OUTPUT_LENGTH, "default", args.work),
        Workload("long", args.long, _LONG_OUTPUT_LENGTH, "paper", args.work),
        Workload("short", args.short, _SHORT_OUTPUT_LENGTH, "paper", args.work),
    ]
    print(f"Instruction set: {torch.backends.cpu.get_cpu_capability()}\n")
    print_comparison_table(
        row for name in args.only for row in BENCHMARKS[name](workloads, args.rounds)
    )


if __name__ == "__main__":
    main()
