"""The retrieval of candidates from a translation memory, by a key that is fast to compute.

Normalizing every stored source would take far longer than reading the file. The key drops or merges
every character that normalization or a protected span could change, so equal sources have equal
keys. The few candidates are then compared properly.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from itertools import accumulate, islice

import numpy as np
from rapidfuzz import fuzz, process

from fairseq_syntax.mongolian.normalization import replace_latin_homoglyphs
from fairseq_syntax.mongolian.romanization import from_latin
from fairseq_syntax.text.grouping import group_by_key

_SEPARATOR = "\0"
_CHINESE_NUMERALS = "〇零一二三四五六七八九十百千万亿两"
_MAX_SPAN_KEY_LENGTH, _MIN_PIECE_LENGTH = 40, 4
_MAX_CANDIDATE_COUNT, _MIN_KEY_SIMILARITY = 20, 60


@cache
def _create_folding_table(is_chinese: bool) -> np.ndarray:
    """Return the code point that each one has in a key, or -1 to drop it."""
    table = np.full(0x110000, -1, np.int32)
    table[ord(_SEPARATOR)] = ord(_SEPARATOR)
    if is_chinese:
        table[0x3400:0xA000] = range(0x3400, 0xA000)
        table[list(map(ord, _CHINESE_NUMERALS))] = -1
        return table
    table[0x1820:0x1843] = range(0x1820, 0x1843)
    table[list(map(ord, from_latin("iyjwE")))] = -1
    merged_letters = [
        *((letter, letter) for letter in "абвгдежзиклмнопрстуфхцчшщъыьэюяөү"),
        *zip("ёйєѳї", "еиөөү", strict=True),
        *zip(from_latin("eqougd"), from_latin("avvvht"), strict=True),
    ]
    for letter, key_letter in merged_letters:
        table[[ord(letter), ord(letter.upper())]] = ord(key_letter)
    return table


def compute_keys(texts: Sequence[str], is_chinese: bool) -> list[str]:
    joined_text = _SEPARATOR.join(text.replace(_SEPARATOR, "") for text in texts)
    code_points = np.frombuffer(joined_text.encode("utf-32-le", "replace"), np.int32)
    folded = _create_folding_table(is_chinese)[code_points]
    keys = folded[folded >= 0].tobytes().decode("utf-32-le").split(_SEPARATOR)[: len(texts)]
    if not is_chinese:  # A Latin letter next to a Cyrillic one may be a homoglyph.
        is_cyrillic, is_latin = (
            code_points >> 8 == 4,
            (code_points | 32).astype(np.uint32) - 97 < 26,
        )
        is_mixed = (is_cyrillic[1:] & is_latin[:-1]) | (is_cyrillic[:-1] & is_latin[1:])
        ends = np.flatnonzero(code_points == ord(_SEPARATOR))
        for index in np.unique(np.searchsorted(ends, np.flatnonzero(is_mixed))).tolist():
            if (text := replace_latin_homoglyphs(texts[index])) != texts[index]:
                (keys[index],) = compute_keys([text], is_chinese)
    return keys


class MemoryIndex:
    """The indices of `sources`, in groups that have the same key."""

    def __init__(self, sources: Sequence[str], is_chinese: bool) -> None:
        self._is_chinese = is_chinese
        keys = compute_keys(sources, is_chinese)
        self.groups = group_by_key((key, index) for index, key in enumerate(keys))
        self._keys = list(self.groups)

    @cached_property
    def _key_text(self) -> tuple[str, list[int]]:
        """All keys as one string to search, and the offset at which each one ends."""
        return _SEPARATOR.join(self._keys), list(accumulate(len(key) + 1 for key in self._keys))

    def iter_keys(self, text: str, pieces: Sequence[str]) -> Iterator[str]:
        """Yield the stored keys that can equal `text`, which has `pieces` between its spans."""
        key, *piece_keys = compute_keys([text, *pieces], self._is_chinese)
        if key in self.groups:
            yield key
        # A span may have letters, as 3 сая has.
        longest_key = max(piece_keys, key=len)
        if len(pieces) > 1 and len(longest_key) >= _MIN_PIECE_LENGTH:
            yield from islice(self._search_pieces(piece_keys, longest_key), _MAX_CANDIDATE_COUNT)

    def _search_pieces(self, piece_keys: Sequence[str], longest_key: str) -> Iterator[str]:
        key_text, ends = self._key_text
        inner_pattern = "".join(
            f"(?>.{{0,{_MAX_SPAN_KEY_LENGTH}}}?{piece})" for piece in piece_keys[1:-1]
        )
        pattern = re.compile(
            f"{piece_keys[0]}{inner_pattern}.{{0,{_MAX_SPAN_KEY_LENGTH}}}{piece_keys[-1]}"
        )
        offset = 0
        while (offset := key_text.find(longest_key, offset)) >= 0:
            index = bisect_right(ends, offset)
            if pattern.fullmatch(self._keys[index]):
                yield self._keys[index]
            offset = ends[index]

    def find_similar_keys(self, text: str) -> list[str]:
        (key,) = compute_keys([text], self._is_chinese)
        matches = process.extract(
            key, self._keys, scorer=fuzz.ratio, limit=5, score_cutoff=_MIN_KEY_SIMILARITY
        )
        return [stored_key for stored_key, _, _ in matches]
