"""Markup projection: transform each segment whole, and distribute the output over its runs.

A styled span, such as a bold word or a link, is also transformed alone. That output is the hint
by which the span is located in the segment's output.
"""

import re
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

import regex
from rapidfuzz import fuzz

from fairseq_syntax.documents.segments import Document, Segment, TextRun
from fairseq_syntax.text.grouping import sum_by_key


class PlainTexts(NamedTuple):
    """The text of a document or of some lines, without markup."""

    texts: list[str]
    """The segments, and the hints by which their styled spans are located."""
    segment_lines: list[tuple[int, int]]
    """The line number and the index in `texts` of each segment, in the order of the input."""


type TextTransform = Callable[[PlainTexts], Iterable[str]]
"""A function that returns an output for each plain text, and parses no markup in them."""

TextPredicate = Callable[[str], bool]
"""A function that returns whether a text should be passed to the transform."""

_WHITESPACE = " \t\r\n"
_LINE_BREAK_PATTERN = re.compile(r"(?<![ \t])[ \t]*+[\r\n][ \t\r\n]*+")
_OUTER_PUNCTUATION_PATTERN = regex.compile(r"^[\p{P}\s]+|(?<![\p{P}\s])[\p{P}\s]++$")
_WORD_CHARACTER = r"[[\w\u180b-\u180f\u202f]--\p{Han}]"
# The rest of an amount such as 3.5% or 300万, the rest of a word, or punctuation.
_WORD_REMAINDER_PATTERN = regex.compile(
    rf"(?V1)(?:(?<=\d[.,:/‑-]?)(?:[.,:/‑-]?\d)++)?(?:(?<=[\d万])[万亿]++)?"
    rf"(?:(?<={_WORD_CHARACTER}){_WORD_CHARACTER}*+[\p{{Po}}\p{{Pe}}]*+|\p{{Po}}*+)"
)
_MIN_FUZZY_MATCH_SCORE = 50
_SEARCH_RADIUS_CHARACTERS = 500  # around the proportional position of a hint
_MAX_DRIFT_FRACTION = 0.2  # of the output length, from a boundary's proportional position


def _join_lines(text: str) -> str:
    return _LINE_BREAK_PATTERN.sub(" ", text).strip(_WHITESPACE)


def snap_to_word_end(output: str, offset: int) -> int:
    """Advance `offset` until it is neither inside a word nor before its trailing punctuation."""
    return _WORD_REMAINDER_PATTERN.match(output, offset).end()  # the pattern can match ""


def _find_hint_span(
    hint: str, output: str, window: range, expected_center: float
) -> tuple[int, int] | None:
    """Return the (start, end) of `hint` in `output`, searching the offsets in `window`.

    Prefer the exact match closest to `expected_center`, and fall back to a fuzzy match.
    """
    radius, center = _SEARCH_RADIUS_CHARACTERS + len(hint), int(expected_center)
    window = range(max(window.start, center - radius), min(window.stop, center + radius))
    stripped_hint = _OUTER_PUNCTUATION_PATTERN.sub("", hint).lower()
    # Lowercasing can lengthen a character, which would shift the offsets.
    text = "".join(character.lower()[0] for character in output[window.start : window.stop])
    for query in filter(None, (hint.lower(), stripped_hint)):
        if starts := [window.start + i for i in range(len(text)) if text.startswith(query, i)]:
            start = min(starts, key=lambda offset: abs(offset + len(query) / 2 - expected_center))
            return start, start + len(query)
    match = fuzz.partial_ratio_alignment(stripped_hint, text, score_cutoff=_MIN_FUZZY_MATCH_SCORE)
    if not (match and stripped_hint and text):
        return None
    start = (
        snap_to_word_end(output, window.start + match.dest_start)
        if match.dest_start
        else window.start
    )
    end = min(window.stop, snap_to_word_end(output, window.start + match.dest_end))
    return (start, end) if start < end else None


