"""A writer of XLSX, CSV and TSV files in the formats that spreadsheet applications produce."""

import csv
import gzip

from openpyxl import Workbook


def save_table(path, rows, **csv_options):
    """Write `rows` in the format of `path`'s suffix. A workbook gets an unrelated first sheet."""
    if path.suffix == ".xlsx":
        workbook = Workbook()
        for row in rows:
            workbook.active.append([cell or None for cell in row])
        workbook.create_sheet("notes", 0).append(["Made by", "a test"])
        workbook.save(path)
        return path
    open_file = gzip.open if path.suffix == ".gz" else open
    dialect = "excel" if ".csv" in path.name else "excel-tab"
    with open_file(path, "wt", encoding="utf-8-sig", newline="") as stream:
        csv.writer(stream, dialect, **csv_options).writerows(rows)
    return path
