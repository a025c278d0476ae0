"""Tests of the pipeline on a scripted model, whose outputs are right or wrong in a known way."""

import re
from decimal import Decimal

import cn2an
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairseq_syntax.mongolian.romanization import from_latin
from fairseq_syntax.text.scripts import CHINESE, CYRILLIC, TRADITIONAL
from tests.helpers.translators import create_scripted_translator, translate_with_flags
from tests.translation.spans.test_detection import LITERALS


def repair_output(source, output, **model_options):
    """Translate `source` with a model that always writes `output`."""
    return translate_with_flags(
        create_scripted_translator(lambda _: output, **model_options), source
    )


@pytest.mark.parametrize(
    ("source", "output"),
    [
        ("3 сая төгрөг", "300万元"),
        ("50 мянган хүн", "5万人"),
        ("2 тэрбум төгрөг", "20亿元"),
        ("3-5 сая хүн", "300至500万人"),
        ("1999 онд", "一九九九年"),
        ("1990-ээд он", "九十年代"),
        ("10 000 хүн", "10000人"),
        ("10 000 хүн", "一万人"),
        ("15 цагт", "下午3点"),
        ("маргааш 7:45 цагт", "明天七点四十五"),
        ("маргааш 19:30 цагт", "明天晚上七点半"),
        ("маргааш 9:00 цагт", "明天九点"),
        ("10 km яв", "走10公里"),
        ("хурд 80 km/h", "速度80公里/小时"),
        ("2020.05.01 өдөр", "2020年5月1日"),
        ("01.05.2020 өдөр", "2020年5月1日"),
        ("өсөлт -3.5%", "下降3.5%"),
        ("өсөлт 3-5%", "增长3%至5%"),
        ("өсөлт 3-5%", "增长百分之三到五"),
        ("өсөлт 28 хувь", "增长28％"),
        ("хүний 3/4", "四分之三的人"),
        ("өсөлт ≥18%", "增长不低于18%"),
        ("үнэ $20", "价格20美元"),
        ("дулаан 25℃", "气温25度"),
        ("2 ном, 20000 төгрөг", "两本书，2万元"),
        ("хорин таван ном", "25本书"),
        ("1,2 дугаар байр", "1、2号楼"),
        ("тус тус 2, 3 ба 5 сая", "分别为200万、300万和500万"),
        ("тус тус 3.4 ба 2%", "分别为3.4%和2%"),
        ("таван хувь өсөв", "增长5%"),
        ("XXI зуун", "二十一世纪"),
        ("GDP 5% өсөв", "GDP5%增长"),
        ("урт 40cm, өргөн хэдэн cm вэ", "长40cm，宽多少cm"),
    ],
)
def test_right_output_is_unchanged_and_not_flagged(source, output):
    assert repair_output(source, output) == (output, [])


MULTIPLIERS = {"": 1, " мянган": 10**3, " түмэн": 10**4, " сая": 10**6, " тэрбум": 10**9}


@st.composite
def draw_quantity_pair(draw):
    """Draw a Mongolian quantity and a Chinese form of its value."""
    mantissa = Decimal(draw(st.integers(1, 99999))).scaleb(-draw(st.integers(0, 2)))
    mongolian = f"{mantissa:,f}".replace(",", draw(st.sampled_from(["", " "])))
    mongolian = mongolian.replace(".", draw(st.sampled_from(".,᠃")))
    word = draw(st.sampled_from(["%", *MULTIPLIERS]))
    value = (mantissa * MULTIPLIERS.get(word, 1)).normalize()
    digits, characters = f"{value:f}", cn2an.an2cn(f"{value:f}")
    forms = (
        [f"{digits}%", f"{digits}％", f"百分之{characters}"]
        if word == "%"
        else [f"{digits}人", f"{characters}人", f"{value:,f}人"]
        + [
            f"{value.scaleb(-power):f}{name}人"
            for power, name in ((4, "万"), (8, "亿"))
            if value >= 10**power
        ]
    )
    return mongolian + word, draw(st.sampled_from(forms))


