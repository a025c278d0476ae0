"""Normalize a text, and split it into segments. No split is inside a protected span."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain

import regex

from fairseq_syntax.mongolian.menksoft import menksoft_to_unicode
from fairseq_syntax.mongolian.normalization import replace_latin_homoglyphs
from fairseq_syntax.mongolian.words import DETACHED_SUFFIX_PATTERN
from fairseq_syntax.text import chinese
from fairseq_syntax.text.placeholders import TAG_LITERAL_PATTERN
from fairseq_syntax.text.sentences import (
    CLOSING_MARKS,
    OPENING_MARKS,
    find_sentence_ends,
    split_at_offsets,
)
from fairseq_syntax.text.unicode import clean_text
from fairseq_syntax.translation.direction import Direction
from fairseq_syntax.translation.joining import CLAUSE_MARKS, SEMICOLONS
from fairseq_syntax.translation.spans.detection import Span, find_spans, hide_ranges

_SPECIAL_TOKEN_PATTERN = regex.compile("<(?:unk|pad|/?s)>")
_JOINED_EMOJI_PATTERN = regex.compile(
    r"(\p{Extended_Pictographic}[\ufe0f\p{Emoji_Modifier}]?[\u200d\U000e0020-\U000e007f]+)"
)
_SPACE_BETWEEN_HAN_PATTERN = regex.compile(r"(?<=\p{Han}) (?=\p{Han})")
_LIST_MARKER_PATTERN = regex.compile(
    r"\d{1,3}(?:\.\d{1,2})* ?[.．、)）](?!\d|(?<= \.) \d)"
    r"|[(（](?:(?!\p{Han})\w){1,2}[)）]|\p{Latin}\)"
    rf"|[•◦▪●○■□◆◇★☆※·*①-⒛㈠-㈩](?!\.)|[-–—](?![-\d$€£¥\p{{Latin}}])|(?:{TAG_LITERAL_PATTERN} ?)+"
)
_CLOSING_CLASS = f"[{regex.escape(CLOSING_MARKS)}]"
_BRACKET_PATTERN = regex.compile(f"(?P<opening>[{regex.escape(OPENING_MARKS)}])|{_CLOSING_CLASS}")
_CLAUSE_END_PATTERNS = [
    regex.compile(rf"[{marks}](?! ?{_CLOSING_CLASS})")
    for marks in (SEMICOLONS, CLAUSE_MARKS.replace("、", ""), "、")
]
_WORD_END_PATTERNS = [
    regex.compile(rf"[^ {regex.escape(OPENING_MARKS)}](?= \w)(?!{DETACHED_SUFFIX_PATTERN})"),
    regex.compile(r"\X(?=\w)"),
]
_EDGE_FRACTION = 0.2
_MAX_QUANTITY_LENGTH = 60
MONGOLIAN_DIGITS_PATTERN = regex.compile(r"[᠐-᠙]|\d[᠃᠂]\d")
"""A number that other scripts write differently."""


@dataclass(frozen=True, slots=True)
class Segment:
    """A source text that the model reads at once, or that is copied if it has nothing to read."""

    text: str
    spans: tuple[Span, ...] = ()
    is_copied: bool = False
    is_clause: bool = False
    """Whether the segment was cut from a sentence."""
    is_stored: bool = False
    """Whether `text` is a translation from the user's memory, which is copied."""

    @property
    def model_input(self) -> str:
        """`text` without the comma that ends a clause, after which a model invents a sequel."""
        should_strip = self.is_clause and not (self.spans and self.spans[-1].end == len(self.text))
        return self.text.rstrip(CLAUSE_MARKS) if should_strip else self.text


def normalize_source(text: str, direction: Direction) -> str:
    """Clean `text`, but keep the joiners inside emoji. Special tokens such as <unk> are removed."""
    parts = _JOINED_EMOJI_PATTERN.split(menksoft_to_unicode(text))
    for index in range(0, len(parts), 2):  # The bars keep the spaces next to an emoji.
        part = clean_text(f"|{parts[index]}|")
        if "<" in part:
            part = clean_text(_SPECIAL_TOKEN_PATTERN.sub(" ", part))
        parts[index] = part[1:-1]
    text = "".join(parts).strip()
    if direction.has_chinese_target:
        return replace_latin_homoglyphs(text)
    # In Chinese that is split into characters, 6 . 8 % is one number.
    if chinese.is_split_into_characters(text):
        return chinese.normalize_text(text)
    return _SPACE_BETWEEN_HAN_PATTERN.sub("", text)


def create_segment(text: str, direction: Direction, is_raw: bool = False) -> Segment:
    """Find the spans of `text`, unless `is_raw`.

    A model invents a sentence for a text without a word of the source language, so that is copied.
    """
    if not direction.source_letter_pattern.search(text):
        return Segment(text, is_copied=True)
    if is_raw:
        return Segment(text)
    spans = find_spans(text, direction)
    literal_ranges = [(span.start, span.end) for span in spans if span.is_literal]
    has_words = direction.source_letter_pattern.search(hide_ranges(text, literal_ranges))
    return Segment(text, spans, is_copied=not has_words)


def split_list_marker(text: str) -> tuple[str, str]:
    """Return the list marker or the unpaired tag that starts `text`, or "", and the rest."""
    marker = _LIST_MARKER_PATTERN.match(text)
    return (marker[0].strip(), text[marker.end() :].lstrip()) if marker else ("", text)


