"""Data augmentation with common misspellings of Traditional words, most of them homoglyphs."""

import re
from random import Random

from fairseq_syntax.mongolian.joiners import MVS, VARIATION_SELECTORS
from fairseq_syntax.mongolian.romanization import from_latin
from fairseq_syntax.text.scripts import TRADITIONAL, detect_first_script

ROUNDED_VOWEL_HOMOGLYPHS = dict(zip(from_latin("qvou"), from_latin("vquo"), strict=True))
"""The vowels that share a glyph, in both directions: o and u, ö and ü."""

_VOWEL_CLASS = f"[{from_latin('aeiqvouE')}]"
_LETTER_I, _LETTER_Y, _LETTER_A, _LETTER_E = map(from_latin, "iyae")
_TYPO_RULES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (rf"(?<={_VOWEL_CLASS}){_LETTER_I}\b", _LETTER_Y),  # final diphthong: cai → cay
        (f"(?<={_VOWEL_CLASS}){_LETTER_Y}{_LETTER_I}", _LETTER_I),  # sayin → sain
        (rf"(?<={_VOWEL_CLASS}){_LETTER_I}\B", _LETTER_Y + _LETTER_I),  # sain → sayin
        (f"[{VARIATION_SELECTORS}]", ""),  # omitted variation selectors
        (MVS, ""),
        (f"(?<=..){_LETTER_A}(?!.*{_LETTER_A})", _LETTER_E),  # last a: dala → dale
        (f"(?<=..){_LETTER_E}(?!.*{_LETTER_E})", _LETTER_A),  # last e: tere → tera
    )
]
_TYPO_RULE_PROBABILITY = 0.15


def misspell_word(word: str, rng: Random) -> str:
    """Swap a random nonempty subset of the rounded vowels of `word`, then apply random typos."""
    letters = list(word)
    if indices := [
        index for index, letter in enumerate(word) if letter in ROUNDED_VOWEL_HOMOGLYPHS
    ]:
        for index in rng.sample(indices, rng.randint(1, len(indices))):
            letters[index] = ROUNDED_VOWEL_HOMOGLYPHS[word[index]]
    misspelling = "".join(letters)
    for pattern, replacement in _TYPO_RULES:
        if rng.random() < _TYPO_RULE_PROBABILITY:
            misspelling = pattern.sub(replacement, misspelling)
    return misspelling or word


def apply_spelling_noise(word: str, probability: float, rng: Random) -> str:
    """Misspell a Traditional `word` with `probability`. Any other word is unchanged."""
    should_misspell = rng.random() < probability and detect_first_script(word) == TRADITIONAL
    return misspell_word(word, rng) if should_misspell else word
