"""Numerals in digits, and the arithmetic that Mongolian and Chinese number words share."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

import regex

MORE_THAN, ABOUT = "more than", "about"

_SUPERSCRIPT_DIGITS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_SUPERSCRIPT_TABLE = str.maketrans(_SUPERSCRIPT_DIGITS + "⁻", "0123456789-")
_SEPARATOR_TABLE = str.maketrans("᠃．᠂", "..,")
_POINT, _COMMA = "[.᠃．]", "[,᠂]"

DIGITS_PATTERN = rf"""(?x:
    (?P<mantissa>
        (?P<grouped> (?![0０᠐]) \d{{1,3}} (?P<separator>[ ,᠂'’]) \d{{3}}
            (?: (?P=separator) \d{{3}} ){{0,4}} (?!\d|{_COMMA}\d{{4}})
            | \d{{1,3}} (?: \.\d{{3}} ){{2,4}} (?!\.?\d) )
        (?: (?:{_POINT}|{_COMMA}) (?P<fraction>\d{{1,9}}) (?!\d) )?
      | (?P<integer>\d{{1,18}}+)
        (?: (?: (?<!\d{_POINT}\d+) {_POINT} (?!\d++{_POINT}\d)  # not in a date or a version
              | (?<!\d{_COMMA}\d+) {_COMMA} (?!\d++{_COMMA}\d|(?:19|20)\d\d(?!\d))
              | [ ]\.[ ] (?!\d++[ ]\.[ ]\d)
              | \.[ ] (?=\d++[ ]?[%％] | (?<![^\w\s][ ]?\d+\.[ ])\d\d?[ ]?\p{{Mongolian}}) )
            (?P<fraction>\d{{1,9}}) (?!\d) )?
    )
    (?: (?P<times_ten>[ ]?[×x*·][ ]?10)? (?P<exponent>⁻?[{_SUPERSCRIPT_DIGITS}]{{1,2}}) )?
)"""
"""One number in the digits of any script, such as 1 250 000, 12᠃5, 283,82, 71 . 6 or 10⁶."""

_DIGITS_REGEX = regex.compile(DIGITS_PATTERN)
_MAX_POWER_BASE = 100
_MIN_SQUARED_VALUE = 10**4  # 万万 is 10⁸, but мянга мянган is "thousands"


class Term(NamedTuple):
    """A number or a multiplier, such as 3 or сая, at `start:end` of a text."""

    start: int
    end: int
    value: Decimal
    is_multiplier: bool = False
    digits: str = ""
    """The number as ASCII text, if it is written in digits."""


@dataclass(frozen=True, slots=True)
class Numeral:
    """A number without its sign or unit, in digits, in words, or in both as in 3 сая."""

    terms: tuple[Term, ...]
    value: Decimal
    is_certain: bool = True
    """False if the text may not denote `value`, as for an idiom or an indefinite article."""
    other_values: tuple[Decimal, ...] = ()
    approximation: str = ""
    """`MORE_THAN` or `ABOUT`, if such a word precedes the multiplier, as in 100多万."""
    is_ambiguous: bool = False
    """Whether a reader may take it for another value, as 2万5 for 20,005 instead of 25,000."""
    ending: str = ""
    """The case ending that is part of the last word, as in саяд."""

    @property
    def start(self) -> int:
        return self.terms[0].start

    @property
    def end(self) -> int:
        return self.terms[-1].end

    @property
    def has_digits(self) -> bool:
        return any(term.digits for term in self.terms)

    @property
    def is_small_word(self) -> bool:
        """Whether the numeral is one word for a whole number up to ten, without an ending."""
        return (
            len(self.terms) == 1
            and self.value in range(1, 11)
            and not (self.ending or self.other_values)
        )

    @property
    def multiplier(self) -> Decimal:
        """The product of the multipliers at the end, such as 10¹² for 3万亿."""
        product = Decimal(1)
        for term in reversed(self.terms):
            if not term.is_multiplier:
                break
            product *= term.value
        return product


def to_ascii_digits(text: str) -> str:
    if text.isascii():
        return text
    return "".join(str(unicodedata.decimal(character, character)) for character in text)


def parse_digits(match: regex.Match[str]) -> Term:
    """Return the term for `match`, whose pattern contains `DIGITS_PATTERN` and nothing after it."""
    integer = "".join(filter(str.isdecimal, match["integer"] or match["grouped"]))
    digits = to_ascii_digits(f"{integer}.{match['fraction']}" if match["fraction"] else integer)
    value = Decimal(digits)
    if match["separator"]:  # 1,250 and 5 100 have other readings, so they are written as typed.
        grouped_digits = to_ascii_digits(match["grouped"]).translate(_SEPARATOR_TABLE)
        digits = grouped_digits + digits[len(integer) :]
    if match["exponent"]:
        exponent = int(match["exponent"].translate(_SUPERSCRIPT_TABLE))
        if match["times_ten"]:
            value = value.scaleb(exponent)
        elif 0 < value <= _MAX_POWER_BASE:
            value **= exponent
        digits += match.string[match.end("mantissa") : match.end()]
    return Term(match.start("mantissa"), match.end(), value, digits=digits)


def has_decimal_comma(text: str) -> bool:
    """Return whether `text` is a number such as 1,2, which may also be a list of two numbers."""
    match = _DIGITS_REGEX.fullmatch(text)
    return bool(match and match["integer"] and regex.search(_COMMA, text))


def sum_terms(terms: Sequence[Term]) -> tuple[Decimal, int]:
    """Return the value and the term count of the longest numeral at the start of `terms`.

    A multiplier applies to the smaller summands before it: 2, 10⁴, 5, 10³ is 25,000.
    """
    summands: list[tuple[Decimal, Decimal]] = []  # (value, the bound on all following summands)
    term_count = 0
    for index, term in enumerate(terms):
        extended, value, bound = list(summands), term.value, Decimal(0)
        if term.is_multiplier:
            factor = Decimal(0)
            is_squared = index > 0 and terms[index - 1].value == term.value >= _MIN_SQUARED_VALUE
            max_bound = term.value if is_squared else term.value - 1
            while extended and extended[-1][1] <= max_bound:
                factor += extended.pop()[0]
            if summands and not factor and term.value != 10:  # 一百十 omits the factor
                break
            value, bound = (factor or 1) * term.value, term.value
        elif not term.digits and value >= 10:
            bound = Decimal(10)  # a word for tens, which a word for units may follow
        if extended and value >= extended[-1][1]:
            if term.is_multiplier and not terms[index - 1].is_multiplier and index > 1:
                return sum_terms(terms[: index - 1])  # its factor starts the next numeral
            break
        summands, term_count = [*extended, (value, bound)], index + 1
    return sum((value for value, _ in summands), Decimal(0)), term_count


def format_decimal(value: Decimal) -> str:
    return f"{value.normalize():f}"


def format_numeral(
    numeral: Numeral, multiplier_names: Mapping[int, str], templates: Mapping[str, str]
) -> str:
    """Write `numeral` in digits and one of `multiplier_names`: 3 сая is 300万.

    `templates` has a format string for each `Numeral.approximation`.
    """
    if len(numeral.terms) == 1 and numeral.has_digits:
        return numeral.terms[0].digits
    multiplier, template = int(numeral.multiplier), templates.get(numeral.approximation, "{}")
    if multiplier == 1 or (multiplier in multiplier_names and len(numeral.terms) == 2):
        typed_digits = numeral.terms[0].digits if multiplier > 1 else ""
        digits = typed_digits or format_decimal(numeral.value / multiplier)
        return template.format(digits) + multiplier_names.get(multiplier, "")
    multiplier = max((size for size in multiplier_names if size <= numeral.value), default=1)
    digits = format_decimal(numeral.value / multiplier)
    return template.format(digits + multiplier_names.get(multiplier, ""))
