"""The top-level argument parser, and dispatch to the selected subcommand."""

import logging
from argparse import ArgumentParser

# PyTorch suppresses any exception from its own import of NumPy, including KeyboardInterrupt.
import numpy  # noqa: F401

from fairseq_syntax import __version__
from fairseq_syntax.cli import (
    ablate,
    convert,
    demo,
    export,
    get_converter,
    inspect,
    path,
    prepare,
    prepare_lexicon,
    score,
    serve,
    train,
    translate,
)
from fairseq_syntax.io.writing import configure_utf8_output
from fairseq_syntax.runtime.progress import ProgressLogHandler
lazy from fairseq_syntax.loading.user_directory import import_user_directory

_COMMAND_MODULES = (
    prepare,
    prepare_lexicon,
    train,
    get_converter,
    translate,
    convert,
    score,
    export,
    serve,
    ablate,
    inspect,
    demo,
    path,
)


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        "fairseq-syntax",
        description="Mongolian-Chinese translation and script conversion with fairseq.",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for module in _COMMAND_MODULES:
        command_name = module.__name__.rpartition(".")[2].replace("_", "-")
        subparser = subparsers.add_parser(
            command_name,
            help=module.__doc__,
            description=module.__doc__,
            allow_abbrev=False,
            add_help=module is not train,  # `train` defines its own --help
        )
        module.add_arguments(subparser)
        subparser.set_defaults(run_command=module.run_command)
    return parser


def dispatch_command() -> None:
    """Parse `sys.argv`, configure logging and output, and run the selected subcommand."""
    parser = build_parser()
    args, unknown_arguments = parser.parse_known_args()
    if unknown_arguments and args.command not in ("train", "ablate", "get-converter"):
        parser.error(f"unrecognized arguments: {' '.join(unknown_arguments)}")
    args.fairseq_flags = unknown_arguments
    logging.basicConfig(format="%(message)s", handlers=[ProgressLogHandler()])
    logging.getLogger("fairseq_syntax").setLevel(logging.INFO)
    configure_utf8_output()
    if getattr(args, "user_dir", None):
        import_user_directory(args.user_dir)
    args.run_command(args)
