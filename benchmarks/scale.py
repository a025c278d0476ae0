"""Measure the time and memory of `prepare`, training startup and `translate` on large inputs."""

import shutil
import subprocess
import time
from argparse import ArgumentParser
from collections.abc import Sequence
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path

import psutil

from benchmarks.timing import build_cli_command
from fairseq_syntax.io.reading import read_lines
from fairseq_syntax.io.writing import write_lines
from fairseq_syntax.syntax import tree
from fairseq_syntax.syntax.conllu_format import format_conllu, read_sentences

_POLL_INTERVAL_SECONDS = 0.25


def measure_command(label: str, command: Sequence[str]) -> None:
    """Run `command`, and print its seconds and the peak PSS summed over its process tree."""
    start_time, peak_bytes = time.perf_counter(), 0
    root_process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while root_process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            processes = [root_process, *root_process.children(recursive=True)]
            total_bytes = sum(process.memory_full_info().pss for process in processes)
            peak_bytes = max(peak_bytes, total_bytes)
        time.sleep(_POLL_INTERVAL_SECONDS)
    if root_process.returncode:
        raise SystemExit(f"command failed with exit status {root_process.returncode}: {command}")
    elapsed_seconds = time.perf_counter() - start_time
    print(f"| {label} | {elapsed_seconds:.1f} | {peak_bytes / 2**20:,.0f} |", flush=True)


def write_repeated_corpus(corpus_prefix: Path, pair_count: int, output_directory: Path) -> None:
    """Repeat a parsed corpus to `pair_count` pairs, as `pairs.tsv` and `pairs.zh.conllu`.

    The line index is appended to each source, so that no pair is a duplicate.
    """
    sources = cycle(read_lines(Path(f"{corpus_prefix}.mn")))
    targets = list(read_lines(Path(f"{corpus_prefix}.zh")))
    rows = (
        f"{source} {line_index}\t{target}"
        for line_index, source, target in zip(range(pair_count), sources, cycle(targets))
    )
    write_lines(output_directory / "pairs.tsv", rows)
    sentences = (sentence for _, sentence in read_sentences(Path(f"{corpus_prefix}.zh.conllu")))
    conllu_blocks = []
    for target in targets:
        # One target line can consist of several CoNLL-U sentences.
        conllu_block, remaining_character_count = "", len(tree.remove_whitespace(target))
        while remaining_character_count > 0:
            sentence = next(sentences)
            conllu_block += format_conllu(sentence)
            remaining_character_count -= sum(
                len(tree.remove_whitespace(word.text)) for word in sentence
            )
        conllu_blocks.append(conllu_block[:-1])  # `write_lines` adds the final newline
    write_lines(output_directory / "pairs.zh.conllu", islice(cycle(conllu_blocks), pair_count))


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    add_argument = parser.add_argument
    add_argument("--corpus", type=Path, required=True, help="prefix of .mn, .zh and .zh.conllu")
    add_argument("--model", type=Path, required=True, help="model directory for `translate`")
    add_argument("--work", type=Path, required=True, help="new directory for temporary files")
    add_argument("--pairs", type=int, nargs="*", default=[480_000, 4_800_000], help="corpus sizes")
    add_argument(
        "--lines", type=int, nargs="*", default=[20_000, 200_000], help="`translate` input sizes"
    )
    args = parser.parse_args()
    work_directory, data_directory = args.work, args.work / "data"
    work_directory.mkdir(parents=True)
    print("| Command and input size | Seconds | Peak memory, MB |\n|---|---|---|")
    for pair_count in args.pairs:
        write_repeated_corpus(args.corpus, pair_count, work_directory)
        prepare_flags = "--corpus", work_directory / "pairs.tsv", "--parser", "conllu"
        command = build_cli_command("prepare", *prepare_flags, "--destdir", data_directory)
        measure_command(f"`prepare`, {pair_count:,} pairs", command)
        # --validate-after-updates loads the validation set as usual, but skips the validation
        # that would follow the single update.
        train_flags = "--recipe paper --max-update 1 --validate-after-updates 2 --no-save"
        command = build_cli_command(
            "train", data_directory, "--save-dir", work_directory / "model", *train_flags.split()
        )
        measure_command(f"`train` until the first update, {pair_count:,} pairs", command)
        shutil.rmtree(data_directory)
    input_path = work_directory / "input.mn"
    for line_count in args.lines:
        write_lines(input_path, islice(cycle(read_lines(Path(f"{args.corpus}.mn"))), line_count))
        command = build_cli_command("translate", args.model, input_path, "--beam", 1)
        measure_command(f"`translate --beam 1`, {line_count:,} lines", command)
    shutil.rmtree(work_directory)


if __name__ == "__main__":
    main()
