"""Extract word pairs, and the word sequences for the bigram model, from running text."""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from rapidfuzz.distance import Indel, Levenshtein

from fairseq_syntax.conversion import line_tokenizer
from fairseq_syntax.conversion.bigram_model import BOUNDARY_TOKEN
from fairseq_syntax.errors import InputError
from fairseq_syntax.io.parallel_text import read_parallel_lines
from fairseq_syntax.io.reading import SAMPLE_LINE_COUNT, find_file_variant
from fairseq_syntax.mongolian.lexicon import LexiconEntry
from fairseq_syntax.mongolian.menksoft import menksoft_to_unicode
from fairseq_syntax.mongolian.romanization import from_latin
from fairseq_syntax.mongolian.words import MAX_WORD_LENGTH
from fairseq_syntax.runtime.progress import create_progress_bar
from fairseq_syntax.text.scripts import CYRILLIC, TRADITIONAL, detect_main_script

logger = logging.getLogger(__name__)

# Maps the consonants of both scripts to phonetic classes. The consonants g, y and n have no class,
# since Cyrillic spelling often omits them.
_CONSONANT_CLASSES = str.maketrans(
    "бвпфдтжзцчщсшхклмр" + from_latin("bwpfdtjzCcsxhkKlmr"),
    "bbbbttcccccsshhlmr" + "bbbbttccccsshhhlmr",
)
_UNCLASSIFIED_PATTERN = re.compile("[^a-z]")
_MIN_KEY_SIMILARITY = 0.5
_MIN_ALIGNED_FRACTION = 0.5
_ISOLATED_SELECTOR_PATTERN = re.compile(r" [\u180b-\u180f]+(?=\s|$)")


@lru_cache(2**17)
def _parse_word(raw_token: str) -> str:
    """Return the word in `raw_token`, or `BOUNDARY_TOKEN` if it has none or it is too long."""
    word = line_tokenizer.parse_token(raw_token).word
    return word if word and len(word) <= MAX_WORD_LENGTH else BOUNDARY_TOKEN


def extract_words(line: str, script: str) -> list[str]:
    """Return the `script` words of `line`, with `BOUNDARY_TOKEN` for other text between them."""
    gaps, raw_tokens = line_tokenizer.TokenizedLine.from_text(
        _ISOLATED_SELECTOR_PATTERN.sub("", menksoft_to_unicode(line)), script
    )
    words: list[str] = []
    for gap, raw_token in zip(gaps, raw_tokens, strict=False):
        if words and not gap.isspace():
            words.append(BOUNDARY_TOKEN)
        words.append(_parse_word(raw_token))
    return words


@lru_cache(2**17)
def _get_phonetic_key(word: str) -> str:
    """Return the consonant classes of `word`, which are comparable across the two scripts."""
    return _UNCLASSIFIED_PATTERN.sub("", word.translate(_CONSONANT_CLASSES))


@lru_cache(2**17)
def _are_phonetically_similar(cyrillic: str, traditional: str) -> bool:
    cyrillic_key, traditional_key = _get_phonetic_key(cyrillic), _get_phonetic_key(traditional)
    return (
        len(cyrillic_key + traditional_key) <= 2
        or Indel.normalized_similarity(cyrillic_key, traditional_key) >= _MIN_KEY_SIMILARITY
    )


