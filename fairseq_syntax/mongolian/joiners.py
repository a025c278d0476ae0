"""Joiners and control characters of the Traditional script, and regex fragments for them."""

from fairseq_syntax.text.scripts import TRADITIONAL_LETTERS

NNBSP = "\u202f"
"""The narrow no-break space, which joins a detached suffix to its word."""

MVS = "\u180e"
"""The Mongolian vowel separator. It precedes a final a or e, and in Unicode 16 also a suffix."""

JOINERS = NNBSP + MVS

ZWJ = "\u200d"
"""The zero-width joiner, which selects the joined form of the adjacent letter."""

VARIATION_SELECTORS = "\u180b\u180c\u180d\u180f"

# The remaining constants are regex fragments.
SHAPING_CONTROLS = rf"{VARIATION_SELECTORS}\u180a\u200c\u200d"  # affect only glyph selection
INVISIBLE_CHARACTERS = r"\u00ad\u200b\u200e\u200f\u2060\ufeff"
WORD_CHARACTERS = TRADITIONAL_LETTERS + SHAPING_CONTROLS + INVISIBLE_CHARACTERS
WORD_END = f"(?![{WORD_CHARACTERS}])"

SEPARATOR_RUN = rf"[ \u00a0{JOINERS}]++"
"""Any sequence of spaces and joiners, as typed before a suffix or a final vowel."""

FINAL_VOWEL = rf"[\u1820\u1821][{VARIATION_SELECTORS}]?{WORD_END}"

FINAL_VOWEL_SEPARATOR = f"{SEPARATOR_RUN}(?={FINAL_VOWEL})"
"""A separator that is equivalent to MVS, because a lone a or e is neither a word nor a suffix."""
