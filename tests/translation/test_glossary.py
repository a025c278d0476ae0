"""Tests of glossaries, in both directions."""

import pytest

from fairseq_syntax import InputError
from fairseq_syntax.io.writing import write_lines
from fairseq_syntax.mongolian.romanization import from_latin
from fairseq_syntax.text.scripts import CHINESE, CYRILLIC, TRADITIONAL
from fairseq_syntax.translation.direction import Direction
from fairseq_syntax.translation.glossary import Glossary
from tests.helpers.commands import read_file_lines, run_cli
from tests.helpers.translators import create_scripted_translator, translate_with_flags


@pytest.mark.parametrize(
    ("term", "sentence", "expected_match_count"),
    [
        ("Улаанбаатар", "Би Улаанбаатарт очив", 1),
        ("их сургууль", "Их сургуулийн багш", 1),
        ("ажил", "ажлаасаа ирэв", 1),
        ("ном", "номхон морь", 0),
        ("ᠨᠣᠮ", "ᠪᠢ ᠨᠤᠮ\u202fᠢ ᠦᠵᠡᠪᠡ", 1),
    ],
)
def test_glossary_matches_inflected_forms_and_homoglyph_variants(
    term, sentence, expected_match_count
):
    glossary = Glossary({term: "词"}, Direction(frozenset([CYRILLIC, TRADITIONAL]), CHINESE))
    assert len(glossary.find_terms(sentence)) == expected_match_count


def test_glossary_term_replaces_unconstrained_translation():
    translator = create_scripted_translator(
        {"ээж цай уув": "妈妈喝了茶。", "цай": "茶。", "ээж": "妈妈"}
    )
    glossary = {"цай": "奶茶", "ээж": "额吉"}
    assert translate_with_flags(translator, "ээж цай уув", glossary=glossary) == (
        "额吉喝了奶茶。",
        ["repaired"],
    )


def test_glossary_term_never_replaces_part_of_a_quantity():
    translator = create_scripted_translator({"3 сая өрх": "300万户", "өрх": "万户"})
    assert translator.translate(["3 сая өрх"], glossary={"өрх": "家庭"}) == ["300万家庭"]


@pytest.mark.parametrize("glossary", [{"茶": "sutei cai"}, {"sutei cai": "茶"}])
def test_mongolian_term_replaces_the_model_translation(glossary):
    outputs = {"我喝了茶": from_latin("bi vsvn i vvgvba"), "茶": from_latin("vsvn")}
    translator = create_scripted_translator(outputs, CHINESE, TRADITIONAL)
    glossary = {from_latin(source): from_latin(target) for source, target in glossary.items()}
    expected = from_latin("bi sutei cai-yi vvgvba")  # with the suffix that the term takes
    assert translator.translate(["我喝了茶"], glossary=glossary) == [expected]


def test_inflected_mongolian_term_is_left_unchanged():
    translator = create_scripted_translator(lambda _: "би сургуульд очив", CHINESE, CYRILLIC)
    output = translate_with_flags(translator, "我去了学校", glossary={"学校": "сургууль"})
    assert output == ("Би сургуульд очив", [])


def test_glossary_in_the_wrong_script_is_rejected():
    translator = create_scripted_translator({}, CHINESE, TRADITIONAL)
    with pytest.raises(InputError, match="цай is not in Traditional script"):
        translator.translate(["茶"], glossary={"茶": "цай"})


def test_glossary_applies_in_api_and_cli_and_rejects_conflicting_terms(
    model_directory, translator, corpus_directory, tmp_path
):
    sources = [line for line in read_file_lines(corpus_directory / "test.mn") if "ᠴᠠᠢ" in line]
    outputs = translator.translate(sources, glossary={"ᠴᠠᠢ": "奶茶"})
    assert outputs and outputs == [
        line.replace("茶", "奶茶") for line in translator.translate(sources)
    ]
    glossary_path = tmp_path / "terms.tsv"
    write_lines(glossary_path, ["mn\tzh", "ᠴᠠᠢ\t奶茶"])
    process = run_cli(
        "translate", model_directory, "--glossary", glossary_path, stdin="\n".join(sources)
    )
    assert process.stdout.split() == outputs
    write_lines(glossary_path, ["ᠴᠠᠢ\t奶茶", "ᠴᠠᠶ\t茶"])
    with pytest.raises(InputError, match=r"terms\.tsv:2: .* is already 奶茶"):
        translator.translate(sources, glossary=glossary_path)
