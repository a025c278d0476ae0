"""Regular expressions for URLs and e-mail addresses, in the syntax of the `regex` module."""


def _build_url_or_email_pattern(word: str, printable: str) -> str:
    """`word` and `printable` are the contents of the character classes to use."""
    return (
        rf"(?:https?://|www\.)[{printable}]*[{word}/]"
        rf"|(?<![{word}.+-])[{word}.+-]++@[{word}-]++(?:\.[{word}]++(?:-++[{word}]++)*+)+"
    )


URL_OR_EMAIL_PATTERN = _build_url_or_email_pattern(r"\w", "[:graph:]")
"""Matches non-ASCII characters too, as in a URL whose path is a Cyrillic article title."""

ASCII_WORD_CHARACTERS = "A-Za-z0-9_"  # The `regex` module ignores the flag in (?a:\w).
_BARE_DOMAIN = (
    rf"(?<![{ASCII_WORD_CHARACTERS}.-])[A-Za-z0-9][{ASCII_WORD_CHARACTERS}-]*+(?:\.[a-z0-9-]++)*"
    rf"\.[a-z]{{2,}}(?![{ASCII_WORD_CHARACTERS}])(?:/[!-~]*[{ASCII_WORD_CHARACTERS}/])?"
)

ASCII_ADDRESS_PATTERN = (
    f"(?:{_build_url_or_email_pattern(ASCII_WORD_CHARACTERS, '!-~')}|{_BARE_DOMAIN})"
)
"""Also matches example.org/path. A match ends at the first non-ASCII character."""
