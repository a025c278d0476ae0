"""Detect and remove degenerate repetition in a model's output."""

import re
from collections.abc import Sequence

import regex

from fairseq_syntax.text.chinese_numerals import NUMERAL_CHARACTERS

_CODE_POINT_OFFSET = 0x10000  # maps token ids to characters above the surrogate range
_TOKEN_LOOP_PATTERN = re.compile(r"(.{1,200}?)\1{2,}|(.{4,200}?)\2", re.DOTALL)
# A numeral such as 一九九九 is no repetition.
_HAN_CHARACTER = rf"(?![{NUMERAL_CHARACTERS}])\p{{Han}}"
_CHINESE_REPETITION_PATTERN = regex.compile(
    rf"({_HAN_CHARACTER})\1{{2,}}|([，、]?(?![{NUMERAL_CHARACTERS}]{{2}})\p{{Han}}{{2}}.{{0,40}}?)\2+"
)
_MONGOLIAN_WORD = r"[\p{Cyrillic}\u1820-\u18aa]\S*+"
# Mongolian reduplicates single words (тус тус), so two copies of one word are kept.
_MONGOLIAN_REPETITION_PATTERN = regex.compile(
    rf"(?<!\S)(?:(?P<kept>(?P<word>{_MONGOLIAN_WORD}) (?P=word))(?: (?P=word)(?!\S))+"
    rf"|(?P<kept>{_MONGOLIAN_WORD}(?: \S++){{1,12}}?)(?: (?P=kept)(?!\S))+)"
)
_REPEATED_PHRASE_PATTERN = regex.compile(
    r"\b(\p{L}.{0,200}?)[\s\p{P}]+\1\b|(\p{Han}{2}.{0,40}?)\p{P}?\2", regex.IGNORECASE
)


def has_repeated_phrase(source: str) -> bool:
    """Return whether `source` repeats a phrase back to back, so that its translation may too."""
    return bool(_REPEATED_PHRASE_PATTERN.search(source))


def _collapse_repetition(match: regex.Match[str]) -> str:
    """Return the replacement for a repeated character (group 1) or phrase (group 2).

    Chinese reduplicates characters and two-character words (看看, 研究研究, 播放播放列表), so a
    character run keeps two copies, and a word that occurs exactly twice is unchanged.
    """
    if match[1]:
        return match[1] * 2
    return match[0] if len(match[0]) == 4 else match[2]


def remove_repeated_phrases(translation: str, is_chinese: bool = True) -> str:
    """Collapse consecutive repetitions, except valid reduplication. Mongolian must be tokenized."""
    while True:
        collapsed_text = (
            _CHINESE_REPETITION_PATTERN.sub(_collapse_repetition, translation)
            if is_chinese
            else _MONGOLIAN_REPETITION_PATTERN.sub(r"\g<kept>", translation)
        )
        if collapsed_text == translation:
            return translation
        translation = collapsed_text


def remove_token_loops(token_ids: Sequence[int]) -> list[int]:
    """Keep one copy of each n-gram that occurs three times in a row, or twice if n is at least 4.

    A partial copy between the loop and the end of `token_ids` is removed too.
    """
    text = "".join(chr(_CODE_POINT_OFFSET + token_id) for token_id in token_ids)
    while match := _TOKEN_LOOP_PATTERN.search(text):
        ngram, suffix = match[1] or match[2], text[match.end() :]
        text = text[: match.start()] + ngram + ("" if ngram.startswith(suffix) else suffix)
    return [ord(character) - _CODE_POINT_OFFSET for character in text]
