"""Align a model's output with the protected spans of its source, by text and by value."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import regex

from fairseq_syntax.translation.spans.detection import Reading, hide_ranges
from fairseq_syntax.translation.spans.masking import MaskedSpan
from fairseq_syntax.translation.spans.numbers import MAX_IDIOMATIC_VALUE, Number, find_numbers

_JOINED_CHARACTERS_PATTERN = regex.compile(r"\p{Latin}{2}|\d{2}")
_CODE_CONTEXT_PATTERN = regex.compile(r"(?<=\p{Latin}[\d.-]*)|[\d.]+\p{Latin}")
_MIN_BARE_AMOUNT = 100


class SpanMatch(NamedTuple):
    """The text at `start:end` of an output, which is `source` or its stand-in."""

    source: MaskedSpan
    start: int
    end: int
    number: Number | None = None
    """The stand-in, with the multiplier and the unit that the model gave it."""


@dataclass(frozen=True, slots=True)
class Alignment:
    output: str
    matches: tuple[SpanMatch, ...] = ()
    missing: tuple[MaskedSpan, ...] = ()
    """The required spans that `output` lacks, including those that the model did not read."""
    repeated_literals: tuple[tuple[int, int], ...] = ()
    false_numbers: tuple[Number, ...] = ()
    """The amounts that repeat a number of the source, or that nothing in the source can explain."""
    unexplained_numbers: tuple[Number, ...] = ()
    """The other numbers that the source lacks, which may translate a word such as "December"."""

    @property
    def error_count(self) -> int:
        missing_count = sum(not source.is_omitted for source in self.missing)
        return missing_count + len(self.repeated_literals) + len(self.false_numbers)


@lru_cache(256)
def _fold_characters(text: str) -> tuple[str, list[int]]:
    """Return `text` without spaces, case and width, and the offset of each character in `text`."""
    pairs = [
        (folded, offset)
        for offset, character in enumerate(text)
        for folded in unicodedata.normalize("NFKC", character).casefold()
        if not folded.isspace()
    ]
    return "".join(folded for folded, _ in pairs), [offset for _, offset in pairs]


def _iter_occurrences(literal: str, output: str) -> Iterator[tuple[int, int]]:
    """Yield the (start, end) of `literal` in `output`, except inside a longer word or number."""
    (folded_output, offsets), (query, _) = _fold_characters(output), _fold_characters(literal)
    for match in regex.finditer(regex.escape(query), folded_output):
        start, end = offsets[match.start()], offsets[match.end() - 1] + 1
        if not any(
            edge and _JOINED_CHARACTERS_PATTERN.match(output, edge - 1) for edge in (start, end)
        ):
            yield start, end


def _align_literals(
    output: str, sources: Sequence[MaskedSpan]
) -> tuple[list[SpanMatch], list[tuple[int, int]], str]:
    """Return the matches, the repeats, and `output` with both hidden."""
    sources_by_text: dict[str, list[MaskedSpan]] = {}
    for source in sources:
        if source.span.is_literal and source.stand_in is None and not source.is_omitted:
            sources_by_text.setdefault(_fold_characters(source.span.text)[0], []).append(source)
    matches, repeats = [], []
    for text in sorted(sources_by_text, key=len, reverse=True):
        equal_sources, ranges = sources_by_text[text], list(_iter_occurrences(text, output))
        # Directly after a digit, the text is more probably a unit, as in 40cm.
        unit_ranges = [(start, end) for start, end in ranges if output[start - 1 : start].isdigit()]
        free_ranges = [r for r in ranges if r not in unit_ranges]
        ranges = (free_ranges + unit_ranges)[: len(equal_sources)]
        matches += [SpanMatch(source, *r) for source, r in zip(equal_sources, ranges, strict=False)]
        if text.isascii():  # A Chinese gloss in brackets may equal the translation before it.
            repeats += free_ranges[len(equal_sources) :]
        output = hide_ranges(output, ranges + free_ranges)
    return matches, repeats, output


def _find_reading(
    reading: Reading, output: str, numbers: Sequence[Number], used_indices: set[int]
) -> range | None:
    """Return the indices of unused `numbers` that equal `reading`, preferring definite numerals."""
    length = len(reading.numbers)
    windows = [
        window
        for window in (range(first, first + length) for first in range(len(numbers) - length + 1))
        if used_indices.isdisjoint(window)
        and all(
            numbers[index].translates(expected)
            for index, expected in zip(window, reading.numbers, strict=True)
        )
        and all(
            reading.connector.fullmatch(output, numbers[left].end, numbers[right].start)
            for left, right in pairwise(window)
        )
    ]

    def rank_window(window: range) -> tuple[bool, bool, bool]:
        number = numbers[window[0]]
        has_same_unit = number.unit == reading.numbers[0].unit
        return number.numeral.has_digits, number.numeral.is_certain, has_same_unit

    return max(windows, key=rank_window, default=None)


def _get_matching_order(source: MaskedSpan) -> tuple[bool, ...]:
    """Sort the most specific spans first, so that 5 does not take the match of 5 km."""
    numbers = source.span.readings[0].numbers if source.span.readings else ()
    has_unit = any(number.unit for number in numbers)
    return source.stand_in is None, not source.span.is_required, len(numbers) < 2, not has_unit


def _is_amount(number: Number) -> bool:
    is_large = abs(number.value) >= _MIN_BARE_AMOUNT or number.value % 1 != 0
    return number.numeral.has_digits and (is_large or number.is_unit_required)


def _select_false_numbers(
    extra_numbers: Sequence[Number], matches: Sequence[SpanMatch], unmatched: Sequence[MaskedSpan]
) -> list[Number]:
    """Return the repeated stand-ins and amounts, and the amounts that nothing can explain."""
    stand_ins = {str(match.source.stand_in) for match in matches}
    matched_values = {number.value for match in matches for number in match.source.span.numbers}
    # Number words that were not understood, such as "a third", may explain any number.
    has_unknown_value = any(
        not source.span.is_required and not 1 <= source.span.numbers[0].value <= MAX_IDIOMATIC_VALUE
        for source in unmatched
    )
    return [
        number
        for number in extra_numbers
        if number.numeral.terms[0].digits in stand_ins
        or (_is_amount(number) and (number.value in matched_values or not has_unknown_value))
    ]


def align_spans(output: str, sources: Sequence[MaskedSpan], script: str) -> Alignment:
    """Match `sources` with the literals and numbers of `output`, which is in `script`."""
    matches, repeated_literals, visible_output = _align_literals(output, sources)
    matched_ids = {id(match.source) for match in matches}
    numbers = find_numbers(visible_output, script)
    used_indices: set[int] = set()
    unmatched = []
    for source in sorted(sources, key=_get_matching_order):
        if id(source) in matched_ids:
            continue
        window: Sequence[int] | None = None
        if source.stand_in is not None:
            window = [
                index
                for index, number in enumerate(numbers)
                if number.numeral.terms[0].digits == str(source.stand_in)
            ][:1]
        elif not source.is_omitted:
            windows = (
                _find_reading(reading, visible_output, numbers, used_indices)
                for reading in source.span.readings
            )
            window = next(filter(None, windows), None)
        if not window:
            unmatched.append(source)
            continue
        used_indices.update(window)
        first, last = numbers[window[0]], numbers[window[-1]]
        matches.append(SpanMatch(source, first.start, last.end, first))

    extra_numbers = [
        number
        for index, number in enumerate(numbers)
        if index not in used_indices
        and number.numeral.is_certain
        and (number.unit or not _CODE_CONTEXT_PATTERN.match(visible_output, number.numeral.start))
    ]
    false_numbers = _select_false_numbers(extra_numbers, matches, unmatched)
    return Alignment(
        output,
        tuple(matches),
        tuple(source for source in unmatched if source.span.is_required),
        tuple(repeated_literals),
        tuple(false_numbers),
        tuple(number for number in extra_numbers if number not in false_numbers),
    )
