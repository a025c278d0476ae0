import io
import re

import docx
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from fairseq_syntax import InputError
from fairseq_syntax.documents.pipeline import rewrite_file
from fairseq_syntax.documents.source import System
from tests.documents import samples
from tests.documents.rewriting import find_changed_parts, rewrite_data
from tests.documents.samples import create_sample, replace_archive_part

ALL_SUFFIXES = [*samples.TEXT_SAMPLES, "docx", "xlsx"]
CHINESE_BY_MONGOLIAN = {
    "би ном уншив.": "我读了书。",
    "ном": "书",
    "ус": "水",
    "- ус": "- 水",
    "- ном": "- 书",
}


def translate_to_chinese(lines):
    return [CHINESE_BY_MONGOLIAN.get(line.lower(), "？") for line in lines]


def uppercase_lines(lines):
    return map(str.upper, lines)


@pytest.mark.parametrize("suffix", ALL_SUFFIXES)
def test_identity_transform_preserves_the_bytes(suffix, tmp_path):
    source_path = tmp_path / f"A.{suffix.upper()}"
    source_path.write_bytes(create_sample(suffix))
    transformed_lines = []

    def record_lines(plain_texts):
        transformed_lines.extend(plain_texts.texts)
        return plain_texts.texts

    rewrite_file(source_path, tmp_path / "out", record_lines)
    assert (tmp_path / "out").read_bytes() == source_path.read_bytes()
    assert "Би ном уншив." in transformed_lines
    assert all(re.fullmatch("[-а-я .]+", text.lower()) for text in transformed_lines)


@pytest.mark.parametrize(
    ("suffix", "replacements"),
    [
        (
            "html",
            {
                ">Ном<": ">书<",
                'alt="ном"': 'alt="书"',
                "Би <a": "我读了<a",
                "ном</a>\r\n  уншив.": "书</a>。",
            },
        ),
        ("md", {"# Ном": "# 书", "Би [ном]": "我读了[书]", "\n   уншив.": "。", "ус": "水"}),
        ("srt", {"Би <i>ном</i>\r\nуншив.": "我读了<i>书</i>\r\n。", "Ус": "水", "Ном": "书"}),
        ("csv", {"Би ном\nуншив.": "我读\n了书。", "Ус": "水", "текст": "？"}),
        ("tsv", {"Би ном уншив.": "我读了书。", "Ус": "水"}),
    ],
)
def test_only_the_text_changes(suffix, replacements):
    expected = samples.TEXT_SAMPLES[suffix]
    for old_text, new_text in replacements.items():
        expected = expected.replace(old_text, new_text)
    assert rewrite_data(suffix, create_sample(suffix), translate_to_chinese) == expected


def test_docx_preserves_run_styles_and_unchanged_parts():
    input_data = create_sample("docx")
    output = rewrite_data("docx", input_data, translate_to_chinese)
    document = docx.Document(io.BytesIO(output))
    heading, list_item = document.paragraphs
    runs = [(run.text, run.bold) for run in list_item.runs if run.text]
    assert runs == [("我读了", None), ("书", True), ("。", None), ("\t水", None)]
    assert (heading.text, list_item.style.name) == ("书", "List Number")
    assert document.tables[0].cell(0, 1).text == "水"
    assert document.sections[0].footer.paragraphs[0].text == "书"
    assert find_changed_parts(input_data, output) == {"word/document.xml", "word/footer1.xml"}


def test_xlsx_preserves_other_cells_formulas_and_charts():
    input_data = create_sample("xlsx")
    output = rewrite_data("xlsx", input_data, translate_to_chinese, column="mn")
    sheet = openpyxl.load_workbook(io.BytesIO(output), rich_text=True).active
    assert [[str(cell.value) for cell in row] for row in sheet.rows] == [
        ["n", "mn", "Ус"],
        ["0.5", "我读了书。", "=A2*2"],
        ["2", "水", "None"],
        ["3", '="ном"', "None"],
    ]
    assert (sheet["B2"].value[1].text, sheet["B2"].value[1].font.b) == ("书", True)
    assert find_changed_parts(input_data, output) == {"xl/worksheets/sheet1.xml"}


