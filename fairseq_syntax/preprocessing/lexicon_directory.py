"""Build a data directory for script conversion from word pairs and running text."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from random import Random

import networkx

from fairseq_syntax.checkpoints.manifest import CONVERSION_TASK, Manifest
from fairseq_syntax.checkpoints.paths import HELD_OUT_FILE, LEXICON_FILE, get_bigram_path
from fairseq_syntax.checkpoints.staging import require_empty_directory, stage_directory
from fairseq_syntax.conversion.bigram_model import write_bigram_counts
from fairseq_syntax.errors import InputError
from fairseq_syntax.io.writing import write_lines
from fairseq_syntax.mongolian.character_tokenizer import tokenize_word
from fairseq_syntax.mongolian.diphthongs import DiphthongNormalizer
from fairseq_syntax.mongolian.lexicon import LexiconEntry, merge_duplicate_entries, write_entries
from fairseq_syntax.preprocessing.binarization import binarize_splits
from fairseq_syntax.preprocessing.word_pair_mining import SentenceCorpus
from fairseq_syntax.tables.word_pairs import read_entries
from fairseq_syntax.text.scripts import CYRILLIC, TRADITIONAL

logger = logging.getLogger(__name__)

_SCRIPTS = CYRILLIC, TRADITIONAL
_VALIDATION_FRACTION, _MAX_VALIDATION_PAIRS = 0.04, 1000


def prepare_lexicon(
    split_paths: dict[str, Path],
    output_directory: Path,
    held_out_fraction: float | None = None,
    seed: int = 1,
    encoding: str | None = None,
    sentence_prefixes: Sequence[str] = (),
    allow_overlap: bool = False,
) -> None:
    """Write a conversion data directory from `split_paths`, a word-pair file per split name.

    `sentence_prefixes` are the path prefixes of running text, as `SentenceCorpus` reads it.
    Without a `valid` file, validation pairs are sampled from the training pairs, and stay available
    for the converter's lookup. If `held_out_fraction` is also set, each missing split takes
    that fraction instead, and its pairs are excluded from lookup too.
    """
    require_empty_directory(output_directory)
    raw_splits = {name: list(read_entries(path, encoding)) for name, path in split_paths.items()}
    if not allow_overlap:
        _require_unseen_pairs(raw_splits, split_paths)
    sentence_corpus = SentenceCorpus(sentence_prefixes, encoding)
    raw_splits.setdefault("train", []).extend(sentence_corpus.iter_entries())
    if not raw_splits["train"]:
        raise InputError("pass --train, or --sentences in both scripts")
    normalize_diphthongs = DiphthongNormalizer(entry.traditional for entry in raw_splits["train"])
    splits = {
        name: merge_duplicate_entries(
            LexiconEntry(cyrillic, normalize_diphthongs(traditional), pair_count)
            for cyrillic, traditional, pair_count in entries
        )
        for name, entries in raw_splits.items()
    }
    if held_out_fraction != 0 and "valid" not in splits:
        splits = _add_held_out_splits(splits, held_out_fraction, seed)
    _log_split_sizes(splits)
    with stage_directory(output_directory) as (data_directory, _):
        write_entries(data_directory / LEXICON_FILE, splits["train"])
        if held_out_fraction is None and "valid" in splits and "valid" not in split_paths:
            write_entries(data_directory / HELD_OUT_FILE, splits["valid"])
        elif len(splits) > 1:
            logger.info("the held-out pairs are excluded from the converter's lexicon")
        normalize_word = cache(normalize_diphthongs)
        for script, lines in sentence_corpus.lines_by_script.items():
            if lines:
                write_bigram_counts(
                    get_bigram_path(data_directory, script),
                    (list(map(normalize_word, words)) for words in lines),
                )
        _write_splits(splits, data_directory)


def _write_splits(splits: dict[str, list[LexiconEntry]], data_directory: Path) -> None:
    """Write the tokenized and binarized `splits`, the raw held-out pairs and the manifest."""
    (data_directory / "raw").mkdir()
    (data_directory / "text").mkdir()
    for name, entries in splits.items():
        if name != "train":
            write_entries(data_directory / "raw" / f"{name}.tsv", entries)
        for script in _SCRIPTS:
            write_lines(
                data_directory / "text" / f"{name}.{script}",
                (" ".join(tokenize_word(entry.get_spelling(script))) for entry in entries),
            )
    binarize_splits(data_directory, CONVERSION_TASK, _SCRIPTS, splits, ["--joined-dictionary"])
    lengths = (
        [len(entry.get_spelling(script)) for entry in splits["train"]] for script in _SCRIPTS
    )
    replace(
        Manifest.from_lengths(_SCRIPTS, "letters", *lengths),
        task=CONVERSION_TASK,
        both_directions=True,
        target_script=TRADITIONAL,
    ).write(data_directory)


def _require_unseen_pairs(
    splits: dict[str, list[LexiconEntry]], split_paths: dict[str, Path]
) -> None:
    """Raise `InputError` if more than half of a held-out file's pairs are in the training file."""
    training_pairs = {entry[:2] for entry in splits.get("train", ())}
    for name, entries in splits.items():
        overlap_count = sum(entry[:2] in training_pairs for entry in entries)
        if name != "train" and 2 * overlap_count > len(entries):
            raise InputError(
                f"{split_paths[name]}: {overlap_count} of its {len(entries)} pairs are also in "
                f"{split_paths['train']}, so its scores would measure only memorization. Hold out "
                "other pairs, or pass --allow-overlap"
            )


