"""Preprocess a raw parallel corpus into a data directory."""

from argparse import ArgumentParser, Namespace
from dataclasses import fields
from pathlib import Path
from typing import Any

from fairseq_syntax.checkpoints.staging import require_empty_directory
from fairseq_syntax.cli.arguments import (
    add_encoding_argument,
    add_parser_model_argument,
    create_model_parser,
    parse_positive_int,
)
from fairseq_syntax.errors import InputError
from fairseq_syntax.io.reading import find_file_variant
lazy from fairseq_syntax.preprocessing.corpus import Corpus
lazy from fairseq_syntax.preprocessing.data_directory import PrepareOptions, prepare_corpus
lazy from fairseq_syntax.preprocessing.parsing import uses_trees
lazy from fairseq_syntax.runtime.processes import get_max_worker_count
lazy from fairseq_syntax.syntax.conllu_parser import ConlluParser
lazy from fairseq_syntax.syntax.parser import Parser
lazy from fairseq_syntax.text.chinese import is_chinese

_HELD_OUT_SPLITS = "valid", "test"
_PAPER_DEFAULTS: dict[str, Any] = {"segmentation": "words", "min_length": 8, "max_length": 100}


def add_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("corpus")
    group.add_argument(
        "-s", "--source-lang", default="mn", help="extension of the source files (default: mn)"
    )
    group.add_argument(
        "-t", "--target-lang", default="zh", help="extension of the target files (default: zh)"
    )
    group.add_argument(
        "--trainpref",
        action="append",
        default=[],
        metavar="P",
        help="prefix of the training files P.mn and P.zh; can be repeated",
    )
    for split in _HELD_OUT_SPLITS:
        group.add_argument(
            f"--{split}pref", metavar="P", help=f"prefix of the {split} split's files P.mn and P.zh"
        )
    group.add_argument(
        "--corpus",
        type=Path,
        metavar="PAIRS.tsv",
        help="sentence pairs as TSV, CSV, xlsx, TMX, PO, XLIFF or Qt .ts, to split 96:2:2 into "
        "train, valid and test",
    )
    add_encoding_argument(group, "the source and the target")
    group.add_argument("--seed", type=int, help="random seed for splitting --corpus (default: 1)")
    group.add_argument(
        "--destdir", type=Path, required=True, metavar="DATA", help="data directory to create"
    )
    group.add_argument(
        "--workers",
        type=parse_positive_int,
        metavar="N",
        help="number of worker processes (default: one per CPU core)",
    )
    group.add_argument(
        "--converter",
        type=Path,
        metavar="MODEL",
        help="conversion model that converts the Mongolian side to --script",
    )
    group.add_argument(
        "--script",
        choices=("traditional", "cyrillic"),
        help="target script of --converter (default: that of --vocab-from, or else traditional)",
    )
    group.add_argument(
        "--allow-overlap",
        action="store_true",
        help="keep training pairs whose source is also in the valid or test split",
    )
    group.add_argument(
        "--allow-misaligned", action="store_true", help="skip the check for misaligned lines"
    )

    group = parser.add_argument_group("tokenization")
    group.add_argument(
        "--recipe",
        choices=("default", "paper", "authors"),
        default="default",
        help="preprocessing preset; paper and authors both mean --segmentation words "
        "--min-length 8 --max-length 100",
    )
    group.add_argument(
        "--segmentation",
        choices=("sentencepiece", "words"),
        help="tokenization of the Mongolian side (default: sentencepiece)",
    )
    group.add_argument(
        "--pieces",
        type=parse_positive_int,
        metavar="N",
        help="SentencePiece vocabulary size (default: derived from the corpus size)",
    )
    group.add_argument(
        "--min-length",
        type=parse_positive_int,
        metavar="N",
        help="drop training pairs with fewer than N tokens on either side (default: 1)",
    )
    group.add_argument(
        "--max-length",
        type=parse_positive_int,
        metavar="N",
        help="drop training pairs with more than N tokens on either side (default: 1024)",
    )
    group.add_argument(
        "--dictionary",
        type=Path,
        metavar="WORDS.tsv",
        help="bilingual dictionary, with a Mongolian word and its Chinese glosses in each row",
    )
    group.add_argument(
        "--vocab-from",
        dest="vocabulary",
        type=Path,
        metavar="MODEL",
        help="model or data directory whose vocabulary to reuse",
    )

    group = parser.add_argument_group("dependency parsing")
    group.add_argument(
        "--parser",
        choices=("stanza", "spacy", "conllu", "none"),
        help="source of the Chinese dependency trees (default: stanza)",
    )
    add_parser_model_argument(group)
    group.add_argument(
        "--conllu",
        type=Path,
        metavar="FILE",
        help="CoNLL-U file with the trees of the training targets (default: P.zh.conllu)",
    )


