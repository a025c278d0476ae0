"""Plain-text lines that contain HTML tags, Markdown syntax or tabs.

Only well-formed markup counts. An unpaired tag or delimiter is text, as in x<y and y>z.
"""

import html
import re
from collections.abc import Sequence

lazy from turbohtml import tokenize

from fairseq_syntax.documents.projection import (
    MarkupProjection,
    PlainTexts,
    TextPredicate,
    has_accepted_text,
)
from fairseq_syntax.documents.segments import Segment, splice_outputs
from fairseq_syntax.documents.tags import VOID_TAGS, TagCollector, escape_html, get_translate_mode
from fairseq_syntax.io.writing import replace_spans
from fairseq_syntax.mongolian.menksoft import has_mongolian

TAG_PATTERN = r"<(?P<end_slash>/)?(?P<tag>[A-Za-z][A-Za-z\d:_-]*+)(?:\s[^<>]*+|/)?>"
_ENTITY_PATTERN = re.compile(r"&(?:[A-Za-z]{2,8}\d{0,2}|#\d{1,7}|#[xX][\da-fA-F]{1,6});")
_ATTRIBUTES_PATTERN = re.compile(
    r"""(?:\s++[A-Za-z_:@][A-Za-z\d:._-]*+(?:\s*=\s*(?:"[^"]*+"|'[^']*+'|[^\s"'=`]++))?)*+\s*/?>"""
)
_MARKUP_PATTERN = re.compile(
    rf"(?!<(?:unk|pad|/?s)>){TAG_PATTERN}"
    r"|(?P<boundary>\t|<!--[^<>]*-->|<!(?i:doctype)[^<>]*+>|<\?[^<>]*\?>|^ {0,3}(?:#{1,6}|>+) )"
    r"|(?P<code>`[^`]++`)|(?P<bold>\*\*)"
    r"|(?P<link>!?\[(?=[^\[\]]*+\]\([^()]*+\)))|(?P<link_end>\]\([^()]*+\))"
)
_MARKUP_CHARACTER_PATTERN = re.compile(r"[<\t`*\[#>]")  # a fast test that excludes most lines


def _find_markup(line: str) -> list[re.Match[str]]:
    """Return the well-formed markup of `line`, in order: delimiters in pairs, and void tags."""
    markup: list[re.Match[str]] = []
    opening_matches: dict[str, list[re.Match[str]]] = {}
    for match in _MARKUP_PATTERN.finditer(line):
        tag = (match["tag"] or "").lower()
        if tag and not _ATTRIBUTES_PATTERN.fullmatch(line, match.end("tag"), match.end()):
            continue
        if match["boundary"] or match["code"] or tag in VOID_TAGS or match[0].endswith("/>"):
            markup.append(match)
            continue
        stack = opening_matches.setdefault(tag or ("**" if match["bold"] else "["), [])
        if match["bold"]:  # As in CommonMark, bold text neither starts nor ends with a space.
            can_close = line[match.start() - 1 : match.start()].strip() != ""
            can_open = line[match.end() : match.end() + 1].strip() != ""
        else:
            can_close = bool(match["end_slash"] or match["link_end"])
            can_open = not can_close
        if can_close and stack:
            markup += [stack.pop(), match]
        elif can_open:
            stack.append(match)
    return sorted(markup, key=re.Match.start)


def _uses_entities(line: str, markup: Sequence[re.Match[str]]) -> bool:
    """Return whether `line` is HTML that escapes all of its text. Elsewhere &amp; is only text."""
    text = replace_spans(line, ((match.span(), "") for match in markup))
    unescaped_text, entity_count = _ENTITY_PATTERN.subn("", text)
    has_tag = any(match["tag"] for match in markup)
    return has_tag and entity_count > 0 and not re.search("[<>&]", unescaped_text)


def _parse_segments(
    line: str, markup: Sequence[re.Match[str]], uses_entities: bool
) -> list[Segment]:
    collector, offset = TagCollector(), 0

    def add_text_until(end: int) -> None:
        if text := line[offset:end]:
            collector.add_text_span(html.unescape(text) if uses_entities else text, offset, end)

    for match in markup:
        add_text_until(match.start())
        if tag := match["tag"]:
            if not match["end_slash"]:
                collector.open_tag(tag.lower(), get_translate_mode(next(tokenize(match[0])).attr))
            if match["end_slash"] or match[0].endswith("/>"):
                collector.close_tag(tag.lower())
        elif match["boundary"]:
            collector.end_segment()
        elif match["code"]:
            collector.add_object()
        else:
            collector.toggle_tag("b" if match["bold"] else "a")
        offset = match.end()
    add_text_until(len(line))
    return collector.segments


class MarkupLines:
    """Consecutive lines with inline markup, and their `plain_texts` to translate or convert."""

    def __init__(
        self,
        lines: list[str],
        first_line_number: int = 1,
        accepts_text: TextPredicate = has_mongolian,
    ) -> None:
        self._lines, self.plain_texts = lines, PlainTexts([], [])
        self._text_indices: list[range] = []
        # By line index: the segments, their projections, and whether the line uses entities.
        self._parsed_lines: dict[int, tuple[list[Segment], list[MarkupProjection], bool]] = {}
        texts, segment_lines = self.plain_texts
        for index, line in enumerate(lines):
            first_text_index, text_lists = len(texts), [[line]]
            if _MARKUP_CHARACTER_PATTERN.search(line) and (markup := _find_markup(line)):
                uses_entities = _uses_entities(line, markup)
                segments = _parse_segments(line, markup, uses_entities)
                projections = [
                    MarkupProjection(segment, accepts_text)
                    for segment in segments
                    if has_accepted_text(segment, accepts_text)
                ]
                self._parsed_lines[index] = segments, projections, uses_entities
                text_lists = [projection.input_texts for projection in projections]
            for segment_texts in text_lists:
                segment_lines.append((first_line_number + index, len(texts)))
                texts += segment_texts
            self._text_indices.append(range(first_text_index, len(texts)))

    def get_text_indices(self, line_index: int) -> range:
        """Return the indices in `plain_texts.texts` that belong to the line at `line_index`."""
        return self._text_indices[line_index]

    def render_line(self, line_index: int, outputs: Sequence[str]) -> str:
        """Return a line's output with its markup. `outputs` has one for each of its texts."""
        if line_index not in self._parsed_lines:
            return outputs[0]
        segments, projections, uses_entities = self._parsed_lines[line_index]
        texts = [self.plain_texts.texts[index] for index in self._text_indices[line_index]]
        output_by_text = dict(zip(texts, outputs, strict=True))
        for projection in projections:
            projection.assign_outputs(output_by_text)
        line = self._lines[line_index]
        return splice_outputs(line, segments, escape_html if uses_entities else str)
