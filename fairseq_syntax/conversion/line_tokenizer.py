"""Tokenization of a line into convertible tokens and gaps, and its reassembly after conversion."""

import re
from itertools import zip_longest
from typing import NamedTuple

import regex

from fairseq_syntax.conversion import acronyms
from fairseq_syntax.conversion.punctuation import convert_gap, convert_mongolian_punctuation
from fairseq_syntax.mongolian import romanization
from fairseq_syntax.mongolian.joiners import (
    JOINERS,
    NNBSP,
    SEPARATOR_RUN,
    SHAPING_CONTROLS,
    WORD_CHARACTERS,
    WORD_END,
)
from fairseq_syntax.mongolian.morphology import numeral_suffixes
from fairseq_syntax.mongolian.morphology.suffixes import TRADITIONAL_BY_CYRILLIC
from fairseq_syntax.mongolian.normalization import CYRILLIC_HOMOGLYPHS, replace_latin_homoglyphs
from fairseq_syntax.mongolian.words import (
    DETACHED_SUFFIX_PATTERN,
    TRADITIONAL_WORD_PATTERN,
    normalize_word,
)
from fairseq_syntax.text.scripts import CYRILLIC, TRADITIONAL, TRADITIONAL_LETTERS
from fairseq_syntax.text.sentences import QUOTATIVE_VERB_PATTERN
from fairseq_syntax.text.unicode import SPACE_SYMBOL
from fairseq_syntax.text.urls import URL_OR_EMAIL_PATTERN

_CYRILLIC_RANGE = r"\u0400-\u052f"
_CYRILLIC_WORD_PATTERN = (
    rf"[{_CYRILLIC_RANGE}]"
    rf"(?:[\u00ad\u200b-\u200f\u2060\ufeff]*+[{_CYRILLIC_RANGE}\u0300-\u036f])*+"
)
_HYPHENS = "-\u2010\u2011"
_SUFFIXABLE_SYMBOLS = r"%‰°℃℉$€£¥₮+»”’\"')\]}〉》」』】〕）］︶︸︺︼︾﹀﹂﹄﹈"
_UPPERCASE_CLASS = "[А-ЯЁӨҮ]"
_CYRILLIC_SUFFIXES = "|".join(
    suffix for suffix in [*TRADITIONAL_BY_CYRILLIC, "р"] if " " not in suffix
)
# A hyphen starts a word, not a suffix, before a capitalized word, and between a lowercase letter
# and a vowel followed by д, as in Ган-од.
_HYPHENATED_SUFFIX_PATTERN = (
    rf"[{_HYPHENS}](?<=(?:[^\W_]|[{_SUFFIXABLE_SYMBOLS}]).)(?!(?<=[а-яёөү].)[аэоөи]д)"
    rf"(?:{_CYRILLIC_SUFFIXES}|(?:(?<=[A-ZА-ЯЁӨҮ].)|(?={_UPPERCASE_CLASS}{{2}}|[ДР]))"
    rf"(?:{_CYRILLIC_SUFFIXES.upper()}))(?![{_CYRILLIC_RANGE}])"
)
# An initial, as in У.Хүрэлсүх, or a letter after a number, as in 12-Г.
_SINGLE_LETTER_PATTERN = (
    rf"(?<![\w]){_UPPERCASE_CLASS}\.(?= ?{_UPPERCASE_CLASS})(?<!\d[{_HYPHENS}]..)"
    rf"|(?<=\d[{_HYPHENS}]){_UPPERCASE_CLASS}(?!\w)|(?<=\d){_UPPERCASE_CLASS}(?!\w)"
)
_TOKEN_PATTERNS = {
    TRADITIONAL: re.compile(
        f"((?:(?<=[^\\W{WORD_CHARACTERS}_])|(?<=[{_SUFFIXABLE_SYMBOLS}])|(?<=\u200d))"
        f"(?:{DETACHED_SUFFIX_PATTERN})++"
        rf"|(?<=\d)[{_HYPHENS}]?(?:{SEPARATOR_RUN})?{numeral_suffixes.ORDINAL_PATTERN}{WORD_END}"
        f"|{acronyms.TRADITIONAL_ACRONYM_PATTERN}|{TRADITIONAL_WORD_PATTERN})"
    ),
    CYRILLIC: re.compile(
        f"({_HYPHENATED_SUFFIX_PATTERN}|{_SINGLE_LETTER_PATTERN}|"
        # The lookahead skips Cyrillic homoglyphs in a Latin word, such as the с of Miсrosoft.
        f"(?![{CYRILLIC_HOMOGLYPHS}]{{1,3}}[a-zA-Z]){_CYRILLIC_WORD_PATTERN})"
    ),
}
_ACRONYM_PATTERN = re.compile(acronyms.TRADITIONAL_ACRONYM_PATTERN)
_ORDINAL_PATTERN = re.compile(numeral_suffixes.ORDINAL_PATTERN)
_URL_OR_EMAIL_PATTERN = regex.compile(f"({URL_OR_EMAIL_PATTERN})")
_MONGOLIAN_WORD_PATTERN = re.compile(
    rf"[а-яёөү]+|[\u1820-\u1842\u1879-\u187f{SHAPING_CONTROLS}{JOINERS}]+"
)
_PLAIN_WORD_PATTERN = re.compile(r"[а-яёөү]+|[\u1820-\u1842]+")  # needs no normalization
_TRADITIONAL_RUN_PATTERN = re.compile(
    f"[{WORD_CHARACTERS}{JOINERS}]{{0,4}}[{TRADITIONAL_LETTERS}][{WORD_CHARACTERS}{JOINERS}]*+"
)
_CLOSING_QUOTES = tuple('»”"')


