import pytest

from fairseq_syntax.conversion.loanwords import loanword_to_traditional
from fairseq_syntax.mongolian.romanization import from_latin


@pytest.mark.parametrize("verb", ["программчлах", "фракцлах", "пандалзах"])
def test_native_verb_with_foreign_root_is_not_a_loanword(verb):
    assert loanword_to_traditional(verb) is None


def test_foreign_name_with_verb_like_ending_is_transliterated():
    assert loanword_to_traditional("карабах") == from_latin("karabah")
