import json
from datetime import UTC, datetime

import openpyxl
import pytest

from streamnb.errors import InputError
from streamnb.files.source import Unusable
from tests.support.files import ids, messages, pairs, read, summary

ROWS = [("ham", "See you at noon"), ("spam", "加微信 领大奖")]
OBJECTS = [{"text": text, "label": label} for label, text in ROWS]
TABLE = [("label", "text"), *ROWS]


@pytest.fixture
def workbook(tmp_path):
    def workbook(**sheets):
        book = openpyxl.Workbook()  # its first sheet stays empty
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "data.xlsx")
        return tmp_path / "data.xlsx"

    return workbook


@pytest.mark.parametrize("name", ["a.json", "a.txt"])
@pytest.mark.parametrize("indent", [None, 2])
def test_a_json_array_is_read(write, name, indent):
    assert pairs(write("\ufeff\n" + json.dumps(OBJECTS, indent=indent), name)) == ROWS


def test_a_bad_item_of_an_array_keeps_its_place(write):
    found = messages(write(json.dumps([OBJECTS[0], 5, OBJECTS[1]]), "a.json"))
    assert [isinstance(row, Unusable) for row in found] == [False, True, False]
    assert "a.json, item 2" in found[1].error


@pytest.mark.parametrize(
    ("content", "hint"),
    [
        (json.dumps(OBJECTS)[:-9], "not one valid JSON array.*line 1"),
        (json.dumps({"count": 2, "comments": OBJECTS}), "jq"),
        (json.dumps({"comments": OBJECTS}, indent=2), "jq"),
    ],
)
def test_other_json_is_refused_whole(write, content, hint):
    with pytest.raises(InputError, match=hint):
        read(write(content, "a.json"), skip_bad_rows=True)


def test_lines_may_begin_with_a_bracket(write):
    assert [row.text for row in messages(write("[Ad] win\nhi\n", "a.txt"))] == ["[Ad] win", "hi"]


def test_a_workbook_keeps_its_numbers_flags_and_dates(workbook):
    posted = datetime(2024, 5, 6, 7, 8, 9)
    path = workbook(
        data=[
            ["March"],
            [],
            [None, "ID", "内容", "spam", "time", "links"],
            [None, 90211, "第一行\n第二行", False, posted, 2],
            [None, "007", 10086, 1, None, 0.5],
        ]
    )
    assert pairs(path) == [("ham", "第一行\n第二行"), ("spam", "10086")]
    assert ids(path) == ["90211", "007"]
    found = messages(path, attr_columns=("links",))
    assert [row.attrs for row in found] == [{"links": 2}, {"links": 0.5}]
    assert [row.time for row in found] == [posted.replace(tzinfo=UTC).timestamp(), 0]


def test_ids_too_long_for_a_workbooks_numbers_do_not_merge_rows(workbook):
    rows = [(float(1234567890123456789 + n), *row) for n, row in enumerate(ROWS)]
    assert pairs(workbook(data=[("id", "label", "text"), *rows])) == ROWS


def test_a_sheet_of_notes_is_passed_over_and_counted(workbook):
    path = workbook(notes=[["Exported in March"]], data=TABLE)
    assert pairs(path) == ROWS
    assert "1 other sheet left unread" in summary(path)


@pytest.mark.parametrize("sheet", [None, "May"])
def test_two_sheets_of_data_need_a_choice(workbook, sheet):
    path = workbook(March=TABLE, April=TABLE[:2])
    with pytest.raises(InputError, match=r"'March', 'April'.*--sheet"):
        read(path, sheet=sheet)
    assert pairs(path, sheet="april") == ROWS[:1]


def test_a_workbook_error_names_the_row_of_the_sheet(workbook):
    with pytest.raises(InputError, match=r"data.xlsx, row 5: .*--label-map"):
        read(workbook(data=[[], *TABLE, ("maybe", "hm")]))


@pytest.mark.parametrize(
    ("name", "hint"),
    [
        ("a.csv.gz", r"\.gz files .* unpack"),
        ("a.parquet", r"\.parquet files .* CSV"),
        ("a.XML", r"\.xml files .* CSV or JSON"),
        ("a.sql", r"\.sql files .* CSV"),
        ("a.xls", "as a workbook.*--format csv"),
    ],
)
def test_a_format_that_is_not_read_is_named_with_what_to_do(write, name, hint):
    path = write("label,text\nham,hi\n", name)
    with pytest.raises(InputError, match=hint):
        read(path)
    assert pairs(path, format="csv") == [("ham", "hi")]
