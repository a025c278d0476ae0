import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairseq_syntax import InputError
from fairseq_syntax.mongolian.romanization import from_latin
from fairseq_syntax.text.scripts import CHINESE, CYRILLIC, TRADITIONAL
from fairseq_syntax.translation.glossary import split_key_units
from fairseq_syntax.translation.memory_index import compute_keys
from tests.documents.catalog_samples import CATALOGS
from tests.helpers.commands import run_cli
from tests.helpers.translators import create_scripted_translator

MEMORY = {
    "Би ном уншив.": "我读了书。",
    "Төсөлд 3 сая төгрөг олгов.": "为项目拨款300万图格里克。",
    "%1 файлыг %2 руу хуулав": "已将%1复制到%2",
    "2020.05.01 өдөр 12 хүн ирэв.": "12人于2020年5月1日到达。",
    "Үнэ 5% өсөв.": "价格上涨了百分之五。",
    "Бат 7 алим, Дорж 7 алим авав.": "道尔吉拿了7个苹果，巴特拿了7个。",
    "Тэр 12 сар ажиллав.": "他工作了一年。",
    "Хурал 15 цагт эхэлнэ.": "会议下午3点开始。",
    "Бид 7 цагт босов.": "我们早上7点起床。",
    "Бид 5-д очно.": "我们5号去。",
}


@pytest.fixture(scope="module")
def strict_translator():
    """A translator whose model fails on any source."""
    return create_scripted_translator({})


def translate_with_report(line, memory=MEMORY):
    report = []
    translator = create_scripted_translator(lambda _: "模型。")
    return *translator.translate([line], memory=memory, report=report.append), report


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("би  нoм уншив .", "我读了书。"),
        ("Тєсєлд 3 сая тєгрєг олгов.", "为项目拨款300万图格里克。"),
        ("Төсөлд 45 сая төгрөг олгов.", "为项目拨款4500万图格里克。"),
        ("Төсөлд 2 тэрбум төгрөг олгов.", "为项目拨款20亿图格里克。"),
        ("Төсөлд 1250 төгрөг олгов.", "为项目拨款1250图格里克。"),
        ("{name} файлыг https://a.mn/b руу хуулав", "已将{name}复制到https://a.mn/b"),
        ("%2 файлыг %1 руу хуулав", "已将%2复制到%1"),
        ("2027.11.30 өдөр 5 хүн ирэв.", "5人于2027年11月30日到达。"),
        ("Үнэ 12.5% өсөв.", "价格上涨了12.5%。"),
        ("Тэр 12 сар ажиллав.", "他工作了一年。"),
        ("(2) Би ном уншив. Үнэ 5% өсөв.", "(2)我读了书。价格上涨了百分之五。"),
        ("<b>Би ном уншив.</b>", "<b>我读了书。</b>"),
    ],
)
def test_stored_segment_does_not_reach_the_model(strict_translator, line, expected):
    report = []
    assert strict_translator.translate([line], memory=MEMORY, report=report.append) == [expected]
    assert report == []


@pytest.mark.parametrize(
    "line",
    [
        "Би ном уншив?",
        "Би ном уншсангүй.",
        "Үнэ 5 өсөв.",
        "Төсөлд 3 сая юань олгов.",
        "Бат 7 алим, Дорж 8 алим авав.",
        "Тэр 18 сар ажиллав.",
        "Хурал 9 цагт эхэлнэ.",
        "Хурал 16 цагт эхэлнэ.",
        "Бид 5-аас очно.",
        "Бид 21 цагт босов.",
    ],
)
def test_near_match_is_only_a_suggestion(line):
    output, (row,) = translate_with_report(line)
    assert "模型" in output and "near_match" in row.flags
    assert MEMORY[row.suggestion.source] == row.suggestion.target
    assert row.suggestion.source[:4] == line[:4] and 70 <= row.suggestion.similarity < 100


def test_only_the_other_sentences_reach_the_model():
    translator = create_scripted_translator({"Цас оров.": "下雪了。"})
    assert translator.translate(["Цас оров. Би ном уншив."], memory=MEMORY) == [
        "下雪了。我读了书。"
    ]
    assert translate_with_report("Цас оров.") == ("模型。", [])


def test_exact_entry_precedes_an_adapted_one_and_the_first_memory_a_later_one():
    memories = [{"Үнэ 7% өсөв.": "涨价7%。", "Би ном уншив.": "我看了书。"}, MEMORY]
    assert translate_with_report("Үнэ 5% өсөв.", memories)[0] == MEMORY["Үнэ 5% өсөв."]
    assert translate_with_report("Би ном уншив.", memories)[0] == "我看了书。"


def test_traditional_look_alikes_match_even_for_a_cyrillic_model(strict_translator):
    memory = {from_latin("sayin nqm-vn ger"): "好书店"}
    assert strict_translator.translate([from_latin("saiin nvm vn her")], memory=memory) == [
        "好书店"
    ]


def test_memory_serves_translation_into_mongolian(caplog):
    translator = create_scripted_translator({}, CHINESE, CYRILLIC)
    assert translator.translate(["价格上涨了8%。"], memory=MEMORY) == ["Үнэ 8% өсөв."]
    translator = create_scripted_translator(lambda _: "ᠨᠣᠮ", CHINESE, TRADITIONAL)
    assert translator.translate(["我读了书。"], memory=MEMORY)[0].startswith("ᠨᠣᠮ")
    assert "no Traditional script" in caplog.text


@given(st.text([*from_latin("aeiqvouEyjwghdtnb_ -"), *"\u180bаНoмёйєӨ."], max_size=12))
def test_normalization_does_not_change_a_key(text):
    normalized_text = " ".join(split_key_units(text, is_chinese=False))
    assert len(set(compute_keys([text, normalized_text], is_chinese=False))) == 1


def test_raw_output_cannot_use_a_memory(strict_translator):
    with pytest.raises(InputError, match="cannot use --memory"):
        strict_translator.translate(["ном"], memory=MEMORY, raw=True)


def test_command_reads_each_memory_format_and_reports_a_suggestion(model_directory, tmp_path):
    paths = []
    for index, (suffix, text) in enumerate(CATALOGS.items()):
        paths.append(tmp_path / f"a.{suffix}")
        paths[-1].write_text(
            text.replace("ус", f"ᠤᠰᠤ ᠨᠣᠮ {'ᠪᠠ' * index}").replace("人译", f"译{suffix}")
        )
    lines = "".join(f"ᠣᠰᠣ ᠨᠤᠮ {'ᠪᠠ' * index}\n" for index in range(5))
    flags = "--report", tmp_path / "r.jsonl", "--memory", *paths
    outputs = run_cli("translate", model_directory, *flags, stdin=lines).stdout.splitlines()
    assert outputs[:4] == [f"译{suffix}" for suffix in CATALOGS] and outputs[4] != outputs[3]
    row = json.loads((tmp_path / "r.jsonl").read_text())
    assert (row["line"], row["suggestion"]["target"]) == (5, "译tmx")
    process = run_cli("translate", model_directory, "--out", paths[0], *flags, should_succeed=False)
    assert "also the input" in process.stderr
