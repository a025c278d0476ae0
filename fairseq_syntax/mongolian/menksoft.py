"""Decoding of the Menksoft encoding, which has one private-use character per glyph of a letter."""

import re
from bisect import bisect_right
from functools import lru_cache

from mongol_norm import MongolianShaper

from fairseq_syntax.mongolian.joiners import MVS, NNBSP, VARIATION_SELECTORS
from fairseq_syntax.text.scripts import (
    CHINESE,
    CYRILLIC,
    TRADITIONAL,
    TRADITIONAL_LETTERS,
    detect_first_script,
    detect_language,
    detect_main_script,
)

_MENKSOFT_CHARACTER_PATTERN = re.compile(r"[\ue234-\ue34f]")
_WORD_PATTERN = re.compile(r"[\ue264-\ue34f]+")
_SYMBOLS = (  # in code point order, from U+E234
    "᠀᠁᠂᠃᠄᠅᠆᠇᠈᠉᠊\U00011660\U00011661\U00011662\U00011663·᠐᠑᠒᠓᠔᠕᠖᠗᠘᠙"
    "⁈⁉！？；（）〈〉〔〕《》『』，×※–— "
)
_SYMBOL_TABLE = dict(enumerate(_SYMBOLS + NNBSP, 0xE234))

# The code point of each letter's first glyph. The letters are in Unicode order, from U+1820.
_FIRST_GLYPH_CODES = [
    0xE000 + int(offset, 16)
    for offset in """264 270 279 283 28B 293 2A0 2AD 2B1 2BB 2C1 2C8 2CE 2E1 2F1 2F7 2FD 303 308 30E
    315 318 31E 322 329 32D 333 339 33F 342 345 348 34B 34E 34F""".split()  # noqa: SIM905
]

# The glyphs that default shaping does not select in every context, listed under the names that
# Unicode Technical Note 57 gives to their written forms.
_WRITTEN_FORM_TABLE = """
    AI 27D; AO 288 290; AOI 29B 2A8; OI 29C 29D 2A9 2AA; Ue 297 298 2A4 2A5
    O 286 28E 299 2A6 29E 29F 2AB 2AC; N 2B6 2B7 2B9 2BF; A 2B2 2B4 2B8 2BA 2C0; B2 2C4
    G 2D0 2D4 2DA 2DD 2DF 2E3 2E6 2E8 2EB 2ED 2EF 2F0; Gx 2D1 2D5 2DB 2DE 2E0
    H 2CE 2D2 2D6 2D8 2DC 2E2 2E5 2E7 2EE; Hx 2CF 2D3 2D7 2D9 2E1 2E4 2E9 2EA 2EC; Sz 300
    T 30C 30D; D 30B 310 312 313; Dd 311 314; Y 320
"""
_WRITTEN_FORM_BY_GLYPH = {
    chr(0xE000 + int(offset, 16)): form_name
    for form_name, *offsets in map(
        str.split, _WRITTEN_FORM_TABLE.replace(";", "\n").strip().splitlines()
    )
    for offset in offsets
}
_SEPARATED_VOWEL_GLYPHS = "\ue26a\ue274"
# A space before a glyph that starts only suffixes: a medial glyph, or a suffix-specific form.
_SUFFIX_SPACE_PATTERN = re.compile(
    r"(?<=\S)[ \u00a0](?=[\ue27b\ue27e\ue280\ue282\ue285\ue289\ue28d\ue291\ue292\ue2a3\ue2ab\ue2ac"
    r"\ue267\ue26c\ue276\ue321])"
)

SHAPER = MongolianShaper(locale="MNG")
_NEUTRAL_CHARACTERS = r"\x00-\xff\u1800-\u181f\u2000-\u27ff\u3001-\u3002\u3008-\u301f\ufe10-\uff65"
_SINGLE_SCRIPT_PATTERN = re.compile(
    f"[{_NEUTRAL_CHARACTERS}]*+(?:{{}})".format(
        "|".join(
            f"(?P<{script}>[{letters}][{letters}{_NEUTRAL_CHARACTERS}]*+)"
            for script, letters in (
                (TRADITIONAL, TRADITIONAL_LETTERS),
                (CYRILLIC, r"\u0400-\u0481\u048a-\u04ff"),
                (CHINESE, r"\u4e00-\u9fff"),
            )
        ),
    )
)


def _get_written_forms(letters: list[str]) -> list[str]:
    """Shape `letters`, and return the name of the written form of each one, skipping MVS."""
    glyphs = SHAPER.shape_detailed("".join(letters))
    return ["".join(glyph["written"]) for glyph in glyphs if glyph["cp"] != f"U+{ord(MVS):X}"]


@lru_cache(2**16)
def _decode_word(glyphs: str) -> str:
    """Convert `glyphs` to letters, with a variation selector wherever default shaping differs."""
    letters = [chr(0x1820 + bisect_right(_FIRST_GLYPH_CODES, ord(glyph)) - 1) for glyph in glyphs]
    for index, glyph in enumerate(glyphs):
        if index > 0 and glyph in _SEPARATED_VOWEL_GLYPHS:
            letters[index] = MVS + letters[index]
    written_forms = _get_written_forms(letters)
    for index, glyph in enumerate(glyphs[:100]):
        expected_form = _WRITTEN_FORM_BY_GLYPH.get(glyph)
        is_initial_vowel = index == 0 and glyph < "\ue2b1"
        if expected_form in (None, written_forms[index]) or is_initial_vowel:
            continue
        for selector in VARIATION_SELECTORS:
            candidate_letters = [*letters[:index], letters[index] + selector, *letters[index + 1 :]]
            candidate_forms = _get_written_forms(candidate_letters)
            if candidate_forms[index] == expected_form:
                letters, written_forms = candidate_letters, candidate_forms
                break
    return "".join(letters)


def menksoft_to_unicode(text: str) -> str:
    """Convert the Menksoft characters of `text` to Unicode. Text without any is unchanged."""
    if not _MENKSOFT_CHARACTER_PATTERN.search(text):
        return text
    text = _SUFFIX_SPACE_PATTERN.sub(NNBSP, text)
    return _WORD_PATTERN.sub(lambda match: _decode_word(match[0]), text).translate(_SYMBOL_TABLE)


def has_mongolian(text: str) -> bool:
    return detect_first_script(menksoft_to_unicode(text)) is not None


def detect_language_script(text: str) -> str | None:
    """Return the script of most Mongolian and Chinese letters in `text`, which may be Menksoft."""
    if match := _SINGLE_SCRIPT_PATTERN.fullmatch(text):  # much faster than counting letters
        return match.lastgroup
    text = menksoft_to_unicode(text)
    return CHINESE if detect_language(text) == "Chinese" else detect_main_script(text)
