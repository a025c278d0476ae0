"""Conversion of suffixes on numbers, symbols and foreign words, which Cyrillic hyphenates."""

import re

from fairseq_syntax.mongolian.joiners import NNBSP
from fairseq_syntax.mongolian.morphology import cyrillic, inflection, suffixes
from fairseq_syntax.mongolian.romanization import from_latin

# For each numeral, a proxy syllable that takes the same suffixes and undergoes no elision.
_UNIT_PROXIES = "тэг нэг хор гур дөр тав гаа лоо найм өс".split()  # noqa: SIM905
_TENS_PROXIES = "зуу ар хорь гуч дөч тавь жар дал нар эр".split()  # noqa: SIM905
_THOUSANDS_PROXY = "мар"
# The number may be inside the placeholder of a Word field, such as {PAGE 4}.
_FINAL_NUMBER_PATTERN = re.compile(r"(?:\d|(?<=\d)[ ,](?=\d{3})){1,30}(?=\}?$)")
ORDINAL_PATTERN = suffixes.build_alternation_pattern(map(from_latin, ("dvgar", "duger")))
"""The ordinal marker, as in 5-р. Traditional script writes it as a separate word."""

_GENITIVES_AFTER_N = from_latin("v"), from_latin("u")


def _find_numeral_proxy(preceding_text: str) -> str | None:
    """Return the proxy syllable for the number that ends `preceding_text`, if any: 25 → тав."""
    if not (match := _FINAL_NUMBER_PATTERN.search(preceding_text[-40:])):
        return None
    *_, hundreds, tens, units = (int(digit) for digit in f"00{match[0]}" if digit.isdecimal())
    if units or len(match[0]) == 1:
        return _UNIT_PROXIES[units]
    return _TENS_PROXIES[tens] if tens or hundreds else _THOUSANDS_PROXY


def suffix_to_traditional(suffix: str, preceding_text: str) -> str:
    """Convert the Cyrillic `suffix`, and prepend its separator: д is -dv after 5, -du after 1."""
    proxy = _find_numeral_proxy(preceding_text)
    is_back = proxy is None or cyrillic.has_back_vowels(proxy)
    if suffix == "р":
        return " " + from_latin("dvgar" if is_back else "duger")
    if suffix in ("д", "нд"):
        return NNBSP + from_latin("dv" if is_back else "du")
    return NNBSP + suffixes.TRADITIONAL_BY_CYRILLIC[suffix]


def suffixes_to_cyrillic(detached_suffixes: list[str], preceding_text: str) -> str:
    """Convert Traditional `detached_suffixes` to one hyphenated Cyrillic ending.

    After a number, vowel harmony follows the spoken numeral: aca is -аас after 5, -ээс after 1.
    """
    if re.fullmatch(ORDINAL_PATTERN, detached_suffixes[0]):
        return "-р"
    allomorphs = list(map(suffixes.get_canonical_form, detached_suffixes))
    chain = [name for allomorph in allomorphs for name in suffixes.get_suffix_names(allomorph)]
    proxy, first_suffix = _find_numeral_proxy(preceding_text), ""
    if proxy is None:  # only the first suffix indicates the vowel harmony
        first_suffix = suffixes.CYRILLIC_BY_TRADITIONAL[allomorphs[0]]
        chain = chain[len(suffixes.get_suffix_names(allomorphs[0])) :]
        proxy = "нар" if inflection.has_back_vowels(allomorphs[0]) else "нэр"
    elif chain[0] == "dv":
        first_suffix, chain = "д", chain[1:]
    elif allomorphs[0] in _GENITIVES_AFTER_N:
        first_suffix, chain = "ны" if cyrillic.has_back_vowels(proxy) else "ний", chain[1:]
    proxy_form = inflection.inflect_pair((proxy + first_suffix, from_latin("nam")), chain)[0]
    return "-" + proxy_form[len(proxy.removesuffix("ь")) :].removeprefix("ь")
