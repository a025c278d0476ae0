"""Reading of a user's table of Cyrillic and Traditional word pairs."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, product
from pathlib import Path

import regex

from fairseq_syntax.errors import InputError
from fairseq_syntax.mongolian.lexicon import LexiconEntry
from fairseq_syntax.mongolian.words import MAX_WORD_LENGTH, normalize_word
from fairseq_syntax.tables.headers import skip_header_rows
from fairseq_syntax.tables.rows import Row, read_rows
from fairseq_syntax.text.scripts import CYRILLIC, TRADITIONAL, detect_first_script, find_scripts

logger = logging.getLogger(__name__)

_COUNT_PATTERN = regex.compile(
    r"\d{1,18}(?:\.0*)?|\d{1,3}(?:[, \u00a0]\d{3}){1,5}|\d(?:\.\d+)?[eE]\+?[01]?\d"
)
_GLOSS_PATTERN = regex.compile(r"[(（︵\[［〔【][^)）︶\]］〕】]*+[)）︶\]］〕】]?")
_SPELLING_SEPARATOR_PATTERN = regex.compile(r"[,;/|~᠂᠈，；、︐︔]")
_MAX_SPELLING_COUNT = 10


def _parse_spellings(cell: str, glosses: list[str]) -> list[str]:
    """Return the normalized spellings in `cell`, and append its bracketed text to `glosses`."""
    glosses += _GLOSS_PATTERN.findall(cell)
    raw_spellings = _SPELLING_SEPARATOR_PATTERN.split(_GLOSS_PATTERN.sub(" ", cell))
    return [word for spelling in raw_spellings if (word := normalize_word(spelling.strip(" .᠃")))]


def _parse_row(cells: list[str], glosses: list[str]) -> list[LexiconEntry]:
    """Return an entry for each pair of spellings in a row, or raise `ValueError`."""
    if len(cells) not in (2, 3):
        raise ValueError(
            f"expected two words and an optional count, but found {len(cells)} columns"
        )
    cell_spellings = [_parse_spellings(cell, glosses) for cell in cells[:2]]
    spellings_by_scripts = {
        frozenset(find_scripts("".join(spellings))): spellings
        for spellings in cell_spellings
        if all(map(detect_first_script, spellings))
    }
    cyrillic_words = spellings_by_scripts.get(frozenset([CYRILLIC]))
    traditional_words = spellings_by_scripts.get(frozenset([TRADITIONAL]))
    if not (cyrillic_words and traditional_words):
        raise ValueError(
            "expected a Cyrillic and a Traditional word in the first two columns, but found "
            f"{cells[0][:40]!r} and {cells[1][:40]!r}"
        )
    if (
        max(map(len, chain(*cell_spellings))) > MAX_WORD_LENGTH
        or max(map(len, cell_spellings)) > _MAX_SPELLING_COUNT
    ):
        raise ValueError(
            f"a word may have at most {MAX_WORD_LENGTH} characters, and a cell at most "
            f"{_MAX_SPELLING_COUNT} spellings; is this running text?"
        )
    if len(cells) == 3 and not _COUNT_PATTERN.fullmatch(cells[2]):
        raise ValueError(f"the third column is for a count, not {cells[2][:40]!r}")
    frequency = round(float(regex.sub(r"[,\s]", "", cells[2]))) if len(cells) == 3 else 1
    return [LexiconEntry(*pair, frequency) for pair in product(cyrillic_words, traditional_words)]


def parse_row_leniently(cells: list[str]) -> list[LexiconEntry]:
    """Return the entries of a row, or an empty list if the row is invalid."""
    try:
        return _parse_row(cells, [])
    except ValueError:
        return []


def _is_header_row(cells: list[str]) -> bool:
    """Distinguish a header from a row that lacks a word, which has an empty cell or a count."""
    has_only_labels = all(cell and not _COUNT_PATTERN.fullmatch(cell) for cell in cells)
    has_script_name = any(cell.lower().startswith("кирил") for cell in cells)
    return has_only_labels and (len(find_scripts("".join(cells))) < 2 or has_script_name)


def _trim_cells(cells: list[str]) -> list[str]:
    """Strip whitespace and quotation marks from each cell, and drop empty cells at both ends."""
    cells = [cell.strip().strip('"') for cell in cells]
    nonempty_indices = [index for index, cell in enumerate(cells) if cell] or [0]
    return cells[nonempty_indices[0] : nonempty_indices[-1] + 1]


def _parse_rows(rows: Iterable[tuple[str, list[str]]]) -> Iterator[LexiconEntry]:
    """Yield the entries of `rows`, which are (location for messages, cells) pairs."""
    glosses: list[str] = []
    first_gloss_location = ""
    for location, cells in rows:
        if not glosses:
            first_gloss_location = location
        try:
            yield from _parse_row(cells, glosses)
        except ValueError as error:
            raise InputError(f"{location}: {error}") from None
    if glosses:
        logger.warning(
            "%s: ignored %.40s, the first of %d glosses",
            first_gloss_location,
            glosses[0],
            len(glosses),
        )


def read_entries(path: Path, encoding: str | None = None) -> Iterator[LexiconEntry]:
    """Read rows of a Cyrillic and a Traditional word, in either order, and an optional count."""
    rows = [Row(row.line_number, _trim_cells(row.cells)) for row in read_rows(path, encoding)]
    if not rows:
        raise InputError(f"{path} is empty")
    data_rows = skip_header_rows(path, rows, _is_header_row)
    yield from _parse_rows((f"{path}:{line_number}", cells) for line_number, cells in data_rows)


def read_corrections(pairs: Mapping[str, str] | str | os.PathLike[str]) -> list[LexiconEntry]:
    """Return the distinct `pairs` in reverse order, so that a word's last correction has priority.

    `pairs` is a mapping of words, or the path of a table.
    """
    if isinstance(pairs, Mapping):
        entries = _parse_rows(("the corrections", list(pair)) for pair in pairs.items())
    else:
        entries = read_entries(Path(pairs))
    return [
        LexiconEntry(*pair) for pair in dict.fromkeys(entry[:2] for entry in list(entries)[::-1])
    ]
