import csv
import io
import os
import time
import zipfile
from datetime import date, datetime

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook, load_workbook

from mcigui import InputError
from mcigui.io.tables import Table, open_table, read_dates, read_table
from mcigui.io.tables.numbers import read_numbers
from tests.helpers import write_table

COLUMNS = {"name": ["Subject"], "age": ["AGE_bl"], "date": ["date"]}
ROWS = [["Müller, J", "71,5"], ['a "b"; c', "8"], ["Søren-François", "n/a"]]


def read(path, text, encoding="utf-8"):
    path.write_bytes(text.encode(encoding))
    return read_table(path, COLUMNS, [["name"], ["age", "date"]])


@given(
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from([["Subject", "AGE_bl"], [" SUBJECT", "age bl "]]),
    st.sampled_from([[], [["Export, 2020; draft"], []]]),
    st.sampled_from([[], [["", ""], []]]),
)
def test_any_way_of_saving_gives_the_same_rows(
    tmp_path_factory, separator, encoding, ending, header, title, gap
):
    writer = csv.writer(text := io.StringIO(), delimiter=separator, lineterminator=ending)
    writer.writerows([*title, header, ROWS[0], *gap, *ROWS[1:], *gap])
    rows = read(tmp_path_factory.getbasetemp() / "t.csv", text.getvalue(), encoding)
    assert [row["name"] for row in rows] == [name for name, _ in ROWS]
    assert [row.number("age") for row in rows] == [71.5, 8, None]


