from pathlib import Path

import pytest

from fairseq_syntax import InputError
from fairseq_syntax.documents.formats import detect_format
from fairseq_syntax.tables.sentence_pairs import read_sentence_pairs
from fairseq_syntax.tables.termbase import read_term_pairs
from tests.documents.catalog_samples import CATALOGS, PO, TBX, TMX, TS, XLIFF
from tests.documents.rewriting import extract_texts, rewrite_data, to_chinese
from tests.helpers.translators import create_scripted_translator

REVIEW_STATE = 'state="needs-review-translation" state-qualifier="mt-suggestion"'
CHANGES = {
    "po": {
        "#, c-format": "#, c-format, fuzzy",
        '%s\\n"\nmsgstr ""': '%s\\n"\nmsgstr "书 %s\\n"',
        'msgid "ном"\n': '#, fuzzy\nmsgid "ном"\n',
        'msgstr[0] ""': 'msgstr[0] "%d 书"',
    },
    "xlf": {
        'plaintext"': 'plaintext" target-language="zh-CN"',
        "    <note>": f'    <target {REVIEW_STATE}><x id="1"/> 书 <g id="2">书 水</g> '
        '<ph id="3">%s</ph></target>\n    <note>',
        'state="new">ном': f"{REVIEW_STATE}>书",
    },
    "ts": {
        '"unfinished"/>': '"unfinished">书 %1</translation>',
        "<numerusform/>": "<numerusform>%n 书</numerusform>",
    },
    "tmx": {
        "\n  </tu>": '\n    <tuv xml:lang="zh-CN" creationid="MT!"><prop type="x-state">'
        'needs-review-translation</prop><seg>书 <bpt i="1">&lt;b&gt;</bpt>茶<ept i="1">&lt;/b&gt;'
        "</ept></seg></tuv>\n  </tu>"
    },
}


def translate_catalog(suffix, data, transform=to_chinese):
    return rewrite_data(suffix, data, transform, target_script="chinese")


def read_pairs(path):
    return [(source, target) for _, source, target in read_sentence_pairs(path, None, True)]


@pytest.mark.parametrize("suffix", CATALOGS)
def test_only_open_units_change_and_they_need_review(suffix, tmp_path):
    expected = CATALOGS[suffix]
    for old_text, new_text in CHANGES[suffix].items():
        expected = expected.replace(old_text, new_text)
    output = translate_catalog(suffix, CATALOGS[suffix])
    assert output == expected
    assert translate_catalog(suffix, output) == output
    (path := tmp_path / f"a.{suffix}").write_text(output)
    assert read_pairs(path) == [("ус", "人译")]


@pytest.mark.parametrize("suffix", CATALOGS)
def test_identity_transform_preserves_the_bytes_and_warns(suffix, caplog):
    data = CATALOGS[suffix].replace("\n", "\r\n")
    assert translate_catalog(suffix, data, list) == data
    assert "nothing was filled" in caplog.text


def test_xliff_objects_follow_the_translation():
    output = translate_catalog("xlf", XLIFF, lambda t: ["甲{x3}乙{x1}丙", *t[1:]])
    assert '>甲<ph id="3">%s</ph>' in output and '<x id="1"/>丙</target>' in output


def test_xliff_segmentation_is_copied_to_the_target():
    segments = '<mrk mtype="seg" mid="1">ном.</mrk> <mrk mtype="seg" mid="2">ус.</mrk>'
    data = XLIFF.replace("<note>a note</note>", f"<seg-source>{segments}</seg-source>")
    assert extract_texts("xlf", data)[:2] == ["ном.", "ус."]
    assert f"{REVIEW_STATE}>{to_chinese([segments])[0]}</target>" in translate_catalog("xlf", data)


def test_plural_forms_follow_the_header():
    output = translate_catalog("po", PO.replace("nplurals=1; plural=0", "nplurals=2; plural=n!=1"))
    assert 'msgstr[0] "书"\nmsgstr[1] "%d 书"' in output


