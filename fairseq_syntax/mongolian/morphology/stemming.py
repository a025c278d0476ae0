"""Split an inflected word into a known stem and a suffix, within one script.

Trained models depend on `strip_infinitive_suffix` and `find_stem_splits`, through the dictionary
glosses in their input. Change their results only together with the format version.
"""

import re
from collections.abc import Container

from fairseq_syntax.mongolian.homoglyphs import merge_homoglyphs
from fairseq_syntax.mongolian.morphology.suffixes import (
    CYRILLIC_BY_TRADITIONAL,
    TRADITIONAL_BY_CYRILLIC,
)
from fairseq_syntax.mongolian.romanization import from_latin

_DERIVATIONAL_SUFFIXES = {"х", "хан", "хэн", "хон", "хөн"}
_INFLECTIONAL_SUFFIXES = {
    *TRADITIONAL_BY_CYRILLIC.keys() - _DERIVATIONAL_SUFFIXES,
    "ид",
    "руу",
    "рүү",
    *(merge_homoglyphs("-" + suffix)[1:] for suffix in CYRILLIC_BY_TRADITIONAL),
}
_MIN_STEM_LENGTH = 3
_MAX_STEM_LENGTH = 1000  # above any lexicon word; it keeps the time linear in a very long word
_ELIDED_LETTER_PATTERN = re.compile(r"(?<=[^аэиоуөүы])[аэиоө](?=[^аэиоуөүы]?$)|[ьй]$")
_INFINITIVE_SUFFIX_PATTERN = re.compile(from_latin("[vu]?h[vu]$") + "|[аэоөи]?х$")


def find_stem_splits(word: str, stems: Container[str], min_length: int) -> list[tuple[str, str]]:
    """Return each (stem, suffix) split of `word` whose stem is in `stems`, longest stem first."""
    ends = range(min(len(word), _MAX_STEM_LENGTH), min_length - 1, -1)
    return [(word[:end], word[end:]) for end in ends if word[:end] in stems]


def generate_stem_variants(word: str) -> list[str]:
    """Return the forms of `word` before a suffix, which may elide a vowel or ь: олон, олн."""
    variants = {word, _ELIDED_LETTER_PATTERN.sub("", word), re.sub("ь$", "и", word)}
    return [stem for stem in variants if len(stem) >= _MIN_STEM_LENGTH]


def is_inflection(ending: str) -> bool:
    """Return whether `ending` consists of one or two inflectional suffixes, as уудаас does."""
    return ending in _INFLECTIONAL_SUFFIXES or any(
        second_suffix in _INFLECTIONAL_SUFFIXES
        for _, second_suffix in find_stem_splits(ending, _INFLECTIONAL_SUFFIXES, 1)
    )


def strip_infinitive_suffix(word: str) -> str:
    """Return the stem of an infinitive in either script: харах → хар. Other words are unchanged."""
    return _INFINITIVE_SUFFIX_PATTERN.sub("", word)
