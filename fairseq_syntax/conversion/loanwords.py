"""Letter-by-letter transliteration of foreign names and terms that are not in the lexicon."""

import re

from fairseq_syntax.conversion.acronyms import TRADITIONAL_BY_CYRILLIC_LETTER
from fairseq_syntax.mongolian.diphthongs import simplify_diphthongs
from fairseq_syntax.mongolian.joiners import NNBSP
from fairseq_syntax.mongolian.morphology import cyrillic
from fairseq_syntax.mongolian.morphology.inflection import SuffixChain, inflect_pair
from fairseq_syntax.mongolian.romanization import from_latin, to_latin

# Romanized letters and sequences that do not occur in native words.
_FOREIGN_TRADITIONAL_PATTERN = re.compile(
    "[EfkKpCzRLZQH]|w(?!_?a)|^[wr]|t'|^d'|^[^aeiqvoun][^aeiqvou'\"`]|[tcj]$"
)

# A foreign root with a native verb suffix or long vowel is left to the transliteration model.
_DERIVED_CYRILLIC_PATTERN = re.compile(
    "аа|ээ|[лжчд]уул|гүй|.{3}([лжчд][аэоөи](х|[лн]т?|гч)|лз[аэоө]х|[лж](с[аэоө]н|д[аэоө]г|ж))$"
)
_DERIVED_TRADITIONAL_PATTERN = re.compile(
    "(h[vu]|gs[ae]n|d[ae]g|[jc][vu]|j[ae]i|l[ae]l|lt[ae]|gci)$|[av]g[av]"
)

_LATIN_BY_CYRILLIC = {
    letter: to_latin(traditional) for letter, traditional in TRADITIONAL_BY_CYRILLIC_LETTER.items()
} | {"й": "i", "ь": "i", "ъ": "", "ы": "ii"}
_POSITIONAL_FORM_RULES = [("n(?=[gk])", "N"), ("^d", "d'"), ("(?<=.)t(?=.)", "t'")]
_CYRILLIC_BY_LATIN = {
    latin: letter for letter, latin in _LATIN_BY_CYRILLIC.items() if letter not in "йьъыщ"
} | {"N": "н", "K": "к", "H": "х", "R": "ж", "L": "лх", "Z": "ж", "Q": "ч", "yE": "е", "ye": "е"}
_LATIN_LETTER_PATTERN = re.compile("y[aeqvE]|[a-zA-Z]")
# E and w are homoglyphs, so the intended letter is inferred from the adjacent vowels.
_HOMOGLYPH_RULES = [
    ("(?<![aeiqvouE])(?<!^)w(?![aeiqvouEw])", "E"),
    ("^E(?=[aiqE])|(?<=[aiqv])E(?=[aiq])", "w"),
]

# Longest chains first. A bare dative is omitted: д or т after a consonant is usually in the stem.
_SUFFIX_CHAINS: list[SuffixChain] = [
    *(("nvgvd", case) for case in ("yin", "yi", "aca", "tai", "dv")),
    *((name,) for name in ("nvgvd", "aca", "bar", "tai", "yin", "yi")),
]
_FINAL_LETTERS_BY_SUFFIX = {
    "yin": "нйы",
    "yi": "г",
    "aca": "с",
    "bar": "р",
    "tai": "й",
    "dv": "дт",
    "nvgvd": "д",
}
_MIN_STEM_LENGTH, _MIN_DATIVE_STEM_LENGTH = 3, 6


def _transliterate_stem(cyrillic_stem: str) -> str:
    """Spell `cyrillic_stem` letter by letter in Traditional script: банк → baNk."""
    latin = "".join(_LATIN_BY_CYRILLIC[letter] for letter in cyrillic_stem)
    for pattern, replacement in _POSITIONAL_FORM_RULES:
        latin = re.sub(pattern, replacement, latin)
    return from_latin(latin)


def _split_loanword(word: str) -> tuple[str, SuffixChain]:
    """Split a Cyrillic loanword into its stem and suffix chain: банкаар → банк, (bar,)."""
    min_suffix_length = 1 if word.endswith(("йн", "ы")) else 2
    stem_lengths = range(max(_MIN_STEM_LENGTH, len(word) - 8), len(word) - min_suffix_length + 1)
    for chain in _SUFFIX_CHAINS:
        if word[-1] in _FINAL_LETTERS_BY_SUFFIX[chain[-1]]:
            for stem in (word[:stem_length] for stem_length in stem_lengths):
                pair = stem, _transliterate_stem(stem)
                if inflect_pair(pair, chain, is_loanword=True)[0] == word:
                    return stem, chain
    if len(word) > _MIN_DATIVE_STEM_LENGTH and word[-1] == "д" and word[-2] in cyrillic.VOWELS:
        return word[:-1], ("dv",)
    return word, ()


def loanword_to_traditional(word: str) -> str | None:
    """Transliterate a Cyrillic loanword: банкаар → baNk-iyar. Return None for any other `word`."""
    if not (cyrillic.is_foreign(word) and _LATIN_BY_CYRILLIC.keys() >= set(word)):
        return None
    stem, chain = _split_loanword(word)
    if not cyrillic.is_foreign(stem) or _DERIVED_CYRILLIC_PATTERN.search(stem):
        return None
    return inflect_pair((stem, _transliterate_stem(stem)), chain, is_loanword=True)[1]


def loanword_to_cyrillic(base_word: str, chain: SuffixChain) -> str | None:
    """Transliterate the Traditional `base_word` and attach `chain`: baNk, (bar,) → банкаар.

    Return None unless `base_word` appears to be a loanword.
    """
    latin = to_latin(simplify_diphthongs(base_word))
    if (
        NNBSP in base_word
        or "{" in latin
        or not _FOREIGN_TRADITIONAL_PATTERN.search(latin)
        or _DERIVED_TRADITIONAL_PATTERN.search(latin)
    ):
        return None
    latin = re.sub("[^a-zA-Z]", "", latin)
    for pattern, replacement in _HOMOGLYPH_RULES:
        latin = re.sub(pattern, replacement, latin)
    stem = "".join(
        _CYRILLIC_BY_LATIN.get(letter, "й") for letter in _LATIN_LETTER_PATTERN.findall(latin)
    )
    stem = re.sub(f"(?<=[{cyrillic.VOWELS}])и|^и(?=о)", "й", stem).replace("ие", "ье")
    return inflect_pair((stem, base_word), chain, is_loanword=True)[0]
