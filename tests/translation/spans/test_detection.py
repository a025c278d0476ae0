"""Tests of what counts as one protected span, and of how it is written in the target language."""

import cn2an
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairseq_syntax.mongolian.romanization import from_latin
from fairseq_syntax.text.chinese_numerals import find_chinese_numerals
from fairseq_syntax.text.scripts import CHINESE, CYRILLIC, TRADITIONAL
from fairseq_syntax.translation.direction import Direction
from fairseq_syntax.translation.segmentation import normalize_source
from fairseq_syntax.translation.spans.detection import find_spans


def list_output_texts(text, source_script, target_script=CHINESE):
    direction = Direction(frozenset([source_script]), target_script)
    spans = find_spans(normalize_source(text, direction), direction)
    return [span.output_text for span in spans if span.is_required]


@pytest.mark.parametrize(
    ("quantity", "expected"),
    [
        *((text, text) for text in ("-3.5%", "3-5%", "3/4", "≥18%", "$20", "25℃", "5‰", "10⁶")),
        *((text, text) for text in ("80 km/h", "12.5MB", "1,250", "7:45", "±3℃", "1.5×10⁶")),
        ("1 250 000", "1 250 000"),
        ("1\u00a0250\u202f000", "1 250 000"),
        ("1.250.000", "1250000"),
        ("283,82 €", "283.82 €"),
        ("10 км", "10 km"),
        ("3 сая", "300万"),
        ("3 саяд", "300万"),
        ("50 мянган", "5万"),
        ("2 тэрбум", "20亿"),
        ("2 их наяд", "2万亿"),
        ("1,5 сая", "150万"),
        ("3-5 сая", "300万-500万"),
        ("2 сая 500 мянга", "250万"),
        ("US$1.5 сая", "US$150万"),
        ("100 гаруй сая", "1亿多"),
        ("20-иод мянган", "约2万"),
        ("хагас сая", "50万"),
        ("зуун хорин таван мянга", "12.5万"),
        ("мянга есөн зуун ерэн ес", "1999"),
        ("2020.05.01", "2020年5月1日"),
    ],
)
def test_cyrillic_quantity_is_one_span(quantity, expected):
    assert list_output_texts(f"орлого {quantity} болов.", CYRILLIC) == [expected]


@pytest.mark.parametrize(
    ("quantity", "expected"),
    [
        ("12᠃5%", "12.5%"),
        ("᠑᠒᠃᠕％", "12.5%"),
        ("71 . 6%", "71.6%"),
        ("6᠂2", "6.2"),
        ("2 tumen 5 miNg_a", "2.5万"),
        ("35 say_a", "3500万"),
        ("35 say a", "3500万"),
        ("gvcin tabvn tumen", "35万"),
        ("gqcin dabqn tomen", "35万"),  # typed by shape
        ("5᠃3tume", "5.3万"),
        ("196᠃61 d'uNsigvr", "196.61亿"),
        ("155553 tumen", "155553万"),
        ("2.2 tumen duNxigvr", "2.2万亿"),
        ("100 garvi tumen", "100多万"),
        ("arba yisuduger", "19"),
    ],
)
def test_traditional_quantity_is_one_span(quantity, expected):
    assert list_output_texts(from_latin(f"qrqlg_a {quantity} bqlba᠃"), TRADITIONAL) == [expected]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("5 сая 2020 онд", ["500万", "2020"]),
        ("3-аас 5 сая", ["300万", "500万"]),
        ("9:00-17:30 цагт", ["9:00", "17:30"]),
        ("1,2,3 дугаар", ["1", "2", "3"]),
        ("20 зуун", ["20"]),
        ("5 m2 талбай", ["5 m2"]),
        ("a@b.mn-д бич", ["a@b.mn"]),
        ("нэг хүн сая ирж, сэрүүлэг тавь гэв", []),
        ("олон түмэн мянга мянган жил", []),
        ("5 саятан", []),
    ],
)
def test_adjacent_numbers_and_homographs_are_told_apart(text, expected):
    assert list_output_texts(text, CYRILLIC) == expected


LITERALS = [
    *"%1 %1$s %s %.2f %(name)s {name} {0} {{user.name}} ${HOME} COVID-19 AB0768 C++ 5G".split(),  # noqa: SIM905
    *"x<y <code> &amp; &File a@b.mn https://a.mn/b?c=1 192.168.1.1 007 서울 α 👩‍🚀".split(),  # noqa: SIM905
    "0471 555 0123",
    "+976 9911 2233",
    "New York",
    "[00:00:02.000 --> 00:00:11.400]",
]


@pytest.mark.parametrize("literal", LITERALS)
def test_literal_is_one_span_in_each_source_script(literal):
    assert list_output_texts(f"энэ {literal} байна", CYRILLIC) == [literal]
    assert list_output_texts(f"ᠡᠨᠡ {literal}\u202fᠶᠢ ᠠᠪ", TRADITIONAL) == [literal]
    assert list_output_texts(f"请把{literal}发给我", CHINESE, TRADITIONAL) == [literal]


@pytest.mark.parametrize(
    ("text", "expected_traditional", "expected_cyrillic"),
    [
        ("300万", "300 tumen", "3 сая"),
        ("300 万", "300 tumen", "3 сая"),
        ("三十五万", "35 tumen", "350 мянга"),
        ("壹佰贰拾万", "120 tumen", "1.2 сая"),
        ("3亿5000万", "3.5 d'uNsigvr", "350 сая"),
        ("100多万", "100 garvi tumen", "1 сая гаруй"),
        ("两万五", "25000", "25000"),
        ("百分之三点五", "3.5%", "3.5%"),
        ("零下5", "{002D}5", "-5"),
    ],
)
def test_chinese_quantity_is_written_in_each_script(text, expected_traditional, expected_cyrillic):
    line = f"收入是{text}。"
    assert list_output_texts(line, CHINESE, TRADITIONAL) == [from_latin(expected_traditional)]
    assert list_output_texts(line, CHINESE, CYRILLIC) == [expected_cyrillic]


def test_chinese_idioms_are_not_required():
    assert (
        list_output_texts("万一，千万，十分，十三五，一些，一点一滴，三三两两", CHINESE, CYRILLIC)
        == []
    )


@given(st.integers(0, 10**15), st.sampled_from(["low", "up"]))
def test_chinese_numeral_has_the_value_that_cn2an_spelled(value, letter_case):
    (numeral,) = find_chinese_numerals(cn2an.an2cn(value, letter_case))
    assert numeral.value == value
