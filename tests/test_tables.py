import csv
import io
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcigui import InputError
from mcigui.tables import read_dates, read_table, write_table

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
