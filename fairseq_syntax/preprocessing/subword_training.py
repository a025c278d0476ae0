"""Train the SentencePiece model of a data directory."""

import io
import math
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

import sentencepiece

from fairseq_syntax.checkpoints.paths import SENTENCEPIECE_FILE, SPELLINGS_FILE
from fairseq_syntax.io.writing import write_lines
from fairseq_syntax.mongolian.homoglyphs import find_most_frequent_spellings, merge_homoglyphs
from fairseq_syntax.text.tokenizers import HOMOGLYPH_MERGE_SYMBOL

_MAX_SAMPLE_LINES = 300_000
_MAX_LINE_CHARACTERS = 10_000  # training time is quadratic in the length of a repetitive line


def _estimate_vocabulary_size(word_count: int) -> int:
    """Scale with the corpus: about 2,000 subwords for 70,000 words, and 16,000 for 5 million."""
    return min(32_000, max(200, round(7.5 * word_count**0.5)))


def train_sentencepiece(
    normalized_lines: Iterable[str],
    line_count: int,
    vocabulary_size: int | None,
    output_directory: Path,
    should_merge_homoglyphs: bool = True,
) -> None:
    """Train a BPE model of about `vocabulary_size` subwords, and save it in `output_directory`.

    `line_count` is the length of `normalized_lines`, and determines the sampling stride.
    `should_merge_homoglyphs` must be False for a model that generates Mongolian.
    """
    stride = math.ceil(line_count / _MAX_SAMPLE_LINES)
    sample_lines = [
        line[:_MAX_LINE_CHARACTERS] for line in islice(normalized_lines, 0, None, stride)
    ]
    if should_merge_homoglyphs:
        if spellings := find_most_frequent_spellings(sample_lines):
            write_lines(output_directory / SPELLINGS_FILE, sorted(spellings.values()))
        sample_lines = list(map(merge_homoglyphs, sample_lines))
    vocabulary_size = vocabulary_size or _estimate_vocabulary_size(
        stride * sum(line.count(" ") + 1 for line in sample_lines)
    )
    alphabet = {character for line in sample_lines for character in line}
    model_buffer = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(sample_lines),
        model_writer=model_buffer,
        model_type="bpe",  # the unigram model splits even the most frequent words of a small corpus
        control_symbols=[HOMOGLYPH_MERGE_SYMBOL] if should_merge_homoglyphs else [],
        vocab_size=max(vocabulary_size, len(alphabet) + 16),
        hard_vocab_limit=False,
        character_coverage=1.0,
        normalization_rule_name="identity",  # the default would undo `mongolian.normalization`
        split_digits=True,
        max_sentence_length=2**20,
        bos_id=-1,
        eos_id=-1,
        minloglevel=2,
    )
    (output_directory / SENTENCEPIECE_FILE).write_bytes(model_buffer.getvalue())
