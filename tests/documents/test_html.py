import pytest
from markdown_it import MarkdownIt

from fairseq_syntax import InputError
from fairseq_syntax.documents.pipeline import read_document
from fairseq_syntax.documents.source import SourceDocument
from tests.documents.rewriting import (
    extract_texts,
    rewrite_data,
    to_chinese,
    to_cyrillic,
    to_traditional,
)

# In these sources, ном must be translated and ус must not.
HTML_SOURCES = [
    "<ul><li translate=no>ус<li>ном</ul><p>ном",
    "<p translate=no>ус<p>ном<table><tr><td translate=no>ус<td>ном</table>",
    "<ruby>ном<rt>ус</ruby> ном",
    '<p translate="NO">ус</p><p class="a notranslate">ус</p><p translate=maybe>ном',
    '<div translate="no">ус <b translate="yes">ном <i>ном</i></b> ус<p translate>ном</div>ном',
    "<b translate=no>ус<p>ус</b>ном",
    "<table>ном<tr><td>ном</table>",
    "<iframe><p>ус</p></iframe><noscript><p>ном</p></noscript><template><p>ном</template>",
    "<svg><title>ном</title><style>/* ус */</style><text>ном</text></svg>",
    "<img alt=\"ном\" src='ус'><input placeholder='ном' value=ус><a title=\"ном\" href=ус>5</a>",
    '<p translate=no><img alt="ус"></p><link title="ус"><input type=submit value="ном">',
    '<p>\r\n\r\n<img\r\nalt="ном">\r\nном\r\n</p>',
    '<?xml version="1.0"?><html><script src="a"/><title/><p>ном</p></html>',
]
MARKDOWN_SOURCES = [
    "".join(f"{'  ' * depth}- ном\n" for depth in range(30)) + "\nном\n",
    "ном[^1] ном[^2]\n\n[^1]: ном\n[^2]: ном ном\n\n    ном\n",
    "ном https://a.mn/a_/_b_/~c*d*e ном a_@b.mn ном www.a.mn/ус_ус_ус ном",
    "_ном https://a.mn/a_b_ ном",
    'ном <span translate="no">ус *ус*</span> ном <span translate=no>ус\n\nном',
    "ном <![CDATA[ <b> ус ]]> ном",
    '<div translate="no">\n\nус\n\n</div>\n\nном',
    "> <div>\n> ном\n> </div>\n\n- <p>ном</p>\r\n",
]


@pytest.mark.parametrize(
    ("suffix", "source"),
    [*(("html", s) for s in HTML_SOURCES), *(("md", s) for s in MARKDOWN_SOURCES)],
)
def test_exactly_the_translatable_text_changes(suffix, source):
    def translate_texts(texts):
        return [
            text.replace("ном", "书") if "a.mn" in text else to_chinese([text])[0] for text in texts
        ]

    assert rewrite_data(suffix, source, translate_texts) == source.replace("ном", "书")


def test_attribute_output_stays_text():
    output = rewrite_data("html", "<img alt=ном title='ус'>", lambda texts: ["a \"'>"] * len(texts))
    assert output == "<img alt=\"a &quot;&#x27;&gt;\" title='a &quot;&#x27;&gt;'>"


def test_code_between_two_numbers_does_not_join_them():
    assert extract_texts("html", "ном 10<code>..</code>15 ус 1<b>0</b>") == ["ном 10", "15 ус 10"]


def test_bare_url_ends_before_chinese_text():
    output = rewrite_data("md", "ном https://a.mn/a_b", lambda _: ["见https://a.mn/a_b的书"])
    assert MarkdownIt().renderInline(output) == "见https://a.mn/a_b 的书"


def test_nesting_beyond_the_limit_is_reported():
    with pytest.raises(InputError, match=r"a\.md:3: lists or quotations nest too deeply"):
        extract_texts("md", "ном\n\n" + ">" * 200 + " ном\n\nном")


@pytest.mark.parametrize(
    ("declaration", "encoding", "expected_text"),
    [
        ("<meta charset=gb2312>", "gb18030", "书"),
        (
            '<meta http-equiv="Content-Type" content="text/html; charset=cp1251">',
            "cp1251",
            "&#20070;",
        ),
        ("<meta charset=gb2312>", "utf-8", "书"),
        ("\ufeff", "utf-16-le", "书"),
        ("\ufeff", "utf-16-be", "书"),
    ],
)
def test_page_keeps_its_declared_encoding(declaration, encoding, expected_text):
    source = SourceDocument(f"{declaration}<p>ном".encode(encoding), "a.html", keep_layout=True)
    document = read_document(source, "html")
    output = document.render(to_chinese(document.plain_texts.texts))
    assert output == f"{declaration}<p>{expected_text}".encode(encoding)


CYRILLIC_PAGE = """<!DOCTYPE html><html lang="mn"><head><meta charset="utf-8">
<style>p { font-family: "Arial" }</style></head><body><p lang=mn>ном ус <code>x</code></p>"""
TRADITIONAL_PAGE = """<!DOCTYPE html><meta charset="utf-8"><link rel=stylesheet href="a.css">
<style>body { -webkit-writing-mode: vertical-lr; font-family: "Menksoft Qagan" }</style>
<p style="writing-mode: tb-lr; font-family: &quot;Onon&quot;">ᠨᠣᠮ ᠤᠰᠤ <code>x</code></p>"""


@pytest.mark.parametrize(
    ("source", "transforms", "expected"),
    [
        (CYRILLIC_PAGE, [to_traditional], ["vertical-lr", "Mongolian Baiti", "mn-Mong"]),
        (CYRILLIC_PAGE, [to_traditional, to_cyrillic], ["horizontal-tb", "Arial", "mn-Cyrl"]),
        (TRADITIONAL_PAGE, [to_chinese], ["horizontal-tb", "SimSun", "zh-CN"]),
    ],
    ids=["traditional", "there and back", "chinese"],
)
def test_browser_shows_the_layout_of_the_script(browser, tmp_path, source, transforms, expected):
    for transform in transforms:
        source = rewrite_data("html", source, transform, keep_layout=False)
    (tmp_path / "a.css").write_text("html, p { writing-mode: vertical-lr }")
    (tmp_path / "a.html").write_text(source)
    with browser.new_page() as page:
        page.goto((tmp_path / "a.html").as_uri())
        writing_mode, fonts, language, code_font, mode = page.eval_on_selector(
            "p",
            """p => [getComputedStyle(p).writingMode, getComputedStyle(p).fontFamily,
                p.closest("[lang]").lang, getComputedStyle(p.lastChild).fontFamily,
                document.compatMode]""",
        )
    assert [writing_mode, fonts.split(",")[0].strip('"'), language] == expected
    assert (code_font, mode) == ("monospace", "CSS1Compat")
    assert expected[0] == "vertical-lr" or "vertical-lr" not in source
