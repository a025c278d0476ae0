"""Table objects in a workbook. Excel reports damage if their labels differ from their cells."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from itertools import count

from openpyxl.packaging.relationship import get_rels_path
from openpyxl.utils import range_boundaries
from openpyxl.xml.constants import ARC_WORKBOOK

from fairseq_syntax.io.archives import ArchiveParts, Element
from fairseq_syntax.tables.columns import CellPosition

_MAX_NAME_LENGTH = 255
_FORMULA_TAGS = "f", "formula", "formula1", "formula2", "definedName"
_TABLE_FORMULA_TAGS = "calculatedColumnFormula", "totalsRowFormula"
_COLUMN = r"(?:'.|[^][])*+"
# A string, or a structured reference such as Table1[Name] or Table1[[#This Row],[Name]].
_REFERENCE_PATTERN = re.compile(
    rf'"[^"]*+"|(?<![\w.\\])(?P<table>[\w.\\]*+)\[(?:{_COLUMN}\[{_COLUMN}\])*+{_COLUMN}\]'
)
_COLUMN_PATTERN = re.compile(rf"\[(?P<this_row>@?)(?P<name>{_COLUMN})\]")

type Renames = dict[tuple[str, str], str]
"""The new name of a column, by the case-folded names of its table and itself."""


def _iter_table_parts(parts: ArchiveParts, sheet_name: str) -> Iterator[str]:
    if (relationships_name := get_rels_path(sheet_name)) in parts.names:
        for relationship in parts.parse(relationships_name):
            if relationship.get("Type", "").endswith("/table"):
                path = posixpath.join(posixpath.dirname(sheet_name), relationship.get("Target"))
                yield posixpath.normpath(path).lstrip("/")


def _escape_label(text: str) -> str:
    return re.sub("[\r\n\t]", lambda match: f"_x{ord(match[0]):04x}_", text)


def _unescape_label(label: str) -> str:
    return re.sub("_x([0-9A-Fa-f]{4})_", lambda match: chr(int(match[1], 16)), label)


def _create_unique_name(text: str, columns: list[Element], column: Element) -> str:
    """Return `text`, with a number if another column has that name, as Excel does."""
    names = {_unescape_label(c.get("name")).casefold() for c in columns if c is not column}
    candidates = (
        text[: _MAX_NAME_LENGTH - 5] + (str(number) if number > 1 else "") for number in count(1)
    )
    return next(name for name in candidates if name.casefold() not in names)


def update_table_labels(
    parts: ArchiveParts, sheet_name: str, outputs: Mapping[CellPosition, str], renames: Renames
) -> dict[CellPosition, str]:
    """Copy the new text of header and totals cells to the sheet's tables, and fill `renames`.

    Return the text of each header cell that must differ from `outputs` to be a valid name.
    """
    corrected_outputs = {}
    for part_name in _iter_table_parts(parts, sheet_name):
        table = parts.parse(part_name)
        first_column, first_row, _, last_row = range_boundaries(table.get("ref"))
        columns = table.findall("{*}tableColumns/{*}tableColumn")
        for column_number, column in enumerate(columns, first_column):
            text = outputs.get((first_row, column_number))
            if text and table.get("headerRowCount") != "0":
                name = _create_unique_name(_unescape_label(text), columns, column)
                old_name = _unescape_label(column.get("name"))
                renames[table.get("displayName").casefold(), old_name.casefold()] = name
                column.set("name", _escape_label(name))
                if name != _unescape_label(text):
                    corrected_outputs[first_row, column_number] = name
                parts.edit(part_name)
            if column.get("totalsRowLabel") and (text := outputs.get((last_row, column_number))):
                column.set("totalsRowLabel", _escape_label(text))
                parts.edit(part_name)
    return corrected_outputs


def _rename_in_formula(formula: str, renames: Renames) -> str:
    def rename_reference(reference: re.Match[str]) -> str:
        def rename_column(column: re.Match[str]) -> str:
            old_name = re.sub("'(.)", r"\1", column["name"]).casefold()
            # A reference without a table name is inside its table.
            names = (
                name
                for (table_name, column_name), name in renames.items()
                if column_name == old_name and reference["table"].casefold() in ("", table_name)
            )
            if (name := next(names, None)) is None:
                return column[0]
            escaped_name = re.sub(r"[][#'@]", r"'\g<0>", name)
            return f"[@[{escaped_name}]]" if column["this_row"] else f"[{escaped_name}]"

        is_string = reference["table"] is None
        return reference[0] if is_string else _COLUMN_PATTERN.sub(rename_column, reference[0])

    return _REFERENCE_PATTERN.sub(rename_reference, formula)


def rename_column_references(parts: ArchiveParts, sheet_names: list[str], renames: Renames) -> None:
    """Apply `renames` to the formulas of the sheets, of their tables and of the defined names."""
    table_names = [name for sheet in sheet_names for name in _iter_table_parts(parts, sheet)]
    tags = [f"{{*}}{name}" for name in _FORMULA_TAGS + _TABLE_FORMULA_TAGS]
    for part_name in [ARC_WORKBOOK, *sheet_names, *table_names]:
        for element in parts.parse(part_name).iter(*tags):
            formula = element.text or ""
            if "[" in formula and (new_formula := _rename_in_formula(formula, renames)) != formula:
                element.text = new_formula
                parts.edit(part_name)