def test_conversion_keeps_format_specifiers(converter, tmp_path):
    (tmp_path / "a.po").write_text('msgid "ном %.2f {:d}, <a href=\\"a.b\\">ном</a>"\nmsgstr ""\n')
    converter.convert_document(tmp_path / "a.po", tmp_path / "b.po", "traditional")
    assert 'msgstr "ᠨᠣᠮ %.2f {:d}᠂ <a href=\\"a.b\\">ᠨᠣᠮ</a>"' in (tmp_path / "b.po").read_text()


@pytest.mark.parametrize(
    ("suffix", "data", "options"),
    [
        ("po", b"\xef\xbb\xbf" + PO.encode(), {}),
        ("po", PO.replace("UTF-8", "GB18030").encode("gb18030"), {}),
        ("po", PO.replace("\n", "\r\n", 3).encode(), {}),
        ("po", PO.encode("utf-16"), {"encoding": "utf-16"}),
        ("tmx", TMX.replace("UTF-8", "UTF-16").encode("utf-16"), {}),
        ("ts", TS.encode("gb18030"), {"encoding": "gb18030"}),
    ],
    ids=range(6),
)
def test_other_encodings_and_line_endings_give_the_same_texts(suffix, data, options):
    assert extract_texts(suffix, data, **options) == extract_texts(suffix, CATALOGS[suffix])


@pytest.mark.parametrize(
    ("suffix", "data", "message"),
    [
        ("po", PO.replace('msgid "ус"', 'msgid "ус'), r"a\.po:1[45]: not a valid PO"),
        ("po", "ном\nус\n", r"a\.po:1: not a valid PO"),
        ("po", PO.encode("gb18030"), r"a\.po:11: not UTF-8"),
        ("ts", "const a = 1;", r"a\.ts:1: not well-formed XML"),
        ("tmx", TS, r"a\.tmx:1: not a valid TMX"),
        ("xlf", XLIFF.replace('"1.2"', '"2.0"'), "not a valid XLIFF 1.2 file.*XLIFF 2"),
        ("xlf", XLIFF.replace("ус</source>", "ус"), r"a\.xlf:8: not well-formed"),
        ("ts", TS.replace("TYPE TS", 'TYPE TS [<!ENTITY a "b">]'), "entities"),
    ],
    ids=range(8),
)
def test_invalid_catalog_is_rejected_with_its_line(suffix, data, message):
    with pytest.raises(InputError, match=message):
        extract_texts(suffix, data)


def test_catalog_without_chinese_is_not_a_corpus(tmp_path):
    (tmp_path / "a.po").write_text('msgid "water"\nmsgstr "ус"\n')
    with pytest.raises(InputError, match="no finished unit with a Mongolian and a Chinese"):
        read_pairs(tmp_path / "a.po")


@pytest.mark.parametrize("is_version_3", [False, True])
def test_termbase_pairs_each_synonym_with_the_preferred_term(tmp_path, is_version_3):
    new_tags = {"martif": "tbx", "termEntry": "conceptEntry", "langSet": "langSec"}
    data = TBX
    for old_tag, new_tag in new_tags.items() if is_version_3 else ():
        data = data.replace(old_tag, new_tag)
    (path := tmp_path / "a.tbx").write_text(data)
    assert list(read_term_pairs(path, "cyrillic")) == [
        (7, "сүүтэй цай", "茗"),
        (8, "сүүтэй цай", "奶茶"),
    ]
    assert read_pairs(path) == [("цай", "奶茶"), ("сүүтэй цай", "奶茶")]
    translator = create_scripted_translator(lambda _: ["我喝茶", "我喝奶茶"])
    assert translator.translate(["Би цай уув"], glossary=path) == ["我喝奶茶"]


@pytest.mark.parametrize(
    "name", ["a.pptx", "a.DOC", "a.png", "a.jpg", "a.pdf.gz", "a.vtt", "a.tbx"]
)
def test_known_format_without_a_reader_is_refused_by_name(name):
    with pytest.raises(InputError, match=f"(?i){name}: .*{name.split('.')[1]} file"):
        detect_format(Path(name))
