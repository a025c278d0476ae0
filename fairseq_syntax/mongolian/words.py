"""Matching and normalization of single words, including their detached suffixes."""

import re

from fairseq_syntax.mongolian import normalization
from fairseq_syntax.mongolian.joiners import (
    FINAL_VOWEL_SEPARATOR,
    INVISIBLE_CHARACTERS,
    JOINERS,
    MVS,
    NNBSP,
    SEPARATOR_RUN,
    SHAPING_CONTROLS,
    VARIATION_SELECTORS,
    WORD_CHARACTERS,
    WORD_END,
)
from fairseq_syntax.mongolian.menksoft import SHAPER, menksoft_to_unicode
from fairseq_syntax.mongolian.morphology.suffixes import (
    PARTICLE_PATTERN,
    SUFFIX_PATTERN,
    build_alternation_pattern,
)
from fairseq_syntax.mongolian.romanization import from_latin
from fairseq_syntax.text.scripts import TRADITIONAL, TRADITIONAL_LETTERS, detect_first_script
from fairseq_syntax.text.unicode import clean_text

MAX_WORD_LENGTH = 100

# After a plain space, dür and tür are the words дүр and түр, unless they agree with the preceding
# word as datives: it has front vowels, tür follows b, g, r, s or d, and dür follows no genitive.
_AFTER_FRONT_VOWEL = "|".join(
    f"(?<=[{from_latin('eou')}][^{from_latin('aqv ')}]{{{distance}}})" for distance in range(4)
)
_NOT_AFTER_GENITIVE = "".join(
    f"(?<![ {JOINERS}]{from_latin(genitive)})" for genitive in ("yin", "un", "u")
)
_HARD_CONSONANT_CLASS = f"[{from_latin('bgrsd')}]"
_AMBIGUOUS_DATIVE = build_alternation_pattern(map(from_latin, ["dur", "tur"]))
_DATIVE_AGREEMENT = (
    f"(?:(?![ \u00a0]++{_AMBIGUOUS_DATIVE}{WORD_END})|(?:{_AFTER_FRONT_VOWEL})"
    f"(?:(?<={_HARD_CONSONANT_CLASS})(?= +{from_latin('t')})"
    f"|(?<!{_HARD_CONSONANT_CLASS}){_NOT_AFTER_GENITIVE}(?= +{from_latin('d')})))"
)
# After a plain space, ged is the converb гээд, except after a digit (compare 20-иод).
_NOT_CONVERB = f"(?!(?<!\\d) ++{build_alternation_pattern([from_latin('ged')])}{WORD_END})"
DETACHED_SUFFIX_PATTERN = (
    f"{_NOT_CONVERB}{_DATIVE_AGREEMENT}{SEPARATOR_RUN}{SUFFIX_PATTERN}{WORD_END}"
)
"""A detached suffix with its leading separator."""

_LETTER_RUN = f"[{TRADITIONAL_LETTERS}][{WORD_CHARACTERS}]*+"
TRADITIONAL_WORD_PATTERN = (
    f"[{SHAPING_CONTROLS}]{{0,4}}{_LETTER_RUN}(?:{DETACHED_SUFFIX_PATTERN}"
    f"|{SEPARATOR_RUN}(?<=[{JOINERS}])(?!{PARTICLE_PATTERN}{WORD_END}){_LETTER_RUN}"
    f"|(?<=[{from_latin('nhgmlsxjyrw')}{VARIATION_SELECTORS}]){SEPARATOR_RUN}[{from_latin('ae')}]{WORD_END})*+"
)
"""A word with its suffixes. After a plain space, only a known suffix or a final a or e matches."""

_SEPARATOR_PATTERN = re.compile(
    f"(?P<vowel>{FINAL_VOWEL_SEPARATOR}|{MVS}(?!{SUFFIX_PATTERN}{WORD_END})(?=[{from_latin('ae')}]))"
    f"|(?P<suffix>{SEPARATOR_RUN}(?:(?<=[{JOINERS}])|(?={SUFFIX_PATTERN}{WORD_END})))|{SEPARATOR_RUN}"
)
_SEPARATOR_BY_GROUP = {"vowel": MVS, "suffix": NNBSP, None: " "}
_INVISIBLE_CHARACTER_PATTERN = re.compile(f"[{INVISIBLE_CHARACTERS}]")
_WHITESPACE_AND_JOINERS = f" \t\r\n\u00a0\u3000{JOINERS}"
_STRESS_MARK = "\u0301"


def normalize_word(text: str) -> str:
    """Return the canonical encoding of the word `text`.

    Cyrillic is lowercased and loses its stress marks. In Traditional script, a final vowel is
    joined by one MVS, and a detached suffix by one NNBSP.
    """
    text = menksoft_to_unicode(text)
    if detect_first_script(text) != TRADITIONAL:
        return normalization.normalize_cyrillic(clean_text(text)).replace(_STRESS_MARK, "")
    word = _INVISIBLE_CHARACTER_PATTERN.sub("", text).strip(_WHITESPACE_AND_JOINERS)
    return _SEPARATOR_PATTERN.sub(lambda match: _SEPARATOR_BY_GROUP[match.lastgroup], word)


_IGNORED_IN_SHAPE_PATTERN = re.compile(
    f"(?<=[{from_latin('aeqvouE')}])[{from_latin('yi')}][{VARIATION_SELECTORS}]?"
    rf"(?={from_latin('i')})|[^\u1820-\u1842{VARIATION_SELECTORS}{JOINERS}]"
)


def get_shape_key(word: str) -> str:
    """Return a key shared by Traditional words that render alike, ignoring diphthong spelling."""
    return SHAPER.shape_str(_IGNORED_IN_SHAPE_PATTERN.sub("", word))
