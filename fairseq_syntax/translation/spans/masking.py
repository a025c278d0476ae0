"""Masking: the model reads a short number, the stand-in, where the source has a protected span.

Every model that was trained on digits copies a two-digit number, but few can copy a URL or
convert 35 сая to 3500万.
"""

from collections.abc import Collection, Container, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count

import regex

from fairseq_syntax.io.writing import replace_spans
from fairseq_syntax.mongolian.romanization import from_latin
from fairseq_syntax.text.scripts import CHINESE, CYRILLIC, TRADITIONAL
from fairseq_syntax.text.urls import ASCII_ADDRESS_PATTERN
from fairseq_syntax.translation.direction import Direction
from fairseq_syntax.translation.spans.detection import Span
from fairseq_syntax.translation.spans.literals import EMOJI_PATTERN
from fairseq_syntax.translation.spans.units import YEAR

_PREFERRED_STAND_INS = (36, 57, 43, 68, 72, 84, 29, 91)
_FIRST_STAND_IN_YEAR = 2020
_EMOJI_REGEX = regex.compile(EMOJI_PATTERN)
_ADDRESS_REGEX = regex.compile(ASCII_ADDRESS_PATTERN)
_EASY_NUMBER_PATTERN = regex.compile(r"[1-9]?[0-9]%?|\D+")
_YEAR_PATTERN = regex.compile("(?:19|20)[0-9][0-9]")
_ALPHANUMERIC_PATTERN = regex.compile(r"[\p{L}\p{N}]")
_STAND_IN_MULTIPLIERS = {CHINESE: "万", TRADITIONAL: from_latin(" tumen")}


@dataclass(frozen=True, slots=True)
class MaskedSpan:
    """A span as the model reads it: as typed, as the number `stand_in`, or not at all."""

    span: Span
    position: float
    """The span's relative position in the source, from 0 to 1."""
    stand_in: int | None = None
    is_omitted: bool = False


@dataclass(frozen=True, slots=True)
class MaskedText:
    text: str
    spans: tuple[MaskedSpan, ...]


def _generate_stand_ins(text: str, spans: Sequence[Span], is_year: bool) -> Iterator[int]:
    """Yield numbers or years that cannot be confused with a number of `text`."""
    used_digits = " ".join([text, *(span.output_text for span in spans)])
    others = (number for number in count(21) if number % 10 and number not in _PREFERRED_STAND_INS)
    candidates = count(_FIRST_STAND_IN_YEAR) if is_year else chain(_PREFERRED_STAND_INS, others)
    return (number for number in candidates if str(number) not in used_digits)


def _is_year(span: Span) -> bool:
    return (
        bool(_YEAR_PATTERN.fullmatch(span.text)) and span.is_count and span.numbers[0].unit == YEAR
    )


def _should_mask(
    span: Span, target_characters: Container[str], wrong_spans: Collection[str] | None
) -> bool:
    if span.is_literal:
        can_write = all(character in target_characters for character in span.text.replace(" ", ""))
        is_opaque = span.is_field_number or bool(_ADDRESS_REGEX.search(span.text))
        return wrong_spans is not None or not can_write or is_opaque
    if wrong_spans is None or not span.is_required:
        return False
    is_easy = _is_year(span) or _EASY_NUMBER_PATTERN.fullmatch(span.text)
    return span.text in wrong_spans or not is_easy


def _get_stand_in_suffix(span: Span, text: str, script: str, writes_percent: bool) -> str:
    """Return the text after a stand-in, which makes the model choose the right words around it."""
    if span.is_field_number:
        return ""
    if not (span.is_count or span.is_date_or_time):
        return "%" if writes_percent else ""  # A percentage takes no classifier and no unit.
    numeral = span.numbers[-1].numeral
    if numeral.multiplier > 10:
        last_term = numeral.terms[-1]
        return _STAND_IN_MULTIPLIERS.get(script, f" {text[last_term.start : last_term.end]}")
    return f"-{numeral.ending}" if numeral.ending and script == CYRILLIC else ""


def mask_spans(
    text: str,
    spans: Sequence[Span],
    direction: Direction,
    target_characters: Container[str],
    wrong_spans: Collection[str] | None = None,
) -> MaskedText:
    """Mask the literals that a model with `target_characters` cannot write.

    `wrong_spans` has the texts that an earlier output got wrong. Unless it is None, all required
    spans are masked, except for years, number words and short numbers that were right.
    A model that writes no digits reads nothing in place of a literal.
    """
    writes_digits = all(digit in target_characters for digit in "0123456789")
    stand_ins = {is_year: _generate_stand_ins(text, spans, is_year) for is_year in (False, True)}
    masked_spans, replacements = [], []
    for span in spans:
        position = span.start / max(1, len(text) - len(span.text))
        can_mask = span.is_literal or writes_digits
        if not (can_mask and _should_mask(span, target_characters, wrong_spans)):
            masked_spans.append(MaskedSpan(span, position))
            continue
        # Nothing follows the verb of a Mongolian sentence, so a literal there stays last.
        is_last = direction.has_chinese_target and not _ALPHANUMERIC_PATTERN.search(text, span.end)
        is_last = is_last and not span.is_field_number
        should_omit = span.is_literal and (
            is_last or not writes_digits or bool(_EMOJI_REGEX.fullmatch(span.text))
        )
        stand_in = None if should_omit else next(stand_ins[_is_year(span)])
        masked_spans.append(MaskedSpan(span, position, stand_in, should_omit))
        suffix = _get_stand_in_suffix(span, text, direction.source_script, "%" in target_characters)
        replacement = " " if should_omit else f" {stand_in}{suffix} "
        replacements.append(((span.start, span.end), replacement))
    return MaskedText(replace_spans(text, replacements), tuple(masked_spans))
