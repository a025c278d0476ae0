"""A loaded translation model: its vocabularies, its tokenizer and its search."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from fairseq_syntax.checkpoints.manifest import Manifest
from fairseq_syntax.checkpoints.paths import get_dictionary_path
from fairseq_syntax.data.tokenizer import Tokenizer
from fairseq_syntax.search.config import BeamSearchConfig, Hypothesis, SearchFunction
from fairseq_syntax.text.repetition import remove_token_loops
from fairseq_syntax.text.vocabulary import Vocabulary
from fairseq_syntax.translation.direction import Direction

# Both are multiples of the usual output length for a source.
_MAX_LENGTH_FACTOR = 8
_LOOP_LENGTH_FACTOR = 3
_TOKEN_CACHE_SIZE = 4096


class ModelVocabularies(NamedTuple):
    """The mapping between text and token ids, for both languages of a model."""

    source_vocabulary: Vocabulary
    target_vocabulary: Vocabulary
    tokenizer: Tokenizer

    @classmethod
    def load(cls, directory: Path, manifest: Manifest) -> ModelVocabularies:
        source_vocabulary, target_vocabulary = (
            Vocabulary.load(get_dictionary_path(directory, lang)) for lang in manifest.langs
        )
        tokenizer = Tokenizer.from_model(directory, manifest, source_vocabulary, target_vocabulary)
        tokenizer.require_raw_text_support()
        return cls(source_vocabulary, target_vocabulary, tokenizer)


class SearchResult(NamedTuple):
    """The source tokens that the model read, and its hypotheses for them, best first."""

    tokens: Sequence[str]
    hypotheses: list[Hypothesis]


@dataclass(frozen=True)
class TranslationModel:
    """`network` is the first model of the search, or None if the search does not expose it."""

    manifest: Manifest
    source_vocabulary: Vocabulary
    target_vocabulary: Vocabulary
    tokenizer: Tokenizer
    search: SearchFunction
    max_source_positions: int
    network: Any = None

    @cached_property
    def direction(self) -> Direction:
        has_chinese_target = self.manifest.has_chinese_target
        vocabulary = self.source_vocabulary if has_chinese_target else self.target_vocabulary
        return Direction.from_vocabulary(vocabulary.scripts, has_chinese_target)

    @cached_property
    def target_characters(self) -> frozenset[str]:
        return frozenset("".join(self.target_vocabulary.tokens))

    @property
    def max_source_length(self) -> int:
        """The token count of the longest training source, if the network has enough positions."""
        return min(self.manifest.source_length, self.max_source_positions - 1)

    @property
    def _length_ratio(self) -> float:
        return self.manifest.target_length / self.manifest.source_length

    def create_search_config(self, beam_size: int) -> BeamSearchConfig:
        return BeamSearchConfig(
            beam_size,
            max_len_b=self.manifest.max_output_length,
            max_length_ratio=_MAX_LENGTH_FACTOR * max(1, self._length_ratio),
            suppressed_token_ids=self.target_vocabulary.non_text_ids,
        )

    @cached_property
    def tokenize_source(self) -> Callable[[str], list[str]]:
        """A cached tokenizer, because a text is tokenized to check its length and to search."""
        return lru_cache(_TOKEN_CACHE_SIZE)(self.tokenizer.tokenize_source)

    def search_tokens(
        self, token_lists: Sequence[Sequence[str]], config: BeamSearchConfig
    ) -> list[SearchResult]:
        # Stand-ins can lengthen a source that was at the limit.
        token_lists = [tokens[: self.max_source_positions - 1] for tokens in token_lists]
        sources = list(map(self.source_vocabulary.encode_tokens, token_lists))
        nbest_lists = self.search(sources, config) if sources else []
        return list(map(SearchResult, token_lists, nbest_lists, strict=True))

    def is_runaway(self, hypothesis: Hypothesis, source_length: int) -> bool:
        """Return whether `hypothesis` is far too long for a source of `source_length` tokens."""
        loop_length = _LOOP_LENGTH_FACTOR * source_length * self._length_ratio + 10
        return len(hypothesis.tokens) > min(self.manifest.max_output_length, loop_length)

    def detokenize(self, hypothesis: Hypothesis, should_remove_loops: bool = False) -> str:
        token_ids = hypothesis.tokens[:-1].tolist()
        if should_remove_loops:
            token_ids = remove_token_loops(token_ids)
        return self.tokenizer.detokenize_target(self.target_vocabulary.decode_ids(token_ids))
