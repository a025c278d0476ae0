"""Tables delimited by tabs, commas or semicolons: reading records, and editing one column."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from statistics import mode
from typing import NamedTuple

import regex

from fairseq_syntax.errors import InputError
from fairseq_syntax.io.reading import MAX_LINE_LENGTH, SAMPLE_LINE_COUNT
from fairseq_syntax.io.writing import replace_spans
from fairseq_syntax.mongolian.menksoft import menksoft_to_unicode
from fairseq_syntax.tables.columns import (
    Cell,
    CellPosition,
    EditableColumn,
    FragmentOutputs,
    join_fragments,
    select_column_cells,
    split_fragments,
)
from fairseq_syntax.text.scripts import detect_language

_QUOTED_TEXT_PATTERN = regex.compile(r'"((?:[^"]|"")*+)"')
_QUOTED_TSV_CELL_PATTERN = regex.compile(rf"(?<![^\t\n]){_QUOTED_TEXT_PATTERN.pattern}(?![^\t\n])")
_FORMULA_START_PATTERN = regex.compile(r"^(?=\s*[-=+@])")
_LINE_BREAK_PATTERN = re.compile(r"([\r\n]+)")


class Dialect(NamedTuple):
    delimiter: str
    uses_quotes: bool
    is_csv: bool = False


def _has_quoted_cells(text: str) -> bool:
    """Return whether the quotation marks in the TSV sample `text` delimit cells.

    Spreadsheets quote the cells that contain a comma, a quotation mark or a line break, and some
    programs quote all cells. In any other file, quotation marks are part of the text.
    """
    quoted_cells = _QUOTED_TSV_CELL_PATTERN.findall(text)
    unquoted_text = _QUOTED_TSV_CELL_PATTERN.sub("", text)
    # The sample may end inside a quoted cell.
    if not quoted_cells or '"' in regex.sub(r'(?<=[\t\n])"(?:[^"\t]|"")*+\Z', "", unquoted_text):
        return False
    # No spreadsheet cell contains both a tab and a line break.
    if any("\t" in cell and "\n" in cell for cell in quoted_cells):
        return False
    is_minimally_quoted = all(regex.search('[",\n\t]', cell) for cell in quoted_cells)
    return is_minimally_quoted or not regex.search(r"\p{L}", unquoted_text)


def detect_dialect(lines: list[str], is_csv: bool) -> Dialect:
    """Detect the quoting of a TSV file, or the delimiter of a CSV file, from its leading `lines`.

    Excel delimits CSV with semicolons in locales whose decimal separator is the comma.
    """
    text = "\n".join(lines[:SAMPLE_LINE_COUNT])
    if not is_csv:
        return Dialect("\t", _has_quoted_cells(text))
    unquoted_lines = _QUOTED_TEXT_PATTERN.sub("", text).split("\n")
    line_counts = Counter(
        {delimiter: sum(delimiter in line for line in unquoted_lines) for delimiter in "\t,;"}
    )
    delimiter = line_counts.most_common(1)[0][0] if line_counts.total() else ","
    return Dialect(delimiter, uses_quotes=True, is_csv=True)


def iter_records(
    lines: Iterable[str], dialect: Dialect, input_name: str
) -> Iterator[tuple[int, list[str]]]:
    """Yield the first line number and the cells of each record. `lines` keep their terminators."""
    if not dialect.uses_quotes:
        yield from enumerate((line.rstrip("\r\n").split("\t") for line in lines), 1)
        return
    csv.field_size_limit(max(MAX_LINE_LENGTH, csv.field_size_limit()))
    reader = csv.reader(
        lines, delimiter=dialect.delimiter, skipinitialspace=dialect.is_csv, strict=True
    )
    line_number = 1
    try:
        for cells in reader:
            yield line_number, cells
            line_number = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{input_name}:{line_number}: a quotation mark is not closed: {error}"
        ) from None


def _encode_cell(text: str, dialect: Dialect, old_first_character: str) -> str:
    """Return `text` as a cell's raw text, quoted if the old cell was or if `text` requires it.

    An apostrophe is prefixed if a spreadsheet would evaluate `text` as a formula.
    """
    text = _FORMULA_START_PATTERN.sub("'", text)
    should_quote = old_first_character == '"' or any(
        character in text for character in f'"\r\n{dialect.delimiter}'
    )
    return '"' + text.replace('"', '""') + '"' if should_quote and dialect.uses_quotes else text


def _check_column_layout(
    cell_texts: dict[CellPosition, str],
    positions: list[CellPosition],
    is_csv: bool,
    input_name: str,
) -> None:
    """Reject a cell in `positions` that an unquoted delimiter split, and a CSV file read as TSV."""
    column_counts = dict(cell_texts.keys())  # by row: the last column number
    typical_column_count = mode(column_counts.values() or [0])
    for row, column in positions:
        if column_counts[row] <= typical_column_count:
            continue
        language, next_language = (
            detect_language(menksoft_to_unicode(cell_texts.get((row, number), "")))
            for number in (column, column + 1)
        )
        if next_language and next_language == (language or "Mongolian"):
            raise InputError(
                f"{input_name}:{row}: too many cells; enclose the text in quotation marks"
            )
    is_single_column_tsv = not is_csv and typical_column_count == 1 and len(positions) > 1
    if is_single_column_tsv and any(
        all(delimiter in cell_texts[position] for position in positions) for delimiter in ",;"
    ):
        raise InputError(f"{input_name} has no tabs; pass --format csv, or --format text")


def read_delimited_column(
    text: str, is_csv: bool, column: str | None, input_name: str, languages: Sequence[str]
) -> EditableColumn[str]:
    """Return the cells of `column` in the table `text`. Unchanged cells keep their raw text."""
    lines = list(io.StringIO(text, newline=""))
    dialect = detect_dialect([line.rstrip("\r\n") for line in lines], is_csv)
    line_offsets = list(accumulate(map(len, lines), initial=0))
    cell_texts, cell_spans = {}, {}
    for line_number, record in iter_records(lines, dialect, input_name):
        start = line_offsets[line_number - 1]
        for column_number, cell_text in enumerate(record, 1):
            while is_csv and text.startswith(" ", start):
                start += 1
            is_quoted = dialect.uses_quotes and text.startswith('"', start)
            # Quoting adds two enclosing quotation marks, and doubles each inner one.
            end = start + len(cell_text) + (2 + cell_text.count('"') if is_quoted else 0)
            cell_texts[line_number, column_number] = cell_text
            cell_spans[line_number, column_number], start = (start, end), end + 1
    positions = select_column_cells(cell_texts, column, input_name, languages)
    _check_column_layout(cell_texts, positions, is_csv, input_name)
    cells = {
        position: split_fragments(cell_texts[position], _LINE_BREAK_PATTERN)
        for position in positions
    }

    def render_table(outputs: FragmentOutputs) -> str:
        replacements = [
            (cell_spans[position], _encode_cell(cell_text, dialect, text[cell_spans[position][0]]))
            for position, fragments in cells.items()
            if (cell_text := join_fragments(fragments, outputs)) != cell_texts[position]
        ]
        return replace_spans(text, replacements)

    return [Cell(row, fragments) for (row, _), fragments in cells.items()], render_table
