"""Tests of the translation pipeline: sentences, copied text, repetition and flags."""

import pytest

from fairseq_syntax import InputError
from fairseq_syntax.text.repetition import has_repeated_phrase, remove_repeated_phrases
from fairseq_syntax.text.scripts import CHINESE, TRADITIONAL
from tests.helpers.translators import create_scripted_translator, translate_with_flags

TEA_SENTENCE, FILM_SENTENCE = "ᠪᠢ ᠴᠠᠢ ᠤᠤᠭᠤᠪᠠ᠃", "ᠡᠵᠢ ᠥᠨᠥᠳᠥᠷ ᠺᠢᠨᠣ ᠦᠵᠡᠪᠡ᠃"


def test_non_mongolian_segments_are_copied_unchanged(translator):
    (translation,) = translator.translate([TEA_SENTENCE])
    sources = [
        f"1. {TEA_SENTENCE}",
        f"• {TEA_SENTENCE} www.example.org",
        f"{TEA_SENTENCE} 你好。 {TEA_SENTENCE}",
        "👩‍🚀",
    ]
    expected = [
        f"1.{translation}",
        f"•{translation}www.example.org",
        f"{translation}你好。{translation}",
        "👩‍🚀",
    ]
    assert translator.translate(sources) == expected


def test_out_of_vocabulary_digits_and_latin_letters_are_copied(translator):
    (output,) = translator.translate(["ᠪᠢ 7:45 bat@example.mn ᠴᠠᠢ 99112233 ᠤᠤᠭᠤᠪᠠ᠃"])
    assert [output.count(span) for span in ("7:45", "bat@example.mn", "99112233")] == [1, 1, 1]


def test_homoglyph_variants_have_the_same_translation(translator):
    homoglyph_variant = FILM_SENTENCE.replace("ᠥ", "ᠦ").replace("ᠣ", "ᠤ")
    assert translator.translate([FILM_SENTENCE, homoglyph_variant]) == ["妈妈今天看了电影。"] * 2


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("推进集约集约集约，好", "推进集约，好"),
        ("节约、节约、节约、资源", "节约、资源"),
        ("播放播放列表", "播放播放列表"),
        ("一九九九年", "一九九九年"),
        ("看看1000年……", "看看1000年……"),
    ],
)
def test_repeated_phrase_is_reduced_to_one_occurrence(output, expected):
    assert remove_repeated_phrases(output) == expected


def test_repeated_phrase_in_source_is_detected():
    assert has_repeated_phrase("Ир, ир гэв") and not has_repeated_phrase("ном ба ном")


def test_repeated_mongolian_phrase_is_reduced_but_reduplication_is_kept():
    text = "тус тус ном ном ном ав , сайн уу сайн уу"
    assert remove_repeated_phrases(text, is_chinese=False) == "тус тус ном ном ав , сайн уу"


def test_no_sentence_is_dropped_if_model_stops_after_one_sentence():
    translator = create_scripted_translator(lambda source: {"б": "我来了", "ч": "你呢"}[source[0]])
    assert translate_with_flags(translator, "би ирэв. чи ирэв үү? би ирэв.") == (
        "我来了。你呢？我来了。",
        [],
    )


def test_sentences_from_chinese_are_all_translated_and_typeset():
    translator = create_scripted_translator(
        lambda source: {"我": "ᠪᠢ ᠭᠡᠷ ᠳᠤ ᠢᠷᠡᠪᠡ", "你": "ᠴᠢ ᠂ ᠢᠷᠡ"}[source[0]], CHINESE, TRADITIONAL
    )
    assert translator.translate(["1.我回家了。你来！"]) == ["1. ᠪᠢ ᠭᠡᠷ\u202fᠲᠦ ᠢᠷᠡᠪᠡ᠃ ᠴᠢ᠂ ᠢᠷᠡ︕"]


@pytest.mark.parametrize("name", ["Иван", "Александр Сергеевич", "서울", "α"])
def test_word_in_another_script_is_copied(translator, name):
    (output,) = translator.translate([f"{name} ᠴᠠᠢ ᠤᠤᠭᠤᠪᠠ᠃"])
    assert output.count(name) == 1 and "茶" in output


@pytest.mark.parametrize(
    ("line", "expected_flags"),
    [
        ("ном ав", []),
        ("ном ав, ус уу, цай уу", ["cut"]),
        ("An English line.", ["untranslated"]),
        ("ном ав. An English line.", ["untranslated"]),
        ("你好 2020 www.example.org %1 {name}", []),
    ],
)
def test_cut_and_untranslated_text_is_flagged(line, expected_flags):
    translator = create_scripted_translator(lambda _: "书", max_length=15)
    assert translate_with_flags(translator, line)[1] == expected_flags


def test_improbable_output_is_flagged_as_unsure():
    translator = create_scripted_translator(lambda _: "书", log_prob=-3)
    assert translate_with_flags(translator, "ном") == ("书", ["unsure"])


def test_raw_output_is_neither_masked_nor_repaired():
    translator = create_scripted_translator({"1. ном a@b.mn 3 сая": "书书书书3万"})
    assert translator.translate(["1. ном a@b.mn 3 сая"], raw=True) == ["书书书书3万"]
    with pytest.raises(InputError, match="cannot use --glossary"):
        translator.translate(["ном"], raw=True, glossary={"ном": "书"})
