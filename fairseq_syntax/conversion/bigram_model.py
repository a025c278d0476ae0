"""A word bigram model of the target script, for ranking candidate spellings in context."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise
from pathlib import Path

from fairseq_syntax.errors import InputError
from fairseq_syntax.io.reading import read_lines
from fairseq_syntax.io.writing import write_lines
from fairseq_syntax.text.grouping import sum_by_key

BOUNDARY_TOKEN = "."
"""The placeholder for a line boundary, a punctuation mark or a foreign word."""

LEFT, RIGHT = 0, 1

_MAX_NEIGHBOR_COUNT = 2000  # per word and side
_ENDING_PRIOR_COUNT = 60


def write_bigram_counts(path: Path, lines: Iterable[Sequence[str]]) -> None:
    """Write one TSV row per word of `lines`: word, count, left neighbors, right neighbors.

    A neighbor cell has the format "word count word count ...".
    """
    bigram_counts = Counter(
        bigram for words in lines for bigram in pairwise([BOUNDARY_TOKEN, *words, BOUNDARY_TOKEN])
    )
    neighbors: dict[str, tuple[Counter[str], Counter[str]]] = defaultdict(
        lambda: (Counter(), Counter())
    )
    for (left_word, right_word), bigram_count in bigram_counts.items():
        neighbors[right_word][LEFT][left_word] = neighbors[left_word][RIGHT][right_word] = (
            bigram_count
        )

    def format_cell(neighbor_counts: Counter[str]) -> str:
        top_neighbors = neighbor_counts.most_common(_MAX_NEIGHBOR_COUNT)
        return " ".join(f"{word} {bigram_count}" for word, bigram_count in top_neighbors)

    rows = (
        (word, str(counts_by_side[LEFT].total()), *map(format_cell, counts_by_side))
        for word, counts_by_side in sorted(neighbors.items())
    )
    write_lines(path, map("\t".join, rows))


def _get_ending(word: str) -> str:
    """Return the last two characters of a Cyrillic `word`, or three of a Traditional one."""
    return word[-2:] if word < "\u1800" else word[-3:]


def _count_endings(word_counts: dict[str, int]) -> Counter[str]:
    return Counter(sum_by_key((_get_ending(word), word_counts[word]) for word in word_counts))


class BigramModel:
    """The counts that `write_bigram_counts` wrote to `path`. It is empty if `path` is missing."""

    def __init__(self, path: Path) -> None:
        self.word_counts: dict[str, int] = {}
        self._neighbor_cells: dict[str, list[str]] = {}
        for line_number, line in enumerate(read_lines(path) if path.exists() else (), 1):
            word, word_count, *cells = f"{line}\t".split("\t")
            if len(cells) != 3 or not word_count.isdecimal():
                raise InputError(
                    f"{path}:{line_number}: expected a word, a count and two lists of neighbors"
                )
            self.word_counts[word], self._neighbor_cells[word] = int(word_count), cells
        self._total_count = sum(self.word_counts.values())
        self._get_neighbors = lru_cache(2**14)(self._parse_neighbors)
        self.score_context = lru_cache(2**17)(self._compute_context_score)

    @cached_property
    def _ending_counts(self) -> Counter[str]:
        return _count_endings(self.word_counts)

    def _parse_neighbors(self, word: str, side: int) -> tuple[dict[str, int], Counter[str]]:
        """Return the counts of the neighbors on `side` of `word`, and those of their endings."""
        fields = iter(self._neighbor_cells[word][side].split(" "))
        neighbor_counts = {
            neighbor: int(bigram_count)
            for neighbor, bigram_count in zip(fields, fields, strict=False)  # consecutive pairs
            if bigram_count.isdecimal()
        }
        return neighbor_counts, _count_endings(neighbor_counts)

    def _compute_context_score(self, word: str, side: int, neighbor: str) -> float:
        """Return log(P(neighbor | word) / P(neighbor)) for a `side` of `LEFT` or `RIGHT`.

        Witten-Bell smoothing interpolates it with the same ratio for the ending of `neighbor`,
        which covers unseen bigrams.
        """
        word_count, ending = self.word_counts.get(word), _get_ending(neighbor)
        if not (word_count and self._ending_counts[ending]):
            return 0.0
        neighbor_counts, ending_counts = self._get_neighbors(word, side)
        ending_probability = self._ending_counts[ending] / self._total_count
        ending_ratio = (ending_counts[ending] / ending_probability + _ENDING_PRIOR_COUNT) / (
            word_count + _ENDING_PRIOR_COUNT
        )
        neighbor_probability = self.word_counts.get(neighbor, 1) / self._total_count
        type_count = len(neighbor_counts) + 1
        return math.log(
            (neighbor_counts.get(neighbor, 0) / neighbor_probability + type_count * ending_ratio)
            / (word_count + type_count)
        )
