"""Sentence boundaries in Mongolian and Chinese text."""

from itertools import pairwise

import regex

from fairseq_syntax.text.urls import ASCII_ADDRESS_PATTERN

QUESTION_MARKS, EXCLAMATION_MARKS = "?？︖", "!！︕"
_UNAMBIGUOUS_TERMINATORS = f"᠃᠅᠉。︒{QUESTION_MARKS}{EXCLAMATION_MARKS}"
TERMINATORS = f"{_UNAMBIGUOUS_TERMINATORS}."
"""The marks that end a sentence. The ASCII period also occurs in numbers and abbreviations."""

OPENING_MARKS = "“‘«《〈「『︽︿︵﹁﹃(（[〔【"
CLOSING_MARKS = "”’»》〉」』︾﹀︶﹂﹄)）]〕】"
"""The closing quotation marks and brackets, which may follow a terminator."""

_CLOSING_CLASS = f'[{regex.escape(CLOSING_MARKS)}"]'

# A quotative verb continues the sentence after a quotation, as in «Ирэх үү?» гэж асуув. Splitting
# tests only the prefix, since a missed boundary is harmless. Capitalization tests the whole word.
_QUOTATIVE_PREFIX = r"гэ|хэмээ|ᠭᠡ|ᠬᠡᠮᠡ"
QUOTATIVE_VERB_PATTERN = regex.compile(r"гэ(?:ж|жээ|в|х|эд|сэн|сн\w+|дэг|лээ|нэ)|хэмээ\w+")

_SENTENCE_END_PATTERN = regex.compile(
    rf"""
    {ASCII_ADDRESS_PATTERN} (*SKIP)(*FAIL)
    | (?: (?! (?<=\d)᠃\d ) [{_UNAMBIGUOUS_TERMINATORS}]  # not the decimal point of 12᠃5
        | (?<! (?<!\p{{L}})\p{{L}} | \. ) \. (?![\d.\p{{Latin}}])  # not an initial or a decimal
      )
      (?: [ ]?[{TERMINATORS}] )*+
      (?: (?: [ ]?{_CLOSING_CLASS} )++ (?! [ ]?(?:{_QUOTATIVE_PREFIX}) )
        | (?! [ ]?{_CLOSING_CLASS} )
      )
    """,
    regex.VERBOSE,
)
_TRAILING_MARKS_PATTERN = regex.compile(rf"(?r)(?:\s|{_CLOSING_CLASS})*")
_LAST_TERMINATOR_OR_WORD_PATTERN = regex.compile(
    rf"(?r)(?P<terminator>[{_UNAMBIGUOUS_TERMINATORS}\r\n]|(?<![\p{{L}}.])\.(?!\.))"
    r"|[\p{L}\p{N}]"
)


def find_sentence_ends(line: str) -> list[int]:
    return [match.end() for match in _SENTENCE_END_PATTERN.finditer(line)]


def split_sentences(line: str) -> list[str]:
    """Return the sentences of `line`, without surrounding whitespace."""
    return split_at_offsets(line, find_sentence_ends(line))


def split_at_offsets(text: str, offsets: list[int]) -> list[str]:
    """Return the non-blank pieces of `text` between `offsets`, without surrounding whitespace."""
    pieces = (text[start:end].strip() for start, end in pairwise([0, *offsets, len(text)]))
    return list(filter(None, pieces))


def count_sentences(text: str) -> int:
    """Count the sentences of `text` that have a letter or a digit."""
    return sum(any(map(str.isalnum, sentence)) for sentence in split_sentences(text))


def find_final_terminator(text: str, extra_terminators: str = "") -> str | None:
    """Return the terminator that ends `text`, ignoring closing marks and whitespace after it."""
    trailing_marks = _TRAILING_MARKS_PATTERN.match(text)
    last_character = text[: trailing_marks.start()][-1:]
    return last_character if last_character in set(TERMINATORS + extra_terminators) else None


def detect_sentence_start(gap: str) -> bool | None:
    """Return whether a sentence starts after `gap`, the text between two Mongolian words.

    The result is None if `gap` contains no terminator, letter or digit.
    """
    match = _LAST_TERMINATOR_OR_WORD_PATTERN.search(gap)
    return match and bool(match["terminator"])
