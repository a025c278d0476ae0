"""Adapt a stored translation to a source that differs only in its protected spans."""

import re
from collections.abc import Sequence
from dataclasses import replace

from fairseq_syntax.mongolian.romanization import from_latin
from fairseq_syntax.translation.spans.alignment import Alignment, align_spans
from fairseq_syntax.translation.spans.detection import Span
from fairseq_syntax.translation.spans.masking import MaskedSpan
from fairseq_syntax.translation.spans.numbers import Number
from fairseq_syntax.translation.spans.restoration import apply_edits
from fairseq_syntax.translation.spans.units import HOUR

_NAME_PREFIXES = "星期", "礼拜", "周", "初"  # After these, a numeral is a part of a day's name.
_TIME_OF_DAY_PATTERN = re.compile(
    "(?i)[午晚早夜晨]|өглөө|орой|шөн|үдээс|үдэш|"
    + from_latin("[ou]rl[ou]|[qv]r[qv]i|s[ou]ni|[ou]de")
)


def _align_output(output: str, spans: Sequence[Span], script: str) -> Alignment:
    # A number word such as "one" must be found too, if it is to be replaced.
    sources = [MaskedSpan(replace(span, is_required=True), 0.0) for span in spans]
    return align_spans(output, sources, script)


def _get_kind(span: Span) -> object:
    """Return what must be equal for one span to fit the words around another."""
    units = [(number.unit, number.relation, number.value < 0) for number in span.numbers]
    return span.is_literal, span.is_date_or_time, span.is_count, units


def _get_values(span: Span) -> set[object]:
    return {span.text.casefold()} if span.is_literal else {n.value for n in span.numbers}


def _is_replaceable(span: Span, number: Number, target: str) -> bool:
    """Return whether `number` alone translates `span`, unlike the 3 in 下午3点 for 15:00."""
    is_time = number.unit == HOUR or (span.is_date_or_time and ":" in span.output_text)
    return (
        number.value in _get_values(span)
        and not number.numeral.ending
        and not target.endswith(_NAME_PREFIXES, 0, number.start)
        and not (is_time and _TIME_OF_DAY_PATTERN.search(target))
    )


def substitute_spans(
    target: str, old_spans: Sequence[Span], new_spans: Sequence[Span], script: str
) -> str | None:
    """Replace each of `old_spans` in its translation `target` by the one in `new_spans`.

    Return None unless each changed span has exactly one position in `target`.
    """
    pairs = list(zip(old_spans, new_spans, strict=True))
    changes = {old.start: (old, new) for old, new in pairs if old.output_text != new.output_text}
    if not changes:
        return target
    for old, new in changes.values():
        is_ambiguous = any(
            _get_values(other) & _get_values(old)
            and _get_kind(other) == _get_kind(old)
            and other_new.output_text != new.output_text
            for other, other_new in pairs
            if other is not old
        )
        if is_ambiguous or _get_kind(old) != _get_kind(new):
            return None
    alignment = _align_output(target, old_spans, script)
    # A number that the source lacks may be computed from a changed one, or repeat it.
    if alignment.repeated_literals or alignment.false_numbers or alignment.unexplained_numbers:
        return None
    edits = []
    for source, start, end, number in alignment.matches:
        if source.span.start in changes:
            if number and not _is_replaceable(source.span, number, target):
                return None
            text = changes[source.span.start][1].output_text
            has_final_unit = text.endswith("日") and target.startswith(("日", "号"), end)
            edits.append(((start, end + has_final_unit), text))
    if len(edits) < len(changes):
        return None
    output = apply_edits(target, edits, script)
    return (
        output
        if _align_output(output, new_spans, script).error_count <= alignment.error_count
        else None
    )
