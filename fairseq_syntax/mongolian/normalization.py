"""Normalization of encoding variants in Mongolian text of either script."""

import regex

from fairseq_syntax.mongolian.joiners import FINAL_VOWEL_SEPARATOR, MVS, VARIATION_SELECTORS
from fairseq_syntax.mongolian.menksoft import menksoft_to_unicode
from fairseq_syntax.text.scripts import TRADITIONAL_LETTERS
from fairseq_syntax.text.unicode import clean_text

WORD_CHARACTER_CLASS = rf"[{TRADITIONAL_LETTERS}{VARIATION_SELECTORS}{MVS}\p{{Cyrillic}}]"

_NIRUGU = "\u180a"  # only extends the baseline of a word
_ORPHAN_SELECTOR_PATTERN = regex.compile(rf"(?<![{TRADITIONAL_LETTERS}])[{VARIATION_SELECTORS}]+")
_JOINER_PATTERN = regex.compile(
    f"(?P<before_vowel>(?<=[{TRADITIONAL_LETTERS}{VARIATION_SELECTORS}]){FINAL_VOWEL_SEPARATOR})|{MVS}"
)
_PUNCTUATION_PATTERN = regex.compile(r"[\p{P}\p{S}]")

# Legacy fonts without the letters ө and ү encode them as these characters.
_LEGACY_LETTER_TABLE = str.maketrans("єЄїЇѳѲ", "өӨүҮөӨ")
_LATIN_HOMOGLYPHS = "aceopxyvABCEHKMOPTXYV"
CYRILLIC_HOMOGLYPHS = "асеорхуүАВСЕНКМОРТХҮҮ"
_LATIN_TO_CYRILLIC_TABLE = str.maketrans(_LATIN_HOMOGLYPHS, CYRILLIC_HOMOGLYPHS)
_MIXED_SCRIPT_WORD_PATTERN = regex.compile(
    rf"(?<!\p{{L}})(?=[{_LATIN_HOMOGLYPHS}]*+\p{{Cyrillic}})"
    rf"[\p{{Cyrillic}}{_LATIN_HOMOGLYPHS}]++(?!\p{{L}})"
)
_SCRIPT_BOUNDARY_PATTERN = regex.compile(
    rf"[{_LATIN_HOMOGLYPHS}]\p{{Cyrillic}}|\p{{Cyrillic}}[a-zA-Z]"
)
_UPPERCASE_CYRILLIC_PATTERN = regex.compile(r"[\p{Cyrillic}&&\p{Lu}]+", regex.V1)


def replace_latin_homoglyphs(text: str) -> str:
    """Replace the Latin homoglyphs in the Cyrillic words of `text` by Cyrillic letters."""
    if not _SCRIPT_BOUNDARY_PATTERN.search(text):
        return text
    return _MIXED_SCRIPT_WORD_PATTERN.sub(
        lambda match: match[0].translate(_LATIN_TO_CYRILLIC_TABLE), text
    )


def normalize_cyrillic(text: str) -> str:
    """Lowercase the Cyrillic words of `text`, and replace their homoglyphs and legacy letters."""
    text = replace_latin_homoglyphs(text).translate(_LEGACY_LETTER_TABLE)
    return _UPPERCASE_CYRILLIC_PATTERN.sub(lambda match: match[0].lower(), text)


def normalize_text(text: str) -> str:
    """Convert `text` to model input: words, suffixes and punctuation separated by single spaces.

    A suffix joined by NNBSP, MVS or a space becomes a separate word, because after a plain space it
    is indistinguishable from one. A lone a or e is joined to the preceding word with MVS.
    """
    text = clean_text(menksoft_to_unicode(text).replace(_NIRUGU, ""))
    text = _ORPHAN_SELECTOR_PATTERN.sub("", text)
    text = _JOINER_PATTERN.sub(lambda match: MVS if match["before_vowel"] else " ", text)
    return clean_text(_PUNCTUATION_PATTERN.sub(r" \g<0> ", normalize_cyrillic(text)))
