"""Selection of one candidate spelling per token, using bigram context and particle harmony."""

import math
from collections.abc import Iterator, Sequence

from fairseq_syntax.conversion import acronyms, line_tokenizer
from fairseq_syntax.conversion.bigram_model import BOUNDARY_TOKEN, LEFT, RIGHT
from fairseq_syntax.conversion.candidates import Candidate, CandidateGenerator, CorrectionLookup
from fairseq_syntax.conversion.line_tokenizer import Token, TokenizedLine
from fairseq_syntax.conversion.particles import (
    SOURCE_PARTICLES,
    TARGET_PARTICLES,
    harmonize_particle,
)

_MAX_CACHED_TOKENS = 200_000
_CONTEXT_WEIGHT = 0.5  # below 1, because the left and right context scores are correlated

CandidatesByIndex = dict[int, list[Candidate]]
"""The candidates for each ambiguous token of a line, by token index, the selected one first."""


class Disambiguator:
    """A converter of tokenized lines to one script. It caches the candidates for each token."""

    def __init__(
        self, generator: CandidateGenerator, beam_size: int, corrections: CorrectionLookup | None
    ) -> None:
        self._generator, self._beam_size, self._corrections = generator, beam_size, corrections
        # All three caches are keyed by the raw token.
        self._default_conversions: dict[str, str] = {}
        self._source_words: dict[str, str] = {}
        # Only ambiguous tokens and particles. An unambiguous particle has an empty list.
        self._context_candidates: dict[str, list[Candidate]] = {}

    @property
    def is_full(self) -> bool:
        """Whether to replace this object. Its caches only grow, so that threads can share them."""
        return len(self._default_conversions) > _MAX_CACHED_TOKENS

    def __call__(
        self, lines: Sequence[TokenizedLine]
    ) -> Iterator[tuple[list[str], CandidatesByIndex]]:
        """Yield, for each line, its converted tokens and the candidates for the ambiguous ones."""
        raw_tokens = {raw_token for line in lines for raw_token in line.tokens}
        self._cache_tokens(raw_tokens.difference(self._default_conversions))
        for line in lines:
            conversions = list(map(self._default_conversions.__getitem__, line.tokens))
            indices = [
                index
                for index, raw_token in enumerate(line.tokens)
                if raw_token in self._context_candidates
            ]
            yield conversions, self._apply_context(line, conversions, indices) if indices else {}

    def _find_correction(self, word: str) -> list[Candidate]:
        if self._corrections is None:
            return []
        return self._corrections(word, bool(self._generator.lexicon.look_up_exact(word)))

    def _parse_token(self, raw_token: str) -> Token:
        """Parse `raw_token`, and use the lexicon to normalize diphthongs and detect acronyms."""
        token = line_tokenizer.parse_token(raw_token)
        if token.word is None:
            return token
        word = self._generator.lexicon.normalize_diphthongs(token.word)
        can_be_acronym = raw_token.isupper() and not self._find_correction(word)
        if can_be_acronym and acronyms.is_acronym(raw_token, self._generator.is_known_word(word)):
            return Token(None, acronyms.acronym_to_traditional(raw_token))
        return Token(word)

    def _cache_tokens(self, raw_tokens: set[str]) -> None:
        """Generate the candidates for `raw_tokens` in one batch, and fill the caches."""
        tokens = {raw_token: self._parse_token(raw_token) for raw_token in raw_tokens}
        words = {token.word for token in tokens.values() if token.word}
        corrections = {
            word: correction for word in words if (correction := self._find_correction(word))
        }
        candidates_by_word = (
            self._generator(words - corrections.keys(), self._beam_size) | corrections
        )
        for raw_token, (word, fixed_text) in tokens.items():
            candidates = candidates_by_word[word] if word else []
            conversion = candidates[0].text if candidates else fixed_text or raw_token
            self._source_words[raw_token] = word or BOUNDARY_TOKEN
            is_particle = word in SOURCE_PARTICLES or conversion in TARGET_PARTICLES
            if len(candidates) > 1 or (is_particle and word not in corrections):
                self._context_candidates[raw_token] = candidates if len(candidates) > 1 else []
            self._default_conversions[raw_token] = conversion  # last: it marks the token as cached

    def _get_neighbors(self, line: TokenizedLine, words: list[str], index: int) -> list[str]:
        """Return the left and right neighbors of `words[index]`, which parallels `line.tokens`.

        A neighbor is `BOUNDARY_TOKEN` unless it is a word with only whitespace in between.
        """
        return [
            words[neighbor_index]
            if 0 <= neighbor_index < len(words)
            and line.gaps[gap_index].isspace()
            and self._source_words[line.tokens[neighbor_index]] != BOUNDARY_TOKEN
            else BOUNDARY_TOKEN
            for neighbor_index, gap_index in ((index - 1, index), (index + 1, index + 1))
        ]

    def _rerank_candidates(
        self, candidates: list[Candidate], left_word: str, right_word: str
    ) -> list[Candidate]:
        """Rescore `candidates` with the bigram model, and sort them by descending score."""
        score_context = self._generator.bigram_model.score_context
        weights = [
            score
            * math.exp(
                _CONTEXT_WEIGHT
                * (score_context(text, LEFT, left_word) + score_context(text, RIGHT, right_word))
            )
            for text, score, _ in candidates
        ]
        total_weight = sum(weights)
        rescored_candidates = (
            Candidate(candidate.text, weight / total_weight, candidate.origin)
            for candidate, weight in zip(candidates, weights, strict=True)
        )
        return sorted(rescored_candidates, key=lambda candidate: -candidate.score)

    def _apply_context(
        self, line: TokenizedLine, conversions: list[str], indices: list[int]
    ) -> CandidatesByIndex:
        """Update `conversions` in place at `indices`, left to right, and return the candidates."""
        candidates_by_index = {}
        source_words = list(map(self._source_words.__getitem__, line.tokens))
        for index in indices:
            candidates = self._context_candidates[line.tokens[index]]
            neighbors = self._get_neighbors(line, conversions, index)
            if candidates and self._generator.bigram_model.word_counts:
                candidates = self._rerank_candidates(candidates, *neighbors)
                conversions[index] = candidates[0].text
            source_word = source_words[index]
            if source_word in SOURCE_PARTICLES or conversions[index] in TARGET_PARTICLES:
                if source_word < "\u1800":  # the particle rules need the Cyrillic side
                    neighbors = self._get_neighbors(line, source_words, index)
                particle = conversions[index] = harmonize_particle(
                    source_word, conversions[index], *neighbors
                )
                if candidates and candidates[0].text != particle:
                    candidates = [Candidate(particle, 1.0, "harmony")] + [
                        candidate._replace(score=0.0)
                        for candidate in candidates
                        if candidate.text != particle
                    ]
            if candidates:
                candidates_by_index[index] = candidates
        return candidates_by_index
