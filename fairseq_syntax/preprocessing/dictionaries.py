"""Write the fairseq dictionaries that fairseq-preprocess cannot build from token counts alone."""

import logging
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from fairseq_syntax.checkpoints.paths import get_dictionary_path
from fairseq_syntax.io.reading import read_lines
from fairseq_syntax.io.writing import write_lines
from fairseq_syntax.text.vocabulary import Vocabulary

logger = logging.getLogger(__name__)


def _count_training_tokens(data_directory: Path, lang: str) -> Counter[str]:
    return Counter(
        token
        for line in read_lines(data_directory / "text" / f"train.{lang}")
        for token in line.split()
    )


def write_dictionary(data_directory: Path, lang: str, subwords: Iterable[str]) -> None:
    """Write the `lang` dictionary of the training tokens and all `subwords`, most frequent first.

    A subword with count 0 can still occur in a sampled segmentation or in an unseen word.
    """
    token_counts = dict.fromkeys(subwords, 0) | _count_training_tokens(data_directory, lang)
    tokens = sorted(token_counts, key=lambda token: (-token_counts[token], token))
    write_lines(
        get_dictionary_path(data_directory, lang),
        (f"{token} {token_counts[token]}" for token in tokens),
    )


def extend_dictionary(data_directory: Path, lang: str) -> None:
    """Append the new training tokens to the `lang` dictionary, so that existing ids are stable."""
    path = get_dictionary_path(data_directory, lang)
    known_tokens = set(Vocabulary.load(path).symbols)
    if new_lines := [
        f"{token} {token_count}"
        for token, token_count in _count_training_tokens(data_directory, lang).most_common()
        if token not in known_tokens
    ]:
        write_lines(path, [*read_lines(path), *new_lines])
        logger.info("%s: %d new tokens, which fine-tuning will learn", path.name, len(new_lines))
