"""Cyrillic spelling rules for attaching a suffix to a stem. The rules are model-written.

A verb stem is the infinitive without its final х: хара for харах.
"""

import re
from functools import lru_cache

VOWELS = "аэиоуөүыяеёю"
_VOWEL, _CONSONANT = f"[{VOWELS}й]", f"[^{VOWELS}йьъ]"
_SONORANTS = "мнглбвр"  # the consonants that require an adjacent vowel
_HARMONIC_VOWELS = dict(zip("аяуюэүоёө", "ааааээооө", strict=True))
_FRONTING_TABLE = str.maketrans("ауя", "эүе")
_FINAL_LONG_VOWEL_PATTERN = re.compile(f"(?:{_VOWEL}{{2}}|[уүюы]|^{_CONSONANT}*{_VOWEL})$")
_ELIDABLE_VOWEL_PATTERN = re.compile(
    rf"(?:{_VOWEL}ь?[^{VOWELS}йьън]ь?|{_VOWEL}[{_SONORANTS}]ь?[^{VOWELS}йьъ{_SONORANTS}]"
    rf"|{_VOWEL}[сх][тч])(?P<vowel>[аэоө]|(?<=[жчш])и|и(?=г))({_CONSONANT})$"
)
_SIMPLE_CODA_PATTERN = re.compile(f"{_VOWEL}{_CONSONANT}ь?$")
_VALID_CODA_CLUSTER_PATTERN = re.compile(f"(?:[{_SONORANTS}]ь?[^{_SONORANTS}]|[сх][тч])$")
_FOREIGN_PATTERN = re.compile(
    f"[кфпщ]|^[рв]|^{_CONSONANT}{_CONSONANT}|{_CONSONANT}е|уэ"
    f"|[ао]{_CONSONANT}+э|о{_CONSONANT}+а(?!а)|[аэ]{_CONSONANT}+о"
)


def is_foreign(word: str) -> bool:
    """Return whether `word` has a non-native letter, cluster or vowel sequence, as кино does."""
    return bool(_FOREIGN_PATTERN.search(word))


@lru_cache(2**14)
def get_harmonic_vowel(word: str) -> str:
    """Return the suffix vowel that vowel harmony selects (а, э, о or ө): ном → о, сүү → э."""
    return next(filter(None, map(_HARMONIC_VOWELS.get, reversed(word))), "э")


def has_back_vowels(word: str) -> bool:
    return get_harmonic_vowel(word) in "ао"


def ends_in_long_vowel(word: str) -> bool:
    """Return whether `word` ends in a long vowel or a diphthong, as хороо and далай do."""
    return bool(_FINAL_LONG_VOWEL_PATTERN.search(word))


def harmonize_suffix(suffix: str, word: str) -> str:
    """Adapt `suffix`, which is in its а form, to the vowel harmony of `word`: тай, ном → той."""
    vowel = get_harmonic_vowel(word)
    if vowel == "а":
        return suffix
    suffix_head, blocking_vowel, suffix_tail = suffix.partition("у")  # у blocks rounding harmony
    suffix_head = suffix_head.replace("ай", "ой" if vowel == "о" else "эй").replace("а", vowel)
    if vowel == "о":
        return suffix_head.replace("я", "ё") + blocking_vowel + suffix_tail
    return (suffix_head + blocking_vowel + suffix_tail).translate(_FRONTING_TABLE)


def _get_epenthetic_vowel(stem: str) -> str:
    """Return the vowel to insert between `stem` and a consonant: и after багш, о after хот."""
    return "и" if stem[-1] in "жчш" else get_harmonic_vowel(stem)


def _elide_last_vowel(word: str) -> str:
    """Elide the last short vowel or ь of `word` before a suffix, where allowed: олон → олн."""
    if word[-1] in "аэоөиь":
        return word[:-1]
    if word.endswith(("чид", "стан", "стэн", "хтан", "хтэн", "гтан", "гтэн")):
        return word[:-2] + word[-1]
    match = _ELIDABLE_VOWEL_PATTERN.search(word)
    if not match or match[2] == "х":
        return word
    stem, coda = word[: match.start("vowel")], match[2]
    if stem[-1] == "г" and has_back_vowels(word) and coda not in "лр":
        return word  # the vowel marks the г as uvular
    can_elide = coda in _SONORANTS or _SIMPLE_CODA_PATTERN.search(stem) or stem[-1] + coda == "сд"
    return word[:-2] + word[-1] if can_elide else word


