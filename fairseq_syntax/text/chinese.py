"""Normalization and character-level tokenization of Chinese."""

from collections.abc import Iterable

import regex

from fairseq_syntax.text.unicode import SPACE_SYMBOL, clean_text

_LETTER_RANGES = r"\p{Latin}\p{Cyrillic}\p{Greek}\u180b-\u180f\u1820-\u18aa"
_REDUNDANT_SPACE_PATTERN = regex.compile(
    rf"(?<![{_LETTER_RANGES}0-9]|[{_LETTER_RANGES}] ?[,.:;!?]) "
    rf"| (?![{_LETTER_RANGES}0-9])|(?<=[,.:;!?]) (?=[0-9])"
)


def is_split_into_characters(text: str) -> bool:
    return text.count(" ") * 2 + 1 == len(text)


def normalize_text(text: str) -> str:
    """Clean `text`, and keep only the spaces between alphabetic words and numbers.

    Word-segmented and unsegmented Chinese thus normalize to the same string.
    """
    text = clean_text(text)
    if is_split_into_characters(text):  # even inside Latin words
        return clean_text(text.replace(" ", ""))
    return clean_text(_REDUNDANT_SPACE_PATTERN.sub("", text))


def tokenize_text(normalized_text: str) -> list[str]:
    """Return one token per character, so that character offsets equal token indices."""
    return list(normalized_text.replace(" ", SPACE_SYMBOL))


def join_tokens(tokens: Iterable[str]) -> str:
    return _REDUNDANT_SPACE_PATTERN.sub("", clean_text("".join(tokens)))


def is_chinese(lang: str) -> bool:
    return lang.lower().startswith("zh")
