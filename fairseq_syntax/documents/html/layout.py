"""The writing mode, font and language of a page whose script has changed."""

import re
from collections.abc import Iterator

from turbohtml import Document, Element

from fairseq_syntax.documents.html.attributes import Edit, find_attribute_value, set_attribute
from fairseq_syntax.documents.layout import ScriptChange
from fairseq_syntax.documents.tags import is_translatable
from fairseq_syntax.text.fonts import FONTS, TRADITIONAL_FONT_PATTERN
from fairseq_syntax.text.scripts import (
    CHINESE,
    LANGUAGE_TAGS,
    TRADITIONAL,
    detect_writing_script,
)

_STYLE_ID = "script-layout"
_DECLARATION_PATTERN = re.compile(
    r"(?i)(?<![\w-])(?:(?P<direction>(?:-\w+-)?(?:writing-mode|text-orientation))|font-family)"
    r"\s*+:(?P<value>(?:&\w+;|[^;{}])*+);?"
)
_FONT_FACE_PATTERN = re.compile(r"(?i)@font-face[^{}@]*+\{[^{}]*+\}")
_PROLOG_PATTERN = re.compile(r"(?is)(?:\s|<!--.*?-->|<\?[^>]*>|<!doctype[^>]*>)*+")


def _format_style(change: ScriptChange, has_stylesheet_link: bool, overrides_fonts: bool) -> str:
    """Return the `<style>` element. It leaves out code, and empty elements, which are icons."""
    fonts = ", ".join(f'"{name}"' for name in FONTS[change.target])
    rules = f"html {{ font-family: {fonts}, serif }}"
    if overrides_fonts:
        rules = (
            f":lang({LANGUAGE_TAGS[change.target]}):not(:empty, code, kbd, samp, pre, pre *) "
            f"{{ font-family: {fonts}, serif !important }}"
        )
    if change.target == TRADITIONAL:
        rules = f"html, body {{ writing-mode: vertical-lr }} {rules}"
    elif change.leaves_traditional and has_stylesheet_link:
        rules = f"* {{ writing-mode: horizontal-tb !important }} {rules}"
    return f'<style id="{_STYLE_ID}">{rules}</style>'


def _get_content_span(element: Element) -> tuple[int, int] | None:
    location = element.source_location
    if not (location and location.end_tag):
        return None
    return location.start_tag.end_offset, location.end_tag.start_offset


def _remove_traditional_declarations(text: str, span: tuple[int, int] | None) -> Iterator[Edit]:
    """Remove the writing modes and Mongolian fonts from the CSS at `span`, except @font-face."""
    if span:
        css = _FONT_FACE_PATTERN.sub(lambda match: " " * len(match[0]), text[slice(*span)])
        for match in _DECLARATION_PATTERN.finditer(css):
            if match["direction"] or TRADITIONAL_FONT_PATTERN.search(match["value"]):
                yield (span[0] + match.start(), span[0] + match.end()), ""


def _iter_language_edits(page: Document, text: str, change: ScriptChange) -> Iterator[Edit]:
    """Set the language of the root, and of each element that declares the source language."""
    source_language = "zh" if change.source == CHINESE else "mn"
    for element in page.select("html, [lang]"):
        is_source = (element.attr("lang") or "").lower().startswith(source_language)
        if element.source_location and (
            element.tag == "html" or (is_source and is_translatable(element))
        ):
            for name in ["lang", "xml:lang"] if element.attr("xml:lang") else ["lang"]:
                yield set_attribute(element, name, LANGUAGE_TAGS[change.target], text)


def iter_layout_edits(page: Document, text: str, change: ScriptChange) -> Iterator[Edit]:
    """Yield the edits of `text`, the source of `page`. They may repeat."""
    yield from _iter_language_edits(page, text, change)
    old_style = page.select_one(f"style#{_STYLE_ID}")
    if change.leaves_traditional:
        for element in page.select(f"style:not(#{_STYLE_ID})"):
            yield from _remove_traditional_declarations(text, _get_content_span(element))
        for element in page.select("[style]"):
            if is_translatable(element) or detect_writing_script(element.text) != TRADITIONAL:
                span = find_attribute_value(element, "style", text)
                yield from _remove_traditional_declarations(text, span)
    style = _format_style(
        change,
        has_stylesheet_link=bool(page.select_one("link[rel~=stylesheet i]")) or "@import" in text,
        # Under an earlier `_STYLE_ID`, the page's fonts are still those of its first script.
        overrides_fonts=change.target == TRADITIONAL
        or (change.leaves_traditional and old_style is None),
    )
    if old_style and (location := old_style.source_location) and location.end_tag:
        yield (location.start_tag.start_offset, location.end_tag.end_offset), style
        return
    # The style follows <meta charset>, which must be among the first 1024 bytes.
    root, head = page.select("html, head")[:2]
    prolog = _PROLOG_PATTERN.match(text)
    offsets = [prolog.end() if prolog else 0]
    for element in [root, head, *head.select("meta")]:
        if element.source_location:
            offsets.append(element.source_location.start_tag.end_offset)
    if span := _get_content_span(head):
        offsets.append(span[1])
    if not root.source_location:
        yield (offsets[0], offsets[0]), f'<html lang="{LANGUAGE_TAGS[change.target]}">'
    yield (max(offsets), max(offsets)), style
