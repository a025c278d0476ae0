"""Lexicon lookup, by exact spelling and by glyph shape."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

from rapidfuzz.distance import Levenshtein

from fairseq_syntax.mongolian.diphthongs import DiphthongNormalizer
from fairseq_syntax.mongolian.joiners import MVS, NNBSP
from fairseq_syntax.mongolian.lexicon import LexiconEntry
from fairseq_syntax.mongolian.morphology import suffixes
from fairseq_syntax.mongolian.romanization import from_latin
from fairseq_syntax.mongolian.words import get_shape_key
from fairseq_syntax.text.grouping import group_by_key
from fairseq_syntax.text.scripts import CYRILLIC, OTHER_SCRIPT

SpellingWeights = dict[str, float]
"""A mapping from spellings to weights on the scale of lexicon frequencies."""

# The probability that a typist substitutes one homoglyph for another. It is low where the
# difference is audible: t and d, h and g, and a and e in the first syllable.
_SUBSTITUTION_PROBABILITIES = {
    frozenset(from_latin(pair)): probability
    for pairs, probability in (("qv ou", 0.3), ("qo qu vo vu ae iy Ew", 0.1), ("td hg", 0.001))
    for pair in pairs.split()
}
_DEFAULT_EDIT_PROBABILITY, _HARMONY_CHANGE_PROBABILITY = 0.003, 0.001
_BASE_TYPO_PROBABILITY = 0.5  # applies even if only control characters differ
_A_AND_E = frozenset(from_latin("ae"))
_CONTROL_REMOVAL_TABLE = str.maketrans("", "", from_latin("'\"`~&^*") + MVS)


def _compute_typo_probability(input_word: str, intended_word: str) -> float:
    """Estimate the probability that `intended_word` is mistyped as `input_word`."""
    input_word = input_word.translate(_CONTROL_REMOVAL_TABLE)
    intended_word = intended_word.translate(_CONTROL_REMOVAL_TABLE)
    probability = _BASE_TYPO_PROBABILITY
    for edit in Levenshtein.editops(input_word, intended_word):
        letters = frozenset(
            (input_word[edit.src_pos], intended_word[edit.dest_pos])
            if edit.tag == "replace"
            else ()
        )
        if letters == _A_AND_E and edit.src_pos < 2:
            probability *= _HARMONY_CHANGE_PROBABILITY
        else:
            probability *= _SUBSTITUTION_PROBABILITIES.get(letters, _DEFAULT_EDIT_PROBABILITY)
    return probability


@lru_cache(2**14)
def _get_stem_shape_key(stem: str) -> str:
    return get_shape_key(stem.translate(_CONTROL_REMOVAL_TABLE))


class LexiconIndex:
    """An index from words in `source_script` to their target spellings and frequencies.

    Diphthongs are respelled by `diphthong_normalizer`, by default as in the majority of `entries`.
    """

    def __init__(
        self,
        entries: Sequence[LexiconEntry],
        source_script: str,
        diphthong_normalizer: DiphthongNormalizer | None = None,
    ) -> None:
        self.source_script, self.target_script = source_script, OTHER_SCRIPT[source_script]
        traditional_words = [entry.traditional for entry in entries]
        self.normalize_diphthongs = diphthong_normalizer or DiphthongNormalizer(traditional_words)
        traditional_words = self.normalize_diphthongs("\n".join(traditional_words)).split("\n")
        self._spellings: dict[str, SpellingWeights] = {}
        for (source, _, frequency), target in zip(entries, traditional_words, strict=False):
            if source_script != CYRILLIC:
                source, target = target, source
            frequencies = self._spellings.setdefault(source, {})
            frequencies[target] = frequencies.get(target, 0) + frequency
        self.pairs = [
            (source, target) for source, targets in self._spellings.items() for target in targets
        ]
        self.target_words = {target for _, target in self.pairs}
        self.target_alphabet = set("".join(self.target_words))
        """All characters that occur in the target spellings."""

    @cached_property
    def _words_by_stem(self) -> dict[str, list[str]]:
        """The source words, grouped by the part before their first detached suffix."""
        return group_by_key((word.partition(NNBSP)[0], word) for word in self._spellings)

    @cached_property
    def _stems_by_shape(self) -> dict[str, list[str]]:
        return group_by_key((_get_stem_shape_key(stem), stem) for stem in self._words_by_stem)

    def look_up_exact(self, word: str) -> SpellingWeights:
        return self._spellings.get(word, {})

    def look_up_by_shape(self, word: str) -> SpellingWeights:
        """Return the spellings of the lexicon words that have the same glyph shapes as `word`.

        Each is weighted by (frequency + 1) times the typo probability. Cyrillic has no matches.
        """
        weights: SpellingWeights = {}
        if self.source_script == CYRILLIC:
            return weights
        base_word, chain = suffixes.split_suffixes(word)
        stem = base_word.partition(NNBSP)[0]
        for variant in self._stems_by_shape.get(_get_stem_shape_key(stem), ()):
            probability = 1.0 if variant == stem else _compute_typo_probability(stem, variant)
            expected_split = variant + base_word[len(stem) :], chain
            for lexicon_word in self._words_by_stem[variant] if NNBSP in word else [variant]:
                if suffixes.split_suffixes(lexicon_word) == expected_split:
                    for spelling, frequency in self.look_up_exact(lexicon_word).items():
                        weights[spelling] = weights.get(spelling, 0) + (frequency + 1) * probability
        return weights
