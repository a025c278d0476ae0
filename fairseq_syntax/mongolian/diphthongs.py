"""Normalization of the two spellings of a word-internal Traditional diphthong: sain and sayin."""

import re
from collections.abc import Iterable

from fairseq_syntax.mongolian.joiners import VARIATION_SELECTORS
from fairseq_syntax.mongolian.romanization import from_latin
from fairseq_syntax.text.grouping import sum_by_key

_LETTER_I, _LETTER_Y = map(from_latin, "iy")
_VOWELS = from_latin("aeqvou")
_CONSONANT_CLASS = r"[\u1828-\u1835\u1837-\u1842]"
# Matches the offglide of a diphthong: i, yi, y or ii, with optional variation selectors.
# A word-final offglide (group `final`) is always normalized to i.
_OFFGLIDE_PATTERN = re.compile(
    f"(?<=[{_VOWELS}])"
    f"(?:(?:[{_LETTER_Y}{_LETTER_I}][{VARIATION_SELECTORS}]?){{1,2}}(?={_CONSONANT_CLASS})"
    f"|(?P<final>{_LETTER_Y}(?![\u180a-\u180f\u1820-\u18aa])))"
)


class DiphthongNormalizer:
    """A callable that respells diphthongs with yi or i, whichever is more frequent in `words`.

    The majority is counted per preceding vowel, because many writers use i alone after ö and ü.
    A tie is broken by the majority over all vowels.
    """

    def __init__(self, words: Iterable[str]) -> None:
        yi_margins = sum_by_key(
            (match.string[match.start() - 1], 1 if _LETTER_Y in match[0] else -1)
            for match in _OFFGLIDE_PATTERN.finditer("\n".join(words))
            if not match["final"]
        )
        self._offglide_by_vowel = {
            vowel: _LETTER_Y + _LETTER_I
            if (yi_margins.get(vowel) or sum(yi_margins.values())) > 0
            else _LETTER_I
            for vowel in _VOWELS
        }

    def _get_offglide(self, match: re.Match[str]) -> str:
        vowel = match.string[match.start() - 1]
        return _LETTER_I if match["final"] else self._offglide_by_vowel[vowel]

    def __call__(self, text: str) -> str:
        return _OFFGLIDE_PATTERN.sub(self._get_offglide, text)


simplify_diphthongs = DiphthongNormalizer(())
"""Respell every diphthong with i, for comparing words: sayin → sain."""
