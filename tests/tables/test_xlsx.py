"""Tests of the xlsx reader, for both streaming rows and editing a column."""

import tracemalloc

import pytest

from fairseq_syntax import InputError
from fairseq_syntax.tables.columns import join_fragments
from fairseq_syntax.tables.xlsx import read_xlsx_rows
from fairseq_syntax.tables.xlsx_column import read_xlsx_column
from tests.documents.samples import read_archive_parts, replace_archive_part
from tests.tables.workbooks import STYLE_IDS, create_workbook, format_inline_cell

PLAIN_STRING = "<t>Би ном</t>"
RICH_STRING = '<r><t xml:space="preserve">Би </t></r><r><rPr><b/></rPr><t>ном</t></r>'
PHONETIC_RUN = '<rPh sb="0" eb="1"><t>bi</t></rPh>'
SHARED_CELL = '<c t="s"><v>0</v></c>'
PAIR_ROW = f"<row>{format_inline_cell('ном')}{format_inline_cell('书')}</row>"


@pytest.fixture
def read_workbook_rows(tmp_path):
    def write_and_read_rows(data):
        (tmp_path / "a.xlsx").write_bytes(data)
        return list(read_xlsx_rows(tmp_path / "a.xlsx"))

    return write_and_read_rows


def read_column_texts(data, column):
    cells, _ = read_xlsx_column(data, column, "a.xlsx", ["Mongolian"])
    return [join_fragments(cell.fragments, {}) for cell in cells]


@pytest.mark.parametrize("string_xml", [PLAIN_STRING, RICH_STRING])
@pytest.mark.parametrize("phonetic_run", ["", PHONETIC_RUN])
def test_shared_and_inline_strings_have_the_same_text_in_rows_and_columns(
    read_workbook_rows, string_xml, phonetic_run
):
    row = f'<row>{SHARED_CELL}<c t="inlineStr"><is>{string_xml}{phonetic_run}</is></c></row>'
    data = create_workbook(row, shared_strings=[string_xml + phonetic_run])
    assert read_workbook_rows(data) == [(1, ["Би ном", "Би ном"])]
    assert read_column_texts(data, "A") == read_column_texts(data, "B") == ["Би ном"]


@pytest.mark.parametrize(
    ("cell", "expected_text"),
    [
        ('<c t="str"><f>A2</f><v>ном</v></c>', "ном"),
        ("<c><f>1+1</f><v>2</v></c>", "2"),
        ("<c><f>1+1</f></c>", ""),
        ('<c t="e"><v>#N/A</v></c>', "#N/A"),
        ('<c t="b"><v>0</v></c>', "FALSE"),
        ("<c><v>1.5E3</v></c>", "1500"),
        (f'<c s="{STYLE_IDS["percent"]}"><v>0.25</v></c>', "25%"),
        (f'<c s="{STYLE_IDS["time"]}"><v>0.75</v></c>', "18:00"),
        (f'<c s="{STYLE_IDS["date"]}" t="d"><v>2024-05-01</v></c>', "2024/5/1"),
    ],
)
def test_formulas_and_non_text_values_are_read_but_not_editable(
    read_workbook_rows, cell, expected_text
):
    data = create_workbook(f"<row>{cell}</row>")
    assert read_workbook_rows(data) == [(1, [expected_text])]
    assert read_column_texts(data, "A") == []


@pytest.mark.parametrize(
    ("uses_1904_epoch", "expected_text"), [(False, "2024/5/1"), (True, "2028/5/2")]
)
def test_dates_use_the_workbook_epoch(read_workbook_rows, uses_1904_epoch, expected_text):
    row = f'<row><c s="{STYLE_IDS["date"]}"><v>45413</v></c></row>'
    data = create_workbook(row, uses_1904_epoch=uses_1904_epoch)
    assert read_workbook_rows(data) == [(1, [expected_text])]


