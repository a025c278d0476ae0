"""The report for a reviser: the segments that need attention, and why."""

from collections import Counter
from collections.abc import Callable
from enum import StrEnum
from typing import Any, NamedTuple


class Flag(StrEnum):
    REPAIRED = "repaired"
    """The model's first output had a wrong span, a repetition or a missing glossary term."""
    INSERTED = "inserted"
    """The model gave a span no position, so it was inserted at a boundary."""
    EXTRA_NUMBER = "extra_number"
    """The output has a number that was not found in the source."""
    CUT = "cut"
    """A sentence was translated in pieces, or an output that did not end was truncated."""
    UNTRANSLATED = "untranslated"
    """The text is not in a script that the model reads."""
    UNSURE = "unsure"
    """The model gave its output a low probability."""
    NEAR_MATCH = "near_match"
    """The translation memory has a similar source."""


class Suggestion(NamedTuple):
    """An entry of the translation memory, and the similarity of its source, as a percentage."""

    source: str
    target: str
    similarity: int


class FlaggedSegment(NamedTuple):
    """A row of the report. `spans` has the protected spans that the model first got wrong."""

    line: int
    source: str
    output: str
    flags: list[str]
    spans: list[str]
    suggestion: Suggestion | None = None

    def to_json(self) -> dict[str, Any]:
        row = self._asdict()
        suggestion = row.pop("suggestion")
        return row | ({"suggestion": suggestion._asdict()} if suggestion else {})


type ReportCallback = Callable[[FlaggedSegment], object]


class ReportSummary:
    """The counts of flagged segments."""

    def __init__(self) -> None:
        self.segment_count = 0
        self._flag_counts: Counter[str] = Counter()

    def add_segment(self, segment: FlaggedSegment) -> None:
        self.segment_count += 1
        self._flag_counts.update(segment.flags)

    def __str__(self) -> str:
        subject = (
            "1 segment needs" if self.segment_count == 1 else f"{self.segment_count} segments need"
        )
        counts = ", ".join(
            f"{self._flag_counts[flag]} {flag}" for flag in Flag if flag in self._flag_counts
        )
        return f"{subject} review: {counts}" if counts else f"{subject} review"
