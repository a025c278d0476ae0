"""Merging of homoglyphs: one canonical spelling for Traditional words that render identically.

Typists choose letters by glyph shape, so one word has many encodings. Trained models depend on the
output of these rules: change them only together with the directory format version.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache

from fairseq_syntax.mongolian.joiners import MVS, VARIATION_SELECTORS
from fairseq_syntax.mongolian.romanization import from_latin
from fairseq_syntax.text.scripts import TRADITIONAL_LETTERS

WORD_PATTERN = re.compile(
    f"[{TRADITIONAL_LETTERS}][{TRADITIONAL_LETTERS}{VARIATION_SELECTORS}{MVS}]*"
)


def _compile_rule(pattern: str, replacement: str) -> tuple[re.Pattern[str], str]:
    """Convert a romanized `pattern` and `replacement` to a rule on Traditional characters."""
    traditional_pattern = re.sub("[a-zE_]", lambda match: from_latin(match[0]), pattern)
    return re.compile(traditional_pattern), from_latin(replacement)


_MERGE_RULES = [
    (re.compile(f"[{VARIATION_SELECTORS}]"), ""),
    _compile_rule("q", "v"),  # o and u: nqm → nvm
    _compile_rule("o", "u"),  # ö and ü: ol → ul
    _compile_rule("(?<=[aevuE])[yi](?=i)", ""),  # diphthong spellings: sayin, saiin → sain
    _compile_rule("(?<=[aevuE])y$", "i"),  # cay → cai
    _compile_rule("g(?=[eiuE])", "h"),  # g and h share a glyph before front vowels: ger → her
    _compile_rule("d(?=[aeivuE])", "t"),  # dala → tala
    _compile_rule("(?<=[^aeivuE])w(?![aeivuE_])", "E"),  # mwtr → mEtr
    # Vowel harmony is visible only at the start of a word and after h.
    _compile_rule("(?<=[^h])e", "a"),  # irebe → iraba
    _compile_rule("(?<=[^h])(?<!^[^aeivuE])u", "v"),  # usu → usv
    # In a detached suffix, vowel harmony is not visible at all.
    _compile_rule("^u(?=[ndv]?$)|(?<=^t)u(?=r?$|ni$)", "v"),  # un → vn
    _compile_rule("^e(?=ca$)", "a"),  # ece → aca
    _compile_rule("^j(?=in?$)", "y"),  # jin → yin
]


@lru_cache(2**17)
def _merge_word(word: str) -> str:
    for pattern, replacement in _MERGE_RULES:
        word = pattern.sub(replacement, word)
    return word


def merge_homoglyphs(text: str) -> str:
    return WORD_PATTERN.sub(lambda match: _merge_word(match[0]), text)


def find_most_frequent_spellings(lines: Iterable[str]) -> dict[str, str]:
    """Map the merged form of each word in `lines` to its most frequent original spelling."""
    word_counts = Counter(word for line in lines for word in WORD_PATTERN.findall(line))
    return {_merge_word(word): word for word, _ in reversed(word_counts.most_common())}


def restore_spellings(text: str, spellings: Mapping[str, str]) -> str:
    """Replace each merged word of `text` by its entry in `spellings`, for display."""
    return WORD_PATTERN.sub(lambda match: spellings.get(match[0], match[0]), text)
