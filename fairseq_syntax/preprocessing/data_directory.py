"""Build a data directory for translation from raw parallel text."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, compress
from pathlib import Path

import numpy as np

from fairseq_syntax.checkpoints.manifest import TRANSLATION_TASK, Manifest
from fairseq_syntax.checkpoints.paths import CONVERTER_DIRECTORY, GLOSSES_FILE
from fairseq_syntax.checkpoints.staging import stage_directory
from fairseq_syntax.data.tokenizer import load_mongolian_tokenizer
from fairseq_syntax.errors import InputError
from fairseq_syntax.io.writing import write_lines
from fairseq_syntax.preprocessing.binarization import binarize_splits
from fairseq_syntax.preprocessing.corpus import Corpus, NormalizedCorpus, ScriptConverter
from fairseq_syntax.preprocessing.corpus_checks import (
    check_alignment,
    exclude_held_out_sources,
    report_overlap,
)
from fairseq_syntax.preprocessing.dictionaries import extend_dictionary, write_dictionary
from fairseq_syntax.preprocessing.glosses import read_bilingual_dictionary, select_glosses
from fairseq_syntax.preprocessing.parsing import parse_corpus
from fairseq_syntax.preprocessing.splitting import Split, split_at_random
from fairseq_syntax.preprocessing.token_files import write_token_files
from fairseq_syntax.preprocessing.vocabulary_files import (
    copy_vocabulary,
    read_vocabulary_scripts,
    train_subword_model,
)
from fairseq_syntax.syntax.parser import Parser
from fairseq_syntax.text.scripts import (
    CYRILLIC,
    TRADITIONAL,
    detect_main_script,
    format_script_mismatch,
)
lazy from fairseq_syntax.api.converter import Converter

logger = logging.getLogger(__name__)

# Up to this size, starting the workers of fairseq-preprocess takes more time than they save.
_MAX_SINGLE_WORKER_PAIRS = 50_000


@dataclass(frozen=True)
class PrepareOptions:
    """The options of the `prepare` command, named like its parsed arguments.

    `langs` starts with the Mongolian side, even if `reverse` makes Mongolian the target. `pieces`
    is the SentencePiece vocabulary size. The length limits are in tokens and apply to both sides.
    `vocabulary` is a data or model directory whose vocabulary is reused. `converter` is a
    conversion model, which converts the Mongolian side to `script`.
    """

    langs: tuple[str, str] = ("mn", "zh")
    segmentation: str = "sentencepiece"
    pieces: int | None = None
    min_length: int = 1
    max_length: int = 1024
    vocabulary: Path | None = None
    dictionary: Path | None = None
    converter: Path | None = None
    script: str | None = None
    reverse: bool = False
    seed: int = 1
    workers: int = 1
    allow_overlap: bool = False
    allow_misaligned: bool = False


def prepare_corpus(
    corpora: Corpus | dict[str, Corpus],
    output_directory: Path,
    parser: Parser | None,
    options: PrepareOptions,
    extra_training_corpora: Sequence[tuple[Corpus, Parser | None]] = (),
) -> None:
    """Write a data directory to `output_directory`, which appears only once it is complete.

    `corpora` is one corpus to split at random, or a corpus per split name. `parser` parses its
    training targets, and each of the `extra_training_corpora` is paired with its own parser.
    """
    with stage_directory(output_directory) as (data_directory, staging_directory):
        (data_directory / "text").mkdir()
        scripts = read_vocabulary_scripts(options.vocabulary) if options.vocabulary else None
        convert_script = _load_script_converter(data_directory, scripts, options)
        bilingual_dictionary = (
            read_bilingual_dictionary(options.dictionary, convert_script)
            if options.dictionary
            else None
        )
        named_corpora = [("", corpora)] if isinstance(corpora, Corpus) else list(corpora.items())
        named_corpora += [("train", corpus) for corpus, _ in extra_training_corpora]
        splits = _read_splits(named_corpora, staging_directory / "scratch", options, convert_script)
        training_splits = [split for split in splits if split.name == "train"]
        held_out_splits = [split for split in splits if split.name != "train"]
        _require_scripts(
            splits, training_splits[0].corpus.detect_scripts() if scripts is None else scripts
        )
        if isinstance(corpora, Corpus):
            _write_raw_text(held_out_splits, data_directory / "raw", options.langs)
        if not options.allow_overlap:
            for split in training_splits:
                exclude_held_out_sources(split, held_out_splits)
        if bilingual_dictionary:
            _write_glosses(bilingual_dictionary, training_splits, data_directory, options)
        manifest = _tokenize_splits(splits, training_splits, data_directory, options)
        for split in held_out_splits:
            report_overlap(split, training_splits)
        parsers = [parser, *(extra_parser for _, extra_parser in extra_training_corpora)]
        for split, split_parser in zip(training_splits, parsers, strict=False):
            if split_parser is not None:
                parse_corpus(
                    split, split_parser, staging_directory, data_directory / "text" / "train.tree"
                )
        is_large = sum(split.member_mask.sum() for split in splits) > _MAX_SINGLE_WORKER_PAIRS
        logger.info("binarizing with fairseq-preprocess")
        binarize_splits(
            data_directory,
            TRANSLATION_TASK,
            options.langs,
            {split.name for split in splits},
            ["--align-suffix=tree", f"--workers={options.workers if is_large else 1}"],
        )
        (manifest.reverse_direction() if options.reverse else manifest).write(data_directory)


def _load_script_converter(
    data_directory: Path, vocabulary_scripts: set[str] | None, options: PrepareOptions
) -> ScriptConverter | None:
    """Load `options.converter`, or else the converter inside `options.vocabulary`, if any.

    The converter is copied to `data_directory`, so that the trained model includes it too.
    """
    if options.converter:
        converter = Converter.load(options.converter)
    elif options.vocabulary and (options.vocabulary / CONVERTER_DIRECTORY).is_dir():
        converter = Converter.load(options.vocabulary / CONVERTER_DIRECTORY)
    else:
        return None
    converter.copy_to(data_directory / CONVERTER_DIRECTORY)
    script = options.script or (CYRILLIC if vocabulary_scripts == {CYRILLIC} else TRADITIONAL)
    return lambda lines: (line.text for line in converter.stream(lines, script))


def _require_scripts(splits: list[Split], expected_scripts: set[str]) -> None:
    """Raise `InputError` if a corpus has Mongolian text, but in none of the `expected_scripts`."""
    for corpus in {split.corpus for split in splits}:
        if (
            expected_scripts
            and (scripts := corpus.detect_scripts())
            and scripts.isdisjoint(expected_scripts)
        ):
            raise InputError(f"{corpus.raw_corpus.source}: {format_script_mismatch(scripts.pop())}")


def _read_splits(
    named_corpora: list[tuple[str, Corpus]],
    temporary_directory: Path,
    options: PrepareOptions,
    convert_script: ScriptConverter | None,
) -> list[Split]:
    """Normalize and check each (split name, corpus). One with an empty name is split at random."""
    splits = []
    for corpus_index, (split_name, raw_corpus) in enumerate(named_corpora):
        corpus = NormalizedCorpus(
            replace(raw_corpus, allows_decode_errors=split_name in ("", "train")),
            temporary_directory / str(corpus_index),
            options.workers,
            convert_script,
        )
        if not options.allow_misaligned:
            check_alignment(corpus)
        masks = (
            {split_name: np.ones(len(corpus), bool)}
            if split_name
            else split_at_random(corpus, options.seed)
        )
        splits += [Split(name, corpus, mask) for name, mask in masks.items()]
    return splits


def _write_raw_text(splits: list[Split], raw_directory: Path, langs: tuple[str, str]) -> None:
    """Write the pairs of `splits` without normalization, as input for `translate` and `score`."""
    raw_directory.mkdir()
    for split in splits:
        pairs = list(compress(split.corpus.raw_corpus, split.member_mask))
        for column, lang in enumerate(langs):
            write_lines(raw_directory / f"{split.name}.{lang}", (pair[column] for pair in pairs))


def _write_glosses(
    bilingual_dictionary: dict[str, list[str]],
    training_splits: list[Split],
    data_directory: Path,
    options: PrepareOptions,
) -> None:
    """Write the gloss table. Raise `InputError` if the headwords are not in the corpus's script."""
    corpus_scripts = training_splits[0].corpus.detect_scripts()
    headword_script = detect_main_script("".join(bilingual_dictionary))
    if corpus_scripts and headword_script not in corpus_scripts:
        raise InputError(f"{options.dictionary}: {format_script_mismatch(str(headword_script))}")
    training_pairs = chain.from_iterable(split.iter_pairs() for split in training_splits)
    select_glosses(bilingual_dictionary, training_pairs).write(data_directory / GLOSSES_FILE)


