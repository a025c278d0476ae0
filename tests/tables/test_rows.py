from datetime import date, datetime, time

import openpyxl
import pytest

from fairseq_syntax import InputError
from fairseq_syntax.io.reading import read_lines
from fairseq_syntax.tables.rows import read_rows
from fairseq_syntax.tables.sentence_pairs import read_sentence_pairs
from tests.documents.samples import read_archive_parts, replace_archive_part
from tests.helpers.commands import read_file_lines, run_cli

VALID_CSV_ROWS = "Би ирэв.,我来了。,\nТэр явав.,他走了。,口语\nЧи ир.,你来吧。,\n"


def write_and_read_pairs(path, text):
    path.write_text(text, "utf-8", newline="")
    return [pair[1:] for pair in read_sentence_pairs(path, None, True)]


@pytest.mark.parametrize(
    "row",
    [
        "Чи ир, би явна.,你来吧，我要走了。",
        "Тэр ирэхэд би явав.,他来了,我走了。",
        "Тэр ирэв.,他来了,我走了",
    ],
)
def test_sentence_split_by_an_unquoted_comma_is_reported(tmp_path, row):
    assert len(write_and_read_pairs(tmp_path / "a.csv", f"mn,zh,note\n{VALID_CSV_ROWS}")) == 3
    with pytest.raises(InputError, match=r"a\.csv:5: .*quotation marks"):
        write_and_read_pairs(tmp_path / "a.csv", f"mn,zh,note\n{VALID_CSV_ROWS}{row}\n")


@pytest.mark.parametrize("identifier", ["101", "s-101", "2024-05-01"])
def test_source_column_may_be_romanized_text_but_not_identifiers(tmp_path, identifier):
    with pytest.raises(InputError, match="no column of Mongolian"):
        write_and_read_pairs(tmp_path / "a.tsv", f"{identifier}\t我读了书。\n" * 3)
    assert len(write_and_read_pairs(tmp_path / "a.tsv", "bi nom ungsiba\t我读了书。\n" * 3)) == 3


def test_quoted_tsv_cell_may_contain_a_line_break(tmp_path):
    pairs = write_and_read_pairs(
        tmp_path / "a.tsv", '"Би ном\nуншив."\t我读了书。\r\nЧи ир.\t"你\n来。"\r\n'
    )
    assert pairs == [("Би ном уншив.", "我读了书。"), ("Чи ир.", "你 来。")]
    assert (
        len(write_and_read_pairs(tmp_path / "a.tsv", '"Би ирэв.\t我来了。\nЧи ир."\t你来。\n')) == 2
    )


@pytest.mark.parametrize("line_ending", ["\n", "\r\n", "\r", ""])
def test_cr_separates_lines_with_any_final_line_ending(tmp_path, line_ending):
    (tmp_path / "a").write_bytes(f"а\r\rб{line_ending}".encode())
    assert list(read_lines(tmp_path / "a")) == ["а", "", "б"]


def test_cells_are_read_with_their_number_formats(tmp_path):
    cases = [
        (0.5, "0%", "50%"),
        (0.12345, "0.0%", "12.3%"),
        (1234.5, '#,##0"元"', "1,235元"),
        (7, "000", "007"),
        (0.1 + 0.2, "General", "0.3"),
        (True, "General", "TRUE"),
        (date(2024, 5, 1), 'm"月"d"日";@', "5月1日"),
        (datetime(2024, 5, 1, 7, 5), "yyyy-mm-dd h:mm", "2024-05-01 7:05"),
        (time(7, 45), "hh:mm", "07:45"),
        (45413, "0.00E+00", "5月1日"),
    ]
    workbook = openpyxl.Workbook()
    for value, format_code, _ in cases:
        workbook.active.append(["ном", value])
        workbook.active.cell(workbook.active.max_row, 2).number_format = format_code
    path = tmp_path / "a.xlsx"
    workbook.save(path)
    styles = read_archive_parts(path.read_bytes())["xl/styles.xml"]
    # Chinese Excel stores its month-and-day format only as the id 58.
    styles = styles.replace(b'numFmtId="11"', b'numFmtId="58"')
    path.write_bytes(replace_archive_part(path.read_bytes(), "xl/styles.xml", styles))
    assert [row.cells[1] for row in read_rows(path)] == [expected for _, _, expected in cases]


def test_row_with_an_error_cell_is_dropped_and_counted(corpus_directory, tmp_path):
    workbook = openpyxl.Workbook()
    for pair in zip(
        read_file_lines(corpus_directory / "test.mn"),
        read_file_lines(corpus_directory / "test.zh"),
        strict=True,
    ):
        workbook.active.append(pair)
    workbook.active.append(["ᠨᠣᠮ", "#N/A"])
    workbook.save(tmp_path / "a.xlsx")
    flags = "--corpus", tmp_path / "a.xlsx", "--parser", "none", "--destdir", tmp_path / "data"
    assert "1 with a spreadsheet's error" in run_cli("prepare", *flags).stderr


@pytest.mark.parametrize(
    "part_name",
    ["xl/worksheets/sheet1.xml", "xl/styles.xml", "xl/workbook.xml", "[Content_Types].xml"],
)
@pytest.mark.parametrize("corruption", ["truncate", "overwrite"])
def test_corrupt_workbook_is_reported_with_its_name(tmp_path, part_name, corruption):
    workbook = openpyxl.Workbook()
    workbook.active.append(["ном", "书"])
    path = tmp_path / "a.xlsx"
    workbook.save(path)
    data = path.read_bytes()
    if corruption == "truncate":
        data = replace_archive_part(data, part_name, read_archive_parts(data)[part_name][:-30])
    else:
        offset = data.index(part_name.encode()) + len(part_name) + 5
        data = data[:offset] + b"\xff" * 20 + data[offset + 20 :]
    path.write_bytes(data)
    with pytest.raises(InputError, match=r"a\.xlsx is not a valid xlsx"):
        list(read_rows(path))
