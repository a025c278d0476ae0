import io
import re
from functools import cache

import docx
import pytest
from lxml import etree

from tests.documents.rewriting import (
    extract_texts,
    replace_words,
    rewrite_data,
    to_chinese,
    to_cyrillic,
    to_traditional,
)
from tests.documents.samples import create_sample, read_archive_parts, replace_archive_part

W = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"


def format_run(text, properties=""):
    properties = properties and f"<w:rPr>{properties}</w:rPr>"
    return f'<w:r>{properties}<w:t xml:space="preserve">{text}</w:t></w:r>'


def format_field(instruction, result, style="complex"):
    if style == "simple":
        return f'<w:fldSimple w:instr=" {instruction} ">{format_run(result)}</w:fldSimple>'
    children = [
        '<w:fldChar w:fldCharType="begin"/>',
        f"<w:instrText> {instruction} </w:instrText>",
        '<w:fldChar w:fldCharType="separate"/>',
        f"<w:t>{result}</w:t>",
        '<w:fldChar w:fldCharType="end"/>',
    ]
    return f"<w:r>{('' if style == 'one run' else '</w:r><w:r>').join(children)}</w:r>"


@cache
def _create_empty_document():
    docx.Document().save(stream := io.BytesIO())
    return stream.getvalue()


def create_document(*paragraphs, section=""):
    body = "".join(f"<w:p>{paragraph}</w:p>" for paragraph in paragraphs)
    section = f"<w:sectPr><w:cols/>{section}<w:docGrid/></w:sectPr>"
    xml = f'<w:document xmlns:w="{W}"><w:body>{body}{section}</w:body></w:document>'
    return replace_archive_part(_create_empty_document(), "word/document.xml", xml)


def select(data, path, part="word/document.xml"):
    return etree.fromstring(read_archive_parts(data)[part]).xpath(path, namespaces={"w": W})


def describe_text(data):
    """Return the body's text, with each field as [instruction|result] and a hyphen element as ~."""
    symbols = {"begin": "[", "separate": "|", "end": "]"}
    parts = []
    for event, element in etree.iterwalk(select(data, "w:body")[0], ("start", "end")):
        match event, etree.QName(element).localname:
            case "start", "t":
                parts.append(element.text or "")
            case "start", "instrText":
                parts.append(element.text.strip())
            case "start", "fldChar":
                parts.append(symbols[element.get(f"{{{W}}}fldCharType")])
            case "start", "fldSimple":
                parts.append(f"[{element.get(f'{{{W}}}instr').strip()}|")
            case "end", "fldSimple":
                parts.append("]")
            case "start", "noBreakHyphen":
                parts.append("~")
    return "".join(parts)


@pytest.mark.parametrize(
    "paragraph",
    [
        "<w:r><w:t>ном 10</w:t><w:noBreakHyphen/><w:t>15</w:t></w:r>",
        f"{format_run('ном 10')}<w:r><w:noBreakHyphen/></w:r>{format_run('15')}",
    ],
)
def test_non_breaking_hyphen_is_read_and_written(paragraph):
    data = create_document(paragraph)
    assert extract_texts("docx", data) == ["ном 10‑15"]
    assert describe_text(rewrite_data("docx", data, lambda _: ["10‑15本书"])) == "10~15本书"


@pytest.mark.parametrize("content", ['<w:sym w:char="F0E0"/>', '<w:footnoteReference w:id="1"/>'])
def test_object_between_two_numbers_does_not_join_them(content):
    data = create_document(f"<w:r><w:t>ном 10</w:t>{content}<w:t>15 ус</w:t></w:r>")
    assert extract_texts("docx", data) == ["ном 10", "15 ус"]


@pytest.mark.parametrize("style", ["complex", "simple", "one run"])
@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("共{NUMPAGES 12}页，第{PAGE 3}页", "共[NUMPAGES|12]页，第[PAGE|3]页"),
        ("第{PAGE 3}页，共{NUMPAGES 12}页", "第[PAGE|3]页，共[NUMPAGES|12]页"),
        ("{PAGE 3}{NUMPAGES 12}页", "[PAGE|3][NUMPAGES|12]页"),
        ("第{NUMPAGES 12}页", "第[NUMPAGES|12]页[PAGE|3]"),
    ],
)
def test_fields_keep_their_results_and_follow_the_translation(style, output, expected):
    fields = format_field("NUMPAGES", "12", style), format_field("PAGE", "3", style)
    data = create_document(format_run(" хуудасны ").join(fields))
    assert extract_texts("docx", data) == ["{NUMPAGES 12} хуудасны {PAGE 3}"]
    assert describe_text(rewrite_data("docx", data, lambda _: [output])) == expected