def _tokenize_splits(
    splits: list[Split], training_splits: list[Split], data_directory: Path, options: PrepareOptions
) -> Manifest:
    """Copy or train the vocabulary, write the token files of `splits`, and return the manifest."""
    segmentation = options.segmentation
    if options.vocabulary:
        manifest = copy_vocabulary(options.vocabulary, data_directory, options.langs)
        segmentation = manifest.segmentation
    elif segmentation == "sentencepiece":
        train_subword_model(
            training_splits,
            options.pieces,
            data_directory,
            should_merge_homoglyphs=not options.reverse,
        )
    tokenizer = load_mongolian_tokenizer(data_directory, segmentation)
    allowed_lengths = range(options.min_length, options.max_length + 1)
    lengths_per_split = [
        write_token_files(
            split,
            tokenizer,
            data_directory / "text",
            options.langs,
            allowed_lengths,
            options.workers,
        )
        for split in splits
    ]
    if not training_splits:  # possible only with `options.vocabulary`
        return manifest
    if options.vocabulary:
        for lang in options.langs:
            extend_dictionary(data_directory, lang)
    elif tokenizer.subwords:
        write_dictionary(data_directory, options.langs[0], tokenizer.subwords)
    training_lengths = compress(lengths_per_split, (split.name == "train" for split in splits))
    return Manifest.from_lengths(options.langs, segmentation, *np.hstack(list(training_lengths)))