class Token(NamedTuple):
    """A parsed token: a normalized `word` to convert, or else None and the final output `text`.

    A suffix on a number, symbol or foreign word has neither: `detokenize_line` converts it.
    """

    word: str | None
    text: str = ""


class TokenizedLine(NamedTuple):
    """The raw `tokens` of a line and the text around them.

    `gaps[i]` precedes `tokens[i]`, and `gaps[-1]` ends the line. A gap may be empty.
    """

    gaps: list[str]
    tokens: list[str]

    @classmethod
    def from_text(cls, line: str, script: str) -> TokenizedLine:
        """Split `line` at its tokens in `script`. URLs and email addresses belong to the gaps."""
        can_have_address = "@" in line or "://" in line or "www." in line
        line_spans = _URL_OR_EMAIL_PATTERN.split(line) if can_have_address else [line]
        gaps, tokens = [""], list[str]()
        for text, address in zip_longest(line_spans[::2], line_spans[1::2], fillvalue=""):
            text_spans = _TOKEN_PATTERNS[script].split(  # [gap, token, gap, ..., gap]
                replace_latin_homoglyphs(text) if script == CYRILLIC else text
            )
            gaps[-1] += text_spans[0]
            tokens += text_spans[1::2]
            gaps += text_spans[2::2]
            gaps[-1] += address
        return cls(gaps, tokens)


def remove_tokenizer_symbols(line: str) -> str:
    """Replace the <unk> and ▁ symbols of an external tokenizer by U+FFFD and a space."""
    return line.replace("<unk>", "\ufffd").replace(SPACE_SYMBOL, " ")


def parse_token(raw_token: str) -> Token:
    """Classify `raw_token` as a word, a suffix, an acronym or initial, or foreign text."""
    word = raw_token.lower()
    if _PLAIN_WORD_PATTERN.fullmatch(word):
        return Token(word)
    if _is_suffix_token(raw_token):
        return Token(None)
    if _ACRONYM_PATTERN.fullmatch(raw_token):
        return Token(None, acronyms.acronym_to_cyrillic(raw_token))
    if raw_token[-1] == ".":
        return Token(None, acronyms.acronym_to_traditional(raw_token))
    word = normalize_word(raw_token)
    return Token(word) if _MONGOLIAN_WORD_PATTERN.fullmatch(word) else Token(None, raw_token)


def _is_suffix_token(raw_token: str) -> bool:
    return raw_token[0] in _HYPHENS + JOINERS or raw_token[0].isspace()


def _convert_after_gap(gap: str, raw_token: str, default_conversion: str, script: str) -> str:
    """Convert a suffix, ordinal or letter that depends on the preceding `gap`, as in 5-д or 12-Г.

    Return `default_conversion` for any other `raw_token`. `script` is the target script.
    """
    if _is_suffix_token(raw_token) or (
        gap[-1:].isdecimal() and _ORDINAL_PATTERN.fullmatch(raw_token)
    ):
        suffix = normalize_word(raw_token.lstrip(_HYPHENS))
        if script == TRADITIONAL:
            return numeral_suffixes.suffix_to_traditional(suffix, gap)
        return numeral_suffixes.suffixes_to_cyrillic(suffix.replace(" ", NNBSP).split(NNBSP), gap)
    if len(raw_token) == 1 and raw_token.isupper() and gap.rstrip(_HYPHENS)[-1:].isdecimal():
        return acronyms.acronym_to_traditional(raw_token) or raw_token
    return default_conversion


def detokenize_line(
    line: TokenizedLine, conversions: list[str], script: str, should_capitalize: bool
) -> str:
    """Join the `conversions` of `line.tokens` with the gaps, converted to the target `script`.

    `should_capitalize` capitalizes the first word of each Cyrillic sentence.
    """
    gaps, raw_tokens = line
    if not raw_tokens:
        return convert_mongolian_punctuation(gaps[0], script)
    if script == CYRILLIC:  # joiners at the line's edges separate no words, so they are not spaces
        gaps = [gaps[0].lstrip(JOINERS), *gaps[1:-1], gaps[-1].rstrip(JOINERS)]
    output_spans: list[str] = []
    is_capitalized = should_capitalize = should_capitalize and script == CYRILLIC
    for gap, raw_token, text in zip(gaps, raw_tokens, conversions, strict=False):
        if gap != " ":
            text = _convert_after_gap(gap, raw_token, text, script)
            gap, is_sentence_start = convert_gap(gap, script, not output_spans)
            if is_sentence_start is not None:
                is_capitalized = is_sentence_start and should_capitalize
        if is_capitalized and output_spans and gap.rstrip().endswith(_CLOSING_QUOTES):
            is_capitalized = not QUOTATIVE_VERB_PATTERN.fullmatch(text)
        output_spans += gap, text[:1].upper() + text[1:] if is_capitalized else text
        is_capitalized = should_capitalize and text[-1] == "."  # a name follows an initial
    return "".join(output_spans) + convert_gap(gaps[-1], script, False)[0]


def romanize_line(line: str) -> str:
    """Romanize the Traditional words of `line` character by character, without normalization."""
    return _TRADITIONAL_RUN_PATTERN.sub(lambda match: romanization.to_latin(match[0]), line)
