"""Create the vocabulary files of a data directory, or copy them from an existing directory."""

from dataclasses import replace
from itertools import chain, compress
from pathlib import Path

from fairseq_syntax.checkpoints.manifest import TRANSLATION_TASK, Manifest
from fairseq_syntax.checkpoints.paths import (
    GLOSSES_FILE,
    SENTENCEPIECE_FILE,
    SPELLINGS_FILE,
    get_dictionary_path,
)
from fairseq_syntax.errors import InputError
from fairseq_syntax.io.writing import atomic_copy
from fairseq_syntax.preprocessing.splitting import Split
from fairseq_syntax.preprocessing.subword_training import train_sentencepiece
from fairseq_syntax.text.vocabulary import Vocabulary


def _read_forward_manifest(directory: Path) -> Manifest:
    """Read the manifest of a data or model `directory`, oriented from Mongolian to Chinese."""
    manifest = Manifest.read(directory, "model or data", TRANSLATION_TASK)
    return manifest if manifest.has_chinese_target else manifest.reverse_direction()


def read_vocabulary_scripts(directory: Path) -> set[str]:
    """Return the scripts of the Mongolian vocabulary in a data or model `directory`."""
    mongolian_lang = _read_forward_manifest(directory).source_lang
    return Vocabulary.load(get_dictionary_path(directory, mongolian_lang)).scripts


def copy_vocabulary(
    vocabulary_directory: Path, data_directory: Path, langs: tuple[str, str]
) -> Manifest:
    """Copy the dictionaries and tokenizer files of `vocabulary_directory` to `data_directory`.

    Return the manifest of `vocabulary_directory`, with its languages renamed to `langs`.
    """
    manifest = _read_forward_manifest(vocabulary_directory)
    for old_lang, new_lang in zip((manifest.source_lang, manifest.target_lang), langs, strict=True):
        atomic_copy(
            get_dictionary_path(vocabulary_directory, old_lang),
            get_dictionary_path(data_directory, new_lang),
        )
    if manifest.segmentation == "sentencepiece":
        atomic_copy(vocabulary_directory / SENTENCEPIECE_FILE, data_directory / SENTENCEPIECE_FILE)
    for file_name in (SPELLINGS_FILE, GLOSSES_FILE):
        if (vocabulary_directory / file_name).exists():
            atomic_copy(vocabulary_directory / file_name, data_directory / file_name)
    return replace(manifest, source_lang=langs[0], target_lang=langs[1])


def train_subword_model(
    training_splits: list[Split],
    vocabulary_size: int | None,
    data_directory: Path,
    should_merge_homoglyphs: bool,
) -> None:
    """Train SentencePiece on the sources of the nonempty pairs of `training_splits`.

    Defective pairs are excluded, unless one of the splits has only defective pairs.
    """
    for split in training_splits:
        if not split.nonempty_mask.any():
            raise InputError(
                f"{split.corpus.raw_corpus.source} has no pair with text on both sides"
            )
    masks = [split.nonempty_mask & (split.corpus.defects == 0) for split in training_splits]
    if not all(mask.any() for mask in masks):
        masks = [split.nonempty_mask for split in training_splits]
    sources = chain.from_iterable(
        compress(split.corpus.iter_sources(), mask)
        for split, mask in zip(training_splits, masks, strict=True)
    )
    line_count = sum(int(mask.sum()) for mask in masks)
    train_sentencepiece(
        sources, line_count, vocabulary_size, data_directory, should_merge_homoglyphs
    )
