"""Rule-based conversion of words that consist of a lexicon stem and regular suffixes."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property

from fairseq_syntax.mongolian.joiners import MVS, NNBSP
from fairseq_syntax.mongolian.lexicon_index import LexiconIndex, SpellingWeights
from fairseq_syntax.mongolian.morphology import suffixes
from fairseq_syntax.mongolian.morphology.cyrillic import is_foreign
from fairseq_syntax.mongolian.morphology.inflection import (
    DECLINED_PARTICIPLE_CHAINS,
    NOMINAL_CHAINS,
    VERBAL_CHAINS,
    SpellingPair,
    SuffixChain,
    has_back_vowels,
    has_unstable_n,
    inflect_pair,
    is_infinitive,
)
from fairseq_syntax.mongolian.morphology.stemming import find_stem_splits
from fairseq_syntax.mongolian.romanization import from_latin
from fairseq_syntax.text.grouping import group_by_key, sum_by_key
from fairseq_syntax.text.scripts import CYRILLIC

_SUFFIX_PENALTY = 0.02  # multiplies the stem's weight once per suffix
_MAX_ENDING_LENGTH = 14
_HARMONY_FOLDING_TABLE = str.maketrans(from_latin("eqou"), from_latin("avvv"), from_latin("_'\"`~"))
_VOWEL_REMOVAL_TABLE = str.maketrans("", "", "аэиоуөүыяеёюйьъ")
# These words are inflected to enumerate the endings that a suffix chain can produce.
_SAMPLE_NOUNS = [
    ("ном", "nqm"),
    ("гэр", "ger"),
    ("далай", "dalai"),
    ("хороо", "hqriy_a"),
    ("сан", "saN"),
    ("хаан", "hagan"),
    ("хот", "hqta"),
]
_SAMPLE_VERBS = [("харах", "harahv"), ("авах", "abhv"), ("суух", "sagvhv"), ("болох", "bqlhv")]

PairsBySkeleton = dict[str, list[SpellingPair]]


def get_consonant_skeleton(word: str) -> str:
    """Return the first two letters and the later consonants of a Cyrillic `word`: олон → олн.

    Suffixes only extend the skeleton, so it identifies a stem regardless of vowel elision.
    """
    return word[:2] + word[2:].translate(_VOWEL_REMOVAL_TABLE)


@cache
def _index_cyrillic_endings(is_verb: bool) -> dict[str, set[SuffixChain]]:
    """Map the consonants that suffixes add to a stem's skeleton to the chains that can add them."""
    chains_by_ending: dict[str, set[SuffixChain]] = defaultdict(set)
    for word, romanization in _SAMPLE_VERBS if is_verb else _SAMPLE_NOUNS:
        stem_length = len(get_consonant_skeleton(word[:-1] if is_verb else word))
        for chain in VERBAL_CHAINS if is_verb else NOMINAL_CHAINS:
            word_form, _ = inflect_pair((word, from_latin(romanization)), chain)
            chains_by_ending[get_consonant_skeleton(word_form)[stem_length:]].add(chain)
    if is_verb:
        verbal_endings = [(ending, set(chains)) for ending, chains in chains_by_ending.items()]
        for verbal_ending, verbal_chains in verbal_endings:
            for nominal_ending, nominal_chains in _index_cyrillic_endings(False).items():
                chains = DECLINED_PARTICIPLE_CHAINS & {
                    verbal_chain + nominal_chain
                    for verbal_chain in verbal_chains
                    for nominal_chain in nominal_chains
                }
                if chains:
                    chains_by_ending[verbal_ending + nominal_ending] |= chains
    return dict(chains_by_ending)


@cache
def _index_traditional_endings() -> dict[str, SuffixChain]:
    """Map each Traditional verb ending, with vowel harmony folded, to its suffix chain."""
    chain_by_ending = {}
    for word, latin in _SAMPLE_VERBS:
        for chain in reversed(VERBAL_CHAINS):
            ending = inflect_pair((word, from_latin(latin)), chain)[1][len(latin) - 2 :]
            chain_by_ending[ending.translate(_HARMONY_FOLDING_TABLE)] = chain
    return chain_by_ending


