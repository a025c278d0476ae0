"""Restore the protected spans in an aligned output. A span that is already right is not edited."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import regex

from fairseq_syntax.mongolian.typesetting import harmonize_suffixes
from fairseq_syntax.text.scripts import CHINESE
from fairseq_syntax.translation.joining import find_insertion_offset, join_texts
from fairseq_syntax.translation.spans.alignment import Alignment, SpanMatch
from fairseq_syntax.translation.spans.masking import MaskedSpan
from fairseq_syntax.translation.spans.numbers import RANGE_WORD_PATTERN, Number
from fairseq_syntax.translation.spans.units import format_unit, get_base_unit

# What belongs to a Chinese amount besides its numeral and unit, as in 约5万多户以上.
_AMOUNT_PREFIX_PATTERN = regex.compile("(?r)(?:[、和]?(?:约|近|超过?)?)")
_AMOUNT_SUFFIX_PATTERN = regex.compile(
    "[多余]?(?:人次|场次|周年|[个家项条名件户人亩套所处次位座头只台种类批期届岁倍斤张列例])?(?:左右|以[上下内])?"
)
_GENERIC_CLASSIFIER_PATTERN = regex.compile("[个号]?")
_ORPHAN_MARK_PATTERN = regex.compile(r"^[，、；᠂,; ]+|[，、；᠂,;] ?(?=[，、；。᠂᠃,;])|(?<= ) +")

type Edit = tuple[tuple[int, int], str]


class RestoredOutput(NamedTuple):
    text: str
    span_texts: list[str]
    """The text of each protected span in `text`."""
    has_insertion: bool
    """Whether the model gave no position to a span that it read."""
    has_extra_number: bool


def _replace_number(output: str, number: Number, source: MaskedSpan, script: str) -> Edit:
    """Write the span of `source` over `number`, and over a unit that the span contradicts."""
    span, unit_text, end = source.span, "", number.unit_end
    if span.is_field_number:  # Its unit is not a part of the span.
        return (number.numeral.start, number.numeral.end), span.output_text
    if script == CHINESE and not number.unit:
        end = _GENERIC_CLASSIFIER_PATTERN.match(output, end).end()
    if span.is_count:
        expected = span.numbers[-1]
        has_unit_word = number.unit_end > number.end
        is_unit_wrong = (
            get_base_unit(number.unit) != get_base_unit(expected.unit)
            if has_unit_word
            else expected.is_unit_required or end > number.end
        )
        if expected.unit and is_unit_wrong:
            unit_text = format_unit(expected.unit, script)
            if output.startswith(unit_text, end):  # after a classifier, as in 36个米
                end += len(unit_text)
        if (
            script == CHINESE
            and number.numeral.approximation
            and not expected.numeral.approximation
        ):
            return (number.start, number.end), f"{span.output_text}多"
    # A Mongolian unit word is kept unless it is wrong, because it may carry a case ending.
    if not unit_text and (span.is_count or script != CHINESE):
        end = number.end
    return (number.start, end), span.output_text + unit_text


def _remove_number(output: str, number: Number, script: str, bounds: Sequence[int]) -> Edit:
    """Remove `number` with its unit and classifier, but nothing across one of `bounds`."""
    start, end = number.start, number.unit_end
    if script == CHINESE:
        start = _AMOUNT_PREFIX_PATTERN.match(output, 0, start).start()
        end = _AMOUNT_SUFFIX_PATTERN.match(output, end).end()
    start = max([start, *(bound for bound in bounds if bound <= number.start)])
    return (start, min([end, *(bound for bound in bounds if bound >= number.end)])), ""


def _find_substitute(source: MaskedSpan, alignment: Alignment) -> Number | None:
    """Return the wrong number that the model wrote for `source`, if it can only be that one."""
    extra_numbers = [*alignment.false_numbers, *alignment.unexplained_numbers]
    expected_count = sum(not other.is_omitted for other in alignment.missing)
    if (
        source.is_omitted
        or not source.span.numbers
        or (len(extra_numbers), expected_count) != (1, 1)
    ):
        return None
    (number,), expected = extra_numbers, source.span.numbers[-1]
    is_repeat = any(
        match.number and match.number.value == number.value for match in alignment.matches
    )
    has_other_unit = number.unit and not number.has_compatible_unit(expected)
    return None if is_repeat or has_other_unit else number


def _edit_match(output: str, match: SpanMatch, script: str) -> Edit:
    source, start, end, number = match
    if number is None:
        return (start, end), source.span.output_text
    if source.stand_in is None:
        return (start, end), output[start:end]
    return _replace_number(output, number, source, script)


def apply_edits(output: str, edits: Sequence[Edit], script: str) -> str:
    """Apply `edits`, which may overlap, and adapt the spaces and suffixes next to each one."""
    parts, offset, previous_text = [], 0, ""
    for (start, end), text in sorted(edits, key=lambda edit: edit[0]):
        if text != output[start:end]:
            parts += [harmonize_suffixes(previous_text, output[offset:start]), text]
            offset, previous_text = max(offset, end), text
    return join_texts([*parts, harmonize_suffixes(previous_text, output[offset:])], script)


def restore_spans(alignment: Alignment, script: str) -> RestoredOutput:
    """Replace the stand-ins, remove the false numbers and repeats, and add the missing spans."""
    output = alignment.output
    edits = [_edit_match(output, match, script) for match in alignment.matches]
    false_numbers, insertions = list(alignment.false_numbers), []
    has_extra_number = bool(alignment.unexplained_numbers)
    for source in alignment.missing:
        if number := _find_substitute(source, alignment):
            edits.append(_replace_number(output, number, source, script))
            false_numbers, has_extra_number = [], False
        else:
            insertions.append(source)
    span_texts = [text for _, text in edits]
    bounds = [offset for edit_range, _ in edits for offset in edit_range]
    removals = [_remove_number(output, number, script, bounds) for number in false_numbers]
    removals += [
        ((left.end, right.start), "")
        for left, right in pairwise(false_numbers)
        if RANGE_WORD_PATTERN.fullmatch(output, left.end, right.start)
    ]
    removals += [(repeat_range, "") for repeat_range in alignment.repeated_literals]
    edits += removals
    for source in insertions:
        offset = find_insertion_offset(output, source.position, script, [r for r, _ in edits])
        text = source.span.output_text
        span_texts.append(text)
        if not source.span.is_literal:  # Brackets keep the next word from being read as its unit.
            text = f"（{text}）" if script == CHINESE else f"({text})"
        edits.append(((offset, offset), text))

    restored_text = apply_edits(output, edits, script)
    if removals:
        restored_text = _ORPHAN_MARK_PATTERN.sub("", restored_text).rstrip()
    return RestoredOutput(
        restored_text,
        span_texts,
        not all(source.is_omitted for source in insertions),
        has_extra_number,
    )
