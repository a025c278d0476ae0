"""Unicode normalization that is shared by Mongolian and Chinese."""

import unicodedata

import regex

SPACE_SYMBOL = "\u2581"
"""The character that represents a space in tokens, as in SentencePiece."""

# Format characters, such as the BOM, except U+180E, which is part of Mongolian spelling.
_INVISIBLE_CHARACTER_PATTERN = regex.compile(r"[[\p{Cf}\p{Cs}]--[\u180e]]", regex.V1)
_WHITESPACE_PATTERN = regex.compile(
    rf"[\s\p{{Cc}}{SPACE_SYMBOL}]{{2,}}|[[\s\p{{Cc}}{SPACE_SYMBOL}]--[ ]]", regex.V1
)


def clean_text(text: str) -> str:
    """Remove invisible characters, apply NFC, and collapse each whitespace run to one space."""
    text = unicodedata.normalize("NFC", _INVISIBLE_CHARACTER_PATTERN.sub("", text))
    return _WHITESPACE_PATTERN.sub(" ", text).strip()