def test_text_that_shares_a_run_with_a_field_stays_outside_it():
    paragraph = format_field("PAGE", "3", "one run").replace("<w:r>", "<w:r><w:t>ном </w:t>")
    data = create_document(paragraph.replace("</w:r>", "<w:t> ус</w:t></w:r>"))
    assert describe_text(rewrite_data("docx", data, to_chinese)) == "书 [PAGE|3] 水"


def test_words_of_a_reference_are_translated_alone_and_those_of_a_link_in_their_sentence():
    reference, link = format_field("REF _Ref1", "цай 4"), format_field("HYPERLINK x", "ус")
    data = create_document(format_run("ном ") + reference + format_run(" ном ") + link)
    assert extract_texts("docx", data) == ["ном {REF} ном ус", "цай 4"]
    expected = "书 [REF _Ref1|茶 4] 书 [HYPERLINK x|水]"
    assert describe_text(rewrite_data("docx", data, to_chinese)) == expected


@pytest.mark.parametrize("instruction", ["TOC", "IF 1"])
def test_field_of_several_paragraphs_is_translated(instruction):
    start, end = format_field(instruction, "ном").split('<w:r><w:fldChar w:fldCharType="end"/>')
    end = f'{format_run("ус")}<w:r><w:fldChar w:fldCharType="end"/>{end}{format_run(" цай")}'
    output = rewrite_data("docx", create_document(start, end), to_chinese)
    assert describe_text(output) == f"[{instruction}|书水] 茶"


@pytest.mark.parametrize("keep_layout", [False, True])
def test_bold_and_size_move_to_the_properties_of_the_new_script(keep_layout):
    def list_formats(data, bold_tag, size_tag):
        return [
            (
                "".join(run.itertext()).strip(),
                run.find(f".//{{*}}{bold_tag}") is not None,
                [size.get(f"{{{W}}}val") for size in run.iter(f"{{*}}{size_tag}")],
            )
            for run in select(data, "//w:r")
        ]

    # Word leaves the properties of the other script on runs that do not show them.
    runs = format_run("ном ", '<w:bCs/><w:szCs w:val="9"/>') + format_run(
        "ус", '<w:b/><w:sz w:val="40"/>'
    )
    output = rewrite_data("docx", create_document(runs), to_traditional, keep_layout=keep_layout)
    assert list_formats(output, "bCs", "szCs") == [("ᠨᠣᠮ", False, []), ("ᠤᠰᠤ", True, ["40"])]
    runs = format_run("ᠨᠣᠮ ") + format_run("ᠤᠰᠤ", '<w:bCs/><w:szCs w:val="40"/>')
    output = rewrite_data("docx", create_document(runs), to_chinese, keep_layout=keep_layout)
    assert list_formats(output, "b", "sz") == [("书", False, []), ("水", True, ["40"])]


@pytest.mark.parametrize("symbol", ["\uf0fc", "ü"])
def test_symbol_font_run_is_not_text(symbol):
    data = create_document(
        format_run(symbol, '<w:rFonts w:ascii="Wingdings"/>') + format_run("ном")
    )
    output = rewrite_data("docx", data, to_traditional, keep_layout=False)
    assert select(output, "//w:t/text()") == [symbol, "ᠨᠣᠮ"]
    assert select(output, "//w:rFonts/@w:ascii") == ["Wingdings", "Mongolian Baiti"]


@pytest.mark.parametrize(
    "template",
    [
        "<w:r><w:ruby><w:rt>{}</w:rt><w:rubyBase>{}</w:rubyBase></w:ruby></w:r>",
        '<w:dir w:val="ltr">{}</w:dir><w:bdo w:val="ltr">{}</w:bdo>',
    ],
)
def test_text_in_containers_is_converted(template):
    data = create_document(
        format_run("цай ") + template.format(format_run("ус "), format_run("ном"))
    )
    assert describe_text(rewrite_data("docx", data, to_traditional)) == "ᠴᠠᠢ ᠤᠰᠤ ᠨᠣᠮ"


