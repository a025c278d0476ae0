import gzip
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairseq_syntax import InputError
from fairseq_syntax.io import reading
from fairseq_syntax.io.reading import MAX_LINE_LENGTH, iter_chunks, read_lines


@pytest.mark.parametrize(
    ("text", "expected_lines"),
    [
        ("а\nб\n", ["а", "б"]),
        ("\ufeffа\r\nб", ["а", "б"]),
        ("а\rб\r", ["а", "б"]),
        ("а\rб\u2028в\x85\n\nг\n", ["а б в", "", "г"]),
        ("", []),
    ],
)
def test_lines_are_split_at_lf_or_cr(tmp_path, text, expected_lines):
    (tmp_path / "text").write_bytes(text.encode())
    assert list(read_lines(tmp_path / "text")) == expected_lines


@given(
    st.lists(st.text("аᠠ书 \t\u2028\x85\f😀", max_size=5), min_size=1, max_size=6),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(
        [("utf-8", "utf-8"), ("utf-8-sig", "utf-8"), ("utf-16",) * 2, ("gb18030",) * 2]
    ),
    st.sampled_from(["text", "text.gz"]),
    st.booleans(),
)
def test_lines_round_trip_with_any_encoding_line_ending_and_compression(
    tmp_path_factory, lines, line_ending, encodings, file_name, has_final_line_ending
):
    write_encoding, read_encoding = encodings
    text = line_ending.join(lines)
    if has_final_line_ending or not lines[-1]:
        text += line_ending
    data = text.encode(write_encoding)
    path = tmp_path_factory.getbasetemp() / file_name
    path.write_bytes(gzip.compress(data) if file_name.endswith(".gz") else data)
    assert list(read_lines(path, read_encoding)) == [
        re.sub("[\u2028\x85\f]", " ", line).rstrip(" ") for line in lines
    ]


@pytest.mark.parametrize(
    ("encoding", "line_number"), [("gb18030", 2), ("utf-16", 1), ("utf-16-le", 1), ("utf-16-be", 1)]
)
def test_wrong_encoding_is_rejected_with_its_line_number(tmp_path, encoding, line_number):
    (tmp_path / "text").write_bytes("ok\nном\n".encode(encoding))
    with pytest.raises(InputError, match=f"text:{line_number}: not UTF-8.*--encoding"):
        list(read_lines(tmp_path / "text", "UTF-8"))


def test_truncated_gzip_file_is_rejected(tmp_path):
    (tmp_path / "text.gz").write_bytes(gzip.compress(b"line\n" * 99)[:-9])
    with pytest.raises(InputError, match=r"text\.gz:\d+: not a valid gzip"):
        list(read_lines(tmp_path / "text.gz"))


@pytest.mark.parametrize("line_ending", ["\n", "\r\n", "\r"])
def test_length_limit_applies_per_line(tmp_path, monkeypatch, line_ending):
    monkeypatch.setattr(reading, "MAX_LINE_LENGTH", 10)
    lines = ["a" * length for length in (10, 0, 3, 10, 10, 9, 1, 11)]
    (tmp_path / "text").write_bytes(line_ending.join(lines).encode())
    line_iterator = read_lines(tmp_path / "text")
    assert [next(line_iterator) for _ in lines[:-1]] == lines[:-1]
    with pytest.raises(InputError, match="text:8: a line may have 10 characters"):
        next(line_iterator)


def test_long_lines_reduce_the_chunk_size():
    lines = ["a" * MAX_LINE_LENGTH] * 4 + ["a"] * 9
    assert [len(chunk) for chunk in iter_chunks(lines, 8)] == [3, 8, 2]
