"""Score translations by BLEU and chrF, or converted words by WER and CER."""

from argparse import ArgumentParser, Namespace
from itertools import chain
from pathlib import Path

from fairseq_syntax.cli.arguments import add_encoding_argument, parse_input_path
from fairseq_syntax.errors import InputError
from fairseq_syntax.io.ccmt import read_text_versions
from fairseq_syntax.io.parallel_text import zip_parallel_lines
from fairseq_syntax.io.reading import UTF_8, get_input_name
lazy from fairseq_syntax.metrics.corpus_scores import compare_systems, score_translations
lazy from fairseq_syntax.metrics.word_scores import is_word_list, score_words
lazy from fairseq_syntax.runtime.hardware import tune_memory_management
lazy from fairseq_syntax.runtime.processes import get_max_worker_count

_MIN_PARALLEL_LINE_COUNT = 500  # below this, starting processes takes longer than they save


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--ref", type=Path, action="append", required=True, help="reference file; can be repeated"
    )
    parser.add_argument(
        "files",
        type=parse_input_path,
        nargs="*",
        default=[None],
        metavar="FILE",
        help="system output (default: standard input); each further FILE is compared with the "
        "first by a significance test",
    )
    add_encoding_argument(parser, "FILE and the references")


def run_command(args: Namespace) -> None:
    system_count = len(args.files)
    # Standard input is usually this program's UTF-8 output, so it ignores a single --encoding.
    encoded_files = [
        (path, args.encoding[0] if path or len(args.encoding) > 1 else UTF_8) for path in args.files
    ]
    encoded_files += [(path, args.encoding[-1]) for path in args.ref]
    # A CCMT XML file can hold several versions of its text. A system output uses only the first.
    versions_by_file = read_text_versions(encoded_files)
    versions_by_file[:system_count] = (versions[:1] for versions in versions_by_file[:system_count])
    input_names = [
        get_input_name(path)
        for (path, _), versions in zip(encoded_files, versions_by_file, strict=True)
        for _ in versions
    ]
    rows = list(zip_parallel_lines(list(chain.from_iterable(versions_by_file)), input_names))
    if not rows:
        raise InputError(f"{input_names[0]} is empty")
    columns = list(zip(*rows, strict=True))
    system_outputs, references = columns[:system_count], columns[system_count:]
    is_word_level = is_word_list(references[0])
    tune_memory_management()
    if system_count == 1 and is_word_level:
        print(*score_words(system_outputs[0], references), sep="\n")
    elif system_count == 1:
        worker_count = get_max_worker_count() if len(rows) >= _MIN_PARALLEL_LINE_COUNT else 1
        print(*score_translations(system_outputs[0], references, worker_count), sep="\n")
    elif is_word_level:
        raise InputError("converted words are scored one FILE at a time")
    else:
        comparisons = compare_systems(system_outputs, references)
        for input_name, scores in zip(input_names, comparisons, strict=False):
            for score, p_value in scores:
                print(
                    score,
                    input_name,
                    "baseline" if p_value is None else f"p = {p_value:.4f}",
                    sep="\t",
                )
