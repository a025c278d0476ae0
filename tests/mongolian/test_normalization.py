import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairseq_syntax.mongolian import normalization
from fairseq_syntax.text import chinese

NNBSP, MVS, FVS = "\u202f", "\u180e", "\u180b"
EDGE_CASE_TEXT = st.text(
    f"ᠠᠡᠨᠢ{NNBSP}{MVS}{FVS}\u180a\u200d\ufeff\u0306 \t\r▁иСєcoaZ1,.。᠃我", max_size=12
)


@pytest.mark.parametrize(
    "joiner", [NNBSP, MVS, "  ", NNBSP * 2, " " + NNBSP, NNBSP + MVS, "\xa0", " \u200d"]
)
@pytest.mark.parametrize("suffix", ["ᠶᠢᠨ", "ᠠᠴᠠ", "ᠠ"])
def test_suffix_normalization_is_independent_of_joiner(joiner, suffix):
    assert normalization.normalize_text(f"ᠬᠣᠲᠠ{joiner}{suffix}") == normalization.normalize_text(
        f"ᠬᠣᠲᠠ {suffix}"
    )


@pytest.mark.parametrize(
    ("raw_text", "expected"),
    [
        (f"ᠰᠢᠨ{MVS}ᠡ{NNBSP}ᠶᠢᠨ", f"ᠰᠢᠨ{MVS}ᠡ ᠶᠢᠨ"),
        (f"ᠲ{FVS}ᠧ {FVS}ᠲᠧ{MVS}", f"ᠲ{FVS}ᠧ ᠲᠧ"),
        ("\ufeffᠨᠣᠮ᠃\r", "ᠨᠣᠮ ᠃"),
        ("᠑᠒ １ JAS39C \ue400", "᠑᠒ １ JAS39C \ue400"),
        ("Cайн Єдєр бїгд", "сайн өдөр бүгд"),
        ("и\u0306м", "йм"),
        ("facebookээр Coca", "facebookээр Coca"),
    ],
)
def test_mongolian_encoding_variants_are_normalized(raw_text, expected):
    assert normalization.normalize_text(raw_text) == expected


@pytest.mark.parametrize(
    ("raw_text", "expected"),
    [
        ("我 喜欢 看书 。", "我喜欢看书。"),
        ("我 用 i P a d 2", "我用iPad2"),
        ("播放 Taylor  Swift 的 歌", "播放Taylor Swift的歌"),
        ("上午 9 : 30 ( UTC 0230 )", "上午9:30(UTC 0230)"),
        ("他说 Hello , world", "他说Hello, world"),
        ("１２３，\u200b好", "１２３，好"),
    ],
)
def test_chinese_normalization_keeps_only_spaces_between_latin_words(raw_text, expected):
    assert chinese.normalize_text(raw_text) == expected
    assert chinese.join_tokens(chinese.tokenize_text(expected)) == expected


@pytest.mark.parametrize("language_module", [normalization, chinese])
@given(EDGE_CASE_TEXT | st.text())
def test_text_normalization_is_idempotent(language_module, text):
    normalized_text = language_module.normalize_text(text)
    assert language_module.normalize_text(normalized_text) == normalized_text
