import pytest

from fairseq_syntax.preprocessing.mojibake import has_mojibake

CYRILLIC_TEXT, TRADITIONAL_TEXT, CHINESE_TEXT = (
    "Би өнөөдөр ном уншив.",
    "ᠪᠢ ᠨᠣᠮ ᠤᠩᠰᠢᠪᠠ᠃",
    "我今天看了书。",
)


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("Үнэхээр үү????", "真的吗????"),
        ("Үнэхээр үү ?????!", "真的。"),
        ("Хэн бэ? Чи юу????", "是你。"),
        ("ᠦᠨᠡᠨ ᠦᠦ︖", "“真的吗????”"),
        ("Үнэн үү???? Би итгэхгүй.", "真的吗？我不信。"),
        ("×××× оны ×× сар", "××××年××月"),
        ("За····", "好吧······"),
        ("СӨРӨГ ХҮЧИН, С-С-1, «Р»«С»", "反对派"),
        ("Тэр café……", "那家café……"),
    ],
)
def test_punctuation_runs_and_accents_are_not_mojibake(source, target):
    assert not has_mojibake(source, target)


@pytest.mark.parametrize("text", [CYRILLIC_TEXT, TRADITIONAL_TEXT, CHINESE_TEXT])
@pytest.mark.parametrize("encoding", ["latin-1", "cp1252"])
def test_utf8_decoded_as_latin_is_mojibake(text, encoding):
    misdecoded_text = text.encode().decode(encoding, "ignore")
    assert has_mojibake(misdecoded_text, CHINESE_TEXT)
    assert has_mojibake(CYRILLIC_TEXT, f"{CHINESE_TEXT}{misdecoded_text}")


@pytest.mark.parametrize(
    ("source", "target"),
    [
        (CYRILLIC_TEXT.encode().decode("cp1251", "ignore"), CHINESE_TEXT),
        (TRADITIONAL_TEXT.encode().decode("cp1251", "ignore"), CHINESE_TEXT),
        (CYRILLIC_TEXT.encode("cp1251", "ignore").decode("latin-1"), CHINESE_TEXT),
        (CYRILLIC_TEXT, CHINESE_TEXT.encode("gbk").decode("latin-1")),
        (CYRILLIC_TEXT, "书".encode().decode("latin-1")),
        (CYRILLIC_TEXT, CHINESE_TEXT.encode("ascii", "replace").decode()),
        (TRADITIONAL_TEXT.encode("ascii", "replace").decode(), "真的吗？"),
        (CYRILLIC_TEXT, "我????了书。"),
    ],
)
def test_other_encoding_errors_are_mojibake(source, target):
    assert has_mojibake(source, target)
