from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairseq_syntax.mongolian.homoglyphs import (
    find_most_frequent_spellings,
    merge_homoglyphs,
    restore_spellings,
)
from fairseq_syntax.mongolian.romanization import from_latin
from fairseq_syntax.mongolian.spelling_noise import ROUNDED_VOWEL_HOMOGLYPHS


@pytest.mark.parametrize(
    "spellings",
    [
        "onodor unudur onudur onvdvr",
        "sayin sain saiin",
        "cai cay",
        "y'in yin jin",
        "u'n un vn qn v'n",
        'du dv tu" tv',
        "ece aca",
        "uge uhe",
        "irebe iraba",
    ],
)
def test_homoglyph_spellings_merge_to_one_form(spellings):
    assert len({merge_homoglyphs(from_latin(word)) for word in spellings.split()}) == 1


def test_visually_distinct_words_are_not_merged():
    words = "nqm nim vsv usu ger gar har_a hara qrqn oron sin_e sine tere teri"
    assert len(set(merge_homoglyphs(from_latin(words)).split())) == len(words.split())


@given(st.text(from_latin("aeiqvouhgdtyn_' "), max_size=12), st.integers())
def test_merging_is_invariant_to_rounded_vowel_swaps(text, seed):
    rng = Random(seed)
    swapped_text = "".join(
        ROUNDED_VOWEL_HOMOGLYPHS.get(letter, letter) if rng.random() < 0.5 else letter
        for letter in text
    )
    assert merge_homoglyphs(swapped_text) == merge_homoglyphs(text)


def test_merged_word_is_restored_to_most_frequent_spelling():
    spellings = find_most_frequent_spellings([from_latin("nvm nqm"), from_latin("nqm")])
    assert (
        restore_spellings(merge_homoglyphs(from_latin("nvm bi") + " 12 ном"), spellings)
        == from_latin("nqm bi") + " 12 ном"
    )
