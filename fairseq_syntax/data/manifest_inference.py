"""Manifest inference for data directories that `fairseq-preprocess` created without one."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import regex
lazy from fairseq.data import Dictionary, data_utils

from fairseq_syntax.checkpoints.manifest import CONVERSION_TASK, Manifest
from fairseq_syntax.checkpoints.paths import get_dictionary_path, has_split
from fairseq_syntax.errors import InputError
from fairseq_syntax.text.chinese import is_chinese
from fairseq_syntax.text.scripts import CYRILLIC, HAN_RUN_PATTERN, TRADITIONAL, detect_first_script
from fairseq_syntax.text.unicode import SPACE_SYMBOL
from fairseq_syntax.text.vocabulary import EOS, UNK

_SAMPLE_SENTENCE_COUNT = 1000
_MAX_MEAN_TOKEN_LENGTH = 3.5  # In characters. Chinese words average fewer than 2.
_MAX_UNKNOWN_FRACTION = 0.9


def _require_segmented_chinese(dataset: Any, symbols: list[str], path_prefix: Path) -> None:
    """Raise `InputError` if a sample of `dataset` appears to be unsegmented Chinese.

    `fairseq-preprocess` splits only at spaces, so each raw Chinese sentence becomes one token.
    """
    sample_indices = range(0, len(dataset), max(1, len(dataset) // _SAMPLE_SENTENCE_COUNT))
    ids = [
        token_id
        for index in sample_indices
        for token_id in dataset[index].tolist()
        if token_id != EOS
    ]
    tokens = [symbols[token_id] for token_id in ids if token_id < len(symbols)]
    token_lengths = [
        len(regex.sub(r"[\p{ASCII}▁]", "", token))
        for token in tokens
        if HAN_RUN_PATTERN.search(token)
    ]
    if token_lengths and np.mean(token_lengths) > _MAX_MEAN_TOKEN_LENGTH:
        reason = f"its tokens average {np.mean(token_lengths):.1f} characters"
    elif ids.count(UNK) > _MAX_UNKNOWN_FRACTION * len(ids) and len(ids) < 2 * len(sample_indices):
        reason = "nearly every sentence is one unknown token"
    else:
        return
    raise InputError(
        f"{path_prefix}: the Chinese is not segmented: {reason}, because fairseq-preprocess splits "
        "only at spaces. Run `fairseq-syntax prepare` on the raw text, or insert spaces between "
        "the characters first"
    )


def read_or_infer_manifest(
    directory: Path,
    source_lang: str | None = None,
    target_lang: str | None = None,
    task: str | None = None,
) -> Manifest:
    """Read the manifest of `directory`, or infer one from its dictionaries and binarized data.

    Sentence lengths come from the training split or, if that is absent, from another split.
    fairseq, which is slow to import, is imported only to infer a manifest.
    """
    if manifest := Manifest.read_optional(directory):
        return manifest.require_task(task, directory)
    if directory.is_dir() and not has_split(directory, f"*.{source_lang}-{target_lang}"):
        source_lang, target_lang = data_utils.infer_language_pair(str(directory))
    if not (source_lang and target_lang and get_dictionary_path(directory, source_lang).exists()):
        raise InputError(
            f"{directory} is not a data or model directory; `prepare` creates a data directory"
        )

    @cache
    def load_dictionary(lang: str) -> Dictionary:
        return Dictionary.load(str(get_dictionary_path(directory, lang)))

    source_dictionary = load_dictionary(source_lang)
    has_chinese_source = is_chinese(source_lang)
    chinese_lang, mongolian_lang = (
        (source_lang, target_lang) if has_chinese_source else (target_lang, source_lang)
    )
    has_subwords = any(
        symbol.startswith(SPACE_SYMBOL) for symbol in load_dictionary(mongolian_lang).symbols
    )
    lengths_by_lang = {}
    for split in ("test", "valid", "train"):  # Later splits overwrite earlier ones.
        for lang in (source_lang, target_lang):
            path_prefix = directory / f"{split}.{source_lang}-{target_lang}.{lang}"
            dataset = data_utils.load_indexed_dataset(str(path_prefix), source_dictionary)
            if dataset is not None:
                lengths_by_lang[lang] = np.asarray(dataset.sizes) - 1
                if lang == chinese_lang and task != CONVERSION_TASK:
                    _require_segmented_chinese(dataset, load_dictionary(lang).symbols, path_prefix)
                if lang == source_lang:
                    sample_line = source_dictionary.string(dataset[0])
    if source_lang not in lengths_by_lang:
        raise InputError(f"{directory} contains no binarized {source_lang}-{target_lang} data")
    manifest = Manifest.from_lengths(
        (source_lang, target_lang),
        "sentencepiece" if has_subwords else "words",
        lengths_by_lang[source_lang],
        lengths_by_lang.get(target_lang, lengths_by_lang[source_lang]),
    )
    if task != CONVERSION_TASK:
        return replace(manifest, target_script="mongolian") if has_chinese_source else manifest
    distinct_dictionaries = {
        get_dictionary_path(directory, lang).read_bytes() for lang in manifest.langs
    }
    return replace(
        manifest,
        segmentation="letters",
        task=task,
        both_directions=len(distinct_dictionaries) == 1,
        target_script=TRADITIONAL if detect_first_script(sample_line) == CYRILLIC else CYRILLIC,
    )