@pytest.mark.parametrize(
    ("control_type", "path", "expected_title"),
    [
        ("<w:text/>", "/c:coreProperties[1]/d:title[1]", "ᠨᠣᠮ"),
        ("<w:text/>", "//d:title", ""),
        ("<w:dropDownList/>", "/c:coreProperties[1]/d:title[1]", ""),
    ],
)
def test_bound_control_stores_its_text_or_loses_its_binding(control_type, path, expected_title):
    binding = (
        f'<w:dataBinding w:xpath="{path}" w:storeItemID="{{6C3C8BC8-F283-45AE-878A-BAB7291924A1}}" '
        "w:prefixMappings=\"xmlns:d='http://purl.org/dc/elements/1.1/' "
        "xmlns:c='http://schemas.openxmlformats.org/package/2006/metadata/core-properties'\"/>"
    )
    data = create_document(
        f"<w:sdt><w:sdtPr>{binding}{control_type}</w:sdtPr>"
        f"<w:sdtContent>{format_run('ном')}</w:sdtContent></w:sdt>"
    )
    output = rewrite_data("docx", data, to_traditional)
    assert docx.Document(io.BytesIO(output)).core_properties.title == expected_title
    assert bool(select(output, "//w:dataBinding")) == bool(expected_title)
    assert describe_text(output) == "ᠨᠣᠮ"


@pytest.mark.parametrize(
    ("transform", "font", "language"),
    [(to_cyrillic, "Times New Roman", "mn-MN"), (to_chinese, "SimSun", "zh-CN")],
)
def test_layout_follows_the_script_there_and_back(transform, font, language):
    data = create_document(format_run("ном ус", "<w:b/><w:u/>"), format_run("2020"))
    vertical = rewrite_data("docx", data, to_traditional, keep_layout=False)
    section_tags = [etree.QName(child).localname for child in select(vertical, "//w:sectPr/*")]
    assert section_tags == ["cols", "textDirection", "docGrid"]
    assert select(vertical, "//w:textDirection/@w:val") == ["tbLrV"]
    run_tags = [etree.QName(child).localname for child in select(vertical, "//w:rPr/*")]
    assert run_tags == ["rFonts", "b", "bCs", "u", "lang"]
    assert select(vertical, "//w:rFonts/@w:cs | //w:lang/@w:bidi") == [
        "Mongolian Baiti",
        "mn-Mong-CN",
    ]
    horizontal = rewrite_data("docx", vertical, transform, keep_layout=False)
    assert select(horizontal, "//w:rFonts/@w:ascii | //w:lang/@w:val") == [font, language]
    parts = read_archive_parts(horizontal)
    xml = parts["word/document.xml"] + parts["word/styles.xml"]
    assert not re.search(b"textDirection|Baiti|mn-Mong", xml)


def test_vertical_digits_have_their_own_runs_and_cells_a_fallback_direction():
    data = create_sample("docx")
    vertical = rewrite_data(
        "docx", data, lambda texts: ["ᠨᠣᠮ 3.5‑4 ᠤᠰᠤ"] * len(texts), keep_layout=False
    )
    assert select(vertical, "//w:tc//w:r[not(.//w:lang)]/w:t/text()") == ["3.5", "4"]
    assert docx.Document(io.BytesIO(vertical)).tables[0].cell(0, 1).text == "ᠨᠣᠮ 3.5-4 ᠤᠰᠤ"
    assert select(vertical, "//w:tc[2]//w:textDirection/@w:val") == ["tbLrV", "tbRl"]
    assert "ᠨᠣᠮ 3.5‑4 ᠤᠰᠤ" in extract_texts("docx", vertical)
    horizontal = rewrite_data("docx", vertical, to_chinese, keep_layout=False)
    assert len(select(horizontal, "//w:tcPr/*")) == len(select(data, "//w:tcPr/*"))


def test_keep_layout_adds_no_direction_font_or_language():
    output = rewrite_data("docx", create_document(format_run("ном")), to_traditional)
    assert not select(output, "//w:textDirection | //w:rPr")


def test_quotation_does_not_change_the_direction_of_a_chinese_document():
    data = create_document(format_run("这是一份用中文写的文件。" * 3), format_run("ном"))
    output = rewrite_data("docx", data, replace_words({"ном": "ᠨᠣᠮ"}), keep_layout=False)
    assert not select(output, "//w:textDirection")
    assert select(output, "//w:rFonts/@w:cs") == ["Mongolian Baiti"]
