"""Reading of sentence pairs from a table, whose columns are identified by their scripts."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from statistics import mode

import regex

from fairseq_syntax.errors import InputError
from fairseq_syntax.io.file_types import CATALOG_FORMAT_BY_SUFFIX, GLOSSARY_SUFFIX
from fairseq_syntax.io.reading import SAMPLE_LINE_COUNT, get_file_suffix
from fairseq_syntax.tables.headers import find_header_rows, log_skipped_rows
from fairseq_syntax.tables.rows import Row, read_rows
from fairseq_syntax.text.scripts import CHINESE, detect_language, is_swapped_pair
from fairseq_syntax.text.sentences import find_final_terminator
lazy from fairseq_syntax.tables.catalogs import read_catalog_pairs
lazy from fairseq_syntax.tables.termbase import read_term_pairs

_MIN_LANGUAGE_ROW_FRACTION = 0.2
# Matches romanized text, but not an identifier such as "s-101".
_ROMANIZED_TEXT_PATTERN = regex.compile(r"^\P{L}*\p{Latin}(?![\p{Latin}_-]*\d)")
_MONGOLIAN_LETTERS_PATTERN = regex.compile(r"[\p{Cyrillic}\p{Mongolian}]+")
_CHINESE_HEADER_PATTERN = regex.compile(
    r"\W*(?:简体|繁體|繁体)?(?:中文|[汉漢中][语語文]|[译譯]文|目[标標](?:[语語]言?)?|翻[译譯])"
    r"(?:句子|文本|[译譯]文|翻[译譯])?(?:\W+\p{Latin}*)*+"
)


def _select_language_column(
    cell_counts: Counter[int], row_count: int, language: str, location: str
) -> int | None:
    """Return the index of the `language` column. `cell_counts` has each column's cells in it."""
    indices = sorted(index for index in cell_counts if cell_counts[index] > max(1, row_count / 2))
    if len(indices) > 1:
        raise InputError(
            f"{location}: columns {indices[0] + 1} and {indices[1] + 1} are both {language}; "
            "keep only one of them"
        )
    if cell_counts and max(cell_counts.values()) >= _MIN_LANGUAGE_ROW_FRACTION * row_count:
        return cell_counts.most_common(1)[0][0]
    return None


def _detect_pair_columns(rows: list[Row], path: Path) -> tuple[int, int]:
    """Return the indices of the Mongolian and the Chinese column.

    Other columns may contain numbers, English or occasional notes.
    """
    cell_counts: defaultdict[str | None, Counter[int]] = defaultdict(Counter)
    for row in rows:
        for index, cell in enumerate(row.cells):
            cell_counts[detect_language(cell)][index] += 1
    location = f"{path}:{rows[0].line_number}"
    source_index, target_index = (
        _select_language_column(cell_counts[language], len(rows), language, location)
        for language in ("Mongolian", "Chinese")
    )
    has_two_columns = max(len(row.cells) for row in rows) == 2
    if source_index is None and target_index is not None and has_two_columns:
        source_index = 1 - target_index
        source_cells = [row.cells[source_index] for row in rows if len(row.cells) == 2]
        romanized_count = sum(1 for cell in source_cells if _ROMANIZED_TEXT_PATTERN.search(cell))
        if 2 * romanized_count <= len(source_cells):
            raise InputError(f"{location}: the table has no column of Mongolian")
    if source_index is None or target_index is None or source_index == target_index:
        delimiter_hint = {".csv": ", separated by commas", ".xlsx": ""}.get(
            get_file_suffix(path), ", separated by tabs"
        )
        raise InputError(
            f"{location}: expected a column of Mongolian and one of Chinese{delimiter_hint}"
        )
    return source_index, target_index


def _is_header_pair(source: str, target: str) -> bool:
    """Return whether the Mongolian cell `source` and the Chinese cell `target` are column names.

    They are if both are Chinese, if `target` is a label such as 中文, or if neither is Chinese
    and `target` is a word that differs from `source`.
    """
    stripped_target = _MONGOLIAN_LETTERS_PATTERN.sub("", target)
    is_source_chinese = detect_language(source) == "Chinese"
    if detect_language(stripped_target) == "Chinese":
        return is_source_chinese or bool(_CHINESE_HEADER_PATTERN.fullmatch(stripped_target))
    is_label = any(map(str.isalpha, target)) and source.casefold() != target.casefold()
    return is_label and not is_source_chinese


def _has_final_terminator(cell: str) -> bool:
    return find_final_terminator(cell, "…") is not None


def _has_unquoted_comma(cells: list[str], source_index: int, target_index: int) -> bool:
    """Return whether an unquoted comma appears to have split a sentence into a notes column."""
    languages = list(map(detect_language, cells))
    first_index, last_index = sorted((source_index, target_index))
    if not any(languages[last_index + 1 :]):
        return False
    return languages[source_index] == languages[target_index] or (
        languages[last_index + 1] == languages[last_index]
        and not _has_final_terminator(cells[last_index])
        and any(map(_has_final_terminator, (cells[last_index + 1], cells[first_index])))
    )


def read_sentence_pairs(
    path: Path,
    encoding: str | None,
    is_quiet: bool,
    should_allow_decode_errors: bool = False,
    target_script: str = CHINESE,
) -> Iterator[tuple[int, str, str]]:
    """Yield (line number, Mongolian, Chinese) for each pair. Log headers unless `is_quiet`.

    `target_script` selects the side on which a termbase has only its preferred terms.
    """
    if get_file_suffix(path) in CATALOG_FORMAT_BY_SUFFIX:
        yield from read_catalog_pairs(path, encoding)
        return
    if get_file_suffix(path) == GLOSSARY_SUFFIX:
        yield from read_term_pairs(path, target_script)
        return
    rows = read_rows(path, encoding, should_allow_decode_errors)
    if not (sample_rows := list(islice(rows, SAMPLE_LINE_COUNT))):
        return
    source_index, target_index = _detect_pair_columns(sample_rows, path)
    min_column_count, suffix = max(source_index, target_index) + 1, get_file_suffix(path)
    column_count = max(min_column_count, mode(len(row.cells) for row in sample_rows))

    def is_header_row(cells: list[str]) -> bool:
        is_chinese_shifted = (
            detect_language("".join(cells[column_count:])) == "Chinese"
            and detect_language(cells[target_index]) != "Chinese"
        )
        return _is_header_pair(cells[source_index], cells[target_index]) and not is_chinese_shifted

    header_rows = find_header_rows(sample_rows, min_column_count, any, is_header_row)
    column_count = max([column_count, *(len(row.cells) for row in header_rows)])
    if not is_quiet:
        log_skipped_rows(path, header_rows)
    for line_number, cells in chain(sample_rows[len(header_rows) :], rows):
        if suffix == ".xlsx":  # cells cannot shift, and trailing empty cells are not stored
            cells = cells + [""] * min_column_count
        elif len(cells) < min_column_count or any(map(str.strip, cells[column_count:])):
            raise InputError(
                f"{path}:{line_number}: expected {column_count} columns, but found {len(cells)}"
            )
        elif suffix == ".csv" and _has_unquoted_comma(cells, source_index, target_index):
            raise InputError(
                f"{path}:{line_number}: a sentence appears to continue in the next column; "
                "enclose it in quotation marks, or remove the extra columns"
            )
        source, target = cells[source_index], cells[target_index]
        if is_swapped_pair(source, target):  # pasted from a table with the opposite column order
            source, target = target, source
        yield line_number, source, target