def test_sparse_cells_and_cells_without_references_are_positioned_correctly(read_workbook_rows):
    data = create_workbook(
        f'<row r="3">{format_inline_cell("ном", "B3")}{format_inline_cell("书")}</row>'
        f"<row>{format_inline_cell('ус')}{format_inline_cell('水', 'C4')}</row>"
        '<row r="9"/>'
    )
    assert read_workbook_rows(data) == [(3, ["", "ном", "书"]), (4, ["ус", "", "水"]), (9, [])]
    assert read_column_texts(data, "C") == ["书", "水"]


def test_rows_come_from_the_mongolian_sheet_and_columns_from_every_sheet(read_workbook_rows):
    data = create_workbook(f"<row>{format_inline_cell('ус')}</row>", PAIR_ROW, "")
    assert read_workbook_rows(data) == [(1, ["ном", "书"])]
    assert read_column_texts(data, None) == ["ус", "ном"]


def test_editing_a_shared_string_changes_only_the_selected_cell(read_workbook_rows):
    data = create_workbook(
        f"<row>{SHARED_CELL * 2}</row>", "", shared_strings=[RICH_STRING + PHONETIC_RUN]
    )
    ((_, (plain_fragment, bold_fragment)),), render_workbook = read_xlsx_column(
        data, "B", "a.xlsx", ["Mongolian"]
    )
    assert plain_fragment.style != bold_fragment.style
    assert render_workbook({}) == data
    edited_data = render_workbook({bold_fragment: "ус"})
    assert read_workbook_rows(edited_data) == [(1, ["Би ном", "Би ус"])]
    old_parts, new_parts = read_archive_parts(data), read_archive_parts(edited_data)
    sheet_xml = new_parts.pop("xl/worksheets/sheet1.xml")
    assert b"<b/>" in sheet_xml and b"rPh" not in sheet_xml
    assert new_parts.items() < old_parts.items()


def test_escaped_carriage_return_is_a_line_break(read_workbook_rows):
    data = create_workbook(f"<row>{SHARED_CELL}</row>", shared_strings=["<t>ном_x000D_\nус</t>"])
    assert read_workbook_rows(data) == [(1, ["ном\r\nус"])]
    ((_, fragments),), _ = read_xlsx_column(data, None, "a.xlsx", ["Mongolian"])
    assert [fragment.is_line_break for fragment in fragments] == [False, True, False]


def test_editing_does_not_parse_styles():
    data = replace_archive_part(create_workbook(PAIR_ROW), "xl/styles.xml", "not XML")
    assert read_column_texts(data, None) == ["ном"]


@pytest.mark.parametrize(
    "row", [f"<row>{SHARED_CELL}</row>", '<row r="x"/>', '<row r="inf"/>', '<row><c r="7"/></row>']
)
def test_invalid_index_or_reference_is_rejected(read_workbook_rows, row):
    data = create_workbook(row)
    with pytest.raises(InputError, match=r"a\.xlsx is not a valid xlsx"):
        read_workbook_rows(data)
    with pytest.raises(InputError, match=r"a\.xlsx is not a valid xlsx"):
        read_column_texts(data, None)


def test_streaming_does_not_keep_rows_in_memory(tmp_path):
    row_count, max_bytes_per_row = 5000, 400
    (tmp_path / "a.xlsx").write_bytes(create_workbook(PAIR_ROW * row_count))
    tracemalloc.start()
    try:
        assert sum(1 for _ in read_xlsx_rows(tmp_path / "a.xlsx")) == row_count
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < row_count * max_bytes_per_row


def test_rows_that_are_stored_out_of_order_are_not_dropped(read_workbook_rows):
    sheet = "".join(
        f'<row r="{row_number}">{format_inline_cell(text)}</row>'
        for row_number, text in ((2, "ном"), (1, "ус"))
    )
    assert read_workbook_rows(create_workbook(sheet)) == [(2, ["ном"]), (1, ["ус"])]
