import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairseq_syntax.conversion.line_tokenizer import TokenizedLine
from fairseq_syntax.metrics.error_rates import ErrorCounts
from fairseq_syntax.mongolian.romanization import from_latin, to_latin
from fairseq_syntax.mongolian.words import get_shape_key, normalize_word


def extract_tokens(latin):
    """Tokenize the romanized line `latin`, and return its normalized tokens, romanized."""
    return [
        to_latin(normalize_word(token))
        for token in TokenizedLine.from_text(from_latin(latin), "traditional").tokens
    ]


@pytest.mark.parametrize("joiner", ["-", "_", " ", "--", " -", "- ", "  ", "_-", "\u00a0"])
def test_suffix_is_attached_to_word_for_any_joiner(joiner):
    assert extract_tokens(f"nqm{joiner}vd{joiner}aca bi") == ["nqm-vd-aca", "bi"]
    assert extract_tokens(f"vNsin{joiner}a bi") == ["vNsin_a", "bi"]


@pytest.mark.parametrize(
    ("raw_text", "expected"),
    [
        ("nige qn", ["nige", "qn"]),  # "year", which is not a known suffix
        ("nqm-qn", ["nqm-qn"]),
        ("nqm-- bi", ["nqm", "bi"]),
        ("nqm-ni", ["nqm", "ni"]),
        ("mqri tay", ["mqri-tay"]),
        ("sanag_atai", ["sanag_atai"]),
        ("tere e", ["tere", "e"]),
    ],
)
def test_detached_suffixes_are_distinguished_from_separate_words(raw_text, expected):
    assert extract_tokens(raw_text) == expected


@pytest.mark.parametrize(
    "raw_text", ["Өглөө", "ӨГЛӨӨ", "єглєє", "өг\u00adлөө", " өглө\u0301ө\ufeff"]
)
def test_cyrillic_encoding_variants_are_normalized(raw_text):
    assert normalize_word(raw_text) == "өглөө"


@given(st.text(from_latin("aeivny_-' ") + "\u200b\u00a0") | st.text("аЄcй \u0306"))
def test_word_normalization_is_idempotent(text):
    assert normalize_word(normalize_word(text)) == normalize_word(text)


def test_shape_key_ignores_only_invisible_differences():
    def has_same_shape(left_word, right_word):
        return get_shape_key(from_latin(left_word)) == get_shape_key(from_latin(right_word))

    assert all(
        has_same_shape(*pair) for pair in [("nqm", "nvm"), ("sayin", "sain"), ("cai", "cay")]
    )
    assert not any(
        has_same_shape(*pair) for pair in [("nqm", "nim"), ("vsv", "usu"), ("nqm-i", "nqmi")]
    )


def test_error_rates_use_the_nearest_reference():
    error_counts = ErrorCounts.from_outputs(
        ["dala", "nqn", "ab"], [["dalv", "dala"], ["nqm", "nqmvn"], ["abvba"]]
    )
    assert error_counts == ErrorCounts(
        word_count=3, word_error_count=2, character_count=12, edit_count=4
    )
    assert (error_counts.wer, error_counts.cer) == pytest.approx((200 / 3, 100 / 3))
