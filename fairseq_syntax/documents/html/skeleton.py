"""The text of a page with its offsets, in the structure that a browser gives it.

A parsed tree has no offsets for text, and tokens have no structure. So each text is replaced by its
index in a skeleton of the page, and the skeleton is parsed.
"""

import html
import re
from collections.abc import Callable, Iterator
from itertools import pairwise

import turbohtml
from turbohtml import Comment, Element, Node, Text, TokenType

from fairseq_syntax.documents.segments import Segment
from fairseq_syntax.documents.tags import TagCollector, get_translate_mode

_TEXT_MARKER_PATTERN = re.compile(r"#(\d+);")
_WHITESPACE = " \t\r\n\f"


def normalize_line_breaks(markup: str) -> str:
    """Remove CR without changing an offset. The parser would drop it before it counts."""
    return markup.replace("\r\n", " \n").replace("\r", "\n")


def _iter_tags(markup: str) -> Iterator[tuple[int, int, str]]:
    """Yield the start, the end and the skeleton of each token of `markup` that is not text."""
    line_offsets = [0, *(match.end() for match in re.finditer("\n", markup))]
    # The tokenizer would read the content of <noscript> as one text.
    renamed_markup = re.sub("(?i)(?<=<)noscript", "no-cript", markup)
    for token in turbohtml.tokenize(renamed_markup, capture_source=True, capture_attributes=False):
        if token.type != TokenType.TEXT and token.source:
            start = line_offsets[token.line - 1] + token.col
            end = start + len(token.source)
            yield start, end, "<!---->" if token.type == TokenType.COMMENT else markup[start:end]


class Skeleton:
    def __init__(self) -> None:
        self._parts: list[str] = []
        self._texts: list[tuple[str, tuple[int, int]]] = []

    def add_markup(self, markup: str) -> None:
        self._parts.append(markup)

    def add_text(self, text: str, start: int, end: int) -> None:
        """Add `text`, whose source is at `start:end`."""
        # Unlike other text, whitespace does not end <head> and is not moved out of a table.
        template = "#{};" if text.strip(_WHITESPACE) else "<!--#{};-->"
        self._parts.append(template.format(len(self._texts)))
        self._texts.append((text, (start, end)))

    def add_html(
        self, markup: str, to_offset: Callable[[int], int], tokenized_markup: str | None = None
    ) -> None:
        """Add the tags and texts of `markup`. `to_offset` maps its offsets to those of the file.

        `tokenized_markup` is a copy of equal length to take the tags from.
        """
        offset = 0
        tags = _iter_tags(normalize_line_breaks(tokenized_markup or markup))
        for start, end, tag in [*tags, (len(markup), len(markup), "")]:
            text = markup[offset:start]
            if text.lstrip().startswith("<![CDATA["):
                tag = f"<wbr>{tag}"
            else:  # Whitespace at either end of a block is left out of its segment.
                text_end = offset + len(text.rstrip(_WHITESPACE))
                text_start = min(text_end, start - len(text.lstrip(_WHITESPACE)))
                for left, right in pairwise([offset, text_start, text_end, start]):
                    if left < right:
                        self.add_text(
                            html.unescape(markup[left:right]), to_offset(left), to_offset(right)
                        )
            self.add_markup(tag)
            offset = end

    def collect_segments(self) -> list[Segment]:
        collector = TagCollector()
        stack: list[Node | str] = [turbohtml.parse("".join(self._parts), positions=False)]
        while stack:
            match node := stack.pop():
                case str():
                    collector.close_tag(node)
                case Text() | Comment():
                    if not (indices := _TEXT_MARKER_PATTERN.findall(node.data)):
                        collector.add_anchor()
                    for text, span in (self._texts[int(index)] for index in indices):
                        collector.add_text_span(text, *span)
                case _:
                    if isinstance(node, Element):
                        collector.open_tag(node.tag, get_translate_mode(node.attr))
                        stack.append(node.tag)
                    stack += reversed(node.children)
        for segment in collector.segments:
            while not segment[-1].text.strip():
                segment.pop()
        return collector.segments