@pytest.mark.parametrize(
    "spellings",
    [
        ("2006-04-18", "2007-02-03 10:00:00"),
        ("4/18/2006", "2/3/07"),
        ("18/04/2006", "03/02/2007"),
        ("18.04.2006", "03.02.2007"),
        ("18Apr2006", "February 3, 2007"),
        ("20060418", "2007/02/03"),
    ],
)
def test_dates_in_any_spelling(tmp_path, spellings):
    rows = read(tmp_path / "t.csv", "subject;date\n" + "\n".join(f"a;{s}" for s in spellings))
    assert read_dates(rows, "date") == [date(2006, 4, 18), date(2007, 2, 3)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("subject,date\na,01/02/2024", "line 2: '01/02/2024' may be day or month first"),
        ("subject,date\na,13/02/2024\nb,02/13/2024", "day or month first"),
        ("subject,date\na,March 2024", "not a date"),
        ("subject,date\na,2024-01-01,extra", "line 2: it has more cells"),
        ("name,when\na,b", "headings that are needed: Subject; AGE_bl or date"),
        ("", "headings"),
        ('subject,date\n"a,2024-01-01\nb,2024-01-01', "quotation mark"),
        ("subject,date,Date\na,,", "two columns headed date"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read_dates(read(tmp_path / "t.csv", text), "date")


def test_text_stays_text_and_comes_back(tmp_path):
    write_table(tmp_path / "t.csv", ["subject", "age_bl"], [["=1+1", -2.5]])
    assert (tmp_path / "t.csv").read_text().splitlines()[1] == "'=1+1,-2.5"
    assert read_table(tmp_path / "t.csv", COLUMNS, [["name"]])[0]["name"] == "=1+1"


@given(
    st.lists(st.text("ab =+-@0,;\"'\né", min_size=1).map(lambda t: f"{t.strip()}x"), min_size=1),
    st.sampled_from(["csv", "tsv", "xlsx"]),
)
def test_written_text_comes_back(tmp_path_factory, texts, kind):
    texts = [text.lstrip("' \n") for text in texts]
    path = tmp_path_factory.getbasetemp() / f"t.{kind}"
    write_table(path, ["subject", "age_bl"], [[text, -2.5] for text in texts])
    rows = read_table(path, COLUMNS, [["name"], ["age"]])
    assert [(row["name"], row.number("age")) for row in rows] == [(text, -2.5) for text in texts]


@pytest.mark.parametrize("count", [1, 3, 300])
def test_true_minus_signs_survive(tmp_path, count):
    rows = read(tmp_path / "t.csv", "subject,age_bl\n" + "007,\u22122.25\n" * count)
    assert [row.number("age") for row in rows] == [-2.25] * count


@pytest.mark.parametrize(
    ("encoding", "cell"),
    [
        *((encoding, "\u22122.25") for encoding in ("utf-8", "utf-8-sig", "utf-16")),
        *(("utf-8", cell) for cell in ("µ", "Aβ ≥ 3", "名前")),
        *(("cp1252", cell) for cell in ("René", "20°", "€3 \u2013 “a”")),
    ],
)
@pytest.mark.parametrize("rows_before", [0, 30_000])
def test_a_lone_character_is_decoded_wherever_it_is(tmp_path, encoding, cell, rows_before):
    text = "subject,value\n" + "007,1.25\n" * rows_before + f"008,{cell}"
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    table = open_table(tmp_path / "t.csv")
    assert (table.headings, table.rows[-1]) == (["subject", "value"], ["008", cell])


def test_a_binary_file_is_refused(tmp_path):
    (tmp_path / "t.xls").write_bytes(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(500))
    with pytest.raises(InputError, match="not a text table"):
        open_table(tmp_path / "t.xls")


def test_a_frame_gives_the_cells_and_lines_of_its_csv(tmp_path):
    frame = pd.DataFrame(
        {
            "subject": ["007", None, "a b"],
            "value": [1.234, None, -0.5],
            "count": pd.array([3, None, None], "Int64"),
            "day": pd.to_datetime(["2020-01-31", None, "2021-02-01"]),
        }
    )
    frame.to_csv(tmp_path / "t.csv", index=False)
    table, expected = open_table(frame), open_table(tmp_path / "t.csv")
    assert (table.headings, table.rows, table.lines) == (expected.headings, expected.rows, [2, 4])


def test_a_frames_float_is_no_thousand_beside_decimal_commas():
    table = open_table(pd.DataFrame({"typed": ["2,5"], "computed": [1.234]}))
    (number,) = read_numbers(table, table.column("computed")).values()
    assert number.value == 1.234


def test_a_workbook_is_written_without_formulas(tmp_path):
    write_table(tmp_path / "t.xlsx", ["subject"], [["=1+1"], ["007"], [3.5]])
    cells = [cell for (cell,) in load_workbook(tmp_path / "t.xlsx").active][1:]
    assert [(c.value, c.data_type) for c in cells] == [("=1+1", "s"), ("007", "s"), (3.5, "n")]


def test_a_workbook_is_read_as_it_is_shown(tmp_path):
    book = Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("People")
    for row in (["Wave 2"], [], ["Subject", "date", "AGE_bl"], [7, datetime(2006, 4, 18), 71.5]):
        sheet.append(row)
    sheet["A4"].number_format = "0000"
    book.save(tmp_path / "t.xlsx")
    table = open_table(tmp_path / "t.xlsx")
    assert (table.rows, table.lines) == ([["0007", "2006-04-18", "71.5"]], [4])
    assert "only People was read" in table.notes[0]
    (tmp_path / "t.xlsx").write_text("subject,date")
    with pytest.raises(InputError, match="not an xlsx workbook"):
        open_table(tmp_path / "t.xlsx")


@pytest.mark.parametrize(
    ("text", "beside", "expected"),
    [
        ("1,234", "2,5", 1.234),
        ("1,234", "2.5", 1234),
        ("1.234", "2", 1.234),
        ("1.234,5", "2", 1234.5),
        ("1 234 567", "2", 1234567),
        ("> 1700", "2", 1700),
        ("\u22121,5e-2", "2", -0.015),
        ("1,234", "2", "may have a decimal or a thousands mark; write 1.2340 or 1234"),
        ("1.234", "2,5", "may have a decimal or a thousands mark; write 1.2340 or 1234"),
        ("1e999", "2", "is not a number"),
    ],
)
def test_a_mark_is_settled_by_the_rest_of_the_table(text, beside, expected):
    number = read_numbers(Table("t", ["a", "b"], [[text, beside]], [2]), [text])[text]
    assert getattr(number, "value", number) == expected


def workbook_with(path, edit):
    """2,000 people, and then `edit` of the sheet's XML."""
    book = Workbook()
    for row in (["subject", "age"], *([f"P{n}", 60 + n % 30] for n in range(2000))):
        book.active.append(row)
    book.active["A1"].number_format = "0.00"  # so that style 1 exists
    book.save(plain := io.BytesIO())
    with zipfile.ZipFile(plain) as source, zipfile.ZipFile(path, "w") as target:
        for name in source.namelist():
            content = source.read(name).decode()
            target.writestr(name, edit(content) if name.endswith("sheet1.xml") else content)
    return path


def rows_at_the_end(rows):
    return lambda xml: xml.replace("</sheetData>", f"{rows}</sheetData>")


@pytest.mark.parametrize(
    "edit",
    [
        lambda xml: xml.replace("</row>", '<c r="XFD1" s="1"/></row>', 1),
        lambda xml: xml.replace("</row>", '<c r="XFD1" s="1"/></row>'),
        lambda xml: xml.replace(
            "</row>", '<c r="XFD1" t="inlineStr"><is><t> </t></is></c></row>', 1
        ),
        rows_at_the_end('<row r="1048576"><c r="XFD1048576" s="1"/></row>'),
        rows_at_the_end('<row r="20000000"><c r="A20000000" s="1"/></row>'),
        lambda xml: xml.replace("A1:B2001", "A1:XFD1048576"),
        lambda xml: xml.replace("A1:B2001", "A1:A2"),
    ],
    ids=["XFD", "XFD in each row", "a space", "last row", "past it", "too large", "too small"],
)
def test_far_empty_cells_and_false_sizes_cost_nothing(tmp_path, edit):
    path = workbook_with(tmp_path / "t.xlsx", edit)
    start = time.process_time()
    table = open_table(path)
    assert time.process_time() - start < 2
    assert (table.headings, len(table.rows)) == (["subject", "age"], 2000)


def test_a_sheet_that_is_formatted_all_over_is_refused(tmp_path):
    row = "<row>" + '<c s="1"/>' * 16_384 + "</row>"
    with pytest.raises(InputError, match="formatted empty cells outside its table"):
        open_table(workbook_with(tmp_path / "t.xlsx", rows_at_the_end(row * 40)))


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="there are no named pipes here")
@pytest.mark.parametrize("name", ["t.csv", "t.xlsx"])
def test_a_named_pipe_is_refused(tmp_path, name):
    os.mkfifo(tmp_path / name)
    with pytest.raises(InputError, match="it is a named pipe, not a regular file"):
        open_table(tmp_path / name)


def test_one_stored_value_is_shown_by_each_cells_own_format(tmp_path):
    sheet = (book := Workbook()).active
    for row in (["a", "b", "c", "d"], [7, 7, 7, "7"], [7, 7, True, 1]):
        sheet.append(row)
    sheet["A2"].number_format, sheet["C2"].number_format = "000", "yyyy-mm-dd"
    book.save(path := tmp_path / "t.xlsx")
    rows = list(map(list, open_table(path).rows))
    assert rows == [["007", "7", "1900-01-07", "7"], ["7", "7", "True", "1"]]

    with zipfile.ZipFile(path) as whole, zipfile.ZipFile(tmp_path / "bad.xlsx", "w") as damaged:
        for name in whole.namelist():
            damaged.writestr(name, whole.read(name).replace(b'"B2" t="n"', b'"B2" s="99" t="n"'))
    with pytest.raises(InputError, match="damaged"):
        open_table(tmp_path / "bad.xlsx")
