import pytest

from fairseq_syntax.mongolian import normalization
from fairseq_syntax.mongolian.menksoft import menksoft_to_unicode
from fairseq_syntax.mongolian.romanization import from_latin


@pytest.mark.parametrize(
    ("glyphs", "latin"),
    [
        ("\ue2b1\ue289\ue2f3", "nqm"),
        ("\ue2b1\ue289\ue2f3\ue263\ue27b", "nqm-i"),
        ("\ue2b1\ue289\ue2f3 \ue27b", "nqm-i"),
        ("\ue2fd\ue26c\ue325\ue26a\ue236 5 \ue245", "sar_a᠂ 5 ᠑"),
    ],
)
def test_glyphs_are_decoded_to_unicode_letters(glyphs, latin):
    assert menksoft_to_unicode(glyphs) == from_latin(latin)
    assert normalization.normalize_text(glyphs) == normalization.normalize_text(from_latin(latin))


def test_exactly_the_menksoft_private_use_range_is_decoded():
    for code_point in range(0xE234, 0xE350):
        assert not any(
            "\ue000" <= character <= "\uf8ff"
            for character in menksoft_to_unicode(2 * chr(code_point))
        )
    assert menksoft_to_unicode("\ue233\ue350") == "\ue233\ue350"