class MorphologicalAnalyzer:
    """A converter of inflected forms of the words in `lexicon`: номын → nqm-vn, from ном.

    A Traditional stem that matches only by glyph shape needs a weight of at least `min_weight`.
    """

    def __init__(self, lexicon: LexiconIndex, min_weight: float = 0) -> None:
        self._lexicon, self._min_weight = lexicon, min_weight
        self._get_skeleton_indexes = cache(self._index_skeletons)

    def __call__(self, word: str, is_exact: bool = False) -> SpellingWeights:
        """Return the weighted target spellings of `word`. `is_exact` disables lookup by shape."""
        if self._lexicon.source_script == CYRILLIC:
            return sum_by_key(self._convert_cyrillic(word))
        return sum_by_key(self._convert_traditional(word, is_exact))

    @cached_property
    def _pairs_by_initials(self) -> dict[str, list[SpellingPair]]:
        return group_by_key((pair[0][:2], pair) for pair in self._lexicon.pairs)

    def _index_skeletons(self, initials: str) -> tuple[PairsBySkeleton, PairsBySkeleton]:
        """Index the nouns, which may be any word, and the verb stems that start with `initials`.

        A short text needs few of these indexes, so each is built on demand.
        """
        nouns = group_by_key(
            (get_consonant_skeleton(pair[0]), pair)
            for pair in self._pairs_by_initials.get(initials, ())
            if NNBSP not in pair[1] and len(pair[0]) > 1
        )
        verbs = group_by_key(
            (skeleton[:-1], pair)
            for skeleton, pairs in nouns.items()
            if skeleton[-1] == "х"
            for pair in filter(is_infinitive, pairs)
        )
        return nouns, verbs

    def _convert_cyrillic(self, word: str) -> Iterator[tuple[str, float]]:
        """Yield (Traditional spelling, weight) for each lemma and chain that generate `word`."""
        skeleton = get_consonant_skeleton(word)
        for is_verb, lemmas in zip(
            (False, True), self._get_skeleton_indexes(word[:2]), strict=True
        ):
            chains_by_ending = _index_cyrillic_endings(is_verb)
            for stem_skeleton, ending in reversed(find_stem_splits(skeleton, lemmas, 2)):
                if ending not in chains_by_ending:
                    continue
                for pair in lemmas[stem_skeleton]:
                    lemma = pair[0]
                    # Elision can change the first three letters only of a short lemma.
                    if lemma[:3] != word[:3] and len(lemma) > (5 if is_verb else 4):
                        continue
                    frequency = self._lexicon.look_up_exact(lemma)[pair[1]]
                    is_loanword = not is_verb and is_foreign(lemma)
                    for chain in sorted(chains_by_ending[ending]):
                        if chain[0] == "n" and not has_unstable_n(pair):
                            continue
                        word_form, spelling = inflect_pair(pair, chain, is_loanword)
                        if word == word_form or (chain == ("dv",) and word == lemma + "т"):
                            yield spelling, (frequency + 1) * _SUFFIX_PENALTY ** len(chain)

    def _look_up_lemma(self, lemma: str, is_exact: bool) -> SpellingWeights:
        """Look up a Traditional `lemma`, falling back to its glyph shapes unless `is_exact`."""
        frequencies = self._lexicon.look_up_exact(lemma)
        if frequencies or is_exact:
            return {spelling: frequency + 1 for spelling, frequency in frequencies.items()}
        return {
            spelling: weight
            for spelling, weight in self._lexicon.look_up_by_shape(lemma).items()
            if weight >= self._min_weight
        }

    def _find_lemmas(
        self, base_word: str, is_exact: bool
    ) -> Iterator[tuple[SpellingPair, SuffixChain, float]]:
        """Yield (lemma, attached suffixes, weight) per analysis of a Traditional `base_word`."""
        for spelling, weight in self._look_up_lemma(base_word, is_exact).items():
            yield (spelling, base_word), (), weight
        if self._lexicon.look_up_exact(base_word):
            return
        if base_word.endswith(from_latin("n")):
            for noun in (base_word[:-1], base_word[:-2] + MVS + base_word[-2:-1]):
                for spelling, weight in self._look_up_lemma(noun, is_exact=True).items():
                    if has_unstable_n((spelling, noun)):
                        yield (spelling, noun), ("n",), weight
        chain_by_ending = _index_traditional_endings()
        for stem_length in range(max(2, len(base_word) - _MAX_ENDING_LENGTH), len(base_word)):
            stem, ending = base_word[:stem_length], base_word[stem_length:]
            if chain := chain_by_ending.get(ending.translate(_HARMONY_FOLDING_TABLE)):
                verb = stem + from_latin("hv" if has_back_vowels(stem) else "hu")
                for spelling, weight in self._look_up_lemma(verb, is_exact).items():
                    if is_infinitive((spelling, verb)):
                        yield (spelling, verb), chain, weight

    def _convert_traditional(self, word: str, is_exact: bool) -> Iterator[tuple[str, float]]:
        """Yield (Cyrillic spelling, weight) for each analysis of the Traditional `word`."""
        base_word, detached_chain = suffixes.split_suffixes(word)
        for pair, chain, weight in self._find_lemmas(base_word, is_exact):
            is_loanword = not chain and is_foreign(pair[0])
            word_form, _ = inflect_pair(pair, chain + detached_chain, is_loanword)
            yield word_form, weight * _SUFFIX_PENALTY ** len(chain)
