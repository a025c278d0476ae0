"""A glossary, and the lookup of its terms in a text."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from fairseq_syntax.errors import InputError
from fairseq_syntax.mongolian import normalization
from fairseq_syntax.mongolian.homoglyphs import merge_homoglyphs
from fairseq_syntax.mongolian.joiners import MVS
from fairseq_syntax.mongolian.menksoft import menksoft_to_unicode
from fairseq_syntax.mongolian.morphology.stemming import (
    find_stem_splits,
    generate_stem_variants,
    is_inflection,
)
from fairseq_syntax.tables.sentence_pairs import read_sentence_pairs
from fairseq_syntax.text import chinese
from fairseq_syntax.text.scripts import (
    detect_first_script,
    detect_main_script,
    is_swapped_pair,
)
from fairseq_syntax.translation.direction import Direction

Terms = Mapping[str, str] | str | os.PathLike[str]
"""A mapping from terms to their translations, or the path of a table of Mongolian and Chinese."""


class TermOccurrence(NamedTuple):
    source: str
    target: str
    position: float
    """The term's relative position in the source, from 0 to 1."""


def split_key_units(text: str, is_chinese: bool) -> tuple[str, ...]:
    """Return the characters of Chinese, or the words of Mongolian with homoglyphs merged."""
    if is_chinese:
        return tuple(chinese.normalize_text(text).casefold())
    return tuple(merge_homoglyphs(normalization.normalize_text(text)).replace(MVS, "").split())


class TermIndex:
    """A lookup of terms by their units. The last word of a Mongolian term may be inflected."""

    def __init__(self, keys: Iterable[tuple[str, ...]], is_chinese: bool) -> None:
        self._keys, self._is_chinese = set(keys), is_chinese
        self._max_length = max(map(len, self._keys), default=0)
        self._words_by_stem: dict[str, set[str]] = {}
        for key in self._keys:
            for stem in generate_stem_variants(key[-1]):
                self._words_by_stem.setdefault(stem, set()).add(key[-1])

    def _list_base_forms(self, word: str) -> list[str]:
        splits = find_stem_splits(word, self._words_by_stem, 1)
        stems = (stem for stem, ending in splits if is_inflection(ending))
        return [word, *(base for stem in stems for base in sorted(self._words_by_stem[stem]))]

    def iter_matches(self, text: str) -> Iterator[tuple[tuple[str, ...], float]]:
        """Yield the key and the relative position of each term in `text`. The longest term wins."""
        units, start = split_key_units(text, self._is_chinese), 0
        base_forms = list(map(self._list_base_forms, units))
        while start < len(units):
            keys = (
                (*units[start : end - 1], last_unit)
                for end in range(min(len(units), start + self._max_length), start, -1)
                for last_unit in base_forms[end - 1]
            )
            if key := next((key for key in keys if key in self._keys), ()):
                yield key, start / max(1, len(units) - len(key))
            start += max(1, len(key))


def _read_rows(terms: Terms, target_script: str) -> Iterator[tuple[str, str, str]]:
    """Yield (location, Mongolian, Chinese). A mapping may have either language as its keys."""
    if isinstance(terms, Mapping):
        for pair in terms.items():
            mongolian_term, chinese_term = pair[::-1] if is_swapped_pair(*pair) else pair
            yield "the glossary", mongolian_term, chinese_term
    else:
        rows = read_sentence_pairs(Path(terms), None, False, target_script=target_script)
        for line_number, mongolian_term, chinese_term in rows:
            yield f"{terms}:{line_number}", mongolian_term, chinese_term


class Glossary:
    def __init__(
        self,
        terms: Terms,
        direction: Direction,
        convert_terms: Callable[[list[str]], list[str]] = list,
    ) -> None:
        """`convert_terms` returns Mongolian terms in the script that the model reads."""
        rows = list(_read_rows(terms, direction.target_script))
        is_chinese_source = not direction.has_chinese_target
        mongolian_terms = convert_terms([menksoft_to_unicode(term).strip() for _, term, _ in rows])
        self._pairs: dict[tuple[str, ...], tuple[str, str]] = {}
        for (location, _, chinese_term), mongolian_term in zip(rows, mongolian_terms, strict=True):
            chinese_term = chinese.normalize_text(chinese_term)
            if not (detect_first_script(mongolian_term) and chinese_term):
                raise InputError(f"{location}: expected a Mongolian term and its translation")
            source, target = mongolian_term, chinese_term
            if is_chinese_source:
                source, target = target, source
                if detect_main_script(target) != direction.target_script:
                    raise InputError(
                        f"{location}: {target} is not in {direction.target_script.title()} "
                        "script, which the model writes; `convert` can convert the glossary"
                    )
            key = split_key_units(source, is_chinese_source)
            _, first_target = self._pairs.setdefault(key, (source, target))
            target_keys = {
                split_key_units(t, not is_chinese_source) for t in (first_target, target)
            }
            if len(target_keys) > 1:
                raise InputError(f"{location}: {source} is already {first_target}")
        self._index = TermIndex(self._pairs, is_chinese_source)

    def find_terms(self, text: str) -> list[TermOccurrence]:
        matches = self._index.iter_matches(text)
        return [TermOccurrence(*self._pairs[key], position) for key, position in matches]
