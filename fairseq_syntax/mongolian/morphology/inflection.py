"""Regular inflection of a word in both scripts at once. The rules are model-written.

Traditional examples are romanized: - is NNBSP and _ is MVS.
"""

import re
from collections.abc import Callable, Iterable
from functools import cache
from itertools import product

from fairseq_syntax.mongolian.joiners import MVS, NNBSP, VARIATION_SELECTORS
from fairseq_syntax.mongolian.morphology import cyrillic
from fairseq_syntax.mongolian.morphology.cyrillic import (
    attach_i_suffix,
    attach_long_vowel_suffix,
    ends_in_long_vowel,
    get_preconsonantal_stem,
    harmonize_suffix,
)
from fairseq_syntax.mongolian.morphology.suffixes import get_suffix_names
from fairseq_syntax.mongolian.romanization import from_latin, to_latin

SpellingPair = tuple[str, str]
"""The (Cyrillic, Traditional) spellings of a word."""

SuffixChain = tuple[str, ...]
"""A sequence of suffix names. A name is the romanized Traditional form after a back vowel."""

_RULE_CONTEXT_LENGTH = 50  # more letters than any real word has
_VOWELS = from_latin("aeiqvouE")
_HARD_CONSONANTS = from_latin("bgrsdtkKpfxczC")  # after these, suffix-initial d and j are t and č
_LETTER_N, _LETTER_NG = map(from_latin, "nN")
_FRONTING_TABLE = str.maketrans(from_latin("av"), from_latin("eu"))
_LAST_VOWEL_PATTERN = re.compile(f".*([{from_latin('aeqvou')}])")
_INFINITIVE_PATTERN = re.compile(f"(?<=..){from_latin('h')}[{from_latin('vu')}]$")


def has_back_vowels(traditional_word: str) -> bool:
    """Return whether the last non-neutral vowel is a back vowel, as in nqm but not in ger."""
    match = _LAST_VOWEL_PATTERN.match(traditional_word)
    return match is not None and match[1] in from_latin("aqv")


@cache
def _get_harmonic_form(romanized_suffix: str, is_back: bool) -> str:
    """Return the Traditional back-vowel or front-vowel form of a suffix: aca or ece."""
    suffix = from_latin(romanized_suffix)
    if is_back:
        return suffix
    return suffix.translate(_FRONTING_TABLE).replace(from_latin("g_e"), from_latin("ge"))


def _get_final_letter(traditional_word: str) -> str:
    return traditional_word.rstrip(VARIATION_SELECTORS)[-1:]


# Nouns

_POSTCONSONANTAL_FORMS = {"yin": "vn", "yi": "i", "bar": "iyar", "ban": "iyan", "nvgvd": "vd"}
_CASE_NAMES = {"yin", "yi", "dv", "aca", "bar", "ban", "tai"}
_BACKING_TABLE = str.maketrans("eu", "av")
_FINAL_GLIDE_PATTERN = re.compile(f"(?<=[{_VOWELS}]){from_latin('y')}$")  # cay is cai
_GENITIVE_SUFFIXES = tuple(from_latin(f"-{suffix}") for suffix in ("yin", "vn", "un", "v", "u"))
_LONG_VOWEL_SUFFIXES = {"aca": "аас", "bar": "аар", "ban": "аа", "nvgvd": "ууд", "gad": "аад"}
_CONSONANT_INITIAL_SUFFIXES = {
    "tai": "тай",
    "ugei": "гүй",
    "hi": "х",
    "hin": "хан",
    "lvg_a": " лугаа",
    "ni": " нь",
}


def _decline_traditional(word: str, suffix_name: str) -> str:
    """Attach a detached suffix, or the unstable n, to a Traditional noun: nqm, yin → nqm-vn."""
    if suffix_name == "n":
        return re.sub(f"{MVS}(?=.$)", "", word) + _LETTER_N
    return word + NNBSP + _select_named_allomorph(word, suffix_name)