def _add_held_out_splits(
    splits: dict[str, list[LexiconEntry]], held_out_fraction: float | None, seed: int
) -> dict[str, list[LexiconEntry]]:
    """Return `splits` with some training pairs moved to `valid`, and without empty splits.

    If `held_out_fraction` is set, also fill a missing `test` split, and reject an empty split.
    """
    pair_count = len(splits["train"])
    if held_out_fraction is None:
        split_names = ["valid"]
        max_pair_count = min(round(_VALIDATION_FRACTION * pair_count), _MAX_VALIDATION_PAIRS)
    else:
        split_names = [name for name in ("valid", "test") if name not in splits]
        max_pair_count = max(1, round(held_out_fraction * pair_count))
    splits = splits | _split_by_component(splits["train"], split_names, max_pair_count, seed)
    if held_out_fraction and not all(splits.values()):
        raise InputError("there are too few unrelated words to split; pass --held-out 0")
    return {name: entries for name, entries in splits.items() if entries}


def _split_by_component(
    entries: list[LexiconEntry], split_names: list[str], max_pair_count: int, seed: int
) -> dict[str, list[LexiconEntry]]:
    """Assign up to `max_pair_count` entries to each of `split_names`, and the rest to `train`.

    Spellings are the nodes of a graph and entries its edges. Each connected component goes to one
    split, so that no spelling occurs in two splits.
    """
    graph = networkx.Graph(entry[:2] for entry in entries)
    components = list(networkx.connected_components(graph))
    Random(seed).shuffle(components)
    split_by_spelling: dict[str, str] = {}
    split_sizes = dict.fromkeys(split_names, 0)
    for component in components[1:]:  # the first stays in train, which is thus never empty
        pair_count = sum(degree for _, degree in graph.degree(component)) // 2
        if split_name := next(
            (name for name in split_names if split_sizes[name] + pair_count <= max_pair_count), None
        ):
            split_sizes[split_name] += pair_count
            split_by_spelling |= dict.fromkeys(component, split_name)
    return {
        name: [entry for entry in entries if split_by_spelling.get(entry.cyrillic, "train") == name]
        for name in ("train", *split_names)
    }


def _log_split_sizes(splits: dict[str, list[LexiconEntry]]) -> None:
    training_spellings = {spelling for entry in splits["train"] for spelling in entry[:2]}
    for name, entries in splits.items():
        overlap_count = sum(not training_spellings.isdisjoint(entry[:2]) for entry in entries)
        overlap_note = (
            f"; {overlap_count} have a spelling that is also in train"
            if name != "train" and overlap_count
            else ""
        )
        logger.info("%s: %d pairs%s", name, len(entries), overlap_note)
