"""Restore the spelling of words whose homoglyphs were merged, for output that people read."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from fairseq_syntax.mongolian.homoglyphs import (
    WORD_PATTERN,
    find_most_frequent_spellings,
    merge_homoglyphs,
)
from fairseq_syntax.mongolian.joiners import VARIATION_SELECTORS
from fairseq_syntax.mongolian.romanization import from_latin

# A letter with its variation selector. The first tooth of a diphthong counts toward its i.
_LETTER_PATTERN = re.compile(
    f"(?:(?<=[{from_latin('aeqvouE')}])[{from_latin('yi')}][{VARIATION_SELECTORS}]?"
    f"(?={from_latin('i')}))?.[{VARIATION_SELECTORS}]*"
)
_FRONT_VOWEL_PATTERN = re.compile(f"[{from_latin('eou')}]")
_BACK_VOWEL_PATTERN = re.compile(f"[{from_latin('aqv')}]")
_CONTEXT_WIDTHS = ((6, 2), (4, 2), (3, 1), (2, 1), (1, 1), (1, 0), (0, 0))  # (left, right)

type _Context = tuple[bool, bool, str, str, str]


def _iter_contexts(merged_word: str, letters: list[str]) -> Iterator[_Context]:
    """Yield the contexts of the letter that follows the restored `letters`, widest first."""
    index, prefix = len(letters), "".join(letters)
    is_front = bool(_FRONT_VOWEL_PATTERN.search(prefix + merged_word))
    is_back = bool(_BACK_VOWEL_PATTERN.search(prefix))
    before, after = f"^{merged_word[:index]}", f"{merged_word[index + 1 :]}$"
    for left, right in _CONTEXT_WIDTHS:
        left_context = before[max(0, len(before) - left) :]
        yield is_front, is_back, left_context, merged_word[index], after[:right]


class SpellingRestorer:
    """A word gets its spelling in `spelled_words`, or else letters as in the most similar words."""

    def __init__(self, spelled_words: Iterable[str]) -> None:
        self._spellings = find_most_frequent_spellings(spelled_words)

    @cached_property
    def _letter_counts(self) -> dict[_Context, Counter[str]]:
        letter_counts: dict[_Context, Counter[str]] = defaultdict(Counter)
        for merged_word, word in self._spellings.items():
            letters = _LETTER_PATTERN.findall(word)
            for index, letter in enumerate(letters if len(letters) == len(merged_word) else ()):
                for context in _iter_contexts(merged_word, letters[:index]):
                    letter_counts[context][letter] += 1
        return letter_counts

    def _predict_letter(self, merged_word: str, letters: list[str]) -> str:
        for context in _iter_contexts(merged_word, letters):
            if counts := self._letter_counts.get(context):
                return counts.most_common(1)[0][0]
        return merged_word[len(letters)]

    def _restore_word(self, match: re.Match[str]) -> str:
        merged_word = match[0]
        if spelling := self._spellings.get(merged_word):
            return spelling
        letters: list[str] = []
        for _ in merged_word:
            letters.append(self._predict_letter(merged_word, letters))
        word = "".join(letters)
        return word if merge_homoglyphs(word) == merge_homoglyphs(merged_word) else merged_word

    def restore_text(self, text: str) -> str:
        return WORD_PATTERN.sub(self._restore_word, text) if self._spellings else text
