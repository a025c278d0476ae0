"""Reading of table rows from TSV, CSV or xlsx, selected by the file suffix."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from fairseq_syntax.io.file_types import reject_unsupported_format
from fairseq_syntax.io.reading import SAMPLE_LINE_COUNT, get_file_suffix, iter_chunks, read_lines
from fairseq_syntax.mongolian.menksoft import menksoft_to_unicode
from fairseq_syntax.tables.delimited import detect_dialect, iter_records
from fairseq_syntax.text.scripts import detect_language
lazy from fairseq_syntax.tables.xlsx import read_xlsx_rows

_LINE_BREAK_PATTERN = re.compile(r"\r\n|[\n\v\f\r\x85\u2028\u2029]")


class Row(NamedTuple):
    """A table row. `line_number` is its first line in a text file, or its number in a sheet."""

    line_number: int
    cells: list[str]


def _read_delimited_rows(path: Path, lines: Iterator[str]) -> Iterator[tuple[int, list[str]]]:
    sample_lines = next(iter_chunks(lines, SAMPLE_LINE_COUNT), [])
    dialect = detect_dialect(sample_lines, get_file_suffix(path) == ".csv")
    terminated_lines = (line + "\n" for line in chain(sample_lines, lines))
    yield from iter_records(terminated_lines, dialect, str(path))


def _normalize_cell(cell: str) -> str:
    """Replace line breaks with spaces, and convert Menksoft to Unicode.

    Chinese text is not converted, because it has other private-use characters.
    """
    cell = _LINE_BREAK_PATTERN.sub(" ", cell)
    unicode_text = menksoft_to_unicode(cell)
    return (
        cell if unicode_text is cell or detect_language(unicode_text) == "Chinese" else unicode_text
    )


def read_rows(
    path: Path, encoding: str | None = None, should_allow_decode_errors: bool = False
) -> Iterator[Row]:
    """Yield the non-blank rows of a table. Line breaks inside a cell become spaces."""
    reject_unsupported_format(path)
    if get_file_suffix(path) == ".xlsx":
        rows = read_xlsx_rows(path)
    else:
        rows = _read_delimited_rows(path, read_lines(path, encoding, should_allow_decode_errors))
    return (
        Row(line_number, list(map(_normalize_cell, cells)))
        for line_number, cells in rows
        if any(map(str.strip, cells))
    )
