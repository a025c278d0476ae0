"""Candidate spellings of single words, from the lexicon, rules and the transliteration model."""

import math
from collections.abc import Iterable
from itertools import islice
from operator import itemgetter
from typing import NamedTuple

from fairseq_syntax.conversion import loanwords
from fairseq_syntax.conversion.bigram_model import BigramModel
from fairseq_syntax.conversion.transliteration import ScoredSpellings, TransliterationModel
from fairseq_syntax.mongolian.joiners import NNBSP
from fairseq_syntax.mongolian.lexicon_index import LexiconIndex, SpellingWeights
from fairseq_syntax.mongolian.morphology import suffixes
from fairseq_syntax.mongolian.morphology.analyzer import (
    MorphologicalAnalyzer,
    get_consonant_skeleton,
)
from fairseq_syntax.mongolian.morphology.inflection import inflect_pair
from fairseq_syntax.text.grouping import sum_by_key
from fairseq_syntax.text.scripts import CYRILLIC

# Weights are on the scale of lexicon frequencies. They were tuned on validation text.
_CONFIDENT_WEIGHT = 1  # at or above this, the transliteration model is skipped
_MODEL_WEIGHT, _MIN_RULE_WEIGHT = 0.05, 0.06
_ATTESTED_WORD_FACTOR, _FREQUENCY_EXPONENT = 4, 0.3
_MAX_TYPO_FREQUENCY = 20  # a lexicon word up to this frequency may be a typo
_TYPO_RULE_WEIGHT, _TYPO_SHAPE_FACTOR = 10, 0.02
_MIN_CANDIDATE_SCORE = 0.002


class Candidate(NamedTuple):
    """A possible spelling of a word.

    `score` is its weight, normalized over the word's candidates. `origin` is correction, lexicon,
    shape, stem, letters, model or harmony.
    """

    text: str
    score: float
    origin: str


CandidateSource = tuple[str, SpellingWeights]
"""An origin, and the weighted spellings that it proposes."""


def _rank_candidates(*sources: CandidateSource) -> list[Candidate]:
    """Sum, normalize and sort the weights of `sources`. A spelling keeps its first origin."""
    weights = sum_by_key(pair for _, spellings in sources for pair in spellings.items())
    origins = {text: origin for origin, spellings in reversed(sources) for text in spellings}
    total_weight = sum(weights.values())
    return [
        Candidate(text, weight / total_weight if total_weight else 1 / len(weights), origins[text])
        for text, weight in sorted(weights.items(), key=itemgetter(1), reverse=True)
        if weight >= _MIN_CANDIDATE_SCORE * total_weight
    ]


def _join_chunks(nbest_lists: list[ScoredSpellings]) -> SpellingWeights:
    """Join the n-best lists of a word's chunks into probabilities. Only the last chunk varies."""
    *leading_lists, last_list = nbest_lists
    prefix = "".join(nbest[0][0] for nbest in leading_lists if nbest)
    weights = {
        prefix + text: math.exp(score - last_list[0][1]) for text, score in last_list if text
    }
    total_weight = sum(weights.values())
    return {text: weight / total_weight for text, weight in weights.items()}


class CorrectionLookup:
    """The user's corrections, which also apply to inflected forms."""

    def __init__(self, corrections: LexiconIndex) -> None:
        self._corrections = corrections
        self._analyzer = MorphologicalAnalyzer(corrections, min_weight=0.1)

    def __call__(self, word: str, is_in_lexicon: bool) -> list[Candidate]:
        """Return at most one correction. A `word` in the lexicon is not matched by glyph shape."""
        weights = self._corrections.look_up_exact(word) or self._analyzer(word, is_in_lexicon)
        return _rank_candidates(("correction", weights))[:1]