def _select_named_allomorph(word: str, suffix_name: str) -> str:
    final_letter, suffix = _get_final_letter(word), suffix_name
    if suffix_name == "yin" and final_letter == _LETTER_N:
        suffix = "v"
    elif suffix_name == "dv" and final_letter in _HARD_CONSONANTS:
        suffix = "tv"
    elif final_letter not in _VOWELS:
        suffix = _POSTCONSONANTAL_FORMS.get(suffix_name, suffix_name)
    return _get_harmonic_form(suffix, has_back_vowels(word))


def select_allomorph(word: str, suffix: str) -> str:
    """Return the form of the detached `suffix` that the Traditional `word` takes: ger, vn → un."""
    names, romanized_suffix = get_suffix_names(suffix), to_latin(suffix)
    word = _FINAL_GLIDE_PATTERN.sub(from_latin("i"), word)
    if len(names) == 1 and names[0] in _CASE_NAMES and not romanized_suffix.endswith(("vr", "ur")):
        return _select_named_allomorph(word, names[0])
    back_form = romanized_suffix.translate(_BACKING_TABLE)
    if names[0] in ("dv", "dahi"):
        back_form = ("t" if _get_final_letter(word) in _HARD_CONSONANTS else "d") + back_form[1:]
    return _get_harmonic_form(back_form, has_back_vowels(word))


def _decline_cyrillic(word: str, traditional_word: str, suffix_name: str) -> str:
    """Attach a nominal suffix to the Cyrillic noun `word`: ном, yin → номын.

    The final letter of `traditional_word` selects the allomorph: хааны (hagan), but сангийн (saN).
    """
    final_letter = _get_final_letter(traditional_word)
    has_velar_nasal = final_letter == _LETTER_NG and word[-1] == "н"
    if final_letter == _LETTER_N and word[-1] != "н" and suffix_name in ("yin", "dv", "aca"):
        word = cyrillic.attach_unstable_n(word)
    match suffix_name:
        case "yin" if word[-1] == "й":
            return word + "н"
        case "yin" if has_velar_nasal or ends_in_long_vowel(word):
            return word + "гийн"
        case "yin":
            return attach_i_suffix(word, "" if final_letter == _LETTER_N else "н")
        case "yi" if has_velar_nasal or ends_in_long_vowel(word):
            return word + "г"
        case "yi":
            return attach_i_suffix(word, "г")
        case "dv":
            return cyrillic.attach_dative(word, final_letter in _HARD_CONSONANTS)
        case "ban" if traditional_word.endswith(_GENITIVE_SUFFIXES):
            return word + harmonize_suffix("хаа", word)
        case "nvgvd" if ends_in_long_vowel(word):
            return word + harmonize_suffix("нууд", word)
        case "n":
            return cyrillic.attach_unstable_n(word)
        case "dahi":
            return word + (" дахь" if cyrillic.has_back_vowels(word) else " дэх")
        case "aca" | "bar" | "ban" | "nvgvd" | "gad":
            return attach_long_vowel_suffix(
                word, _LONG_VOWEL_SUFFIXES[suffix_name], has_velar_nasal
            )
    return word + harmonize_suffix(_CONSONANT_INITIAL_SUFFIXES[suffix_name], word)


# Verbs

SuffixRule = Callable[[str], str]
"""A function from a Cyrillic verb stem to an inflected form."""


def _create_rule(suffix: str, get_stem_form: Callable[[str], str] = str) -> SuffixRule:
    """Create a rule that appends the harmonized `suffix` to `get_stem_form(stem)`: ирэ → ирсэн."""
    return lambda stem: get_stem_form(stem) + harmonize_suffix(suffix, stem)


def _create_long_vowel_rule(suffix: str) -> SuffixRule:
    """Create a rule for a `suffix` that starts with a long vowel: унши, аад → уншаад."""
    return lambda stem: attach_long_vowel_suffix(
        get_preconsonantal_stem(stem) if stem.endswith(("жи", "чи", "ши")) else stem, suffix
    )