def test_srcset_becomes_a_tstset_with_a_system_element():
    output = rewrite_data(
        "xml", samples.CCMT, translate_to_chinese, system=System('A&"B', "one", "<CPU>")
    )
    expected = samples.CCMT.replace("srcset", "tstset").replace("Би ном уншив.", "我读了书。")
    expected = re.sub('(docid=".")', r'\1 sysid="one"', expected).replace("Ус", "水")
    system_xml = '<system site="A&amp;&quot;B" sysid="one">&lt;CPU&gt;</system>\n<DOC'
    assert output == expected.replace("<DOC", system_xml, 1)


@pytest.mark.parametrize(
    "text", ['=HYPERLINK("x",1)', "<script>&amp; *a* [b](c) `d`", "# 1", "1. a"]
)
def test_output_is_escaped_in_each_format(text):
    def replace_lines(lines):
        return [text] * len(lines)

    def unescape_html(page):
        return (
            page.replace("&lt;", "<")
            .replace("&gt;", ">")
            .replace("&quot;", '"')
            .replace("&amp;", "&")
        )

    for page in (
        rewrite_data("html", "<p>ном</p>\n", replace_lines),
        MarkdownIt().render(rewrite_data("md", "ном", replace_lines)),
    ):
        assert page.count("<") == 2 and unescape_html(page) == f"<p>{text}</p>\n"
    assert not rewrite_data("csv", "ном,1", replace_lines).lstrip('"').startswith("=")
    cell = openpyxl.load_workbook(
        io.BytesIO(rewrite_data("xlsx", create_sample("xlsx"), replace_lines))
    ).active["B3"]
    assert (cell.value, cell.data_type) == (text, "s")


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        ("html", "<li>нэг <b>ном</b>, <i>ном <u>ус</u></i> ном<code>x</code> ном&nbsp;ус<br>ном"),
        ("html", "<b>ном</b>ын <b>ус</b> <b>цай</b> 5 &lt; 7"),
        ("md", "> - [ ] нэг **ном**, _ном_ `x` ном[^1] $a_b$ <b>ус</b> \\* ![x](y)\n"),
        ("md", "ном  \nус\n\n<div>\nном\n</div>\n\n| ном | ус \\| цай |\n|-|-|\n"),
        ("srt", "1\n0:0:1,0 --> 0:0:2,0\nнэг ном хоёр ном\nгурван ном\n"),
    ],
)
def test_conversion_keeps_each_word_inside_its_markup(suffix, text):
    def uppercase_cyrillic(line):
        return re.sub("[а-яё]", lambda letter: letter[0].upper(), line)

    assert rewrite_data(
        suffix, text, lambda lines: map(uppercase_cyrillic, lines)
    ) == uppercase_cyrillic(text)


def test_markdown_links_and_emphasis_remain_valid():
    output = rewrite_data("md", "Би _ном_ уншив.\n\n[Ном]\n\n[ном]: /a\n", translate_to_chinese)
    assert (
        MarkdownIt().render(output) == '<p>我读了 <em>书</em>。</p>\n<p><a href="/a">书</a></p>\n'
    )


TEXT_FRAGMENTS = st.sampled_from(
    [*' \n\r\t*_`[]()<>&|\\#!"/;,-', "ном", "ус", "<b>", "</b>", "&amp;", "1.", "---"]
)


@given(st.lists(TEXT_FRAGMENTS).map("".join), st.sampled_from(["html", "md", "csv", "tsv"]))
def test_arbitrary_text_is_rejected_or_keeps_its_words(text, suffix):
    try:
        output = rewrite_data(suffix, text, uppercase_lines)
    except InputError:
        return
    assert re.findall("ном|ус", output.lower()) == re.findall("ном|ус", text)