class CandidateGenerator:
    """A generator of ranked, context-independent candidates for one conversion direction.

    `max_word_length` is the length of the longest word that `transliterator` was trained on.
    """

    def __init__(
        self,
        lexicon: LexiconIndex,
        bigram_model: BigramModel,
        transliterator: TransliterationModel,
        max_word_length: int,
    ) -> None:
        self.lexicon, self.bigram_model = lexicon, bigram_model
        self._transliterator, self._max_word_length = transliterator, max_word_length
        self._analyzer = MorphologicalAnalyzer(lexicon)

    def is_known_word(self, word: str) -> bool:
        return bool(self.lexicon.look_up_exact(word) or self._analyzer(word))

    def __call__(self, words: Iterable[str], beam_size: int) -> dict[str, list[Candidate]]:
        """Return the candidates for `words`, whose diphthongs must already be normalized."""
        candidates, pending_sources = {}, {}
        for word in sorted(words):
            if frequencies := self.lexicon.look_up_exact(word):
                candidates[word] = self._rank_with_prior(
                    ("lexicon", frequencies), *self._find_typo_alternatives(word, frequencies)
                )
                continue
            sources = [
                ("shape", self.lexicon.look_up_by_shape(word)),
                ("stem", self._convert_by_rule(word)),
            ]
            max_weight = max(max(weights.values(), default=0) for _, weights in sources)
            if max_weight >= _CONFIDENT_WEIGHT:
                candidates[word] = self._rank_with_prior(*sources)
            elif max_weight < _MODEL_WEIGHT and (spelling := self._convert_loanword(word)):
                candidates[word] = [Candidate(spelling, 1.0, "letters")]
            else:
                pending_sources[word] = sources
        for word, hypotheses in self._transliterate_words(list(pending_sources), beam_size).items():
            weights = {
                text: _MODEL_WEIGHT * probability for text, probability in hypotheses.items()
            }
            candidates[word] = self._rank_with_prior(*pending_sources[word], ("model", weights))
        return candidates

    def _convert_by_rule(self, word: str) -> SpellingWeights:
        """Return the analyzer's spellings of `word`, scaled to at least `_MIN_RULE_WEIGHT`.

        The suffix penalty thus ranks analyses without favoring the transliteration model. Weights
        are not scaled if a Traditional stem matches only by glyph shape.
        """
        weights = self._analyzer(word)
        if not weights or (
            self.lexicon.source_script != CYRILLIC and not self._analyzer(word, is_exact=True)
        ):
            return weights
        scale = max(1, _MIN_RULE_WEIGHT / max(weights.values()))
        return {text: weight * scale for text, weight in weights.items()}

    def _find_typo_alternatives(
        self, word: str, frequencies: SpellingWeights
    ) -> list[CandidateSource]:
        """Propose other spellings for a rare Traditional `word`, whose entry may be a typo."""
        if (
            self.lexicon.source_script == CYRILLIC
            or sum(frequencies.values()) > _MAX_TYPO_FREQUENCY
        ):
            return []
        if NNBSP not in word:
            matches = self.lexicon.look_up_by_shape(word).items()
            return [("shape", {text: weight * _TYPO_SHAPE_FACTOR for text, weight in matches})]
        rule_weights = self._analyzer(word, is_exact=True)
        best_spelling = max(rule_weights, key=rule_weights.__getitem__, default="")
        if get_consonant_skeleton(best_spelling) in map(get_consonant_skeleton, frequencies):
            return [("stem", {best_spelling: _TYPO_RULE_WEIGHT})]
        return []

    def _convert_loanword(self, word: str) -> str | None:
        if self.lexicon.source_script != CYRILLIC:
            return loanwords.loanword_to_cyrillic(*suffixes.split_suffixes(word))
        return self.lexicon.normalize_diphthongs(loanwords.loanword_to_traditional(word) or "")

    def _rank_with_prior(self, *sources: CandidateSource) -> list[Candidate]:
        """Rank the spellings of `sources`, favoring attested and frequent target words."""
        word_counts, target_words = self.bigram_model.word_counts, self.lexicon.target_words

        def apply_prior(text: str, weight: float) -> float:
            word_count = word_counts.get(text, 0)
            weight *= _ATTESTED_WORD_FACTOR if word_count or text in target_words else 1
            return weight * (1 + word_count) ** _FREQUENCY_EXPONENT

        if len(sources) == 1 and (len(sources[0][1]) == 1 or not word_counts):
            return _rank_candidates(*sources)
        return _rank_candidates(
            *(
                (origin, {text: apply_prior(text, weight) for text, weight in spellings.items()})
                for origin, spellings in sources
            )
        )

    def _transliterate_words(self, words: list[str], beam_size: int) -> dict[str, SpellingWeights]:
        """Run the model on `words`. Detached suffixes are split off and converted by rule."""
        if self.lexicon.source_script == CYRILLIC:
            return {
                word: {
                    self.lexicon.normalize_diphthongs(text): probability
                    for text, probability in hypotheses.items()
                }
                for word, hypotheses in self._run_model(words, beam_size).items()
            }
        splits = {word: suffixes.split_suffixes(word) for word in words}
        stem_hypotheses = self._run_model(sorted({stem for stem, _ in splits.values()}), beam_size)
        return {
            word: {
                inflect_pair((text, stem), chain)[0]: probability
                for text, probability in stem_hypotheses[stem].items()
            }
            for word, (stem, chain) in splits.items()
        }

    def _run_model(self, words: list[str], beam_size: int) -> dict[str, SpellingWeights]:
        """Transliterate `words` in chunks, because the model drops letters from overlong input."""
        chunks_by_word = {}
        for word in words:
            chunk_length = math.ceil(len(word) / math.ceil(len(word) / self._max_word_length))
            chunks_by_word[word] = [
                word[start : start + chunk_length] for start in range(0, len(word), chunk_length)
            ]
        all_chunks = [chunk for chunks in chunks_by_word.values() for chunk in chunks]
        nbest_lists = iter(
            self._transliterator(all_chunks, self.lexicon, beam_size) if all_chunks else ()
        )
        return {
            word: _join_chunks(list(islice(nbest_lists, len(chunks))))
            for word, chunks in chunks_by_word.items()
        }
