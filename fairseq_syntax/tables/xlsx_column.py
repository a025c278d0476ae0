"""One column of a workbook as editable text. Charts and pictures keep their bytes."""

import re
from collections.abc import Iterable, Sequence
from copy import deepcopy
from itertools import chain

from lxml import etree
from openpyxl.xml.constants import ARC_SHARED_STRINGS, ARC_WORKBOOK

from fairseq_syntax.io.archives import ArchiveParts, Element, get_run_style, set_element_text
from fairseq_syntax.tables.columns import (
    Cell,
    CellFragment,
    CellPosition,
    EditableColumn,
    FragmentOutputs,
    join_fragments,
    select_column_cells,
    split_fragments,
)
from fairseq_syntax.tables.xlsx import SheetParser, find_text_elements, get_text
from fairseq_syntax.tables.xlsx_layout import ChangedCell, set_cell_layout
from fairseq_syntax.tables.xlsx_tables import Renames, rename_column_references, update_table_labels

_SHEET_PART_PATTERN = re.compile(r"xl/worksheets/[^/]+\.xml")
_LINE_BREAK_PATTERN = re.compile(r"((?:_x000D_|[\r\n])+)")  # _x000D_ is Excel's escape for CR


def _split_runs(string_item: Element) -> list[list[CellFragment]]:
    """Return the fragments of each `<t>` element of `string_item`."""
    return [
        split_fragments(
            element.text or "",
            _LINE_BREAK_PATTERN,
            get_run_style(element.getparent().find("{*}rPr")),
        )
        for element in find_text_elements(string_item)
    ]


def _write_inline_string(cell: Element, string_item: Element, texts: Iterable[str]) -> None:
    """Store a copy of `string_item` in `cell`, with `texts` in its runs and without phonetic runs.

    The original `string_item` is not modified, because other cells may share it.
    """
    string_item = deepcopy(string_item)
    for element, text in zip(find_text_elements(string_item), texts, strict=True):
        set_element_text(element, text)
    etree.strip_elements(string_item, "{*}rPh")
    string_item.tag, string_item.tail = etree.QName(cell, "is"), None
    cell[:] = [string_item]
    cell.set("t", "inlineStr")


def _find_string_cells(
    sheet: Element, shared_strings: list[Element]
) -> dict[CellPosition, tuple[Element, Element]]:
    """Return the `<c>` element and the string of each string cell. Formula cells have no string."""
    return {
        (row_number, column_number): (element, string_item)
        for row_number, cells in map(
            SheetParser(None, shared_strings).parse_row, sheet.iter("{*}row")
        )
        for column_number, element, string_item in cells
        if string_item is not None
    }


def read_xlsx_column(
    data: bytes,
    column: str | None,
    input_name: str,
    languages: Sequence[str],
    keep_layout: bool = False,
) -> EditableColumn[bytes]:
    """Return the string cells of `column` in every sheet of the workbook `data`."""
    parts = ArchiveParts(data, input_name, "xlsx")
    with parts.open() as archive:  # It reports a malformed part as an `InputError`.
        archive.getinfo(ARC_WORKBOOK)  # raises KeyError for an archive that is not a workbook
        has_strings = ARC_SHARED_STRINGS in parts.names
        shared_strings = parts.parse(ARC_SHARED_STRINGS).findall("{*}si") if has_strings else []
        cells_by_sheet = {
            name: _find_string_cells(parts.parse(name), shared_strings)
            for name in filter(_SHEET_PART_PATTERN.fullmatch, parts.names)
        }
    runs_by_sheet = {}
    for name, cells in cells_by_sheet.items():
        texts = {position: get_text(string_item) for position, (_, string_item) in cells.items()}
        runs_by_sheet[name] = {
            position: _split_runs(cells[position][1])
            for position in select_column_cells(texts, column, input_name, languages)
        }

    def write_sheet(name: str, outputs: FragmentOutputs, renames: Renames) -> list[ChangedCell]:
        run_texts = {
            position: [join_fragments(run, outputs) for run in runs]
            for position, runs in runs_by_sheet[name].items()
            if any(fragment in outputs for fragment in chain(*runs))
        }
        cell_outputs = {position: "".join(texts) for position, texts in run_texts.items()}
        for position, text in update_table_labels(parts, name, cell_outputs, renames).items():
            run_texts[position] = [text, *[""] * (len(run_texts[position]) - 1)]
        changed_cells = []
        for position, texts in run_texts.items():
            element, string_item = cells_by_sheet[name][position]
            changed_cells.append(ChangedCell(element, get_text(string_item), "".join(texts)))
            _write_inline_string(element, string_item, texts)
            parts.edit(name)
        return changed_cells

    def render_workbook(outputs: FragmentOutputs) -> bytes:
        renames: Renames = {}
        with parts.open():
            cells = [cell for name in runs_by_sheet for cell in write_sheet(name, outputs, renames)]
            if renames:
                rename_column_references(parts, list(runs_by_sheet), renames)
            if not keep_layout:
                set_cell_layout(parts, cells)
        return parts.serialize()

    return [
        Cell(row_number, list(chain(*runs)))
        for runs_by_position in runs_by_sheet.values()
        for (row_number, _), runs in runs_by_position.items()
    ], render_workbook
