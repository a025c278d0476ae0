"""The text direction of a docx document."""

import re

from lxml import etree

from fairseq_syntax.io.archives import (
    Element,
    create_sibling,
    ensure_child,
    get_attribute,
    set_attribute,
)

_CELL_TAGS_AFTER_DIRECTION = {
    "tcFitText",
    "vAlign",
    "hideMark",
    "headers",
    "cellIns",
    "cellDel",
    "cellMerge",
    "tcPrChange",
}
_SECTION_TAGS_AFTER_DIRECTION = {"bidi", "rtlGutter", "docGrid", "printerSettings", "sectPrChange"}
_VML_FLOW_PATTERN = re.compile(r"(?:layout-flow|mso-layout-flow-alt):[^;]*;?")
_NAMESPACES = {
    "mc": "http://schemas.openxmlformats.org/markup-compatibility/2006",
    "w15": "http://schemas.microsoft.com/office/word/2012/wordml",
}


def _set_vertical_cell(cell: Element) -> None:
    """Give `cell` one direction for Word, and another for programs that do not know w15.

    LibreOffice ignores tbLrV in a cell, and in a vertical section it then hides the whole table.
    """
    if (properties := cell.find("{*}tcPr")) is None:
        cell.insert(0, properties := create_sibling(cell, "tcPr"))
    if properties.find(".//{*}textDirection") is not None:
        return
    prefix = f"{{{_NAMESPACES['mc']}}}"
    content = etree.Element(f"{prefix}AlternateContent", nsmap=_NAMESPACES)
    properties.replace(
        ensure_child(properties, "textDirection", _CELL_TAGS_AFTER_DIRECTION), content
    )
    for branch, value in (
        (etree.SubElement(content, f"{prefix}Choice", Requires="w15"), "tbLrV"),
        (etree.SubElement(content, f"{prefix}Fallback"), "tbRl"),
    ):
        branch.append(direction := create_sibling(cell, "textDirection"))
        set_attribute(direction, "val", value)


def set_direction(root: Element, is_vertical: bool) -> None:
    """Set the direction of the sections, table cells and text boxes."""
    if is_vertical:
        for body in root.iterchildren("{*}body"):
            ensure_child(body, "sectPr")
        for section in list(root.iter("{*}sectPr")):
            direction = ensure_child(section, "textDirection", _SECTION_TAGS_AFTER_DIRECTION)
            set_attribute(direction, "val", "tbLrV")
        for cell in root.iter("{*}tc"):
            _set_vertical_cell(cell)
    else:
        for content in root.findall(".//{*}tcPr/{*}AlternateContent"):
            if content.find(".//{*}textDirection") is not None:
                content.getparent().remove(content)
        for direction in list(root.iter("{*}textDirection")):
            if get_attribute(direction, "val") != "btLr":  # a narrow table header in any script
                direction.getparent().remove(direction)
    for text_box in root.iterfind(".//{*}wsp/{*}bodyPr"):
        text_box.set("vert", "mongolianVert" if is_vertical else "horz")
    for text_box in root.iter("{*}textbox"):  # the same box for programs that read only VML
        flow = "layout-flow:vertical;mso-layout-flow-alt:top-to-bottom;" if is_vertical else ""
        text_box.set("style", flow + _VML_FLOW_PATTERN.sub("", text_box.get("style", "")))
