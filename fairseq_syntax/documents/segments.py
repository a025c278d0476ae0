"""A document's text as segments, the units of translation and conversion."""

import re
from bisect import bisect_right
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

from fairseq_syntax.io.writing import replace_spans
from fairseq_syntax.text.sentences import find_final_terminator

_COLONS = ":：᠄"


@dataclass
class TextRun:
    """A span of text in one `style`. The type of `location` depends on the document format.

    `follows_anchor` is true after content that must keep its position, such as a picture.
    """

    text: str
    location: Any
    style: Hashable = ()
    follows_anchor: bool = False
    starts_line: bool = False
    output: str | None = None
    """The replacement text, or None if the run is unchanged."""
    is_protected: bool = False
    """Whether `text` is the placeholder of content that is not text, such as a Word field."""

    @property
    def final_text(self) -> str:
        return self.text if self.output is None else self.output


Segment = list[TextRun]


class Document(NamedTuple):
    segments: list[Segment]
    render: Callable[[], bytes]
    """Returns the file's bytes, with each run replaced by its output."""
    line_numbers: Sequence[int]
    """For each segment, its line in a text file, its row in a table, or its paragraph in docx."""


class SegmentCollector:
    """A builder of segments from the text, anchors and breaks that a reader reports in order."""

    def __init__(self) -> None:
        self.segments: list[Segment] = []
        self._is_segment_open = self._has_anchor = self._has_line_break = self._is_soft_wrap = False
        self._has_object = False

    def add_text(self, text: str, location: Any, style: Hashable = ()) -> None:
        """Append a run. After a line break, start a new segment if a new sentence starts."""
        if self._has_line_break and (first_character := text.lstrip()[:1]):
            preceding_text = "".join(run.text for run in self.segments[-1][-3:])
            has_initial_capital_or_digit = first_character.isupper() or first_character.isdigit()
            if (
                (has_initial_capital_or_digit and not self._is_soft_wrap)
                or first_character in "-–—•"
                or find_final_terminator(preceding_text[-20:], _COLONS)
            ):
                self.end_segment()
        if self._has_object and text:
            # Without the object between them, two numbers would be read as one.
            if text[0].isdecimal() and self.segments[-1][-1].text[-1:].isdecimal():
                self.end_segment()
            self._has_object = False
        if not self._is_segment_open:
            if not text.strip():
                return
            self.segments.append([])
        elif self._has_line_break and text.isspace():
            return
        self.segments[-1].append(
            TextRun(text, location, style, self._has_anchor, self._has_line_break)
        )
        self._is_segment_open, self._has_anchor, self._has_line_break = True, False, False

    def add_protected(self, placeholder: str, location: Any) -> None:
        """Append content that the output must have once, where the translation puts it."""
        self._has_anchor = True
        self.add_text(placeholder, location)
        self.segments[-1][-1].is_protected = self._has_anchor = True

    def add_anchor(self) -> None:
        """Record invisible markup that keeps its position between two runs of a sentence."""
        self._has_anchor = True

    def add_object(self) -> None:
        """Record an anchor that is visible, such as a picture or inline code."""
        self._has_anchor, self._has_object = True, self._is_segment_open

    def add_line_break(self, is_soft_wrap: bool = False) -> None:
        """Record a line break, which ends the segment only if a new sentence starts after it.

        With `is_soft_wrap`, an initial capital or digit does not indicate a new sentence.
        """
        self._has_anchor, self._has_line_break = True, self._is_segment_open
        self._is_soft_wrap = is_soft_wrap

    def end_segment(self) -> None:
        self._is_segment_open = self._has_anchor = self._has_line_break = self._has_object = False


def iter_changed_runs(segments: Iterable[Segment]) -> Iterator[tuple[Any, str]]:
    """Yield the location and the output of each run that has an output."""
    return (
        (run.location, run.output)
        for run in chain.from_iterable(segments)
        if run.output is not None
    )


class ProtectedOutput(NamedTuple):
    """The position of the run `slot` gets the content of `content`, with text on each side."""

    slot: TextRun
    prefix: str
    content: TextRun
    suffix: str


def split_protected_outputs(segment: Segment) -> Iterator[ProtectedOutput]:
    """Yield the output of each changed protected run. A translation may reorder their contents."""
    slots = [run for run in segment if run.is_protected and run.output is not None]
    contents = list(slots)
    for slot in slots:
        index = next(i for i, run in enumerate(contents) if run.text in slot.final_text)
        prefix, _, suffix = slot.final_text.partition(contents[index].text)
        yield ProtectedOutput(slot, prefix, contents.pop(index), suffix)


def find_line_numbers(source: str, segments: Iterable[Segment]) -> list[int]:
    """Return the line of `source` on which each segment starts. Locations must be offsets."""
    line_starts = [0, *(match.end() for match in re.finditer(r"\r\n?|\n", source))]
    return [bisect_right(line_starts, segment[0].location[0]) for segment in segments]


def splice_outputs(source: str, segments: list[Segment], escape: Callable[[str], str] = str) -> str:
    """Replace each changed run in `source`. Locations must be (start, end) offsets."""
    return replace_spans(
        source, sorted((span, escape(output)) for span, output in iter_changed_runs(segments))
    )
