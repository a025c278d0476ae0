"""The interface of transliteration models for out-of-vocabulary words, and the neural one."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Protocol

from fairseq_syntax.checkpoints.manifest import Manifest
from fairseq_syntax.checkpoints.paths import get_dictionary_path
from fairseq_syntax.mongolian.character_tokenizer import CharacterTokenizer
from fairseq_syntax.mongolian.lexicon_hints import ExampleRetriever
from fairseq_syntax.mongolian.lexicon_index import LexiconIndex
from fairseq_syntax.text.repetition import remove_token_loops
from fairseq_syntax.text.vocabulary import Vocabulary
lazy from fairseq_syntax.checkpoints.serialization import read_checkpoint
lazy from fairseq_syntax.conversion.rescoring import Rescorer
lazy from fairseq_syntax.loading.search import load_search
lazy from fairseq_syntax.search.config import BeamSearchConfig

ScoredSpellings = list[tuple[str, float]]
"""The n-best list of one word, best first. Scores are log probabilities up to a constant."""

_PRUNE_MARGIN = 2.5


class TransliterationModel(Protocol):
    def __call__(
        self, words: Sequence[str], lexicon: LexiconIndex, beam_size: int
    ) -> list[ScoredSpellings]:
        """Return an n-best list for each word. `lexicon` determines the conversion direction."""


class NeuralTransliterator:
    """A neural `TransliterationModel`. If it uses lexicon hints, `Rescorer` reranks its output."""

    def __init__(
        self,
        model_directory: Path,
        manifest: Manifest,
        checkpoint_path: Path,
        device: str | None,
        precision: str,
        cuda_graphs: bool,
        plain_layers: bool,
    ) -> None:
        self.manifest = manifest
        dictionary_paths = [get_dictionary_path(model_directory, lang) for lang in manifest.langs]
        self.source_tokenizer, self.target_tokenizer = (
            CharacterTokenizer(Vocabulary.load(path)) for path in dictionary_paths
        )
        checkpoint = read_checkpoint(checkpoint_path)
        vocabulary_sizes = (
            len(self.source_tokenizer.vocabulary),
            len(self.target_tokenizer.vocabulary),
        )
        self.search = load_search(
            [checkpoint],
            dictionary_paths,
            vocabulary_sizes,
            device,
            precision,
            cuda_graphs,
            plain_layers,
        ).search
        self._hint_count = getattr(checkpoint.flags, "lexicon_hints", 0)
        self._get_retriever = cache(
            lambda lexicon: ExampleRetriever(
                lexicon.pairs, self.source_tokenizer, self.target_tokenizer, self._hint_count
            )
        )
        self._get_rescorer = cache(lambda lexicon: Rescorer(lexicon.pairs, lexicon.target_script))

    def _decode_word(self, token_ids: list[int]) -> str:
        """Decode `token_ids`, which end in EOS. Remove loops if they reached the length limit."""
        if len(token_ids) > self.manifest.max_output_length:
            token_ids = remove_token_loops(token_ids[:-1])
        return self.target_tokenizer.decode_ids(token_ids)

    def __call__(
        self, words: Sequence[str], lexicon: LexiconIndex, beam_size: int
    ) -> list[ScoredSpellings]:
        config = BeamSearchConfig(
            beam_size,
            nbest=beam_size,
            max_len_b=self.manifest.max_output_length,
            lenpen=0.0,
            suppressed_token_ids=self.target_tokenizer.get_ids_outside_alphabet(
                lexicon.target_alphabet
            ),
            prune_margin=_PRUNE_MARGIN,
        )
        nbest_lists = [
            [
                (self._decode_word(hypothesis.tokens.tolist()), hypothesis.score)
                for hypothesis in hypotheses
                if hypothesis.score > hypotheses[0].score - _PRUNE_MARGIN
            ]
            for hypotheses in self.search(self._get_retriever(lexicon).encode_words(words), config)
        ]
        ambiguous_words = [
            (word, nbest) for word, nbest in zip(words, nbest_lists, strict=True) if len(nbest) > 1
        ]
        if ambiguous_words and self._hint_count:
            pairs = [(word, text) for word, nbest in ambiguous_words for text, _ in nbest]
            ngram_scores = iter(self._get_rescorer(lexicon)(pairs))
            for _, nbest in ambiguous_words:
                nbest[:] = [(text, score + next(ngram_scores)) for text, score in nbest]
                nbest.sort(key=lambda scored_spelling: -scored_spelling[1])
        return nbest_lists
