"""A translation model's tokenization and detokenization, for fairseq's tools and `Translator`."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Self

import regex

from fairseq_syntax.checkpoints.manifest import Manifest
from fairseq_syntax.checkpoints.paths import GLOSSES_FILE, SENTENCEPIECE_FILE, SPELLINGS_FILE
from fairseq_syntax.errors import InputError
from fairseq_syntax.io.reading import read_lines
from fairseq_syntax.mongolian import normalization
from fairseq_syntax.mongolian.glosses import GlossTable, GlossTokenizer
from fairseq_syntax.mongolian.homoglyphs import (
    merge_homoglyphs,
)
from fairseq_syntax.mongolian.spelling_restoration import SpellingRestorer
from fairseq_syntax.text import chinese
from fairseq_syntax.text.tokenizers import MongolianTokenizer, SentencePieceTokenizer, WordTokenizer
from fairseq_syntax.text.unicode import SPACE_SYMBOL, clean_text
from fairseq_syntax.text.vocabulary import UNK, Vocabulary

_MONGOLIAN_WORD_PATTERN = regex.compile(normalization.WORD_CHARACTER_CLASS + "{2}")
_BPE_SEPARATOR_PATTERN = regex.compile(r"(?<=\S)@@(?: |$)")  # As in subword-nmt and fastBPE.
_FREQUENT_TOKEN_COUNT = 300
_MAX_UNMATCHED_FRACTION = 0.02


class Tokenizer:
    """The converter between raw text and the tokens of the model or data in `directory`.

    `encode` and `decode` implement fairseq's BPE interface for the target side.
    """

    def __init__(self, directory: Path, segmentation: str, has_chinese_target: bool = True) -> None:
        self.directory, self.segmentation = directory, segmentation
        self.has_chinese_target = has_chinese_target
        self.is_externally_tokenized = False
        """Whether the source vocabulary has tokens that `tokenize_source` cannot produce."""
        self._bpe_vocabulary: Vocabulary | None = None
        self._has_word_level_target = False

    @classmethod
    def from_model(
        cls,
        directory: Path,
        manifest: Manifest,
        source_vocabulary: Vocabulary,
        target_vocabulary: Vocabulary,
    ) -> Self:
        """Create a tokenizer, and detect from the vocabularies how the corpus was tokenized.

        A directory from `fairseq-preprocess` may hold text that any other tool has tokenized.
        """
        tokenizer = cls(directory, manifest.segmentation, manifest.has_chinese_target)
        if manifest.segmentation == "words" or not manifest.has_chinese_target:
            uses_bpe = any(
                token.endswith("@@") and len(token) > 2 for token in source_vocabulary.symbols
            )
            tokenizer._bpe_vocabulary = source_vocabulary if uses_bpe else None
            token_counts = source_vocabulary.get_most_frequent(_FREQUENT_TOKEN_COUNT)
            unmatched_count = sum(
                token_count
                for token, token_count in token_counts
                if token != SPACE_SYMBOL and tokenizer.tokenize_source(token) != [token]
            )
            total_count = sum(token_count for _, token_count in token_counts)
            tokenizer.is_externally_tokenized = (
                unmatched_count > _MAX_UNMATCHED_FRACTION * total_count or uses_bpe
            )
        if manifest.has_chinese_target:
            multicharacter_tokens = [token for token in target_vocabulary.tokens if len(token) > 1]
            tokenizer._has_word_level_target = bool(multicharacter_tokens) and not any(
                token.startswith(SPACE_SYMBOL) for token in multicharacter_tokens
            )
        return tokenizer

    def require_raw_text_support(self) -> None:
        if self.is_externally_tokenized:
            raise InputError(
                f"{self.directory} lacks the BPE codes or the tokenizer that segmented its text, "
                "so raw text cannot be tokenized. Pass pretokenized text or your --bpe to "
                "fairseq-interactive, or train on a directory from `fairseq-syntax prepare`"
            )

    def split_pretokenized(self, line: str) -> list[str] | None:
        """Return the tokens of `line` if it is already tokenized, or None if it is raw text."""
        if not (self.is_externally_tokenized or line.startswith(SPACE_SYMBOL)):
            return None
        tokens = line.split()
        if self._bpe_vocabulary:
            # BPE covers nearly every word, so a majority of unknown tokens indicates raw text.
            unknown_count = self._bpe_vocabulary.encode_tokens(tokens).count(UNK)
            if 2 * unknown_count > max(2, len(tokens)):
                self.require_raw_text_support()
        return tokens

    @cached_property
    def mongolian_tokenizer(self) -> MongolianTokenizer:
        return load_mongolian_tokenizer(self.directory, self.segmentation)

    @cached_property
    def _spelling_restorer(self) -> SpellingRestorer:
        path = self.directory / SPELLINGS_FILE
        return SpellingRestorer(read_lines(path) if path.exists() else [])

    def _tokenize_line(self, line: str, is_chinese: bool) -> list[str]:
        if is_chinese:
            return chinese.tokenize_text(chinese.normalize_text(line))
        return self.mongolian_tokenizer.tokenize(normalization.normalize_text(line))

    def tokenize_source(self, line: str) -> list[str]:
        return self._tokenize_line(line, not self.has_chinese_target)

    def detokenize_target(self, tokens: Iterable[str]) -> str:
        """Join `tokens` into text. Mongolian is in the form that `normalize_text` returns."""
        return self._detokenize_line(tokens, self.has_chinese_target)

    def _detokenize_line(self, tokens: Iterable[str], is_chinese: bool) -> str:
        if is_chinese:
            if self._has_word_level_target:  # Keep the spaces between Latin words.
                return chinese.join_tokens(_BPE_SEPARATOR_PATTERN.sub("", " ".join(tokens)))
            return chinese.join_tokens(tokens)
        if self.segmentation == "words":
            return clean_text(_BPE_SEPARATOR_PATTERN.sub("", " ".join(tokens)))
        return self._spelling_restorer.restore_text(clean_text("".join(tokens)))

    def encode(self, line: str) -> str:
        return " ".join(self._tokenize_line(line, self.has_chinese_target))

    def decode(self, tokenized_line: str) -> str:
        """Detokenize a line of either language.

        `fairseq-generate` also calls this method on source sentences, for its S- lines.
        """
        if self.segmentation == "words":
            is_mongolian = bool(_MONGOLIAN_WORD_PATTERN.search(tokenized_line))
        else:
            is_mongolian = tokenized_line.startswith(SPACE_SYMBOL)
        return self._detokenize_line(tokenized_line.split(" "), not is_mongolian)


def load_mongolian_tokenizer(directory: Path, segmentation: str) -> MongolianTokenizer:
    """Load the tokenizer for `segmentation`. It adds gloss tokens if `directory` has glosses."""
    tokenizer: MongolianTokenizer = WordTokenizer(normalization.WORD_CHARACTER_CLASS)
    if segmentation != "words":
        tokenizer = SentencePieceTokenizer(directory / SENTENCEPIECE_FILE, merge_homoglyphs)
    path = directory / GLOSSES_FILE
    return GlossTokenizer(tokenizer, GlossTable.load(path)) if path.exists() else tokenizer