def _attach_conditional(stem: str) -> str:
    """Attach the conditional converb вал, or бал after л, м or в: хара → харвал, ава → авбал."""
    short_stem = get_preconsonantal_stem(stem)
    suffix = "бал" if short_stem.removesuffix("ь")[-1] in "лмв" else "вал"
    return short_stem + harmonize_suffix(suffix, stem)


# A suffix whose name is in parentheses takes an epenthetic vowel after a Traditional consonant.
_VERBAL_RULES: dict[str, SuffixRule] = {
    "hv": _create_rule("х"),
    "(gsan)": _create_rule("сан", get_preconsonantal_stem),
    "dag": _create_rule("даг", get_preconsonantal_stem),
    "(g_a)": _create_long_vowel_rule("аа"),
    "(gci)": _create_rule("гч"),
    "(l)": _create_rule("л"),
    "(lta)": _create_rule("лт"),
    "(gad)": _create_long_vowel_rule("аад"),
    "(n)": _create_rule("н"),
    "(n_a)": _create_rule("на", cyrillic.get_nonpast_stem),
    "(ba)": _create_rule("в"),
    "(l_a)": _create_rule("лаа", get_preconsonantal_stem),
    "(y_a)": cyrillic.attach_voluntative,
    "bal": _attach_conditional,
    "tal_a": _create_rule("тал", get_preconsonantal_stem),
    "(mar)": _create_rule("маар", get_preconsonantal_stem),
    "(gsagar)": _create_rule("саар", get_preconsonantal_stem),
    "(garai)": _create_long_vowel_rule("аарай"),
    "(gaci)": _create_long_vowel_rule("аач"),
    "(gasai)": _create_long_vowel_rule("аасай"),
    "(bacv)": _create_rule("вч"),
    "(magca)": _create_rule("магц", get_preconsonantal_stem),
    "hvlar": _create_rule("хлаар"),
    "(Ngvta)": _create_rule("нгуут"),
    "tvgai": _create_rule("тугай", get_preconsonantal_stem),
    "(gvl)": _create_long_vowel_rule("уула"),
    "(gda)": _create_rule("гда"),
    "(lca)": _create_rule("лца"),
    "ciha": _create_rule("чиха", get_preconsonantal_stem),
}
_STEM_FORMING_SUFFIXES = "(gvl)", "(gda)", "(lca)", "ciha"  # voice and aspect
_PARTICIPLE_SUFFIXES = "hv", "(gsan)", "dag", "(g_a)", "(gci)", "(l)", "(lta)"
_FINAL_VERBAL_SUFFIXES = [
    name for name in [*_VERBAL_RULES, "jv", "jai"] if name not in _STEM_FORMING_SUFFIXES
]


def _conjugate_pair(stems: SpellingPair, suffix_name: str) -> SpellingPair:
    """Attach a verbal suffix to both `stems`: (ава, ab), (gsan) → (авсан, abvgsan)."""
    cyrillic_stem, traditional_stem = stems
    final_letter, suffix = _get_final_letter(traditional_stem), suffix_name.strip("()")
    if suffix_name in ("jv", "jai"):
        has_hard_final = final_letter in _HARD_CONSONANTS
        suffix = "c" + suffix[1:] if has_hard_final else suffix
        if suffix_name == "jv":
            word = cyrillic.attach_converb(cyrillic_stem, has_hard_final)
        else:
            word = get_preconsonantal_stem(cyrillic_stem) + ("чээ" if has_hard_final else "жээ")
    else:
        word = _VERBAL_RULES[suffix_name](cyrillic_stem)
        suffix = "v" + suffix if suffix_name[0] == "(" and final_letter not in _VOWELS else suffix
    return word, traditional_stem + _get_harmonic_form(suffix, has_back_vowels(traditional_stem))


def is_infinitive(pair: SpellingPair) -> bool:
    """Return whether both spellings end in the infinitive suffix, as (харах, harahv) does."""
    return len(pair[0]) > 2 and pair[0][-1] == "х" and bool(_INFINITIVE_PATTERN.search(pair[1]))


def has_unstable_n(pair: SpellingPair) -> bool:
    """Return whether the final letters of `pair` allow an unstable n, as in (морь, mqri)."""
    return _get_final_letter(pair[1]) in _VOWELS and pair[0][-1] not in "йн"


