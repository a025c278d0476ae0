"""Translate text line by line, or translate a document."""

import json
import logging
from argparse import ArgumentParser, Namespace
from contextlib import nullcontext
from pathlib import Path

from fairseq_syntax import __version__
from fairseq_syntax.cli.arguments import (
    add_model_and_input_arguments,
    add_terminology_arguments,
    add_translation_arguments,
    get_loading_options,
    parse_positive_int,
)
from fairseq_syntax.cli.files import CommandFiles, add_document_arguments
from fairseq_syntax.documents.source import DEFAULT_SYSTEM, System
from fairseq_syntax.errors import InputError
from fairseq_syntax.io.reading import get_input_name
from fairseq_syntax.io.writing import check_output_path, open_output
from fairseq_syntax.translation.report import FlaggedSegment, ReportCallback, ReportSummary
lazy from fairseq_syntax.api.translator import Translator
lazy from fairseq_syntax.runtime.hardware import tune_process

logger = logging.getLogger(__name__)

_DECODING_OPTION_NAMES = (
    "beam",
    "glossary",
    "lenpen",
    "sampling",
    "temperature",
    "seed",
    "raw",
    "memory",
)


def add_arguments(parser: ArgumentParser) -> None:
    add_model_and_input_arguments(parser)
    add_document_arguments(parser)
    add_translation_arguments(parser)
    add_terminology_arguments(parser)
    parser.add_argument(
        "--report",
        type=Path,
        metavar="FILE.jsonl",
        help="list the segments that were repaired, cut, left untranslated or uncertain",
    )
    parser.add_argument(
        "--raw", action="store_true", help="print the model's own output, without masking or repair"
    )
    parser.add_argument(
        "--nbest",
        type=parse_positive_int,
        metavar="N",
        help="print the N best translations of each line, with their scores, as JSON",
    )
    parser.add_argument(
        "--lenpen",
        type=float,
        default=1.0,
        metavar="X",
        help="length penalty; values above 1 favor longer outputs (default: 1)",
    )
    parser.add_argument(
        "--ensemble",
        type=Path,
        nargs="+",
        default=[],
        metavar="MODEL",
        help="additional models to decode with as an ensemble",
    )
    parser.add_argument(
        "--sampling",
        type=parse_positive_int,
        default=0,
        metavar="K",
        help="sample each token from the K most probable instead of using beam search",
    )
    parser.add_argument(
        "--temperature",
        type=float,
        default=1.0,
        metavar="T",
        help="softmax temperature; values above 1 make samples more diverse (default: 1)",
    )
    parser.add_argument(
        "--seed", type=int, default=1, metavar="N", help="random seed for --sampling (default: 1)"
    )

    ccmt_group = parser.add_argument_group("CCMT XML output")
    ccmt_group.add_argument("--site", default=DEFAULT_SYSTEM.site, help="name of your institution")
    ccmt_group.add_argument("--sysid", default=DEFAULT_SYSTEM.sysid, help="name of your system")
    ccmt_group.add_argument(
        "--description",
        default=f"fairseq-syntax {__version__}",
        metavar="TEXT",
        help="description of your system",
    )


def _check_report_path(args: Namespace) -> None:
    check_output_path(
        args.report, [args.file, *args.memory, *filter(None, [args.glossary, args.checkpoint])]
    )
    if args.out and args.report and args.out.resolve() == args.report.resolve():
        raise InputError("--report and --out must be different files")


def run_command(args: Namespace) -> None:
    files = CommandFiles(args, [args.glossary, *args.memory], "--nbest" if args.nbest else None)
    _check_report_path(args)
    summary = ReportSummary()
    with open_output(args.report, []) if args.report else nullcontext() as report_stream:

        def report_segment(segment: FlaggedSegment) -> None:
            summary.add_segment(segment)
            if report_stream:
                row = json.dumps(segment.to_json(), ensure_ascii=False)
                report_stream.write(f"{row}\n".encode(errors="surrogateescape"))

        _translate_input(args, files, report_segment)
    if args.report:
        logger.info("%s; see %s", summary, args.report)
    elif summary.segment_count:
        logger.info("%s; --report FILE.jsonl lists them", summary)


def _translate_input(args: Namespace, files: CommandFiles, report: ReportCallback) -> None:
    tune_process()
    translator = Translator.load(
        args.model,
        args.checkpoint,
        converter=args.converter,
        ensemble=args.ensemble,
        **get_loading_options(args),
    )
    decoding_options = {name: getattr(args, name) for name in _DECODING_OPTION_NAMES}
    decoding_options |= {"progress": files.create_progress("translating"), "report": report}
    decoding_options["suggest"] = args.report is not None
    if files.lines is None:
        return translator.translate_document(
            args.file,
            args.out,
            files.format,
            args.column,
            args.encoding,
            System(args.site, args.sysid, args.description),
            args.keep_layout,
            **decoding_options,
        )
    decoding_options["name"] = get_input_name(args.file)
    if not args.nbest:
        return files.write_lines(translator.stream(files.lines, **decoding_options))
    files.write_lines(
        json.dumps(
            [{"text": text, "score": round(score, 4)} for text, score in nbest_list],
            ensure_ascii=False,
        )
        for nbest_list in translator.nbest(files.lines, args.nbest, **decoding_options)
    )
