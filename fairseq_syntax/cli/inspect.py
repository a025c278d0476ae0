"""Write an HTML page that shows each line's translation, token confidence, attention and trees."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from fairseq_syntax.cli.arguments import (
    add_model_and_input_arguments,
    add_parser_model_argument,
    add_translation_arguments,
    create_model_parser,
    get_loading_options,
)
from fairseq_syntax.errors import InputError
from fairseq_syntax.io.parallel_text import read_parallel_lines
from fairseq_syntax.io.reading import estimate_line_count, get_input_name, read_lines
from fairseq_syntax.runtime.progress import create_progress_bar, is_terminal
lazy from fairseq_syntax.api.translator import Translator
lazy from fairseq_syntax.reports import inspection
lazy from fairseq_syntax.reports.inspector import Inspector
lazy from fairseq_syntax.syntax.conllu_parser import ConlluParser


def add_arguments(parser: ArgumentParser) -> None:
    add_model_and_input_arguments(parser)
    add_translation_arguments(parser)
    parser.add_argument("--out", type=Path, metavar="PAGE.html", help="output file for the page")
    parser.add_argument(
        "--trees",
        type=Path,
        metavar="FILE.conllu",
        help="output file for the induced Mongolian dependency trees",
    )
    parser.add_argument(
        "--ref", type=Path, metavar="FILE", help="reference translations to display and parse"
    )
    parser.add_argument(
        "--conllu", type=Path, metavar="FILE", help="dependency trees of the references"
    )
    parser.add_argument(
        "--parser",
        choices=("stanza", "spacy"),
        help="dependency parser for the references, or for the outputs if there is no --ref",
    )
    add_parser_model_argument(parser)
    parser.add_argument(
        "--font",
        type=Path,
        metavar="FILE",
        help="font to embed in the page (default: Noto Sans Mongolian, if installed)",
    )


def run_command(args: Namespace) -> None:
    if not (args.out or args.trees) or args.out == args.trees:
        raise InputError("pass --out PAGE.html, --trees FILE.conllu, or both with different paths")
    if args.conllu and (args.parser or not args.ref):
        raise InputError("--conllu needs --ref, and cannot be combined with --parser")
    for output_path in filter(None, (args.out, args.trees)):
        inspection.require_replaceable_output(output_path)
    input_name = get_input_name(args.file)
    translator = Translator.load(
        args.model, args.checkpoint, converter=args.converter, **get_loading_options(args)
    )
    inspector = Inspector(translator)
    if not args.out:
        line_stream = inspector.inspect_lines(
            read_lines(args.file, args.encoding), args.beam, input_name
        )
        line_count = estimate_line_count(args.file) if is_terminal() else None
        return inspection.write_induced_trees(
            args.trees, create_progress_bar("inspecting", line_count, "lines", line_stream)
        )

    input_paths = [args.file, args.ref] if args.ref else [args.file]
    rows = inspection.read_page_rows(
        read_parallel_lines([(path, args.encoding) for path in input_paths]), input_name
    )
    references = [reference for _, reference in rows] if args.ref else None
    conllu_parser = ConlluParser(args.conllu) if args.conllu else None
    line_stream = inspector.inspect_lines((row[0] for row in rows), args.beam, input_name)
    inspected_lines = list(create_progress_bar("inspecting", len(rows), "lines", line_stream))
    inspection.write_inspection_page(
        args.out,
        args.model.resolve().name,
        inspector,
        inspected_lines,
        references,
        create_model_parser(args.parser, args.parser_model) if args.parser else conllu_parser,
        args.font,
    )
    if args.trees:
        inspection.write_induced_trees(args.trees, inspected_lines)