def _inflect_loanword(pair: SpellingPair, chain: Iterable[str]) -> SpellingPair:
    """Inflect a loanword, whose stem undergoes no elision: (кино, kinq), aca → киногоос.

    The native rules are applied to a three-letter proxy with the same vowel harmony and the same
    kind of final letter. The resulting suffixes are then moved to the real stem.
    """
    word, traditional_word = pair
    proxy = "т" + cyrillic.get_harmonic_vowel(word)
    final_letter = word[-1]
    if final_letter in "аоэеяи" and final_letter != word[-2:-1]:
        if final_letter == "и":
            proxy_form, traditional_form = inflect_pair((proxy + "ли", traditional_word), chain)
            return word[:-1] + proxy_form[3:], traditional_form
        final_letter = proxy[-1]  # like a long vowel, it takes an epenthetic г before a vowel
    proxy_form, traditional_form = inflect_pair((proxy + final_letter, traditional_word), chain)
    word_form = word[:-1] + proxy_form[2:] if final_letter == word[-1] else word + proxy_form[3:]
    return word_form, traditional_form


def inflect_pair(
    pair: SpellingPair, chain: Iterable[str], is_loanword: bool = False
) -> SpellingPair:
    """Attach the suffixes of `chain` to both spellings: (ном, nqm), yin → (номын, nqm-vn).

    Verbal suffixes must come first in `chain`, and require `pair` to be an infinitive.
    """
    if is_loanword:
        return _inflect_loanword(pair, chain)
    has_infinitive_suffix, prefixes = True, list[SpellingPair]()
    for suffix_name in chain:
        # The rules scan the whole word, which would be quadratic in a very long chain.
        if len(pair[1]) > 2 * _RULE_CONTEXT_LENGTH:
            prefixes.append((pair[0][:-_RULE_CONTEXT_LENGTH], pair[1][:-_RULE_CONTEXT_LENGTH]))
            pair = pair[0][-_RULE_CONTEXT_LENGTH:], pair[1][-_RULE_CONTEXT_LENGTH:]
        if suffix_name in _VERBAL_RULES or suffix_name in ("jv", "jai"):
            stems = (pair[0][:-1], pair[1][:-2]) if has_infinitive_suffix else pair
            pair = _conjugate_pair(stems, suffix_name)
            has_infinitive_suffix = False
        else:
            pair = _decline_cyrillic(*pair, suffix_name), _decline_traditional(pair[1], suffix_name)
    if not prefixes:
        return pair
    cyrillic_parts, traditional_parts = zip(*prefixes, pair, strict=True)
    return "".join(cyrillic_parts), "".join(traditional_parts)


def _generate_chains(*slots: str) -> list[SuffixChain]:
    """Return all chains with at most one suffix from each slot, a space-separated list of names."""
    combinations = product(*(["", *slot.split()] for slot in slots))
    return [tuple(filter(None, combination)) for combination in combinations]


_CASE_CHAINS = _generate_chains("yin yi dv aca bar tai", "ban")
NOMINAL_CHAINS = [
    *(prefix + case for prefix in [(), ("nvgvd",), ("ugei",)] for case in _CASE_CHAINS),
    *(("n", *case) for case in _generate_chains("yin dv aca", "ban") if case != ("ban",)),
    ("yin", "hi"),
    ("yin", "hin"),
][1:]  # without the empty chain
VERBAL_CHAINS = [
    (*prefix, final_suffix)
    for prefix in _generate_chains(" ".join(_STEM_FORMING_SUFFIXES))
    for final_suffix in _FINAL_VERBAL_SUFFIXES
]
DECLINED_PARTICIPLE_CHAINS = {
    verbal_chain + nominal_chain
    for verbal_chain in VERBAL_CHAINS
    if verbal_chain[-1] in _PARTICIPLE_SUFFIXES
    for nominal_chain in NOMINAL_CHAINS
    if nominal_chain[0] != "n"
}
