"""The effect of HTML tags on the segmentation and style of text."""

import html
from collections import Counter
from collections.abc import Callable
from itertools import chain

lazy from turbohtml import Element

from fairseq_syntax.documents.segments import SegmentCollector


def _create_tag_set(tag_names: str) -> frozenset[str]:
    return frozenset(tag_names.split())


_INLINE_TAGS = _create_tag_set(
    "a abbr b bdi bdo big cite data del dfn em font i ins mark nobr q rb ruby s small span strike "
    "strong sub sup time u"
)
_INLINE_CODE_TAGS = _create_tag_set("code kbd samp tt var math rt rp")
_RAW_TEXT_TAGS = _create_tag_set("script style xmp iframe noembed noframes plaintext")
_CODE_TAGS = _INLINE_CODE_TAGS | _RAW_TEXT_TAGS | {"pre"}
_INLINE_VOID_TAGS = _create_tag_set("img wbr input")
_OBJECT_TAGS = _INLINE_CODE_TAGS | _INLINE_VOID_TAGS - {"wbr"}
VOID_TAGS = _INLINE_VOID_TAGS | _create_tag_set("area base br col embed hr link meta source track")
_MAX_NESTING_DEPTH = 20


def escape_html(text: str) -> str:
    return html.escape(text, quote=False).replace("\u00a0", "&nbsp;")


def get_translate_mode(get_attribute: Callable[[str], str | None]) -> bool | None:
    """Return whether an element asks to be translated, or None if it inherits that."""
    if "notranslate" in (get_attribute("class") or "").split():
        return False
    value = get_attribute("translate")
    return None if value is None else {"": True, "yes": True, "no": False}.get(value.lower())


def is_translatable(element: Element) -> bool:
    elements = chain([element], (e for e in element.ancestors if isinstance(e, Element)))
    modes = (get_translate_mode(ancestor.attr) for ancestor in elements)
    return next((mode for mode in modes if mode is not None), True)


class TagCollector(SegmentCollector):
    """A segment collector that uses the open inline tags as the style of each run."""

    def __init__(self) -> None:
        super().__init__()
        # (tag, serial number): the number distinguishes separate elements with the same tag.
        self._open_elements: list[tuple[str, int]] = []
        self._element_count = 0
        # The open elements from the outermost untranslated one on, and whether each is translated.
        self._modes: list[tuple[str, bool]] = []
        self._mode_tag_counts: Counter[str] = Counter()

    @property
    def _is_translated(self) -> bool:
        return not self._modes or self._modes[-1][1]

    def add_text_span(self, text: str, start: int, end: int) -> None:
        if self._is_translated:
            self.add_text(text, (start, end), tuple(self._open_elements))
        else:
            self.add_object()

    def _add_tag_boundary(self, tag: str) -> None:
        if tag == "br":
            self.add_line_break()
        elif tag in _OBJECT_TAGS:
            self.add_object()
        elif tag in _INLINE_TAGS or tag == "wbr":
            self.add_anchor()
        else:
            self.end_segment()

    def open_tag(self, tag: str, translate_mode: bool | None = None) -> None:
        """Record a start tag. Code is not collected, unless `translate_mode` is true."""
        self._add_tag_boundary(tag)
        if tag in VOID_TAGS:
            return
        if tag in _RAW_TEXT_TAGS or translate_mode is None:
            translate_mode = self._is_translated and tag not in _CODE_TAGS
        if self._modes or not translate_mode:
            self._modes.append((tag, translate_mode))
            self._mode_tag_counts[tag] += 1
        if tag in _INLINE_TAGS:
            self._element_count += 1
            self._open_elements = [
                *self._open_elements[-_MAX_NESTING_DEPTH:],
                (tag, self._element_count),
            ]

    def close_tag(self, tag: str) -> None:
        self._add_tag_boundary(tag)
        closed_tag = None
        while self._mode_tag_counts[tag] and closed_tag != tag:
            closed_tag = self._modes.pop()[0]
            self._mode_tag_counts[closed_tag] -= 1
        if elements := [element for element in self._open_elements if element[0] == tag]:
            self._open_elements.remove(elements[-1])

    def add_tag(self, tag: str, is_end_tag: bool) -> None:
        if is_end_tag:
            self.close_tag(tag)
        else:
            self.open_tag(tag)

    def toggle_tag(self, tag: str) -> None:
        """Close `tag` if it is open and open it otherwise, for a delimiter such as `**`."""
        self.add_tag(tag, is_end_tag=tag in dict(self._open_elements))
