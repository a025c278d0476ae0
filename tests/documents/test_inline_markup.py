"""Tests of what counts as markup in a plain line, and that a document's text has none."""

import pytest

from fairseq_syntax.documents.inline_markup import MarkupLines


def uppercase_cyrillic(text):
    return "".join(character if character.isascii() else character.upper() for character in text)


@pytest.mark.parametrize(
    ("line", "expected_texts"),
    [
        ("x<y бол y>z болно", None),
        ("энэ <code> бол шошго", None),
        ("ном </b> ба <i> ус", None),
        ("ном &amp; ус & цай < сүү", None),
        ("2 ** 3 ба 4 ** 5 тоо", None),
        ("ном](а) ус", None),
        ("a<!б>в", None),
        ("<p>ном &amp; ус</p>", ["ном & ус"]),
        ("<p>ном &amp; ус & цай</p>", ["ном &amp; ус & цай"]),
        ("ном <code>x</code> ус", ["ном  ус", "ном"]),
        ("ном.<br>Ус", ["ном.", "Ус"]),
        ("ном **ус** <code> цай", ["ном ус <code> цай", "ус"]),
    ],
)
def test_only_well_formed_markup_is_parsed(line, expected_texts):
    markup = MarkupLines([line], 1)
    assert markup.plain_texts.texts == (expected_texts or [line])
    outputs = list(map(uppercase_cyrillic, markup.plain_texts.texts))
    assert markup.render_line(0, outputs) == uppercase_cyrillic(line)


@pytest.mark.parametrize(
    "text", ["x&lt;y ном y&gt;z", "&lt;code&gt; ном &lt;/code&gt;", "&amp;amp; ном"]
)
def test_text_of_a_document_is_not_parsed_again(text, converter, translator, tmp_path):
    source_path, converted_path, translated_path = (tmp_path / f"{name}.html" for name in "abc")
    source_path.write_text(f"<p>{text}</p>", encoding="utf-8")
    converter.convert_document(source_path, converted_path, "traditional", keep_layout=True)
    assert converted_path.read_text(encoding="utf-8") == f"<p>{text.replace('ном', 'ᠨᠣᠮ')}</p>"
    translator.translate_document(converted_path, translated_path)
    output = translated_path.read_text(encoding="utf-8")
    assert "ᠨᠣᠮ" not in output
    assert [output.count(part) for part in text.split() if part != "ном"] in ([1], [1, 1])
