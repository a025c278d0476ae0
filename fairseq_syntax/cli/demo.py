"""Train on a small synthetic dataset, then translate, convert and score held-out text."""

import tempfile
from argparse import ArgumentParser, Namespace
from pathlib import Path

lazy from fairseq_syntax.demo.pipeline import run_conversion_demo, run_translation_demo
lazy from fairseq_syntax.metrics.corpus_scores import score_translations
lazy from fairseq_syntax.metrics.word_scores import score_words

_PRINTED_EXAMPLE_COUNT = 5
_EXAMPLE_LABELS = "source", "output", "reference", "in Cyrillic", "from that"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        help="output directory for the data and models (default: a temporary directory)",
    )


def run_command(args: Namespace) -> None:
    with tempfile.TemporaryDirectory() as temporary_directory:
        output_directory = args.out or Path(temporary_directory)
        sources, outputs, references = run_translation_demo(output_directory)
        word_conversions, cyrillic_sources, cyrillic_outputs = run_conversion_demo(
            output_directory, sources[:_PRINTED_EXAMPLE_COUNT]
        )
    for example in zip(
        sources, outputs, references, cyrillic_sources, cyrillic_outputs, strict=False
    ):
        for label, text in zip(_EXAMPLE_LABELS, example, strict=True):
            print(f"{label:13}{text}")
        print()
    print(f"{len(outputs)} unseen synthetic sentences; these scores say nothing about real text:")
    print(*score_translations(outputs, [references]), sep="\n")
    print(
        f"\n{len(word_conversions.outputs)} unseen invented words, "
        "from Cyrillic to Traditional script:"
    )
    print(*score_words(word_conversions.outputs, [word_conversions.references]), sep="\n")
