"""Detection of the title and header rows above a table's data."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path

from fairseq_syntax.tables.rows import Row

logger = logging.getLogger(__name__)

RowPredicate = Callable[[list[str]], bool]
_MAX_HEADER_ROW_COUNT = 3


def find_header_rows(
    rows: Sequence[Row], min_column_count: int, is_title: RowPredicate, is_header: RowPredicate
) -> list[Row]:
    """Return the leading title rows and the header row, if any, leaving at least one data row.

    A title row has at most one non-empty cell, or fewer than `min_column_count` cells.
    """
    title_rows: list[Row] = []
    for row in rows[: min(_MAX_HEADER_ROW_COUNT, len(rows) - 1)]:
        cells = [cell.strip() for cell in row.cells]
        if len(cells) >= min_column_count and sum(map(bool, cells)) > 1:
            return [*title_rows, row] if is_header(cells) else title_rows
        if not is_title(cells):
            break
        title_rows.append(row)
    return title_rows


def log_skipped_rows(path: Path, header_rows: Sequence[Row]) -> None:
    for line_number, cells in header_rows:
        logger.info("%s:%d: skipped as a header: %.60s", path, line_number, " ".join(cells))


def skip_header_rows(path: Path, rows: list[Row], is_header: RowPredicate) -> list[Row]:
    """Return the data rows of a table with at least two columns, and log the other rows."""
    header_rows = find_header_rows(rows, 2, is_header, is_header)
    log_skipped_rows(path, header_rows)
    return rows[len(header_rows) :]
