"""Tests of the boundaries at which a source is split."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairseq_syntax.text.scripts import CHINESE, CYRILLIC
from fairseq_syntax.text.sentences import split_sentences
from fairseq_syntax.translation.direction import Direction
from fairseq_syntax.translation.segmentation import (
    create_segment,
    split_list_marker,
    split_long_segment,
)

DIRECTION = Direction(frozenset([CYRILLIC]), CHINESE)


def split_to_length(text, max_length):
    pieces = split_long_segment(
        create_segment(text, DIRECTION),
        DIRECTION,
        lambda piece: len(piece.text) > max_length,
        False,
    )
    return [piece.text for piece in pieces]


@given(st.text("аб ,.”(᠃", min_size=1), st.integers(1, 9))
def test_splitting_is_lossless_and_respects_max_length(text, max_length):
    pieces = split_to_length(text.strip(), max_length)
    assert "".join(pieces).replace(" ", "") == text.replace(" ", "")
    assert all(len(piece) <= max_length for piece in pieces if any(map(str.isalpha, piece)))


@pytest.mark.parametrize(
    ("text", "max_length", "expected"),
    [
        ("аа бб, вв", 9, ["аа бб, вв"]),
        ("аа бб вв; гг, дд ее", 12, ["аа бб вв;", "гг, дд ее"]),
        ("аа бб, вв гг дд ее", 12, ["аа бб,", "вв гг дд ее"]),
        ("ааа ббб ввв ггг", 8, ["ааа ббб", "ввв ггг"]),
        ("ааа, «ббб, ввв» ггг", 15, ["ааа,", "«ббб, ввв» ггг"]),
        ("ааааа 1 250,5 сая ббб", 17, ["ааааа 1 250,5 сая", "ббб"]),
    ],
)
def test_boundaries_prefer_clauses_to_words_and_avoid_spans(text, max_length, expected):
    assert split_to_length(text, max_length) == expected


@pytest.mark.parametrize(
    ("line", "expected_sentence_count"),
    [
        ("Гэрлээ унтраа. Маргааш бороо орох уу? Хөгжим тоглуул.", 3),
        ("У. Бат 3.5 литр www.a.mn/?b дээр авав.", 1),
        ("«Ирэх үү?» гэж асуув. Тийм.", 2),
        ("ᠪᠢ ᠃ ︾ ᠴᠢ ︖", 2),
        ("ᠪᠢ 12᠃5% ᠠᠪᠤᠪᠠ᠃", 1),
    ],
)
def test_line_is_split_at_sentence_boundaries(line, expected_sentence_count):
    assert len(split_sentences(line)) == expected_sentence_count
    assert " ".join(split_sentences(line)) == line


@pytest.mark.parametrize(
    "line", ["3.5 литр", "-5 хэм", "2020 он", "-$5 алдагдал", "（一）发展", "71 . 6% өсөв"]
)
def test_leading_number_is_not_a_list_marker(line):
    assert split_list_marker(line) == ("", line)
