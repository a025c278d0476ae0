"""Convert Mongolian text between the Cyrillic and Traditional scripts, line by line."""

import json
from argparse import ArgumentParser, Namespace

from fairseq_syntax.cli.arguments import (
    add_model_and_input_arguments,
    add_spelling_arguments,
    get_loading_options,
    parse_positive_int,
)
from fairseq_syntax.cli.files import CommandFiles, add_document_arguments
lazy from fairseq_syntax.api.converter import Converter
lazy from fairseq_syntax.conversion.converter import DEFAULT_BEAM_SIZE
lazy from fairseq_syntax.runtime.hardware import tune_process


def add_arguments(parser: ArgumentParser) -> None:
    add_model_and_input_arguments(parser)
    add_document_arguments(parser)
    parser.add_argument(
        "--to",
        choices=("traditional", "cyrillic", "latin"),
        required=True,
        help="target script; latin is the romanization of the Traditional script",
    )
    parser.add_argument(
        "--beam",
        type=parse_positive_int,
        metavar="N",
        help="beam size for words that are not in the lexicon; 1 is fastest (default: 4)",
    )
    add_spelling_arguments(parser)
    parser.add_argument(
        "--no-capitals", action="store_true", help="do not capitalize Cyrillic sentences"
    )
    parser.add_argument(
        "--alternatives",
        action="store_true",
        help="print each line as JSON, with the spellings and scores of its ambiguous words",
    )


def run_command(args: Namespace) -> None:
    files = CommandFiles(args, [args.corrections], "--alternatives" if args.alternatives else None)

    tune_process()
    # Unlike `Converter.load`, the constructor loads the neural model only if a word needs it.
    converter = Converter(args.model, args.checkpoint, **get_loading_options(args))
    conversion_options = {
        "beam": args.beam or DEFAULT_BEAM_SIZE,
        "capitals": not args.no_capitals,
        "mvs": args.mvs,
        "corrections": args.corrections,
        "progress": files.create_progress("converting"),
    }
    if files.lines is None:
        return converter.convert_document(
            args.file,
            args.out,
            args.to,
            files.format,
            args.column,
            args.encoding,
            args.keep_layout,
            **conversion_options,
        )
    converted_lines = converter.stream(
        files.lines,
        args.to,
        alternatives=args.alternatives,
        **conversion_options,
    )
    files.write_lines(
        json.dumps(line.to_json(), ensure_ascii=False) if args.alternatives else line.text
        for line in converted_lines
    )