def attach_long_vowel_suffix(word: str, suffix: str, has_velar_nasal: bool = False) -> str:
    """Attach a `suffix` that starts with аа or уу: олон, аас → олноос.

    An epenthetic г follows a long vowel or a velar н, which is Traditional ng: сан → сангаас.
    """
    suffix = harmonize_suffix(suffix, word)
    if has_velar_nasal or ends_in_long_vowel(word):
        return f"{word}г{suffix}"
    if word[-1] in "ьи":
        return f"{word[:-1]}и{suffix[1:]}"
    return word + suffix[1:] if word[-1] in "яеё" else _elide_last_vowel(word) + suffix


def attach_i_suffix(word: str, consonant: str) -> str:
    """Attach ы or ий, and then `consonant` (н, г or none): ном → номын, гэр → гэрийг."""
    vowel = "ий" if not has_back_vowels(word) or word[-1] in "жчшгкьи" else "ы"
    return (word if word[-1] in "яеё" else _elide_last_vowel(word)) + vowel + consonant


def attach_unstable_n(word: str) -> str:
    """Attach the unstable н of attributes, genitives, datives and ablatives: морь → морин."""
    if word[-1] in VOWELS + "й":
        return word + "н"
    if word[-1] == "ь":
        return word[:-1] + "ин"
    return _elide_last_vowel(word) + _get_epenthetic_vowel(word) + "н"


def attach_dative(word: str, has_hard_final: bool) -> str:
    """Attach the dative д or т: ном → номд, гэр → гэрт.

    `has_hard_final` is true if the Traditional stem takes the form of the suffix with t.
    """
    final_letter = word.removesuffix("ь")[-1:]
    if (
        has_hard_final
        and final_letter in "грвскпф"
        and (final_letter != "с" or _SIMPLE_CODA_PATTERN.search(word))
    ):
        return word + ("д" if final_letter == "в" else "т")
    if final_letter in VOWELS + "й" + _SONORANTS or (word[-1] == "ь" and final_letter not in "дтх"):
        return word + "д"
    if word[-1] == "ь":
        return word[:-1] + "ид"
    stem = word if final_letter == "х" else _elide_last_vowel(word)
    return stem + _get_epenthetic_vowel(word) + "д"


def get_preconsonantal_stem(stem: str) -> str:
    """Return the form of the verb `stem` before a consonant: хара → хар, эхлэ → эхэл."""
    if ends_in_long_vowel(stem) or stem[-1] not in "аэоөи":
        return stem
    root, consonant = stem[:-1], stem[-2]
    has_simple_coda = _SIMPLE_CODA_PATTERN.search(root)
    if stem[-1] == "и" and consonant not in "жчш":
        return root + "ь" if consonant in _SONORANTS and has_simple_coda else stem
    if consonant in "нб" or (consonant == "г" and (has_back_vowels(stem) or not has_simple_coda)):
        return stem
    if has_simple_coda or _VALID_CODA_CLUSTER_PATTERN.search(root) or len(root) < 3:
        return root
    if consonant == "л" and root[-2] in _SONORANTS:
        return stem
    if root[-2] == "ь":
        return f"{root[:-2]}и{consonant}"
    return root[:-1] + _get_epenthetic_vowel(root[:-1]) + consonant


def get_nonpast_stem(stem: str) -> str:
    """Return the form of `stem` before на, which needs a vowel after a cluster: хар, but унши."""
    short_stem = get_preconsonantal_stem(stem)
    return short_stem if short_stem[-1] != "ь" and _SIMPLE_CODA_PATTERN.search(short_stem) else stem


def attach_converb(stem: str, has_hard_final: bool) -> str:
    """Attach the imperfective converb ж or ч: хара → харж, ава → авч.

    `has_hard_final` is true if the Traditional stem takes the form of the suffix with č.
    """
    short_stem = get_preconsonantal_stem(stem)
    final_letter = short_stem[-1]
    if final_letter in "вгр" and (has_hard_final or (final_letter == "р" and len(short_stem) > 4)):
        return short_stem + "ч"
    return (short_stem if final_letter in _SONORANTS + "ь" else stem) + "ж"


def attach_voluntative(stem: str) -> str:
    """Attach the voluntative я, е or ё, with ъ or ь after a consonant: ява → явъя, ирэ → ирье."""
    short_stem = get_preconsonantal_stem(stem)
    if short_stem[-1] not in VOWELS + "йь":
        short_stem += "ъ" if has_back_vowels(stem) else "ь"
    return short_stem + harmonize_suffix("я", stem)
