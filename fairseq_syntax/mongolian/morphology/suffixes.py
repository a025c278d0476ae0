"""The detached suffixes of Traditional Mongolian, and their Cyrillic equivalents."""

import re
from collections.abc import Iterable
from functools import lru_cache

from fairseq_syntax.mongolian.homoglyphs import merge_homoglyphs
from fairseq_syntax.mongolian.joiners import MVS, NNBSP, VARIATION_SELECTORS
from fairseq_syntax.mongolian.romanization import from_latin

# Row format: "suffix names: form ending ...; form ending ...". The names are those of `inflection`,
# a form is a romanized Traditional allomorph, and its endings are what Cyrillic writes after a
# hyphen, as in 2020-д. A form's first ending is its default, and so is an ending's first form.
_SUFFIX_TABLE = """
    yin: vn ын; un ийн; yin гийн н; v ы ны; u ий ний
    yi: i ийг ыг; yi г гийг
    dv: dv д нд ад од; du д эд өд ид; tv т; tu т; dvr д; dur д; tvr т; tur т
    aca: aca аас оос наас ноос гаас гоос иас иос; ece ээс өөс нээс нөөс гээс гөөс
    bar: iyar аар оор иар иор; iyer ээр өөр; bar гаар гоор; ber гээр гөөр
    tai: tai тай той; tei тэй
    lvg_a: lvg_a лугаа; luge лүгээ
    ban: iyan аа оо; iyen ээ өө; ban гаа гоо; ben гээ гөө
    yi ban: yvgan ыгаа; yugen ийгээ
    dv ban: dagan даа доо; degen дээ дөө; tagan таа тоо; tegen тээ төө
    dv ban: dahan даа; dehen дээ; tahan таа; tehen тээ
    dv ni: dvni д_нь; duni д_нь; tvni т_нь; tuni т_нь
    aca ban: acagan аасаа; ecegen ээсээ; acaban аасаа; eceben ээсээ
    tai ban: taigan тайгаа; teigen тэйгээ
    nvgvd: vd ууд; ud үүд; nvgvd нууд гууд; nugud нүүд гүүд
    dahi: dahi дахь; dehi дэх; tahi тахь; tehi тэх
    hi: hi х
    hin: hin хан хон хэн хөн
    ugei: ugei гүй
    gad: gad аад оод гаад гоод иад иод; ged ээд өөд гээд
"""
_ALLOMORPHS = [
    (tuple(names.split()), from_latin(allomorph), [ending.replace("_", " ") for ending in endings])
    for names, allomorphs in (line.split(":") for line in _SUFFIX_TABLE.strip().splitlines())
    for allomorph, *endings in map(str.split, allomorphs.split(";"))
]

CYRILLIC_BY_TRADITIONAL = {allomorph: endings[0] for _, allomorph, endings in _ALLOMORPHS}
TRADITIONAL_BY_CYRILLIC = {
    ending: allomorph for _, allomorph, endings in reversed(_ALLOMORPHS) for ending in endings
}


def _get_lookup_key(suffix: str) -> str:
    """Merge the homoglyphs of `suffix`, and remove its shaping controls and MVS."""
    return merge_homoglyphs(re.sub("[\u180a\u200c\u200d]", "", suffix)).replace(MVS, "")


_NAMES_BY_KEY = {_get_lookup_key(allomorph): names for names, allomorph, _ in _ALLOMORPHS}
_FORM_BY_KEY = {_get_lookup_key(allomorph): allomorph for _, allomorph, _ in reversed(_ALLOMORPHS)}


@lru_cache(4096)
def get_suffix_names(suffix: str) -> tuple[str, ...]:
    """Return the names for `suffix` in any encoding, or () if it is unknown: degen → (dv, ban)."""
    return _NAMES_BY_KEY.get(_get_lookup_key(suffix), ())


def get_canonical_form(suffix: str) -> str:
    """Return the table's spelling of `suffix`, which may contain homoglyphs: qn → vn."""
    return suffix if suffix in CYRILLIC_BY_TRADITIONAL else _FORM_BY_KEY[_get_lookup_key(suffix)]


def split_suffixes(word: str) -> tuple[str, tuple[str, ...]]:
    """Split `word` into its base and its known detached suffixes: nqm-vd-i → nqm, (nvgvd, yi)."""
    if NNBSP not in word:
        return word, ()
    parts, reversed_chain = word.split(NNBSP), list[str]()
    while len(parts) > 1 and (suffix_names := get_suffix_names(parts[-1])):
        parts.pop()
        reversed_chain += reversed(suffix_names)
    return NNBSP.join(parts), tuple(reversed(reversed_chain))


def build_alternation_pattern(words: Iterable[str]) -> str:
    """Build a regex for any of `words`, allowing variation selectors and final ay or ey: tay."""
    patterns = []
    for word in sorted(words, key=len, reverse=True):
        letters = list(word)
        if word.endswith((from_latin("ai"), from_latin("ei"))):
            letters[-1] = f"[{from_latin('iy')}]"
        patterns.append("".join(f"{letter}[{VARIATION_SELECTORS}]?" for letter in letters))
    return f"(?:{'|'.join(patterns)})"


_MISSPELLED_SUFFIXES = map(from_latin, ("ogei", "ohei", "uhei"))
SUFFIX_PATTERN = build_alternation_pattern([*CYRILLIC_BY_TRADITIONAL, *_MISSPELLED_SUFFIXES])
PARTICLE_PATTERN = build_alternation_pattern(
    map(from_latin, "ni mini cini nar ner bql cv cu vv uu dvgar duger".split())  # noqa: SIM905
)
"""Particles that typists often join like suffixes, but that are separate words in Cyrillic."""
