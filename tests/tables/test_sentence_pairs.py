import csv

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import load_workbook

from fairseq_syntax import InputError
from fairseq_syntax.preprocessing.corpus import Corpus
from tests.helpers.tables import save_table

PAIRS = [
    ("OK", "好的"),
    ('би "ном", цай', "书，茶"),
    ("ᠭᠡᠷ\u202fᠲᠦ; ᠪᠢ", "在家"),
    ("ус", "水"),
    ("ном", ""),
]
FILE_NAMES = ["pairs.tsv", "pairs.csv", "pairs.csv.gz", "pairs.xlsx"]


def read_pairs(path):
    return list(Corpus(path, path))


@pytest.mark.parametrize("file_name", FILE_NAMES)
@pytest.mark.parametrize("column_step", [1, -1])
@pytest.mark.parametrize(
    "header_rows",
    [
        [],
        [("mn", "zh")],
        [("Монгол", "Хятад")],
        [("ᠮᠣᠩᠭᠣᠯ", "汉语 (zh)")],
        [("蒙汉平行语料",), (), ("蒙古文", "中文")],
    ],
)
def test_pairs_are_read_and_header_rows_are_skipped(tmp_path, file_name, column_step, header_rows):
    rows = [row[::column_step] for row in (*header_rows, *PAIRS[:2], (), *PAIRS[2:])]
    assert read_pairs(save_table(tmp_path / file_name, rows)) == PAIRS


@pytest.mark.parametrize("file_name", FILE_NAMES)
def test_number_and_note_columns_are_ignored(tmp_path, file_name):
    rows = [("No", "zh", "en", "mn")]
    for row_number, (source, target) in enumerate(PAIRS, 1):
        rows.append((row_number, target, "word", source))
    assert read_pairs(save_table(tmp_path / file_name, rows)) == PAIRS


@pytest.mark.parametrize(
    ("file_name", "dialect"),
    [("pairs.csv", {"delimiter": ";"}), ("pairs.tsv", {"quoting": csv.QUOTE_ALL})],
)
def test_other_dialects_are_read(tmp_path, file_name, dialect):
    assert read_pairs(save_table(tmp_path / file_name, PAIRS, **dialect)) == PAIRS


def test_no_pair_is_lost_after_a_header_or_when_the_column_order_changes(tmp_path):
    header_like_pairs = [("гүүгл", "Google"), ("", "书")]
    rows = [("mn", "zh"), *header_like_pairs, *PAIRS, *PAIRS, PAIRS[3][::-1]]
    assert read_pairs(save_table(tmp_path / "pairs.tsv", rows)) == [
        *header_like_pairs,
        *PAIRS,
        *PAIRS,
        PAIRS[3],
    ]


def test_quotation_marks_in_an_unquoted_tsv_are_literal_text(tmp_path):
    pairs = [('"сайн уу"', "“你好”"), ('"ном', '"书'), ('ус"', '水"')]
    for pair_count in (1, 3):
        (tmp_path / "pairs.tsv").write_text("\n".join(map("\t".join, pairs[:pair_count])), "utf-8")
        assert read_pairs(tmp_path / "pairs.tsv") == pairs[:pair_count]


def test_first_pair_with_a_mongolian_name_in_its_chinese_is_not_a_header(tmp_path):
    rows = [("Би Улаанбаатар явна", "我去Улаанбаатар"), *PAIRS]
    assert read_pairs(save_table(tmp_path / "pairs.tsv", rows)) == rows
    assert (
        read_pairs(save_table(tmp_path / "pairs.tsv", [("Монгол", "Хятад (中文)"), *rows])) == rows
    )


@settings(max_examples=60)
@given(
    st.lists(st.text('а,;" \n', max_size=4), min_size=2, max_size=5),
    st.sampled_from(FILE_NAMES[1:]),
)
def test_line_breaks_in_cells_become_spaces(tmp_path_factory, infixes, file_name):
    rows = [(f"но{infix}м", f"这本书{infix}很好看") for infix in infixes]
    pairs = read_pairs(save_table(tmp_path_factory.getbasetemp() / file_name, rows))
    assert not any("\n" in cell for row in pairs for cell in row)
    assert [list(map(str.split, row)) for row in pairs] == [
        list(map(str.split, row)) for row in rows
    ]


@pytest.mark.parametrize(
    ("file_name", "text", "message"),
    [
        ("a.tsv", "ном\t书\nус\t水\n\nус 水\n", ":4: expected 2 columns, but found 1"),
        ("a.csv", "ном,书\nус,水\nном, ус,书和水\n", ":3: expected 2 columns, but found 3"),
        ("a.csv", "ном, ус,书和水\nном,书\nус,水\nцай,茶\n", ":1: expected 2 columns"),
        ("a.csv", 'ном,书\n"ус,水\nцай,茶\n', ":2: a quotation mark"),
        ("a.tsv", "ном,书\nус,水\n", ":1: expected a column of Mongolian and one of Chinese"),
        ("a.tsv", "ном\tᠨᠣᠮ\t书\nус\tᠤᠰᠤ\t水\n", ":1: columns 1 and 2 are both Mongolian"),
        ("a.xlsx", "ном\t书\n", " is not a valid xlsx"),
        ("a.xls", "", ": .xls files are not supported; save this spreadsheet as xlsx"),
    ],
)
def test_invalid_table_is_rejected_with_its_location(tmp_path, file_name, text, message):
    (tmp_path / file_name).write_text(text, "utf-8")
    with pytest.raises(InputError, match=file_name + message):
        read_pairs(tmp_path / file_name)


def test_second_mongolian_sheet_is_rejected(tmp_path):
    path = save_table(tmp_path / "pairs.xlsx", PAIRS)
    workbook = load_workbook(path)
    workbook.create_sheet("more").append(PAIRS[1])
    workbook.save(path)
    with pytest.raises(InputError, match=r"several sheets of Mongolian \(Sheet, more\)"):
        read_pairs(path)
