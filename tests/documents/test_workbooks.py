import io

import openpyxl
import pytest
from openpyxl.styles import Alignment, Font
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.table import Table

from tests.documents.rewriting import replace_words, rewrite_data, to_chinese, to_traditional


def create_workbook(*rows, table_range=None):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    if table_range:
        workbook.active.add_table(Table(displayName="T", ref=table_range))
        workbook.defined_names["all"] = DefinedName("all", attr_text="T[ном]")
    workbook.active["A1"].font = workbook.active["B1"].font = Font("Arial", 20, bold=True)
    workbook.active["A1"].alignment = Alignment(horizontal="center")
    workbook.save(stream := io.BytesIO())
    return stream.getvalue()


def load_workbook(data):
    return openpyxl.load_workbook(io.BytesIO(data))


@pytest.mark.parametrize(
    ("output", "name", "reference"),
    [("ᠨᠣᠮ", "ᠨᠣᠮ", "ᠨᠣᠮ"), ("N", "N2", "N2"), ("书[#]", "书[#]", "书'['#']")],
)
def test_table_column_and_its_references_follow_the_header(output, name, reference):
    formula = '=COUNTA(T[ном])&T[[#This Row],[ном]]&"T[ном]"&U[ном]'
    data = create_workbook(["ном", "n"], ["ус", 1, None, formula], table_range="A1:B2")
    workbook = load_workbook(rewrite_data("xlsx", data, replace_words({"ном": output}), column="A"))
    sheet = workbook.active
    assert [sheet["A1"].value, "n"] == sheet.tables["T"].column_names == [name, "n"]
    assert sheet["D2"].value == formula.replace("ном", reference, 2)
    assert workbook.defined_names["all"].attr_text == f"T[{reference}]"


def test_layout_of_changed_cells_follows_the_script_there_and_back():
    def describe_cells(data):
        return [
            (cell.font.name, cell.font.b, cell.alignment.textRotation, cell.alignment.horizontal)
            for cell in load_workbook(data).active[1]
        ]

    data, unchanged = create_workbook(["ном ус цай", "note"]), ("Arial", True, 0, None)
    assert describe_cells(rewrite_data("xlsx", data, to_traditional)) == describe_cells(data)
    vertical = rewrite_data("xlsx", data, to_traditional, keep_layout=False)
    assert describe_cells(vertical) == [("Mongolian Baiti", True, 180, "center"), unchanged]
    assert load_workbook(vertical).active.row_dimensions[1].height > 80
    assert load_workbook(vertical).properties.language == "mn-Mong"
    horizontal = rewrite_data("xlsx", vertical, to_chinese, keep_layout=False)
    assert describe_cells(horizontal) == [("SimSun", True, 0, "center"), unchanged]
    assert load_workbook(horizontal).active.row_dimensions[1].height is None
    assert load_workbook(horizontal).properties.language == "zh-CN"
