"""A raw parallel corpus, and a normalized copy on disk that can be iterated repeatedly."""

from array import array
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from hashlib import blake2b
from itertools import chain, islice, tee
from pathlib import Path

import numpy as np

from fairseq_syntax.errors import InputError
from fairseq_syntax.io.ccmt import read_parallel_segments
from fairseq_syntax.io.file_types import CATALOG_FORMAT_BY_SUFFIX
from fairseq_syntax.io.reading import SAMPLE_LINE_COUNT, UTF_8, estimate_line_count, get_file_suffix
from fairseq_syntax.mongolian import normalization
from fairseq_syntax.mongolian.homoglyphs import merge_homoglyphs
from fairseq_syntax.mongolian.menksoft import menksoft_to_unicode
from fairseq_syntax.preprocessing.cleaning import detect_pair_defect, mark_corpus_level_defects
from fairseq_syntax.runtime.processes import map_batches
from fairseq_syntax.runtime.progress import create_progress_bar, is_terminal
from fairseq_syntax.tables.sentence_pairs import read_sentence_pairs
from fairseq_syntax.text import chinese
from fairseq_syntax.text.scripts import check_language, find_common_scripts, is_swapped_pair

PAIRS_PER_BATCH = 5000

ScriptConverter = Callable[[Iterable[str]], Iterator[str]]
"""A function that converts each line to one fixed Mongolian script."""


@dataclass(frozen=True)
class Corpus:
    """Two line-aligned files or, if `source` equals `target`, a table with one pair per row."""

    source: Path
    target: Path
    encodings: tuple[str, str] = UTF_8, UTF_8
    allows_decode_errors: bool = False
    """Whether rare undecodable lines are tolerated. They are in training data, which drops them."""

    def iter_numbered_pairs(self, is_quiet: bool = True) -> Iterator[tuple[int, str, str]]:
        """Yield (line number, source, target). Unless `is_quiet`, log skipped header rows."""
        if self.source == self.target:
            return read_sentence_pairs(
                self.source, self.encodings[0], is_quiet, self.allows_decode_errors
            )
        return self._iter_file_pairs()

    def _iter_file_pairs(self) -> Iterator[tuple[int, str, str]]:
        """Yield the numbered pairs of the two files, omitting trailing blank lines."""
        files = list(zip((self.source, self.target), self.encodings, strict=True))
        next_line_number = 1
        for line_number, (source, target) in enumerate(
            read_parallel_segments(files, self.allows_decode_errors), 1
        ):
            if source.strip() or target.strip():
                for blank_line_number in range(next_line_number, line_number):
                    yield blank_line_number, "", ""
                yield line_number, source, target
                next_line_number = line_number + 1

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return ((source, target) for _, source, target in self.iter_numbered_pairs())

    def get_line_number(self, pair_index: int) -> int:
        return next(islice(self.iter_numbered_pairs(), pair_index, None))[0]


def _normalize_batch(batch: list[tuple[str, tuple[str, str]]]) -> list[tuple[str, str, int]]:
    """Map each (script-converted source, raw pair) to (source, target, defect code)."""
    return [
        (
            normalization.normalize_text(converted_source),
            chinese.normalize_text(raw_target),
            detect_pair_defect(raw_source, raw_target),
        )
        for converted_source, (raw_source, raw_target) in batch
    ]


def _hash_text(text: str) -> bytes:
    return blake2b(text.encode(), digest_size=8).digest()


def _iter_lines(path: Path) -> Iterator[str]:
    with open(path, encoding="utf-8") as stream:
        yield from (line[:-1] for line in stream)