def split_into_sentences(segment: Segment) -> list[str]:
    offsets = [offset for offset in find_sentence_ends(segment.text) if offset < len(segment.text)]
    if offsets and segment.spans:
        protected_offsets = {o for span in segment.spans for o in range(span.start + 1, span.end)}
        offsets = [offset for offset in offsets if offset not in protected_offsets]
    return split_at_offsets(segment.text, offsets)


def _hide_brackets(text: str) -> str:
    """Overwrite the text inside pairs of brackets and quotation marks."""
    opening_offsets, ranges = [], []
    for match in _BRACKET_PATTERN.finditer(text):
        if match["opening"]:
            opening_offsets.append(match.end())
        elif opening_offsets:
            start = opening_offsets.pop()
            if not opening_offsets:
                ranges.append((start, match.start()))
    return hide_ranges(text, ranges)


def _split_in_two(segment: Segment, direction: Direction, may_split_clause: bool) -> list[str]:
    """Split `segment` at the strongest boundary near its middle, or return its text alone.

    With `may_split_clause`, a boundary between two words or characters is the last resort.
    """
    text = hide_ranges(segment.text, [(s.start, s.end) for s in segment.spans if s.is_required])

    def split_near_middle(offsets: list[int]) -> list[str]:
        return split_at_offsets(segment.text, [min(offsets, key=lambda o: abs(2 * o - len(text)))])

    unbracketed_text = _hide_brackets(text)
    searches = [(pattern, unbracketed_text) for pattern in _CLAUSE_END_PATTERNS]
    if may_split_clause:  # A boundary near an edge would make the recursion deep.
        margin = max(1, round(len(text) * _EDGE_FRACTION))
        allowed_offsets = range(margin, len(text) - margin + 1)
        searches += [(pattern, text) for pattern in _CLAUSE_END_PATTERNS + _WORD_END_PATTERNS]
    else:  # Each half needs a word.
        letter_ends = [match.end() for match in direction.source_letter_pattern.finditer(text)]
        allowed_offsets = range(min(letter_ends, default=0), max(letter_ends, default=0))
    for pattern, searched_text in searches:
        match_ends = (match.end() for match in pattern.finditer(searched_text))
        if offsets := [offset for offset in match_ends if offset in allowed_offsets]:
            return split_near_middle(offsets)
    if not may_split_clause:
        return [segment.text]
    # The middle of `text` consists of spans and punctuation.
    span_edges = chain.from_iterable((span.start, span.end) for span in segment.spans)
    return split_near_middle([o for o in span_edges if 0 < o < len(text)] or [len(text) // 2])


def _create_clause(text: str, direction: Direction, is_raw: bool = False) -> Segment:
    return replace(create_segment(text, direction, is_raw), is_clause=True)


def split_for_retry(segment: Segment, direction: Direction) -> list[Segment]:
    """Return the sentences of `segment`, or else its two halves, or [] for a single clause."""
    if len(sentences := split_into_sentences(segment)) > 1:
        return [create_segment(sentence, direction) for sentence in sentences]
    halves = _split_in_two(segment, direction, may_split_clause=False)
    return [_create_clause(half, direction) for half in halves] if len(halves) > 1 else []


def split_long_segment(
    segment: Segment, direction: Direction, is_too_long: Callable[[Segment], bool], is_raw: bool
) -> Iterator[Segment]:
    """Halve `segment` until no piece `is_too_long`."""
    should_split = not segment.is_copied and is_too_long(segment)
    halves = _split_in_two(segment, direction, may_split_clause=True) if should_split else []
    if len(halves) < 2:
        yield segment
        return
    for half in halves:
        clause = _create_clause(half, direction, is_raw)
        yield from split_long_segment(clause, direction, is_too_long, is_raw)


def _translate_lone_quantity(text: str, direction: Direction) -> str | None:
    """Translate `text` if it is only a quantity such as 35 сая, to which a model adds a unit."""
    if len(text) > _MAX_QUANTITY_LENGTH or not any(map(str.isdecimal, text)):
        return None
    has_typed_marks = direction.has_chinese_target and MONGOLIAN_DIGITS_PATTERN.search(text)
    if not (has_typed_marks or direction.source_letter_pattern.search(text)):
        return None
    spans = (span for span in find_spans(text, direction) if span.is_required)
    return next((span.output_text for span in spans if span.text == text), None)


def segment_text(
    text: str, direction: Direction, is_too_long: Callable[[Segment], bool], is_raw: bool
) -> list[Segment]:
    """Split `text` only if it `is_too_long`, or if a part of it has nothing to translate."""
    marker, body = ("", text) if is_raw else split_list_marker(text)
    segments = [Segment(marker, is_copied=True)] if marker else []
    if not is_raw and (quantity := _translate_lone_quantity(body, direction)):
        return [*segments, Segment(quantity, is_copied=True)]
    segment = create_segment(body, direction, is_raw)
    if segment.is_copied:
        return [Segment(text, is_copied=True)]
    sentences = split_into_sentences(segment)
    can_read_all = is_raw or all(map(direction.source_letter_pattern.search, sentences))
    if can_read_all and not is_too_long(segment):
        return [*segments, segment]
    for sentence in sentences:
        sentence_segment = create_segment(sentence, direction, is_raw)
        segments += split_long_segment(sentence_segment, direction, is_too_long, is_raw)
    return segments
