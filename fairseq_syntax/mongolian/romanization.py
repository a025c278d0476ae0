"""Lossless romanization of Traditional Mongolian, with one symbol per character.

The letters follow the keyboard layout of GB/T 28038, in which q, v, o and u stand for the vowels
o, u, ö and ü. Any other character is escaped as its code point in braces, such as {1843}.
"""

import regex

_LATIN_LETTERS = "aeiqvouEnNbphgmlsxtdcjyrwfkKCzHRLZQ"  # U+1820 to U+1842
_LATIN_BY_CHARACTER = {chr(code): latin for code, latin in enumerate(_LATIN_LETTERS, 0x1820)} | {
    "\u180b": "'",  # the four free variation selectors
    "\u180c": '"',
    "\u180d": "`",
    "\u180f": "~",
    "\u180e": "_",  # Mongolian vowel separator (MVS)
    "\u202f": "-",  # narrow no-break space (NNBSP), before a detached suffix
    "\u180a": "&",  # nirugu
    "\u200c": "^",  # zero-width non-joiner and joiner
    "\u200d": "*",
    " ": " ",
}
_FROM_LATIN_TABLE = str.maketrans(
    {latin: character for character, latin in _LATIN_BY_CHARACTER.items()}
)
_ESCAPE_OR_TEXT_PATTERN = regex.compile(r"\{(?P<code>(?:10|[0-9A-F])?[0-9A-F]{4})\}|\{|[^{]+")


def romanize_characters(word: str) -> list[str]:
    return [_LATIN_BY_CHARACTER.get(character) or f"{{{ord(character):04X}}}" for character in word]


def to_latin(word: str) -> str:
    return "".join(romanize_characters(word))


def from_latin(latin: str) -> str:
    if "{" not in latin:
        return latin.translate(_FROM_LATIN_TABLE)
    return "".join(
        chr(int(match["code"], 16)) if match["code"] else match[0].translate(_FROM_LATIN_TABLE)
        for match in _ESCAPE_OR_TEXT_PATTERN.finditer(latin)
    )
