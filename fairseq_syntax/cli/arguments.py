"""Command-line arguments that several subcommands share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace, _ActionsContainer
from pathlib import Path
from typing import Any

from fairseq_syntax.io.reading import UTF_8
lazy from fairseq_syntax.syntax.parser import Parser
lazy from fairseq_syntax.syntax.spacy_parser import SpacyParser
lazy from fairseq_syntax.syntax.stanza_parser import StanzaParser

_LOADING_OPTION_NAMES = "device", "precision", "cuda_graphs", "plain_layers"


def parse_positive_int(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"expected a positive integer, not {text!r}")
    return int(text)


def parse_encoding(encoding: str) -> str:
    try:
        "".encode(encoding)
    except LookupError:
        raise ArgumentTypeError(f"no encoding is named {encoding!r}") from None
    return encoding


def parse_encodings(text: str) -> list[str]:
    """Parse `text` as one encoding, or as two that are separated by a comma."""
    return list(map(parse_encoding, text.split(",", 1)))


def add_encoding_argument(parser: _ActionsContainer, input_names: str | None = None) -> None:
    """Add ``--encoding``, which accepts a pair if `input_names` names two inputs for its help."""
    pair_help = f"; pass two, as in utf-8,gb18030, for {input_names}" if input_names else ""
    parser.add_argument(
        "--encoding",
        type=parse_encodings if input_names else parse_encoding,
        default=UTF_8,
        metavar="E",
        help=f"input encoding, such as gb18030 or utf-16 (default: {UTF_8}){pair_help}",
    )


def parse_input_path(text: str) -> Path | None:
    """Return `text` as a path, or None for "-", which means standard input."""
    return None if text == "-" else Path(text)


def add_model_and_input_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="model directory")
    parser.add_argument(
        "file",
        type=parse_input_path,
        nargs="?",
        metavar="FILE",
        help="input file (default: standard input)",
    )
    add_encoding_argument(parser)
    parser.add_argument(
        "--checkpoint",
        type=Path,
        metavar="NAME",
        help="checkpoint to load (default: checkpoint_best.pt)",
    )
    add_loading_options(parser)


def get_loading_options(args: Namespace) -> dict[str, Any]:
    """Return the keyword arguments in `args` that `Translator.load` and `Converter.load` share."""
    return {name: getattr(args, name) for name in _LOADING_OPTION_NAMES}


def add_user_directory_argument(parser: _ActionsContainer) -> None:
    parser.add_argument(
        "--user-dir",
        type=Path,
        metavar="DIR",
        help="directory of another fairseq plugin that registers models",
    )


def add_loading_options(parser: ArgumentParser) -> None:
    add_user_directory_argument(parser)
    parser.add_argument(
        "--plain-layers",
        action="store_true",
        help="run plain PyTorch layers instead of custom kernels",
    )
    parser.add_argument(
        "--precision",
        choices=("auto", "fp32", "bf16", "int8"),
        default="auto",
        help="precision of matrix multiplication (default: auto, the fastest on this machine)",
    )
    parser.add_argument(
        "--device", help="PyTorch device, such as cpu or cuda:1 (default: a GPU if available)"
    )
    parser.add_argument(
        "--cuda-graphs", action="store_true", help="replay search steps as CUDA graphs"
    )


def add_translation_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--beam",
        type=parse_positive_int,
        default=5,
        metavar="N",
        help="beam size; 1 is greedy search (default: 5)",
    )
    parser.add_argument(
        "--converter",
        type=Path,
        metavar="MODEL",
        help="conversion model for text in the other Mongolian script",
    )


def add_terminology_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--glossary",
        type=Path,
        metavar="TERMS.tsv",
        help="table or TBX file of terms and their required translations",
    )
    parser.add_argument(
        "--memory",
        type=Path,
        nargs="+",
        action="extend",
        default=[],
        metavar="FILE",
        help="translation memories, whose translations replace the model's: TMX, XLIFF, PO, Qt .ts "
        "or tables",
    )


def add_spelling_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--corrections",
        type=Path,
        metavar="WORDS.tsv",
        help="table of word pairs that override the converter's output",
    )
    parser.add_argument(
        "--mvs",
        action="store_true",
        help="attach suffixes with the Mongolian vowel separator (MVS), as in Unicode 16",
    )


def add_parser_model_argument(parser: _ActionsContainer) -> None:
    parser.add_argument(
        "--parser-model",
        metavar="M",
        help="Stanza model directory, or spaCy model name or directory",
    )


def create_model_parser(
    parser_name: str, parser_model: str | None, worker_count: int = 1
) -> Parser:
    """Create the dependency parser for the values of ``--parser`` and ``--parser-model``."""
    return {"stanza": StanzaParser, "spacy": SpacyParser}[parser_name](parser_model, worker_count)