@given(st.lists(draw_quantity_pair(), min_size=1, max_size=4), st.randoms(use_true_random=False))
def test_repair_never_changes_an_output_whose_values_are_right(pairs, rng):
    source = " ба ".join(f"орлого {mongolian} болов" for mongolian, _ in pairs)
    clauses = [f"{noun}为{chinese}" for noun, (_, chinese) in zip("甲乙丙丁", pairs, strict=False)]
    output = "，".join(rng.sample(clauses, len(clauses))) + "。"
    assert repair_output(source, output) == (output, [])


def copy_first_number(source):
    """Translate like a weak model, which keeps only the first digits and a percent sign."""
    match = re.search(r"\d{1,2}(%| түмэн| сая| мянга)?", source)
    suffix = {None: "个", "%": "%"}.get(match[1], "万元")
    return f"收入{match[0].split()[0].rstrip('%')}{suffix}。"


@pytest.mark.parametrize(
    ("quantity", "expected"),
    [
        *((text, text) for text in ("-3.5%", "3-5%", "3/4", "≥18%", "$20", "25℃", "5‰", "80 km/h")),
        ("283,82 €", "283.82 €"),
        ("12᠃5%", "12.5%"),
        ("1 250 000", "1 250 000个"),
        ("10⁶", "10⁶个"),
        ("35 сая", "3500万元"),
        ("2 түмэн 5 мянга", "2.5万元"),
        ("125 километр", "125公里"),
        ("25 километр", "25公里"),
        ("125 хувь", "125%"),
        ("2020.05.01", "2020年5月1日"),
    ],
)
def test_wrong_quantity_is_translated_again_through_a_stand_in(quantity, expected):
    translator = create_scripted_translator(copy_first_number)
    output, flags = translate_with_flags(translator, f"орлого {quantity} болов.")
    assert (output, flags) == (f"收入{expected}。", ["repaired"])


@pytest.mark.parametrize("literal", LITERALS)
def test_literal_is_copied_once_in_both_directions(literal):
    def write_chinese(source):
        return "看" + "".join(re.findall(r"\d\d%", source)) + "吧。"

    def write_mongolian(source):
        return " ".join(["ᠡᠨᠡ", *re.findall(r"\d\d%", source), "ᠪᠠᠢᠨ᠎ᠠ"])

    (output,) = create_scripted_translator(write_chinese).translate([f"энэ {literal} үз."])
    assert output.count(literal) == 1 and output.replace(literal, "") == "看吧。"
    translator = create_scripted_translator(write_mongolian, CHINESE, TRADITIONAL)
    assert translator.translate([f"请看{literal}吧"]) == [f"ᠡᠨᠡ {literal} ᠪᠠᠢᠨ᠎ᠠ"]


@given(
    st.lists(st.sampled_from(["1234", "5.75%", "Zork", "a@b.mn", "😀", "龘", "%1"]), unique=True),
    st.text("书，。19x万%", min_size=1),
)
def test_each_span_occurs_once_for_arbitrary_model_output(spans, output):
    restored_output, _ = repair_output("ном " + " ном ".join(spans) + " ном", output)
    assert [restored_output.count(span) for span in spans] == [1] * len(spans)


