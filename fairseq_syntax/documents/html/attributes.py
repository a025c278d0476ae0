"""Edits of one attribute in the source of a page."""

import html
import re

from turbohtml import Element

type Edit = tuple[tuple[int, int], str]

_VALUE_PATTERN = re.compile(r"""[^=]+=\s*(?:"([^"]*)"|'([^']*)'|(\S+))""")


def get_attribute_span(element: Element, name: str) -> tuple[int, int] | None:
    location = element.source_location
    span = location.attrs.get(name) if location else None
    return (span.start_offset, span.end_offset) if span else None


def find_attribute_value(element: Element, name: str, text: str) -> tuple[int, int] | None:
    """Return the offsets in `text` of the value of an attribute, without its quotation marks."""
    span = get_attribute_span(element, name)
    match = _VALUE_PATTERN.match(text, *span) if span else None
    return match.span(match.lastindex or 0) if match else None


def set_attribute(element: Element, name: str, value: str, text: str) -> Edit:
    """Return the edit that sets an attribute. `element` must have a start tag in `text`."""
    escaped_value = html.escape(value)
    if span := find_attribute_value(element, name, text):
        is_quoted = text[span[0] - 1] in "\"'"
        return span, escaped_value if is_quoted else f'"{escaped_value}"'
    if span := get_attribute_span(element, name):
        return span, f'{name}="{escaped_value}"'
    assert element.source_location
    offset = element.source_location.start_tag.start_offset + len(f"<{element.tag}")
    return (offset, offset), f' {name}="{escaped_value}"'
