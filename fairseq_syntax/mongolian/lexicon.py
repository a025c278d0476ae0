"""Lexicon entries (Cyrillic-Traditional word pairs with frequencies) and their TSV files."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from fairseq_syntax.errors import InputError
from fairseq_syntax.io.reading import read_lines
from fairseq_syntax.io.writing import write_lines
from fairseq_syntax.text.grouping import group_by_key, sum_by_key
from fairseq_syntax.text.scripts import CYRILLIC, detect_first_script


class LexiconEntry(NamedTuple):
    cyrillic: str
    traditional: str
    frequency: int = 1

    def get_spelling(self, script: str) -> str:
        return self.cyrillic if script == CYRILLIC else self.traditional


def merge_duplicate_entries(entries: Iterable[LexiconEntry]) -> list[LexiconEntry]:
    """Sum the frequencies of equal word pairs, keeping the order of first occurrence."""
    frequencies = sum_by_key(
        ((cyrillic, traditional), frequency) for cyrillic, traditional, frequency in entries
    )
    return [LexiconEntry(*pair, frequency) for pair, frequency in frequencies.items()]


def pairs_to_entries(pairs: Iterable[tuple[str, str]]) -> list[LexiconEntry]:
    """Build merged entries from `pairs`, each of which may have either script first."""
    return merge_duplicate_entries(
        LexiconEntry(source, target)
        if detect_first_script(source) == CYRILLIC
        else LexiconEntry(target, source)
        for source, target in pairs
    )


def write_entries(path: Path, entries: Iterable[LexiconEntry]) -> None:
    write_lines(path, ("\t".join(map(str, entry)) for entry in entries))


def load_entries(path: Path) -> list[LexiconEntry]:
    """Read a file written by `write_entries`, without normalizing its words."""
    entries = []
    for line_number, line in enumerate(read_lines(path), 1):
        try:
            cyrillic, traditional, frequency = line.split("\t")
            entries.append(LexiconEntry(cyrillic, traditional, int(frequency)))
        except ValueError:
            raise InputError(f"{path}:{line_number}: expected two words and a count") from None
    return entries


def group_references(
    entries: Iterable[LexiconEntry], source_script: str, target_script: str
) -> dict[str, list[str]]:
    """Map each word in `source_script` to all its spellings in `target_script`."""
    return group_by_key(
        (entry.get_spelling(source_script), entry.get_spelling(target_script)) for entry in entries
    )