def align_words(cyrillic_line: list[str], traditional_line: list[str]) -> list[tuple[str, str]]:
    """Return the (Cyrillic, Traditional) word pairs of one line, from its words in both scripts.

    Words are paired by position if all such pairs are phonetically similar, and otherwise by a
    Levenshtein alignment of their phonetic keys. The result is empty if less than
    `_MIN_ALIGNED_FRACTION` of the longer side is aligned.
    """
    cyrillic_words, traditional_words = (
        [word for word in line if word != BOUNDARY_TOKEN]
        for line in (cyrillic_line, traditional_line)
    )
    has_equal_lengths = len(cyrillic_words) == len(traditional_words)
    pairs = list(zip(cyrillic_words, traditional_words, strict=False))
    if not (has_equal_lengths and all(_are_phonetically_similar(*pair) for pair in pairs)):
        pairs = [
            (cyrillic, traditional)
            for opcode in Levenshtein.opcodes(
                list(map(_get_phonetic_key, cyrillic_words)),
                list(map(_get_phonetic_key, traditional_words)),
            )
            if opcode.tag == "equal" or (opcode.tag == "replace" and has_equal_lengths)
            for cyrillic, traditional in zip(
                cyrillic_words[opcode.src_start : opcode.src_end],
                traditional_words[opcode.dest_start :],
                strict=False,
            )
            if _get_phonetic_key(cyrillic) and _are_phonetically_similar(cyrillic, traditional)
        ]
    word_count = max(len(cyrillic_words), len(traditional_words))
    return pairs if len(pairs) >= _MIN_ALIGNED_FRACTION * word_count else []


class SentenceCorpus:
    """The word sequences and aligned word pairs of PREFIX.cyrillic and PREFIX.traditional.

    One file of a prefix may be missing, in which case the prefix contributes no word pairs.
    """

    def __init__(self, prefixes: Sequence[str], encoding: str | None) -> None:
        self.lines_by_script: dict[str, list[list[str]]] = {CYRILLIC: [], TRADITIONAL: []}
        self._pair_counts: Counter[tuple[str, str]] = Counter()
        for prefix in prefixes:
            self._read_files(prefix, encoding)

    def _read_files(self, prefix: str, encoding: str | None) -> None:
        paths = {
            script: path
            for script in self.lines_by_script
            if (path := find_file_variant(Path(f"{prefix}.{script}"))).exists()
        }
        if not paths:
            raise InputError(f"neither {prefix}.{CYRILLIC} nor {prefix}.{TRADITIONAL} exists")
        rows = list(read_parallel_lines([(path, encoding) for path in paths.values()]))
        new_lines = {}
        for column, (script, path) in enumerate(paths.items()):
            sample_text = "".join(row[column] for row in rows[:SAMPLE_LINE_COUNT])
            if detect_main_script(menksoft_to_unicode(sample_text)) != script:
                raise InputError(f"{path} is not in {script.title()} script")
            new_lines[script] = [
                extract_words(row[column], script)
                for row in create_progress_bar(f"reading {path.name}", len(rows), "lines", rows)
            ]
            self.lines_by_script[script] += new_lines[script]
        if len(paths) == 2:
            self._count_word_pairs(new_lines[CYRILLIC], new_lines[TRADITIONAL], paths[CYRILLIC])

    def _count_word_pairs(
        self, cyrillic_lines: list[list[str]], traditional_lines: list[list[str]], path: Path
    ) -> None:
        """Count the aligned word pairs. Raise `InputError` if most lines cannot be aligned."""
        unaligned_line_numbers = []
        for line_number, line_pair in create_progress_bar(
            "matching words",
            len(cyrillic_lines),
            "lines",
            enumerate(zip(cyrillic_lines, traditional_lines, strict=True), 1),
        ):
            if word_pairs := align_words(*line_pair):
                self._pair_counts.update(word_pairs)
            elif any(line_pair):
                unaligned_line_numbers.append(line_number)
        if 2 * len(unaligned_line_numbers) > len(cyrillic_lines):
            raise InputError(
                f"{path}:{unaligned_line_numbers[0]}: the two files' lines are not the same text"
            )
        if unaligned_line_numbers:
            logger.info(
                "%s: %d lines cannot be aligned and yield no word pairs; the first is line %d",
                path,
                len(unaligned_line_numbers),
                unaligned_line_numbers[0],
            )

    def iter_entries(self) -> Iterator[LexiconEntry]:
        return (LexiconEntry(*pair, pair_count) for pair, pair_count in self._pair_counts.items())
