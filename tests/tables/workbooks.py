"""Workbooks built from raw XML, for the structures that openpyxl does not write."""

import io
import zipfile

from openpyxl.xml.constants import (
    CONTYPES_NS,
    PKG_REL_NS,
    REL_NS,
    SHARED_STRINGS,
    SHEET_MAIN_NS,
    XLSX,
)

NUMBER_FORMAT_IDS = {"general": 0, "percent": 9, "date": 14, "time": 20}
STYLE_IDS = {name: index for index, name in enumerate(NUMBER_FORMAT_IDS)}
STYLES_XML = (
    f'<styleSheet xmlns="{SHEET_MAIN_NS}"><fonts><font/></fonts>'
    "<fills><fill><patternFill/></fill></fills><borders><border/></borders>"
    "<cellStyleXfs><xf/></cellStyleXfs><cellXfs>"
    + "".join(f'<xf numFmtId="{format_id}"/>' for format_id in NUMBER_FORMAT_IDS.values())
    + '</cellXfs><cellStyles><cellStyle name="Normal" xfId="0"/></cellStyles></styleSheet>'
)


def format_inline_cell(text, reference=None):
    attribute = f' r="{reference}"' if reference else ""
    return f'<c{attribute} t="inlineStr"><is><t>{text}</t></is></c>'


def create_workbook(*sheets, shared_strings=(), uses_1904_epoch=False):
    """Return xlsx bytes. A sheet is the XML of its rows, and a shared string that of an `<si>`."""
    sheet_numbers = range(1, len(sheets) + 1)
    sheet_list = "".join(
        f'<sheet name="Sheet{sheet_id}" sheetId="{sheet_id}" r:id="rId{sheet_id}"/>'
        for sheet_id in sheet_numbers
    )
    relationships = "".join(
        f'<Relationship Id="rId{sheet_id}" Type="{REL_NS}/worksheet" '
        f'Target="worksheets/sheet{sheet_id}.xml"/>'
        for sheet_id in sheet_numbers
    )
    string_items = "".join(f"<si>{string_xml}</si>" for string_xml in shared_strings)
    xml_by_part = {
        "[Content_Types].xml": (
            f'<Types xmlns="{CONTYPES_NS}">'
            f'<Override PartName="/xl/workbook.xml" ContentType="{XLSX}"/>'
            f'<Override PartName="/xl/sharedStrings.xml" ContentType="{SHARED_STRINGS}"/></Types>'
        ),
        "xl/workbook.xml": (
            f'<workbook xmlns="{SHEET_MAIN_NS}" xmlns:r="{REL_NS}">'
            f'<workbookPr date1904="{int(uses_1904_epoch)}"/>'
            f"<sheets>{sheet_list}</sheets></workbook>"
        ),
        "xl/_rels/workbook.xml.rels": (
            f'<Relationships xmlns="{PKG_REL_NS}">{relationships}</Relationships>'
        ),
        "xl/styles.xml": STYLES_XML,
        "xl/sharedStrings.xml": f'<sst xmlns="{SHEET_MAIN_NS}">{string_items}</sst>',
    }
    for sheet_id, rows in enumerate(sheets, 1):
        # The dimension is deliberately too small, as in the files of some programs.
        xml_by_part[f"xl/worksheets/sheet{sheet_id}.xml"] = (
            f'<worksheet xmlns="{SHEET_MAIN_NS}"><dimension ref="A1"/>'
            f"<sheetData>{rows}</sheetData></worksheet>"
        )
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for part_name, content in xml_by_part.items():
            archive.writestr(part_name, content)
    return stream.getvalue()
