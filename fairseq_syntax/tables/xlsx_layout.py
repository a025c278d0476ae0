"""The text direction, font and language of the xlsx cells whose script has changed."""

from collections.abc import Iterable
from copy import deepcopy
from functools import cache
from typing import NamedTuple

from lxml import etree
from openpyxl.xml.constants import ARC_STYLE, DCORE_NS

from fairseq_syntax.io.archives import CORE_PROPERTIES_PART, ArchiveParts, Element, ensure_child
from fairseq_syntax.mongolian.menksoft import menksoft_to_unicode
from fairseq_syntax.text.fonts import FONTS
from fairseq_syntax.text.scripts import LANGUAGE_TAGS, TRADITIONAL, detect_writing_script

_DOWNWARD_ROTATION = "180"  # 90 degrees clockwise. A sheet has no vertical writing mode.
_MAX_ROW_POINTS = 409
_LETTER_WIDTH_EM, _PADDING_POINTS, _DEFAULT_FONT_POINTS = 0.42, 12, 11.0


class ChangedCell(NamedTuple):
    element: Element
    source: str
    output: str


def _set_font_name(font: Element, name_tag: str, script: str) -> None:
    etree.strip_elements(font, "{*}scheme", "{*}charset")  # A scheme overrides the name.
    ensure_child(font, name_tag, {"family"}).set("val", FONTS[script][0])


def _append_counted(container: Element, element: Element) -> str:
    """Append `element`, and return its index."""
    container.append(element)
    container.set("count", str(len(container)))
    return str(len(container) - 1)


class _Stylesheet:
    """The cell formats of a workbook. A changed format is a copy, since other cells share it."""

    def __init__(self, root: Element) -> None:
        etree.strip_tags(root, etree.Comment)
        self._fonts, self._formats = root.find("{*}fonts"), root.find("{*}cellXfs")
        self.derive_format = cache(self._add_format)
        self.get_font_points = cache(self._read_font_points)

    def _get_font(self, format_index: str) -> Element:
        return self._fonts[int(self._formats[int(format_index)].get("fontId", "0"))]

    def _read_font_points(self, format_index: str) -> float:
        size = self._get_font(format_index).find("{*}sz")
        return _DEFAULT_FONT_POINTS if size is None else float(size.get("val"))

    def _add_format(self, index: str, was_vertical: bool, script: str, should_wrap: bool) -> str:
        cell_format, font = deepcopy(self._formats[int(index)]), deepcopy(self._get_font(index))
        _set_font_name(font, "name", script)
        cell_format.attrib.update({"fontId": _append_counted(self._fonts, font), "applyFont": "1"})
        if script == TRADITIONAL or was_vertical:
            alignment = ensure_child(cell_format, "alignment", {"protection", "extLst"})
            alignment.attrib.pop("textRotation", None)
            cell_format.set("applyAlignment", "1")
        if script == TRADITIONAL:
            alignment.set("textRotation", _DOWNWARD_ROTATION)
            alignment.set("vertical", alignment.get("vertical", "top"))
            if should_wrap:
                alignment.set("wrapText", "1")
        return _append_counted(self._formats, cell_format)


def set_cell_layout(parts: ArchiveParts, cells: Iterable[ChangedCell]) -> None:
    """Give each of `cells` the font and direction of its script, and its row a height for it."""
    script_changes = [
        (cell, source, target)
        for cell in cells
        if (target := detect_writing_script(cell.output))
        and (source := detect_writing_script(menksoft_to_unicode(cell.source))) != target
    ]
    if not script_changes or ARC_STYLE not in parts.names:
        return
    stylesheet = _Stylesheet(parts.edit(ARC_STYLE))
    for cell, source, target in script_changes:
        row, format_index, height = cell.element.getparent(), cell.element.get("s", "0"), 0.0
        if target == TRADITIONAL:
            letter_points = _LETTER_WIDTH_EM * stylesheet.get_font_points(format_index)
            height = _PADDING_POINTS + letter_points * max(map(len, cell.output.splitlines()))
            new_height = max(float(row.get("ht", "0")), min(height, _MAX_ROW_POINTS))
            row.attrib.update({"ht": f"{new_height:.0f}", "customHeight": "1"})
        elif source == TRADITIONAL:  # The program then fits the row to its content.
            row.attrib.pop("ht", None)
            row.attrib.pop("customHeight", None)
        options = source == TRADITIONAL, target, height > _MAX_ROW_POINTS
        cell.element.set("s", stylesheet.derive_format(format_index, *options))
        for run_properties in cell.element.iter("{*}rPr"):
            _set_font_name(run_properties, "rFont", target)
    if CORE_PROPERTIES_PART in parts.names:  # A cell has no language attribute.
        root, tag = parts.edit(CORE_PROPERTIES_PART), f"{{{DCORE_NS}}}language"
        etree.strip_elements(root, tag)
        etree.SubElement(root, tag).text = LANGUAGE_TAGS[script_changes[-1][2]]
