"""The reader of HTML files. It changes only text, translatable attributes and the layout."""

import codecs
import html
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain

import turbohtml
from turbohtml import Element

from fairseq_syntax.documents.html.attributes import Edit, find_attribute_value, set_attribute
from fairseq_syntax.documents.html.layout import iter_layout_edits
from fairseq_syntax.documents.html.skeleton import Skeleton, normalize_line_breaks
from fairseq_syntax.documents.layout import detect_script_change
from fairseq_syntax.documents.segments import (
    Document,
    TextRun,
    find_line_numbers,
    iter_changed_runs,
)
from fairseq_syntax.documents.source import SourceDocument
from fairseq_syntax.documents.tags import escape_html, is_translatable
from fairseq_syntax.errors import InputError
from fairseq_syntax.io.reading import UTF_8
from fairseq_syntax.io.writing import replace_spans

_SELECTOR_BY_TEXT_ATTRIBUTE = {
    "alt": "[alt]",
    "title": "[title]:not(link, style)",
    "placeholder": "[placeholder]",
    "aria-label": "[aria-label]",
    "value": "input:is([type=submit i], [type=button i], [type=reset i]):not([name])",
}
_CODEC_BY_ENCODING = {"GBK": "gb18030", "x-mac-cyrillic": "mac-cyrillic"}
# In XHTML these tags may be empty. In HTML, they would extend to the end of the file.
_EMPTY_RAW_TEXT_TAG_PATTERN = re.compile(
    r"<(?:script|style|title|textarea|iframe)(?=[^<>]*+(?<=/)>)"
)


def _find_encoding(source: SourceDocument) -> str:
    """Return the encoding of the flag, or else the one that the page declares.

    An editor that saves a page as UTF-8 does not update its declaration.
    """
    if source.encoding != UTF_8:
        return source.encoding
    with suppress(UnicodeError):
        if not source.data.decode().isascii():
            return UTF_8
    page = turbohtml.parse(source.data, positions=False)
    if page.encoding == "windows-1252" and page.encoding_confidence != "certain":
        return UTF_8
    try:
        return codecs.lookup(_CODEC_BY_ENCODING.get(str(page.encoding), str(page.encoding))).name
    except LookupError:
        raise InputError(
            f"{source.name}:1: its charset is not supported; save it as UTF-8"
        ) from None


def _require_closed_markup(page: turbohtml.Document, markup: str, input_name: str) -> None:
    """Raise `InputError` if the last tag or comment is not closed, and hides the rest."""
    codes = {error.code for error in page.errors}
    if codes & {"eof-in-tag", "eof-in-comment"}:
        line_number = 1
        if tokens := list(turbohtml.tokenize(markup)):  # They include an unclosed comment.
            skipped_text = "" if "eof-in-comment" in codes else tokens[-1].data or ""
            line_number = tokens[-1].line + skipped_text.count("\n")
        raise InputError(f"{input_name}:{line_number}: a tag or a comment is not closed")


def _iter_attribute_runs(
    page: turbohtml.Document, text: str
) -> Iterator[tuple[TextRun, Element, str]]:
    """Yield the value, the element and the name of each translatable attribute."""
    offsets = set()  # The parser copies a formatting element that was closed too early.
    for name, selector in _SELECTOR_BY_TEXT_ATTRIBUTE.items():
        for element in filter(is_translatable, page.select(selector)):
            span = find_attribute_value(element, name, text)
            if span and span[0] not in offsets:
                offsets.add(span[0])
                yield TextRun(html.unescape(text[slice(*span)]), span), element, name


def read_html(source: SourceDocument) -> Document:
    """Read an HTML page. The output keeps the input's encoding, which the page may declare."""
    source = replace(source, encoding=_find_encoding(source))
    markup = text = source.decode_text()
    if source.name.lower().endswith(".xhtml") or text.startswith("<?xml"):
        markup = _EMPTY_RAW_TEXT_TAG_PATTERN.sub(lambda m: "<link".ljust(len(m[0])), text)
    page = turbohtml.parse(normalize_line_breaks(markup), source_locations=True)
    _require_closed_markup(page, markup, source.name)
    skeleton = Skeleton()
    skeleton.add_html(text, int, markup)
    text_segments = skeleton.collect_segments()
    attribute_runs = list(_iter_attribute_runs(page, text))

    def iter_edits() -> Iterator[Edit]:
        for span, output in iter_changed_runs(text_segments):
            yield span, escape_html(output)
        for run, element, name in attribute_runs:
            if run.output is not None:
                yield set_attribute(element, name, run.output, text)
        runs = list(chain(*text_segments))
        if not source.keep_layout and (change := detect_script_change(runs)):
            yield from iter_layout_edits(page, text, change)

    def render_document() -> bytes:
        output = replace_spans(text, sorted(dict.fromkeys(iter_edits()), key=lambda edit: edit[0]))
        # ASCII is valid in any declared encoding, so the result is also valid UTF-8.
        is_ascii = source.data.isascii() and codecs.lookup(source.encoding).name != "utf-8"
        return (source.get_bom() + output).encode(
            "ascii" if is_ascii else source.encoding, "xmlcharrefreplace"
        )

    segments = text_segments + [[run] for run, _, _ in attribute_runs]
    segments.sort(key=lambda segment: segment[0].location)
    return Document(segments, render_document, find_line_numbers(text, segments))