class MarkupProjection:
    """The projection of one segment's output onto its runs.

    Adjacent runs with the same style and no anchor between them form a group. A group is styled
    if it is not blank and its style is not the one that covers the most text.
    """

    def __init__(self, segment: Segment, accepts_text: TextPredicate) -> None:
        self._groups: list[list[TextRun]] = []
        for run in segment:
            if not self._groups or run.follows_anchor or run.style != self._groups[-1][0].style:
                self._groups.append([])
            self._groups[-1].append(run)
        self._group_texts = ["".join(run.text for run in group) for group in self._groups]
        self._raw_text = "".join(
            f"\n{text}" if group[0].starts_line else text
            for group, text in zip(self._groups, self._group_texts, strict=True)
        )
        self.text = _join_lines(self._raw_text)
        self._styled_indices: list[int] = []
        self._hints: dict[int, str] = {}
        self._protected_indices = [i for i, run in enumerate(self._groups) if run[0].is_protected]
        if len(self._groups) > 1:
            self._select_hints()
        hints = (text for i, text in self._hints.items() if not self._groups[i][0].is_protected)
        self.input_texts = [self.text, *filter(accepts_text, hints)]
        """The texts to pass to the transform."""

    def _select_hints(self) -> None:
        """Select the source text by which each group is located in the output.

        The hint is all of a styled group, or the last two words of a plain group that another
        plain group follows.
        """
        style_lengths = sum_by_key(
            (group[0].style, 0 if group[0].is_protected else len(text.strip()))
            for group, text in zip(self._groups, self._group_texts, strict=True)
        )
        plain_style = max(style_lengths, key=style_lengths.__getitem__)
        is_styled = [
            group[0].is_protected or (group[0].style != plain_style and bool(text.strip()))
            for group, text in zip(self._groups, self._group_texts, strict=True)
        ]
        for index, text in enumerate(map(_join_lines, self._group_texts)):
            if is_styled[index]:
                self._styled_indices.append(index)
                self._hints[index] = text
            elif text and index + 1 < len(is_styled) and not is_styled[index + 1]:
                self._hints[index] = " ".join(text.split(" ")[-2:])

    def _locate_placeholders(self, output: str) -> tuple[str, list[tuple[int, int]]]:
        """Return `output` with any missing placeholder appended, and their spans in order."""
        spans, search_offsets = [], dict[str, int]()
        for placeholder in (self._group_texts[index] for index in self._protected_indices):
            if (start := output.find(placeholder, search_offsets.get(placeholder, 0))) < 0:
                start, output = len(output), output + placeholder
            search_offsets[placeholder] = start + len(placeholder)
            spans.append((start, start + len(placeholder)))
        return output, sorted(spans)

    def _locate_styled_groups(
        self,
        output: str,
        hints: Mapping[int, str],
        expected_offsets: list[float],
        placeholder_spans: deque[tuple[int, int]],
    ) -> dict[int, tuple[int, int]]:
        """Return the (start, end) in `output` of each styled group, by group index."""
        spans, previous_end = {}, 0
        for located_count, index in enumerate(self._styled_indices, 1):
            if self._groups[index][0].is_protected:
                spans[index] = placeholder_spans.popleft()
                previous_end = spans[index][1]
                continue
            # Reserve one character for each remaining styled group, so that none is empty.
            remaining_count = len(self._styled_indices) - located_count
            max_end = (
                placeholder_spans[0][0] if placeholder_spans else len(output) - remaining_count
            )
            window = range(previous_end, max(previous_end, max_end))
            expected_start, expected_end = expected_offsets[index : index + 2]
            span = _find_hint_span(
                hints[index], output, window, (expected_start + expected_end) / 2
            )
            if not span:
                start = snap_to_word_end(output, int(expected_start))
                start = max(previous_end, min(start, window.stop - 1))
                end = snap_to_word_end(output, max(start + 1, round(expected_end)))
                span = start, min(window.stop, end)
            # A space at the edge of the group stays on its side of the markup.
            (start, end), text = span, self._group_texts[index]
            if text[0] == " " and start > previous_end and output[start - 1] == " ":
                start -= 1
            if text[-1] == " " and end < window.stop and output[end] == " ":
                end += 1
            spans[index], previous_end = (start, end), end
        return spans

    def _compute_boundaries(
        self, output: str, outputs: Mapping[str, str], placeholder_spans: list[tuple[int, int]]
    ) -> list[int]:
        """Return the offset in `output` where each group starts, followed by `len(output)`."""
        length_ratio = len(output) / len(self._raw_text)
        expected_offsets = [
            offset * length_ratio for offset in accumulate(map(len, self._group_texts), initial=0)
        ]
        hints = {index: outputs.get(text, text) for index, text in self._hints.items()}
        spans = self._locate_styled_groups(
            output, hints, expected_offsets, deque(placeholder_spans)
        )
        boundaries, upcoming_starts = [0], deque(start for start, _ in spans.values())
        for index, text in enumerate(self._group_texts[:-1]):
            if index in spans:
                upcoming_starts.popleft()
            max_end = upcoming_starts[0] if upcoming_starts else len(output)
            if index + 1 in spans or index in spans:
                ends_at_span = index + 1 not in spans or self._groups[index][0].is_protected
                boundaries.append(spans[index][1] if ends_at_span else max_end)
                continue
            end, expected_end = boundaries[-1], round(expected_offsets[index + 1])
            if index in hints:
                span = _find_hint_span(hints[index], output, range(end, max_end), expected_end)
                if span and abs(span[1] - expected_end) <= _MAX_DRIFT_FRACTION * len(output):
                    end = span[1]
                else:
                    end = snap_to_word_end(output, max(end, expected_end))
            if text[-1:] in _WHITESPACE and output[end : end + 1] == " " != output[end - 1 : end]:
                end += 1
            boundaries.append(min(end, max_end))
        return [*boundaries, len(output)]

    def assign_outputs(self, outputs: Mapping[str, str]) -> None:
        """Set each run's `output`. `outputs` maps each of `input_texts` to its transformed text."""
        output = outputs[self.text]
        if output == self.text:
            for run in chain.from_iterable(self._groups):
                run.output = None
            return
        output, placeholder_spans = self._locate_placeholders(output)
        boundaries = (
            self._compute_boundaries(output, outputs, placeholder_spans)
            if len(self._groups) > 1
            else [0, len(output)]
        )
        group_outputs = [output[start:end] for start, end in pairwise(boundaries)]
        for index, group in enumerate(self._groups):
            if group[0].starts_line:
                group_outputs[index - 1] = group_outputs[index - 1].rstrip()
                group_outputs[index] = group_outputs[index].lstrip()
        # Restore the segment's leading and trailing whitespace.
        group_outputs[0] = (
            self._raw_text[: -len(self._raw_text.lstrip(_WHITESPACE))] + group_outputs[0]
        )
        group_outputs[-1] += self._raw_text[len(self._raw_text.rstrip(_WHITESPACE)) :]
        for group, group_output in zip(self._groups, group_outputs, strict=True):
            for run in group:
                run.output = group_output if run is group[0] else ""


def has_accepted_text(segment: Segment, accepts_text: TextPredicate) -> bool:
    return accepts_text("".join(run.text for run in segment if not run.is_protected))


class DocumentProjection:
    """The distinct `plain_texts` of a document, and the projection of their outputs onto it."""

    def __init__(self, document: Document, accepts_text: TextPredicate) -> None:
        self._document, self._projections = document, list[MarkupProjection]()
        index_by_text, segment_lines = dict[str, int](), []
        for line_number, segment in zip(document.line_numbers, document.segments, strict=True):
            if has_accepted_text(segment, accepts_text):
                self._projections.append(projection := MarkupProjection(segment, accepts_text))
                for text in projection.input_texts:
                    index_by_text.setdefault(text, len(index_by_text))
                segment_lines.append((line_number, index_by_text[projection.text]))
        self.plain_texts = PlainTexts(list(index_by_text), segment_lines)

    def render(self, outputs: Iterable[str]) -> bytes:
        """Return the file with `outputs`, one for each of `plain_texts.texts`."""
        output_by_text = dict(zip(self.plain_texts.texts, outputs, strict=True))
        for projection in self._projections:
            projection.assign_outputs(output_by_text)
        return self._document.render()