class NormalizedCorpus:
    """A corpus whose normalized text is in temporary files, with per-pair statistics in memory."""

    def __init__(
        self,
        raw_corpus: Corpus,
        temporary_prefix: Path,
        worker_count: int = 1,
        convert_script: ScriptConverter | None = None,
    ) -> None:
        self.raw_corpus = raw_corpus
        self._source_path = temporary_prefix.with_suffix(".source")
        self._target_path = temporary_prefix.with_suffix(".target")
        self.swapped_pair_count = 0
        """The number of pairs whose source and target were in the wrong order."""
        raw_pairs, lookahead_pairs = tee(self._read_oriented_pairs())
        sources = (source for source, _ in lookahead_pairs)
        normalized_pairs = map_batches(
            _normalize_batch,
            zip(convert_script(sources) if convert_script else sources, raw_pairs, strict=True),
            PAIRS_PER_BATCH,
            worker_count,
        )
        source_hashes, pair_hashes = array("Q"), array("Q")
        defects, lengths = array("B"), array("i")
        with (
            open(self._source_path, "w", encoding="utf-8") as source_file,
            open(self._target_path, "w", encoding="utf-8") as target_file,
        ):
            should_count_lines = is_terminal() and get_file_suffix(raw_corpus.source) not in {
                ".xlsx",
                *CATALOG_FORMAT_BY_SUFFIX,
            }
            line_count = estimate_line_count(raw_corpus.source) if should_count_lines else None
            for source, target, defect in create_progress_bar(
                f"reading {raw_corpus.source.name}", line_count, "pairs", normalized_pairs
            ):
                source_file.write(source + "\n")
                target_file.write(target + "\n")
                source_hashes.frombytes(_hash_text(merge_homoglyphs(source).replace(" ", "")))
                pair_hashes.frombytes(_hash_text(f"{source}\n{target}"))
                defects.append(defect)
                lengths.extend((len(source), len(target)))
        if not any(self.iter_sources()):
            raise InputError(f"{raw_corpus.source} is empty")
        self.source_hashes = np.asarray(source_hashes)
        """The hash of each source, ignoring spaces and the choice of homoglyphs."""
        self.lengths = np.asarray(lengths).reshape(-1, 2)
        """The source and target lengths in characters, as [pairs, 2]."""
        self.nonempty_mask = self.lengths.min(1) > 0
        """True for the pairs with text on both sides."""
        self.defects = np.array(defects)
        """The defect code of each pair: an index into `DEFECT_DESCRIPTIONS`, or 0 for none."""
        mark_corpus_level_defects(
            self.defects, self.lengths, np.asarray(pair_hashes), self.nonempty_mask
        )

    def _read_oriented_pairs(self) -> Iterator[tuple[str, str]]:
        """Check the language of each side, and return the raw pairs with the Mongolian first."""
        rows = (
            (line_number, menksoft_to_unicode(source), target)
            for line_number, source, target in self.raw_corpus.iter_numbered_pairs(is_quiet=False)
        )
        sample_rows = list(islice(rows, SAMPLE_LINE_COUNT))
        check_language(
            ((line_number, source) for line_number, source, _ in sample_rows),
            str(self.raw_corpus.source),
            {"Mongolian"},
        )
        check_language(
            ((line_number, target) for line_number, _, target in sample_rows),
            str(self.raw_corpus.target),
            {"Chinese"},
        )
        return (self._orient_pair(source, target) for _, source, target in chain(sample_rows, rows))

    def _orient_pair(self, source: str, target: str) -> tuple[str, str]:
        if is_swapped_pair(source, target):
            self.swapped_pair_count += 1
            return target, source
        return source, target

    def __len__(self) -> int:
        return len(self.nonempty_mask)

    def iter_sources(self) -> Iterator[str]:
        return _iter_lines(self._source_path)

    def iter_targets(self) -> Iterator[str]:
        return _iter_lines(self._target_path)

    def detect_scripts(self) -> set[str]:
        """Return the Mongolian scripts that are common in an evenly spaced sample of sources."""
        sample_lines = islice(self.iter_sources(), 0, None, max(1, len(self) // SAMPLE_LINE_COUNT))
        return find_common_scripts((line, 1) for line in sample_lines)
