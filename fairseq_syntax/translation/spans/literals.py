"""Literals: text that a translation copies, such as placeholders, URLs, codes and foreign words."""

from collections.abc import Iterator
from functools import cache

import regex

from fairseq_syntax.mongolian.joiners import MVS
from fairseq_syntax.text.placeholders import PLACEHOLDER_PATTERN
from fairseq_syntax.text.scripts import CHINESE, LATIN
from fairseq_syntax.text.urls import ASCII_ADDRESS_PATTERN
from fairseq_syntax.translation.direction import join_letter_classes
from fairseq_syntax.translation.spans.units import CURRENCY_SYMBOL_PATTERN, UNIT_SYMBOL_PATTERN

EMOJI_PATTERN = r"(?:(?=[\p{Extended_Pictographic}\p{RI}]|[\d#*]\ufe0f?\u20e3)\X)++"

_TIMESTAMP = r"\d\d?:\d\d:\d\d[.,]\d{1,3}"
_DIGIT_CODE = rf"""
    \[? {_TIMESTAMP} (?:[ ]?-->[ ]?{_TIMESTAMP})? \]?
    | (?<!\d[.,᠃᠂]?) (?:
        (?: \+\d{{1,3}}[ -]\d{{2,4}} | \(0\d{{2,3}}\) | (?<!\d[ ]) 0\d{{2,3}} )
        (?:[ -]?\d{{3,8}}){{1,3}}  # a phone number
        | \b[А-ЯӨҮ]{{1,4}}\d{{3,}}+  # a registration number
        | \d{{3,4}} [ -] \d{{3,4}} [ -] \d{{4}} | (?!(?:19|20)\d\d) \d{{4}} [ ] \d{{4}}
        | (?<!\d[ :]) 0\d{{2,}}+ | \d{{16,}}+ | \d++[.,]\d{{10,}}+
      ) (?!\d)"""
_ALPHANUMERIC = r"[\p{Latin}\p{M}0-9０-９_]"
# A run such as COVID-19, a/b.txt, x<y or C++, which has at least one Latin letter.
_LATIN_WORD = rf"""
    (?<!{_ALPHANUMERIC}) (?:[$@\#/~&\\]|(?<!\S)(?:--?|\*?\.))?
    (?= [0-9０-９_./-]{{0,40}}+ \p{{Latin}} )
    {_ALPHANUMERIC}++ (?: [-./\\:&'’+=<>*@\#|]{{1,3}}+ {_ALPHANUMERIC}++ )*+ (?:\+\+|\#|\(\))?"""
_QUANTITY_WITH_SYMBOL = rf"""
    (?<!{_ALPHANUMERIC}) \d[\d.,-]{{0,30}}+
    (?:[ ]?[x×][ ]?10(?=[⁰¹²³⁴-⁹⁻])|[ ]?{UNIT_SYMBOL_PATTERN}(?!(?<=[ ]%)\d))
    | {CURRENCY_SYMBOL_PATTERN} (?=\d)"""
_JOINED_GAP_PATTERN = regex.compile(r"[ /:&+=*|_.-]{0,3}|[,;]")


@cache
def _compile_pattern(source_scripts: frozenset[str]) -> regex.Pattern[str]:
    source_letters = join_letter_classes(source_scripts)
    foreign_letter = rf"[[\p{{L}}\p{{No}}]--[{source_letters}\p{{Latin}}\p{{Lm}}⁰¹²³⁴-⁹]]"
    words = rf"{foreign_letter} [{foreign_letter}\p{{M}}\p{{Lm}}{MVS}]*+"
    if LATIN not in source_scripts:
        words += f"| {_LATIN_WORD}"
    # A URL may end in a Mongolian title. In Chinese, no space would mark its end.
    url_tail = "" if CHINESE in source_scripts else r"(?:(?<=[/=])[\w%/-]++)?"
    return regex.compile(
        rf"""{EMOJI_PATTERN} | (?P<quantity>{_QUANTITY_WITH_SYMBOL})
        | {ASCII_ADDRESS_PATTERN}{url_tail} | {PLACEHOLDER_PATTERN} | {_DIGIT_CODE} | {words}""",
        regex.VERBOSE | regex.V1,
    )


def iter_literals(text: str, source_scripts: frozenset[str]) -> Iterator[tuple[int, int]]:
    """Yield the (start, end) of each literal. Literals with no word between them are one."""
    start = end = -1
    for match in _compile_pattern(source_scripts).finditer(text):
        if match["quantity"]:
            continue
        if start < 0 or not _JOINED_GAP_PATTERN.fullmatch(text, end, match.start()):
            if start >= 0:
                yield start, end
            start = match.start()
        end = match.end()
    if start >= 0:
        yield start, end
