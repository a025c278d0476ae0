"""Find the protected spans of a source text, and the forms in which a translation may have them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

import regex

from fairseq_syntax.text.numerals import has_decimal_comma, to_ascii_digits
from fairseq_syntax.text.placeholders import FIELD_NUMBER_PATTERN, PLACEHOLDER_PATTERN
from fairseq_syntax.text.scripts import CHINESE
from fairseq_syntax.translation.direction import Direction
from fairseq_syntax.translation.spans.literals import iter_literals
from fairseq_syntax.translation.spans.numbers import (
    DASHES,
    RANGE_WORD_PATTERN,
    Number,
    find_numbers,
)
from fairseq_syntax.translation.spans.units import HOUR, PERCENT, get_multiplier_name

HIDDEN_CHARACTER = "\ufffc"
"""The character that overwrites a literal, so that its digits are not read as numbers."""

# The text that an output may have between the numbers of one span.
_MONGOLIAN_WORDS = r"[\s\p{Cyrillic}\p{Mongolian}\u202f-]{1,30}"
_RANGE_CONNECTOR = regex.compile(
    rf"\p{{Han}}{{0,3}}\s?[{DASHES}至到比:：]+\s?|(?:{_MONGOLIAN_WORDS})?(?:{RANGE_WORD_PATTERN.pattern})"
)
_COLON_CONNECTOR = regex.compile(rf" ?[:：᠄比] ?|[点时分]钟?|小时|{_MONGOLIAN_WORDS}")
_SLASH_CONNECTOR = regex.compile(" ?[/／] ?")
_REVERSED_FRACTION_CONNECTOR = regex.compile(f"分之|{_MONGOLIAN_WORDS}")
_DATE_CONNECTOR = regex.compile(rf" ?[年月./-] ?|{_MONGOLIAN_WORDS}")
_LIST_CONNECTOR = regex.compile(r"\p{Han}{0,2} ?[,，、᠂和或] ?")
_POINT_CONNECTOR = regex.compile(" ?[.᠃．] ?")
_MIDDLE_DOT_CONNECTOR = regex.compile("[·•]")
_ANY_CONNECTOR = regex.compile(".{0,4}")

_TIGHT_GAP_PATTERN = regex.compile("[:：᠄/.᠃]")
_DASH_GAP_PATTERN = regex.compile(f" ?[{DASHES}]{{1,2}} ?")
_ROMAN_NUMERAL_PATTERN = regex.compile("(?=.)(X{0,3})(IX|IV|V?I{0,3})")
_ROMAN_UNITS = ["", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX"]
_VARIABLE_PATTERN = regex.compile(rf"(?=[$%{{]){PLACEHOLDER_PATTERN}")
_YEARS = range(1000, 2200)


class Reading(NamedTuple):
    """Consecutive numbers that translate a span, if `connector` matches the text between them."""

    numbers: tuple[Number, ...]
    connector: regex.Pattern[str] = _ANY_CONNECTOR


@dataclass(frozen=True, slots=True)
class Span:
    """The protected `text` at `start:end` of a source: a literal, a quantity, a date or a time."""

    start: int
    end: int
    text: str
    output_text: str
    """The span in the conventions of the target language."""
    readings: tuple[Reading, ...] = ()
    is_literal: bool = False
    is_required: bool = True
    """False if the span permits a number in the output without requiring one, as "one" does."""

    @property
    def numbers(self) -> tuple[Number, ...]:
        return () if self.is_literal else self.readings[0].numbers

    @property
    def is_field_number(self) -> bool:
        """Whether the span starts with the placeholder of a number, so a unit word may follow."""
        return self.is_literal and bool(FIELD_NUMBER_PATTERN.match(self.text))

    @property
    def is_date_or_time(self) -> bool:
        return bool(self.numbers) and self.readings[0].connector in (
            _DATE_CONNECTOR,
            _COLON_CONNECTOR,
        )

    @property
    def is_count(self) -> bool:
        """Whether the span is a number or a range without a symbol, so a unit word may follow."""
        return (
            bool(self.numbers)
            and self.readings[0].connector in (_ANY_CONNECTOR, _RANGE_CONNECTOR)
            and not any(number.has_unit_symbol for number in self.numbers)
        )


def _create_number(template: Number, value: Decimal | int, unit: str = "") -> Number:
    """Return a number without symbols, for a reading that differs from the text of `template`."""
    return Number(template.numeral, template.start, template.end, Decimal(value), unit=unit)


def _is_date(year: Number, month: Number, day: Number) -> bool:
    return year.value in _YEARS and month.value in range(1, 13) and day.value in range(1, 32)


def _iter_date_orders(numbers: Sequence[Number]) -> Iterator[tuple[Number, ...]]:
    """Yield `numbers` as typed and as (year, month, day), if they can be a date."""
    if len(numbers) == 3 and not numbers[-1].is_unit_required:
        # A word such as "day" belongs to the whole date, not to its last number.
        first, second, third = (_create_number(number, number.value) for number in numbers)
        orders = (first, second, third), (third, second, first), (third, first, second)
        if dates := [order for order in orders if _is_date(*order)]:
            yield from (orders[0], *dates)


def _list_single_readings(number: Number, span_text: str) -> Iterator[Reading]:
    yield Reading((number,))
    numeral = number.numeral
    integer, point, fraction = numeral.terms[0].digits.partition(".")
    if point and (integer + fraction).isdecimal() and len(numeral.terms) == 1:
        pair = _create_number(number, int(integer)), _create_number(number, int(fraction))
        if has_decimal_comma(span_text):
            yield Reading(pair, _LIST_CONNECTOR)
        if number.unit == HOUR:  # 9.30 цагт
            yield Reading(pair, _COLON_CONNECTOR)
        elif not number.unit:  # 2020.05, or the name of a day, which Chinese writes as 9·18
            yield Reading(
                pair, _DATE_CONNECTOR if int(integer) in _YEARS else _MIDDLE_DOT_CONNECTOR
            )
    if len(numeral.terms) == 2 and not numeral.has_digits and numeral.multiplier == 100:
        # хоёр зуун жил is also "two centuries".
        yield Reading(tuple(_create_number(number, term.value) for term in numeral.terms))


def _list_compound_readings(numbers: tuple[Number, ...], separator: str) -> Iterator[Reading]:
    """Yield the readings of a time, a ratio, a fraction, a date or a range."""
    if separator in ":：᠄":
        yield Reading(numbers, _COLON_CONNECTOR)
        if not numbers[-1].value:
            hour = replace(numbers[0], unit=HOUR)
            yield Reading(numbers[:-1] if len(numbers) > 2 else (hour,), _COLON_CONNECTOR)
    elif dates := list(_iter_date_orders(numbers)):
        yield from (Reading(date, _DATE_CONNECTOR) for date in dates)
    elif separator in ".᠃":  # a version, a section number or an IP address
        yield Reading(numbers, _POINT_CONNECTOR)
    elif separator == "/":
        yield Reading(numbers, _SLASH_CONNECTOR)
        yield Reading(numbers[::-1], _REVERSED_FRACTION_CONNECTOR)
        if len(numbers) == 2 and numbers[1].value:
            percentage = 100 * numbers[0].value / numbers[1].value
            share = _create_number(numbers[0], percentage, PERCENT)
            yield Reading((replace(share, is_unit_required=True),))
    else:
        yield Reading(numbers, _RANGE_CONNECTOR)
        if numbers[0].value in _YEARS and numbers[1].value <= 12:
            yield Reading(numbers, _DATE_CONNECTOR)


def _create_quantity_span(text: str, numbers: Sequence[Number], target_script: str) -> Span:
    start, end = numbers[0].start, numbers[-1].end
    gaps = [text[left.end : right.start].strip() for left, right in pairwise(numbers)]
    readings = (
        _list_compound_readings(tuple(numbers), gaps[0])
        if gaps
        else _list_single_readings(numbers[0], text[start:end])
    )
    if target_script == CHINESE and len(numbers) == 3 and _is_date(*numbers):
        output_text = "{}年{}月{}日".format(*(int(number.value) for number in numbers))
    else:
        separators = (gap.translate(str.maketrans("᠄：᠃", "::.")) for gap in [*gaps, ""])
        output_text = "".join(
            number.format(target_script) + separator
            for number, separator in zip(numbers, separators, strict=True)
        )
    is_required = all(number.numeral.is_certain for number in numbers)
    return Span(start, end, text[start:end], output_text, tuple(readings), False, is_required)


def _join_groups(
    text: str, groups: list[list[Number]], gap_pattern: regex.Pattern[str]
) -> list[list[Number]]:
    """Join single numbers in digits that `gap_pattern` separates into one group."""
    joined_groups: list[list[Number]] = []
    is_open = False
    for group in groups:
        is_single = len(group) == 1 and group[0].numeral.has_digits
        if (
            is_open
            and is_single
            and gap_pattern.fullmatch(text, joined_groups[-1][-1].end, group[0].start)
        ):
            joined_groups[-1] += group
        else:
            joined_groups.append(list(group))
        is_open = is_single
    return joined_groups


def _create_literal_span(text: str, start: int, end: int, script: str) -> Span:
    literal, readings = text[start:end], []
    if roman := _ROMAN_NUMERAL_PATTERN.fullmatch(literal):
        value = 10 * len(roman[1]) + _ROMAN_UNITS.index(roman[2])
        readings.append(Reading(tuple(find_numbers(str(value), script))))
    output_text = literal if regex.search(r"\p{L}", literal) else to_ascii_digits(literal)
    return Span(start, end, literal, output_text, tuple(readings), is_literal=True)


def _join_multipliers(text: str, spans: Sequence[Span], target_script: str) -> list[Span]:
    """Join a placeholder with the multiplier word after it, as in %1 сая, so that both are kept."""
    joined_spans: list[Span] = []
    for span in spans:
        previous = joined_spans[-1] if joined_spans else None
        if (
            previous
            and not span.is_required
            and text[previous.end : span.start] in ("", " ")
            and _VARIABLE_PATTERN.fullmatch(previous.text)
            and (name := get_multiplier_name(span.numbers[0].value, target_script))
        ):
            joined_spans[-1] = replace(
                previous,
                end=span.end,
                text=text[previous.start : span.end],
                output_text=previous.output_text + name,
            )
        else:
            joined_spans.append(span)
    return joined_spans


def hide_ranges(text: str, ranges: Sequence[tuple[int, int]]) -> str:
    """Overwrite each (start, end) of `text` with `HIDDEN_CHARACTER`, keeping all offsets."""
    if not ranges:
        return text
    characters = list(text)
    for start, end in ranges:
        characters[start:end] = HIDDEN_CHARACTER * (end - start)
    return "".join(characters)


def find_spans(text: str, direction: Direction) -> tuple[Span, ...]:
    """Return the protected spans of the source `text`, in order. They do not overlap."""
    literal_ranges = list(iter_literals(text, direction.source_scripts))
    spans = [
        _create_literal_span(text, start, end, direction.source_script)
        for start, end in literal_ranges
    ]
    numbers = find_numbers(hide_ranges(text, literal_ranges), direction.source_script)
    # A dash binds last, so that 9:00-17:30 is two times.
    groups = _join_groups(text, [[number] for number in numbers], _TIGHT_GAP_PATTERN)
    spans += [
        _create_quantity_span(text, group, direction.target_script)
        for group in _join_groups(text, groups, _DASH_GAP_PATTERN)
    ]
    spans.sort(key=lambda span: span.start)
    return tuple(_join_multipliers(text, spans, direction.target_script))
