"""The table column to translate or convert: its selection, and its cells as editable text."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

lazy from openpyxl.utils import column_index_from_string

from fairseq_syntax.errors import InputError
from fairseq_syntax.mongolian.menksoft import menksoft_to_unicode
from fairseq_syntax.text.scripts import detect_language

CellPosition = tuple[int, int]
"""A row number and a column number, both from 1."""

_HEADER_SEARCH_ROW_COUNT = 5


@dataclass(eq=False, slots=True)
class CellFragment:
    """A line break in a cell, or a span of text in one `style`. It is hashed by identity."""

    text: str
    style: Hashable
    is_line_break: bool


FragmentOutputs = Mapping[CellFragment, str]
"""The replacement text of each changed fragment."""


class Cell(NamedTuple):
    row_number: int
    fragments: list[CellFragment]


type EditableColumn[Table] = tuple[list[Cell], Callable[[FragmentOutputs], Table]]
"""The cells of a column, and a function that renders the table with replacement texts."""


def split_fragments(
    text: str, line_break_pattern: re.Pattern[str], style: Hashable = ()
) -> list[CellFragment]:
    """Split `text` at `line_break_pattern`, which must capture its whole match in one group."""
    return [
        CellFragment(fragment_text, style, bool(line_break_pattern.fullmatch(fragment_text)))
        for fragment_text in filter(None, line_break_pattern.split(text))
    ]


def join_fragments(fragments: list[CellFragment], outputs: FragmentOutputs) -> str:
    return "".join(outputs.get(fragment, fragment.text) for fragment in fragments)


def _detect_language_column(
    cell_texts: Mapping[CellPosition, str], language: str, input_name: str
) -> int | None:
    """Return the number of the only column in `language`, or None if there is none.

    The first row in `language` may be a header, so it counts only if no later row is.
    """
    positions = [
        position
        for position, text in cell_texts.items()
        if detect_language(menksoft_to_unicode(text)) == language
    ]
    first_row = min((row for row, _ in positions), default=0)
    cell_counts = Counter(column for row, column in positions if row > first_row)
    cell_counts = cell_counts or Counter(column for _, column in positions)
    columns = sorted(
        column for column in cell_counts if cell_counts[column] > max(cell_counts.values()) / 5
    )
    if len(columns) > 1:
        raise InputError(
            f"{input_name}: columns {columns[0]} and {columns[1]} both have {language}; "
            "choose one with --column"
        )
    return columns[0] if columns else None


def select_column_cells(
    cell_texts: Mapping[CellPosition, str],
    column: str | None,
    input_name: str,
    languages: Sequence[str],
) -> list[CellPosition]:
    """Return the positions of the cells in `column`, or else in that of one of `languages`.

    `column` is a number, a header text or a spreadsheet's column letters. With a header text,
    only the cells below that header are selected.
    """
    header_row, column_number = 0, None
    if column is None:
        columns = (_detect_language_column(cell_texts, name, input_name) for name in languages)
        column_number = next(filter(None, columns), None)
    elif column.isdecimal() and len(column) < 6:
        column_number = int(column)
    else:
        top_rows = sorted({row for row, _ in cell_texts})[:_HEADER_SEARCH_ROW_COUNT]
        header_positions = [
            position
            for position, text in cell_texts.items()
            if position[0] in top_rows and text.strip().casefold() == column.strip().casefold()
        ]
        if header_positions:
            header_row, column_number = header_positions[0]
        elif column.isascii() and column.isupper() and column.isalpha() and len(column) < 3:
            column_number = column_index_from_string(column)
    return [
        position
        for position in cell_texts
        if position[1] == column_number and position[0] > header_row
    ]