@pytest.mark.parametrize(
    ("source", "output", "expected", "expected_flags"),
    [
        ("өсөлт 6%", "增长6%，达到6%左右。", "增长6%，达到。", ["repaired"]),
        ("3 сая өрх", "300万户、300万户家庭", "300万户家庭", ["repaired"]),
        ("олон өрх", "有5万户家庭", "有家庭", ["repaired"]),
        ("өсөлт 3-5%", "增长3-5%，达到3-5%。", "增长3-5%，达到。", ["repaired"]),
        ("олон түмний 6%", "群众6%，达到6%。", "群众6%，达到。", ["repaired"]),
        ("23 дүнчүүр төгрөг", "23亿亿元", "23亿元", ["repaired"]),
        ("урт 7 метр", "长7个米", "长7米", ["repaired"]),
        ("120 ном", "120本书120", "120本书", ["repaired"]),
        ("Zork тоглоом", "Zork游戏Zork", "Zork游戏", ["repaired"]),
        ("таван хувь өсөв", "增长6%", "增长5%", ["repaired"]),
        ("жилийн эцэст", "12月", "12月", ["extra_number"]),
        ("гуравны нэг", "约33.3%", "约33.3%", ["extra_number"]),
        ("99112233 руу залга", "打给99122", "打给99112233", ["repaired"]),
        ("New York хот, iPad ав", "newyork市，ipad", "New York市，iPad", []),
        # The digits of one quantity never take the unit of another.
        (
            "өсөлт 7%, 125 хүн ирэв",
            "增长7%，来了8%",
            "增长7%，（125）来了",
            ["repaired", "inserted"],
        ),
        ("125 ном", "万事如意", "（125）万事如意", ["repaired", "inserted"]),
    ],
)
def test_output_is_edited_if_no_search_gets_it_right(source, output, expected, expected_flags):
    assert repair_output(source, output) == (expected, expected_flags)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("35 сая", "3500万"),
        ("10 км", "10 km"),
        ("12᠃5%", "12.5%"),
        ("1,5", "1,5"),
        ("5 kg", "5 kg"),
    ],
)
def test_lone_quantity_needs_no_model(text, expected):
    assert translate_with_flags(create_scripted_translator({}), text) == (expected, [])


def test_year_has_a_year_as_its_stand_in():
    outputs = {"1987 онд гурван жил": "1987个三年", "2020 онд гурван жил": "2020年三年"}
    assert create_scripted_translator(outputs).translate(["1987 онд гурван жил"]) == ["1987年三年"]


def test_right_hypothesis_in_the_beam_is_preferred():
    translator = create_scripted_translator(lambda _: ["3万元", "300万元"])
    assert translate_with_flags(translator, "3 сая төгрөг") == ("300万元", ["repaired"])
    assert translator.translate(["3 сая төгрөг"], raw=True) == ["3万元"]


def test_dropped_clause_is_translated_alone():
    sources, report = [], []

    def record_source(source):
        sources.append(source)
        return copy_first_number(source)

    translator = create_scripted_translator(record_source)
    outputs = translator.translate(["орлого 12% өсөж, зарлага 7.5% өсөв."], report=report.append)
    assert outputs == ["收入12%，收入7.5%。"]
    assert sources[-2:] == ["орлого 12% өсөж", "зарлага 36% өсөв."]
    assert [(row.flags, row.spans) for row in report] == [(["repaired", "cut"], ["7.5%"])]


@pytest.mark.parametrize(
    ("source", "output", "script", "expected"),
    [
        ("增长6.8%。", from_latin("6.8% nemebe᠃"), TRADITIONAL, from_latin("6.8% nemebe᠃")),
        ("35万人", from_latin("gvcin tabvn tumen"), TRADITIONAL, from_latin("gvcin tabvn tumen")),
        ("达到3亿", from_latin("5 tumen du"), TRADITIONAL, from_latin("3 d'uNsigvr-tv")),
        ("300万元", "3 сая юань", CYRILLIC, "3 сая юань"),
        ("2020年5月1日", "2020 оны 5 сарын 1-нд", CYRILLIC, "2020 оны 5 сарын 1-нд"),
        ("下载12.5MB", "татах 12.5MB", CYRILLIC, "Татах 12.5MB"),
        ("收入300万元。", "орлого 300 сая юань.", CYRILLIC, "Орлого 3 сая юань."),
    ],
)
def test_quantities_from_chinese_are_compared_by_value(source, output, script, expected):
    assert repair_output(source, output, source_script=CHINESE, target_script=script)[0] == expected
