"""Tests of typesetting and of spelling restoration. In romanized text, - is NNBSP."""

import pytest

from fairseq_syntax.mongolian.homoglyphs import merge_homoglyphs
from fairseq_syntax.mongolian.normalization import normalize_text
from fairseq_syntax.mongolian.romanization import from_latin
from fairseq_syntax.mongolian.spelling_restoration import SpellingRestorer
from fairseq_syntax.mongolian.typesetting import capitalize_sentences, typeset_text
from fairseq_syntax.text.scripts import CYRILLIC, TRADITIONAL


@pytest.mark.parametrize(
    ("normalized_text", "expected"),
    [
        ("nqm qn saN dv ᠂ ger dv ᠃", "nqm-vn saN-dv᠂ ger-tu᠃"),
        ("ger v'n nqm vd iyar iyen", "ger-un nqm-vd-iyar-iyan"),
        ("eji aca cay yi", "eji-ece cay-yi"),
        ("︽ ger ︾ i ︵ nqm ︶ ᠄", "︽ger︾-i ︵nqm︶᠄"),
        ("2020 vn dv ene vn", "2020 qn-dv ene qn"),
        ("6 . 8 % dv 1 , 250 ᠂ 7 : 45", "6.8%-dv 1,250᠂ 7:45"),
        ("yin cai ugei ᠂ bar", "yin cai ugei᠂ bar"),
    ],
)
def test_traditional_suffixes_are_joined_and_punctuation_is_set(normalized_text, expected):
    assert typeset_text(from_latin(normalized_text), TRADITIONAL) == from_latin(expected)


def test_cyrillic_text_is_restored_from_its_normalized_form():
    text = '2020-д «ном» авав. Үнэ нь $20, 3-5% (их) уу? Тэр "тийм" гэв.'
    assert capitalize_sentences(typeset_text(normalize_text(text), CYRILLIC)) == text


def test_unseen_merged_word_is_spelled_like_similar_words():
    restorer = SpellingRestorer(from_latin("bqlhv qlba gerel irebe nemehu").split())
    words = from_latin("bqlhv bqlba nemebe")
    assert merge_homoglyphs(words) != words
    assert restorer.restore_text(merge_homoglyphs(words)) == words
