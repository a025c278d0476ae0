"""Particles whose spelling agrees with the preceding word."""

from fairseq_syntax.conversion.bigram_model import BOUNDARY_TOKEN
from fairseq_syntax.mongolian.morphology import cyrillic
from fairseq_syntax.mongolian.romanization import from_latin

_QUESTION_PARTICLES = from_latin("vv"), from_latin("uu")
_FOCUS_PARTICLES = from_latin("la"), from_latin("le")
_BASE_FORM_BY_PARTICLE = {
    **dict.fromkeys(["доо", "дээ", "дөө", "даа"], "даа"),
    **dict.fromkeys(["руу", "рүү", "луу", "лүү"], "руу"),
}
SOURCE_PARTICLES = {*_QUESTION_PARTICLES, *_FOCUS_PARTICLES, "юу", "юү"}
"""The source words whose conversion `harmonize_particle` may change."""

TARGET_PARTICLES = {*_BASE_FORM_BY_PARTICLE, "вэ", "бэ", "дахь", "дэх"}
"""The target spellings that `harmonize_particle` may change."""


def harmonize_particle(source_word: str, spelling: str, previous_word: str, next_word: str) -> str:
    """Adapt `spelling`, the conversion of `source_word`, to its context: ном уу, гэр үү, далай юу.

    `previous_word` and `next_word` are Cyrillic words or `BOUNDARY_TOKEN`.
    """
    if source_word in _FOCUS_PARTICLES and previous_word != BOUNDARY_TOKEN:
        return "л"
    is_back = cyrillic.has_back_vowels(previous_word)
    has_glide = len(previous_word) > 2 and cyrillic.ends_in_long_vowel(previous_word)
    if source_word in ("юу", "юү"):
        if not has_glide:  # the particle has this form only after a long vowel
            return from_latin("yagv")  # the pronoun "what"
        if next_word != BOUNDARY_TOKEN:
            return spelling
        return from_latin("vv" if source_word == "юу" and is_back else "uu")
    if previous_word == BOUNDARY_TOKEN or previous_word >= "\u1800":  # not converted to Cyrillic
        return spelling
    if source_word in _QUESTION_PARTICLES:
        vowel = "у" if is_back else "ү"
        return ("ю" if has_glide else vowel) + vowel
    if spelling in ("дахь", "дэх"):
        return "дахь" if is_back else "дэх"
    if spelling in ("вэ", "бэ"):
        return "бэ" if previous_word[-1] in "нмв" else "вэ"
    if spelling[0] == "л" and previous_word[-1] != "р":
        return spelling  # the noun луу, "dragon"
    particle = cyrillic.harmonize_suffix(_BASE_FORM_BY_PARTICLE[spelling], previous_word)
    return "л" + particle[1:] if particle[0] == "р" == previous_word[-1] else particle
