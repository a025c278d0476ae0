"""The xlsx reader: the cells of a sheet, and its rows as displayed text.

openpyxl provides the workbook's metadata, styles and non-text values.

`WorkSheetParser` and the attributes with a leading underscore are not public openpyxl API.
"""

from collections.abc import Iterator
from contextlib import closing
from itertools import chain, takewhile
from pathlib import Path
from string import digits
from typing import Any

from openpyxl.reader.excel import ExcelReader
from openpyxl.utils import column_index_from_string
from openpyxl.worksheet._read_only import ReadOnlyWorksheet
from openpyxl.worksheet._reader import WorkSheetParser
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS
from openpyxl.xml.functions import iterparse

from fairseq_syntax.errors import InputError
from fairseq_syntax.io.archives import (
    Element,
    get_namespace,
    open_archive,
)
from fairseq_syntax.io.reading import MAX_LINE_LENGTH, SAMPLE_LINE_COUNT
from fairseq_syntax.mongolian.menksoft import has_mongolian
from fairseq_syntax.tables.cell_format import format_cell


def find_text_elements(string_item: Element) -> list[Element]:
    """Return the `<t>` elements of an `<si>` or `<is>` element, excluding phonetic runs."""
    namespace = get_namespace(string_item)
    return [
        element
        for child in string_item
        if child.tag != f"{namespace}rPh"
        for element in child.iter(f"{namespace}t")
    ]


def get_text(string_item: Element) -> str:
    return "".join(element.text or "" for element in find_text_elements(string_item))


class SheetParser(WorkSheetParser):
    """openpyxl's sheet parser, changed to locate each cell and its string without decoding them.

    The shared strings are `<si>` elements for editing, and decoded texts for streaming.
    """

    def parse_cell(self, element: Element) -> tuple[int, Element, Element | str | None]:
        """Return the column number, `element`, and its shared or inline string if it has one."""
        reference, namespace = element.get("r"), get_namespace(element)
        self.col_counter: int = (
            column_index_from_string(reference.rstrip(digits))
            if reference
            else self.col_counter + 1
        )
        if element.get("t") == "s" and (string_index := element.findtext(f"{namespace}v")):
            return self.col_counter, element, self.shared_strings[int(string_index)]
        return self.col_counter, element, element.find(f"{namespace}is")

    def decode_cell(
        self, column_number: int, element: Element, string_item: Element | str | None
    ) -> dict[str, Any]:
        """Convert a result of `parse_cell` to the arguments of openpyxl's `ReadOnlyCell`."""
        if string_item is None or element.get("t") not in ("s", "inlineStr"):
            self.col_counter = column_number - 1  # the base class increments it if `r` is missing
            return super().parse_cell(element)
        text = string_item if isinstance(string_item, str) else get_text(string_item)
        return {"row": self.row_counter, "column": column_number, "value": text}


class _WorkbookLoader(ExcelReader):
    """openpyxl's workbook loader, with the shared strings decoded by `get_text`."""

    def read_strings(self) -> None:
        if strings_part := self.package.find(SHARED_STRINGS):
            for _, element in iterparse(self.archive.open(strings_part.PartName[1:])):
                if element.tag == f"{{{SHEET_MAIN_NS}}}si":
                    # As in openpyxl, the escaped underscore _x005F_ becomes "_".
                    self.shared_strings.append(get_text(element).replace("x005F_", ""))
                    element.clear()


def _stream_rows(sheet: ReadOnlyWorksheet) -> Iterator[tuple[int, tuple[Any, ...]]]:
    """Yield the number and the openpyxl cells of each row, with empty cells for missing ones.

    The sheet's `<dimension>` is ignored, because some programs write it incorrectly.
    """
    parser = SheetParser(
        sheet._get_source(),
        sheet._shared_strings,
        data_only=True,
        epoch=sheet.parent.epoch,
        date_formats=sheet.parent._date_formats,
        timedelta_formats=sheet.parent._timedelta_formats,
    )
    for row_number, cells in parser.parse():
        yield row_number, sheet._get_row([parser.decode_cell(*cell) for cell in cells])


def _has_mongolian_pairs(sheet: ReadOnlyWorksheet) -> bool:
    """Return whether a leading row has Mongolian and several values, unlike a sheet of notes."""
    sample_rows = takewhile(lambda row: row[0] <= SAMPLE_LINE_COUNT, _stream_rows(sheet))
    row_texts = ([str(cell.value) for cell in cells if cell.value] for _, cells in sample_rows)
    return any(len(texts) > 1 and has_mongolian("".join(texts)) for texts in row_texts)


def read_xlsx_rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Yield each row's number and displayed texts, from the Mongolian sheet or else the first."""
    with (
        open_archive(path, str(path), "xlsx"),
        closing((loader := _WorkbookLoader(path, read_only=True, data_only=True)).archive),
    ):
        loader.read()
        sheets = (
            list(filter(_has_mongolian_pairs, loader.wb.worksheets)) or loader.wb.worksheets[:1]
        )
        if len(sheets) > 1:
            titles = ", ".join(sheet.title for sheet in sheets)
            raise InputError(f"{path} has several sheets of Mongolian ({titles}); keep only one")
        for row_number, cells in chain.from_iterable(map(_stream_rows, sheets)):
            texts = [format_cell(cell, loader.wb.epoch) for cell in cells]
            if sum(map(len, texts)) > MAX_LINE_LENGTH:
                raise InputError(
                    f"{path}:{row_number}: a row may have {MAX_LINE_LENGTH:,} characters at most"
                )
            yield row_number, texts