@pytest.mark.parametrize("line_ending", ["\r", "\r\n", " \n"])
def test_front_matter_is_preserved_with_any_line_ending(line_ending):
    assert "title: ном" in rewrite_data(
        "md", samples.MARKDOWN.replace("\n", line_ending), translate_to_chinese
    )


def test_html_output_keeps_the_input_encoding():
    assert (
        rewrite_data("html", "<p>ном".encode("cp1251"), translate_to_chinese, encoding="cp1251")
        == "<p>&#20070;"
    )


def test_two_mongolian_columns_require_the_column_option():
    table = "a,b\nном,ус\nном,ус\n"
    with pytest.raises(InputError, match="columns 1 and 2 both"):
        rewrite_data("csv", table, translate_to_chinese)
    for column in ("b", "2", "B"):
        assert rewrite_data("csv", table, translate_to_chinese, column=column) == table.replace(
            "ус", "水"
        )
    with pytest.raises(InputError, match="no text in column 3"):
        rewrite_data("csv", table, translate_to_chinese, column="3")


XML_WITH_ENTITIES = (
    '<!DOCTYPE srcset [<!ENTITY a "ном"><!ENTITY b SYSTEM "/etc/passwd">]><srcset>&a;&b;</srcset>'
)


@pytest.mark.parametrize(
    ("suffix", "create_data", "message"),
    [
        ("docx", lambda: b"\xd0\xcf\x11\xe0", "not a valid docx"),
        ("docx", lambda: create_sample("docx")[:9000], "not a valid docx"),
        ("docx", lambda: create_sample("xlsx"), "not a valid docx"),
        ("xlsx", lambda: create_sample("docx"), "not a valid xlsx"),
        (
            "docx",
            lambda: replace_archive_part(create_sample("docx"), "bomb", bytes(2**25)),
            "unpacks to over",
        ),
        (
            "xlsx",
            lambda: replace_archive_part(create_sample("xlsx"), "bomb", bytes(2**25)),
            "unpacks to over",
        ),
        (
            "docx",
            lambda: replace_archive_part(
                create_sample("docx"), "word/document.xml", XML_WITH_ENTITIES
            ),
            "entities",
        ),
        ("xml", lambda: XML_WITH_ENTITIES, "entities"),
        ("xml", lambda: "<srcset>\n<seg>a & b</seg></srcset>", r"a\.xml:2: not well-formed"),
        ("xml", lambda: "<html/>", "expected a srcset"),
        ("html", lambda: "ном\n" + "<a " * 100_000, r"a\.html:2: a tag"),
        ("html", lambda: b"\n\xff", r"a\.html:2: not UTF-8"),
        ("srt", lambda: "ном\nус\n\n" + samples.SRT[1:], r"a\.srt:1: expected a subtitle"),
        ("srt", lambda: " " * 100_000, "not a subtitle"),
        ("csv", lambda: "1,ном\n" * 9 + "2,ном, ус", r"a\.csv:10: too many cells"),
        ("tsv", lambda: "1;ном\n2;ус", "has no tabs"),
        ("csv", lambda: 'ном\n"ус', r"a\.csv:2: a quotation mark"),
    ],
)
def test_invalid_file_is_rejected_without_changing_the_output(
    tmp_path, suffix, create_data, message
):
    data = create_data()
    (tmp_path / f"a.{suffix}").write_bytes(data.encode() if isinstance(data, str) else data)
    (tmp_path / "out").write_text("earlier")
    with pytest.raises(InputError, match=message):
        rewrite_file(tmp_path / f"a.{suffix}", tmp_path / "out", translate_to_chinese)
    assert (tmp_path / "out").read_text() == "earlier"
    assert len(list(tmp_path.iterdir())) == 2
