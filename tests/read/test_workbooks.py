from datetime import date, datetime
from pathlib import Path

import pytest
import xlsxwriter

from fourfold.errors import InputError
from fourfold.job import Job
from fourfold.read.source import Reading
from fourfold.read.sources import open_source

TABLE = [["actual", "predicted"], ["cat", "cat"], ["dog", "cat"]]
ROWS = {("cat", "cat"): 1, ("dog", "cat"): 1}


def workbook(**sheets):
    with xlsxwriter.Workbook("in.xlsx", {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)
    return "in.xlsx"


def test_cells_are_spelled_by_value(read):
    cells = [1.0, 0.25, "007", True, date(2026, 1, 31), datetime(2026, 1, 31, 9, 30)]
    rows = read(workbook(data=[["actual"], *([cell] for cell in cells)]), "actual")
    assert {text for (text,) in rows} == {"1", "0.25", "007", "true", "2026-01-31", "2026-01-31 09:30:00"}


def test_an_error_cell_is_not_an_empty_one(read):
    with xlsxwriter.Workbook("in.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["actual", "cat"])
        sheet.write(0, 1, "predicted")
        sheet.write_formula(1, 1, "=NA()", None, "#N/A")
    assert read("in.xlsx") == {("cat", "#N/A"): 1}


def test_a_merged_cell_belongs_to_each_of_its_rows(read):
    with xlsxwriter.Workbook("in.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("B2", "actual")
        sheet.write_column("C2", ["predicted", "cat", "dog"])
        sheet.merge_range("B3:B4", "cat")
    assert read("in.xlsx") == {("cat", "cat"): 1, ("cat", "dog"): 1}


def test_a_table_may_be_offset_and_have_a_title_and_totals(read):
    rows = [[], ["Review"], [], *([None, *row] for row in TABLE), [], [None, "Total", 2]]
    assert read(workbook(data=rows)) == ROWS
    assert read.notes == ["Left out the totals row on line 8 of in.xlsx."]


def test_the_sheet_with_the_labels_is_found(read):
    assert read(workbook(notes=[["About this file"]], blank=[], data=TABLE)) == ROWS


def test_two_likely_sheets_need_a_choice(read):
    path = workbook(january=TABLE[:2], february=TABLE)
    with pytest.raises(InputError, match=r"january, february\. Choose one with --sheet"):
        read(path)
    assert read(path, sheet="February") == ROWS
    with pytest.raises(InputError, match='no sheet "march"'):
        read(path, sheet="march")


def test_a_truth_workbook_need_not_have_the_named_sheet(read):
    job = Job(source="other.xlsx", sheet="predictions", truth=[workbook(labels=TABLE)])
    assert "actual" in open_source(job.truth[0], Reading(job, read.connection, read.cleanup)).columns


def test_a_truncated_workbook_is_refused(read, saved):
    with pytest.raises(InputError, match=r"cut\.xlsx cannot be read"):
        read(saved(Path(workbook(data=TABLE)).read_bytes()[:2000], "cut.xlsx"))
