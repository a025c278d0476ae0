"""Letter-by-letter conversion of acronyms and initials."""

import re

from fairseq_syntax.mongolian.joiners import VARIATION_SELECTORS, WORD_CHARACTERS, ZWJ
from fairseq_syntax.mongolian.morphology.cyrillic import VOWELS
from fairseq_syntax.mongolian.romanization import from_latin

_ROMANIZED_LETTERS = "a b w g d E yq j z i y k l m n q o p r s t v u f h C c x xc e yv ya"
TRADITIONAL_BY_CYRILLIC_LETTER = dict(
    zip("абвгдеёжзийклмноөпрстуүфхцчшщэюя", from_latin(_ROMANIZED_LETTERS).split(), strict=True)
)
_CYRILLIC_BY_TRADITIONAL_LETTER = {
    traditional: cyrillic for cyrillic, traditional in TRADITIONAL_BY_CYRILLIC_LETTER.items()
}
_LETTER_PATTERN = f"(?:{'|'.join(sorted(_CYRILLIC_BY_TRADITIONAL_LETTER, key=len, reverse=True))})"
_INITIAL_FORM_PATTERN = (
    rf"{_LETTER_PATTERN}[{VARIATION_SELECTORS}]?[{ZWJ}\u180a](?![{WORD_CHARACTERS}])"
)

TRADITIONAL_ACRONYM_PATTERN = (
    rf"(?<![{WORD_CHARACTERS}])(?:{_LETTER_PATTERN}[{VARIATION_SELECTORS}]?[{ZWJ}\u180a]? ?·"
    rf"|{_INITIAL_FORM_PATTERN}(?:᠂{_INITIAL_FORM_PATTERN})*+)"
)
"""An initial or an acronym in Traditional script."""

# Acronyms that are pronounceable, and could therefore be mistaken for words.
_KNOWN_ACRONYMS = {
    "АНУ",
    "ОХУ",
    "НҮБ",
    "УИХ",
    "МАН",
    "АН",
    "ЕХ",
    "ИХШ",
    "МУИС",
    "ШУА",
    "ХААИС",
    "НАТО",
}
_UNPRONOUNCEABLE_PATTERN = re.compile(f"^[^{VOWELS}]{{2}}[^{VOWELS}ь]|^[^{VOWELS}]+$")


def is_acronym(uppercase_token: str, is_known_word: bool) -> bool:
    """Return whether `uppercase_token` is a known acronym, unpronounceable or a short non-word."""
    word = uppercase_token.lower()
    if not (1 < len(word) <= 8 and set(word) <= TRADITIONAL_BY_CYRILLIC_LETTER.keys()):
        return False
    return (
        uppercase_token in _KNOWN_ACRONYMS
        or bool(_UNPRONOUNCEABLE_PATTERN.search(word))
        or (len(word) <= 4 and not is_known_word)
    )


def acronym_to_traditional(acronym: str) -> str:
    """Convert a Cyrillic acronym or initial. The period of an initial becomes a middle dot."""
    letters = (
        TRADITIONAL_BY_CYRILLIC_LETTER[letter] + ZWJ
        for letter in acronym.lower()
        if letter in TRADITIONAL_BY_CYRILLIC_LETTER
    )
    return "᠂".join(letters) + ("·" if acronym.endswith(".") else "")


def acronym_to_cyrillic(acronym: str) -> str:
    """Convert a Traditional acronym or initial. The middle dot of an initial becomes a period."""
    letters = (
        _CYRILLIC_BY_TRADITIONAL_LETTER[letter] for letter in re.findall(_LETTER_PATTERN, acronym)
    )
    return "".join(letters).upper() + ("." if "·" in acronym else "")
