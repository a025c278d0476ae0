"""A synthetic lexicon: the words of the synthetic corpus, and rule-generated pseudowords.

The spellings and rules are model-written, and no native speaker has checked them.
"""

import random

from fairseq_syntax.mongolian.lexicon import LexiconEntry
from fairseq_syntax.mongolian.romanization import from_latin

_CORPUS_WORDS = """
    би bi, чи ci, тэр tere, бид bide, тэд tede, багш bagsi, сурагч svrvgci, ээж eji, аав abv,
    эмч emci, малчин malcin, ах ah_a, эгч egeci, өчигдөр ocogedur, өнөөдөр onodor, өглөө orloge,
    маргааш margasi, орой qrqi, гэрт ger-tu, сургуульд svrgagvli-dv, хотод hqta-dv,
    хөдөөд hodege-du, миний minv, чиний cinv, багшийн bagsi-yin, ээжийн eji-yin,
    малчны malcin-v, уншив vNsiba, уншина vNsin_a, бичив bicibe, бичнэ bicin_e, идэв idebe,
    иднэ iden_e, уув vvgvba, ууна vvgvn_a, үзэв ujebe, үзнэ ujen_e, авав abvba, авна abvn_a,
    ном nqm, номыг nqm-i, сонин sqnin, сониныг sqnin-i, шүлэг silug, шүлгийг silug-i,
    захидал jahidal, захидлыг jahidal-i, нэр ner_e, нэрийг ner_e-yi, мах mih_a, махыг mih_a-yi,
    будаа bvdag_a, будааг bvdag_a-yi, алим alim_a, алимыг alim_a-yi, цай cai, цайг cai-yi,
    сүү su, сүүг su-yi, ус vsv, усыг vsv-yi, кино kinq, киног kinq-yi, зураг jirvg,
    зургийг jirvg-i, морь mqri, морийг mqri-yi, хонь hqni, хонийг hqni-yi, хувцас hvbcasv,
    хувцсыг hvbcasv-yi
"""
_CONSONANTS = list(zip("бгдлмнрстхчж", "bgdlmnrsthcj", strict=True))
# The vowels and the suffixes of each vowel harmony class, as (Cyrillic, romanized Traditional).
_HARMONY_CLASSES = [
    ([("а", "a"), ("у", "v")], [("", ""), ("ын", "-vn"), ("аас", "-aca"), ("на", "vn_a")]),
    ([("э", "e"), ("ү", "u")], [("", ""), ("ийн", "-un"), ("ээс", "-ece"), ("нэ", "un_e")]),
]


def get_corpus_entries() -> list[LexiconEntry]:
    """Return the words of the synthetic corpus, in both scripts."""
    spelling_pairs = map(str.split, _CORPUS_WORDS.split(","))
    return [LexiconEntry(cyrillic, from_latin(latin)) for cyrillic, latin in spelling_pairs]


def generate_entries(entry_count: int, seed: int = 0) -> list[LexiconEntry]:
    """Generate `entry_count` distinct pseudowords that are not in the synthetic corpus.

    Each has a stem of one or two syllables, and most have a suffix.
    """
    rng, corpus_words = random.Random(seed), {entry.cyrillic for entry in get_corpus_entries()}
    entry_by_cyrillic: dict[str, LexiconEntry] = {}
    while len(entry_by_cyrillic) < entry_count:
        vowels, suffixes = rng.choice(_HARMONY_CLASSES)
        stem_letters = [rng.choice(_CONSONANTS)]
        for _ in range(rng.randint(1, 2)):
            stem_letters += rng.choice(vowels), rng.choice(_CONSONANTS)
        cyrillic, latin = map("".join, zip(*stem_letters, rng.choice(suffixes), strict=True))
        if cyrillic not in corpus_words:
            entry_by_cyrillic[cyrillic] = LexiconEntry(cyrillic, from_latin(latin))
    return list(entry_by_cyrillic.values())