def _create_parsers(args: Namespace, chinese_lang: str) -> list[Parser | None]:
    """Return a dependency parser, or None, for each training corpus. The list is never empty."""
    prefixes = [Path(str(args.corpus).removesuffix(".gz")).with_suffix("")] if args.corpus else []
    prefixes += args.trainpref
    can_skip_trees = args.reverse or (args.vocabulary and not uses_trees(args.vocabulary))
    default_parser_name = "none" if can_skip_trees else "stanza"
    parser_name = args.parser or ("conllu" if args.conllu else default_parser_name)
    if args.conllu and len(prefixes) > 1:
        raise InputError(
            "--conllu supports only one corpus; pass --parser conllu, which reads each P.zh.conllu"
        )
    if args.conllu and parser_name != "conllu":
        raise InputError(f"--conllu cannot be combined with --parser {parser_name}")
    if args.parser_model and parser_name not in ("stanza", "spacy"):
        raise InputError(f"--parser-model cannot be combined with --parser {parser_name}")
    if parser_name == "none" or not prefixes:
        return [None] * max(1, len(prefixes))
    if parser_name == "conllu":
        return [
            ConlluParser(args.conllu or find_file_variant(Path(f"{prefix}.{chinese_lang}.conllu")))
            for prefix in prefixes
        ]
    return [create_model_parser(parser_name, args.parser_model, args.workers)] * len(prefixes)


def _validate_flags(args: Namespace, corpus_by_split: dict[str, Corpus]) -> None:
    if args.source_lang == args.target_lang:
        raise InputError("-s and -t must differ")
    if args.corpus and corpus_by_split:
        raise InputError("--corpus creates all three splits; omit --validpref and --testpref")
    if not (args.corpus or "train" in corpus_by_split or (corpus_by_split and args.vocabulary)):
        raise InputError("pass --trainpref or --corpus, or --vocab-from with any split")
    if args.vocabulary and (args.segmentation or args.pieces or args.dictionary):
        raise InputError(
            "--vocab-from cannot be combined with --segmentation, --pieces or --dictionary"
        )
    if args.dictionary and args.reverse:
        raise InputError("--dictionary is only for translating into Chinese")
    if args.script and not args.converter:
        raise InputError("--script needs --converter")


def run_command(args: Namespace) -> None:
    args.workers = min(args.workers or get_max_worker_count(), get_max_worker_count())
    args.reverse = is_chinese(args.source_lang)
    langs, encodings = (args.source_lang, args.target_lang), (args.encoding[0], args.encoding[-1])
    if args.reverse:  # preprocessing takes the Mongolian side first
        langs, encodings = langs[::-1], encodings[::-1]

    def create_corpus(prefix: str) -> Corpus:
        source_path, target_path = (
            find_file_variant(Path(f"{prefix}.{lang}"), ".xml") for lang in langs
        )
        return Corpus(source_path, target_path, encodings)

    # The main training corpus is --corpus, or else the first --trainpref.
    extra_corpora = list(map(create_corpus, args.trainpref))
    corpus_by_split = {"train": extra_corpora.pop(0)} if extra_corpora and not args.corpus else {}
    corpus_by_split |= {
        split: create_corpus(prefix)
        for split in _HELD_OUT_SPLITS
        if (prefix := getattr(args, f"{split}pref"))
    }
    _validate_flags(args, corpus_by_split)
    user_options = {
        field.name: value
        for field in fields(PrepareOptions)
        if (value := getattr(args, field.name, None)) is not None
    }
    recipe_defaults = {} if args.recipe == "default" else _PAPER_DEFAULTS
    config = PrepareOptions(langs, **recipe_defaults | user_options)
    if args.pieces and config.segmentation == "words":
        raise InputError("--pieces needs --segmentation sentencepiece")
    require_empty_directory(args.destdir)
    main_parser, *extra_parsers = _create_parsers(args, langs[1])
    prepare_corpus(
        corpus_by_split or Corpus(args.corpus, args.corpus, encodings),
        args.destdir,
        main_parser,
        config,
        list(zip(extra_corpora, extra_parsers, strict=True)),
    )
