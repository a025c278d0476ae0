"""Placeholders that stand for numbers: their multipliers and units are part of the amount."""

import pytest

from fairseq_syntax.mongolian.romanization import from_latin
from fairseq_syntax.text.scripts import CHINESE, CYRILLIC, TRADITIONAL
from tests.helpers.translators import create_scripted_translator


@pytest.mark.parametrize(
    ("source", "model_output", "expected"),
    [
        ("{PAGE 3}-р хуудас", "第36页", "第{PAGE 3}页"),
        ("Хуудас {PAGE}", "第36页", "第{PAGE}页"),
        ("{REF 35} төгрөг олгов.", "拨款36元。", "拨款{REF 35}元。"),
        ("{REF 5} хувиар өсөв.", "增长36%。", "增长{REF 5}%。"),
        ("{REF 35} сая төгрөг олгов.", "拨款36万元。", "拨款{REF 35}百万元。"),
        ("{REF 35} сая", "", "{REF 35}百万"),
        ("Нийт %1 мянган хүн ирэв.", "共来了人。", "%1千"),
    ],
)
def test_amount_with_a_placeholder_keeps_its_unit_and_multiplier(source, model_output, expected):
    (output,) = create_scripted_translator(lambda _: model_output).translate([source])
    assert expected in output


def test_multiplier_is_written_in_mongolian():
    translator = create_scripted_translator(lambda _: from_latin("36 yvwan"), CHINESE, TRADITIONAL)
    assert translator.translate(["{REF 8}万元"]) == ["{REF 8} " + from_latin("tumen yvwan")]
    translator = create_scripted_translator(lambda _: "36 юань", CHINESE, CYRILLIC)
    assert translator.translate(["{REF 8}亿元"]) == ["{REF 8} зуун сая юань"]
