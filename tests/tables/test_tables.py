import csv
import gzip
import io
import zipfile
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from tests.tables.plain_table import BODY, FORMS, HEADER, PLAIN, VALUES, quoted, save
from vidstate.io.files import write_csv
from vidstate.tables.reader import read_table


def numbers(table, *names):
    return np.column_stack([table.numbers(name) for name in names or table.columns])


def workbook():
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", PLAIN)
    return content.getvalue()


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_plain_table(tmp_path, form):
    table = read_table(save(tmp_path, FORMS[form]))
    assert [name.lower() for name in table.columns] == ["time", "left", "right"]
    np.testing.assert_array_equal(table.integers("time"), np.arange(200))
    np.testing.assert_array_equal(numbers(table, "left", "right"), VALUES)


@given(
    values=arrays(float, st.tuples(st.integers(1, 6), st.integers(1, 4)), elements=st.floats(allow_infinity=False)),
    dialect=st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", ".")]),
)
def test_what_pandas_writes_reads_back_exactly(tmp_path_factory, values, dialect):
    path = tmp_path_factory.mktemp("frames") / "frame.csv"
    frame = pd.DataFrame(values).add_prefix("c")
    frame.to_csv(path, sep=dialect[0], decimal=dialect[1], index_label="row")
    np.testing.assert_array_equal(numbers(read_table(path), *frame.columns), values)


def test_gzip(tmp_path):
    packed = gzip.compress(PLAIN.encode())
    np.testing.assert_array_equal(read_table(save(tmp_path, packed, "t.CSV.GZ")).numbers("left"), VALUES[:, 0])
    with pytest.raises(ValueError, match=r"half\.csv\.gz is a damaged gzip"):
        read_table(save(tmp_path, packed[: len(packed) // 2], "half.csv.gz"))


def test_a_name_may_hold_separators_and_quotes(tmp_path):
    table = read_table(save(tmp_path, quoted(PLAIN).replace("left", 'left, ""near""')))
    assert table.columns == ("time", 'left, "near"', "right")


def test_names_and_text_protected_from_spreadsheets_read_back(tmp_path):
    frame = pd.DataFrame({"=SUM(A1)": [1, 2], "-x": [-3, 4], "'quoted'": [5, 6], "@label": ["+1 person", "café"]})
    write_csv(tmp_path / "out.csv", frame)
    table = read_table(tmp_path / "out.csv")
    assert table.columns == tuple(frame.columns)
    assert table.text("@label") == ["+1 person", "café"]


@pytest.mark.parametrize("cell", ["", "NA", "NaN", "nan", "n/a", "#N/A", "NULL", " "])
@pytest.mark.parametrize("row", [0, 1])
def test_missing_cells(tmp_path, cell, row):
    rows = ["0,1.5,2"] * 3
    rows[row] = f"0,{cell},2"
    table = read_table(save(tmp_path, HEADER + "\n".join(rows)))
    assert np.isnan(table.numbers("left")).tolist() == [index == row for index in range(3)]
    with pytest.raises(ValueError, match=rf"line {row + 2}, column 2 \(left\): .* where a number is needed"):
        table.numbers("left", missing=False)


@pytest.mark.parametrize(
    ("text", "columns", "values"),
    [
        ("x\n1,5\n2,25\n", ("x",), [[1.5], [2.25]]),
        ("x,y\n1,5\n2,25\n", ("x", "y"), [[1, 5], [2, 25]]),
        ("Wind speed\n3\n4\n", ("Wind speed",), [[3], [4]]),
        ('x,y\n"1,200",0.5\n7,1\n', ("x", "y"), [[1200, 0.5], [7, 1]]),
        ("x;y\n1.200;0,5\n7;1.234,5\n", ("x", "y"), [[1200, 0.5], [7, 1234.5]]),
        ("x;y\n1\u00a0200;1,234\n", ("x", "y"), [[1200, 1.234]]),
        ("x,y\nTRUE,１２\nfalse,1E-3\n", ("x", "y"), [[1, 12], [0, 0.001]]),
        ("time,1,2\n0,5,6\n1,7,8\n", ("time", "1", "2"), [[0, 5, 6], [1, 7, 8]]),
        ("Site,North\nyear,count\n1900,13\n", ("year", "count"), [[1900, 13]]),
        ("depth,load\nmm,kg\n1,2\n", ("depth", "load"), [[1, 2]]),
        ("0,1\n0.5,6\n", ("0", "1"), [[0.5, 6]]),
        (",0,1\n0,5,6\n", ("column 1", "0", "1"), [[0, 5, 6]]),
        ("4,\n5,6\n", ("column 1", "column 2"), [[4, np.nan], [5, 6]]),
    ],
)
def test_small_tables(tmp_path, text, columns, values):
    table = read_table(save(tmp_path, text))
    assert table.columns == columns
    np.testing.assert_array_equal(numbers(table), values)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "0,12x,1\n" + BODY, r"table\.csv, line 2, column 2 \(left\): '12x' is not a number"),
        (f"Run 7\n\n{PLAIN}\n0,1,12x\n", r"line 205, column 3 \(right\): '12x'"),
        ("x\n12x\n3\n4\n", "line 2, column 1"),
        ('"two\nlines",y\n1,2\n3,1_0\n', "line 4, column 2"),
        (HEADER + "0,1,2,3\n" + BODY, "line 2, column 4: '3' is an extra cell"),
        (PLAIN + "0,1,2,3\n", "line 202, column 4: '3' is an extra cell"),
        (PLAIN.replace(".", ","), "line 2, column 4: .* extra cell"),
        (PLAIN + "200,0.", "line 202, column 2 .* after 2 of its 3 cells"),
        ("x,y,z\n1,2\n3,4\n", "line 2, .* after 2 of its 3 cells"),
        (HEADER + '0,1,"2\n' + BODY, "line 2: a quote"),
        (PLAIN + "0,inf,1e999\n", "line 202, column 2 .* infinite value"),
        ("x\ty\n1,200\t3\n", "line 2, column 1 .* ambiguous: 1.2 or 1200"),
        ("x;y\n1.200;3\n7;4\n", "line 2, column 1 .* ambiguous"),
        ("x;y\n1,5;3\n2.5;4\n", "line 3, column 1 .* decimal mark"),
        ("x,x\n1,2\n", "2 columns .* named `x`"),
        (HEADER, "no rows"),
        ("Run 7\n" + HEADER + ",,\n", "no rows"),
        ("", "empty"),
        ("\ufeff\r\n", "empty"),
        (workbook(), "not a text table"),
        (PLAIN.encode("utf-16-le"), "not a text table"),
        ("é,y\n1,2\n".encode("latin-1"), "save it as 'CSV UTF-8'"),
        (",".join(f"c{i}" for i in range(10_001)) + "\n" + "1," * 10_000 + "1", "10,001 columns; the limit is 10,000"),
    ],
    ids=lambda value: repr(value[-24:]),
)
def test_refusals_name_the_cause_and_the_place(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        numbers(read_table(save(tmp_path, text)))


def test_text_columns_and_whole_numbers(tmp_path):
    table = read_table(save(tmp_path, 'Label,Track,Frame\n"walk, slowly",900000,1.0\n idle ,7,2.5\n'))
    assert table.text("label") == ["walk, slowly", "idle"]
    assert [table.is_text(name) for name in table.columns] == [True, False, False]
    assert table.integers("track").tolist() == [900000, 7]
    assert "FRAME" in table and "x" not in table
    with pytest.raises(ValueError, match=r"line 3, column 3 .* not a whole number"):
        table.integers("frame")
    with pytest.raises(ValueError, match="no `x` column; its columns are `Label`, `Track`, `Frame`"):
        table.numbers("x")


def test_a_row_of_totals_is_left_out_but_a_recurring_label_is_not(tmp_path):
    with pytest.warns(UserWarning, match="line 202: left out a row of totals"):
        assert len(read_table(save(tmp_path, PLAIN + "Grand  total\u00a0,400,400\n"))) == 200
    assert len(read_table(save(tmp_path, "grade,x\naverage,1\ngood,2\naverage,3\n"))) == 3


def test_rows_stay_aligned_across_blocks(tmp_path):
    values = np.arange(3 * 12_000).reshape(-1, 3)
    table = read_table(save(tmp_path, HEADER + "".join(f"{a},{b},{c}\n\n" for a, b, c in values)))
    np.testing.assert_array_equal(numbers(table), values)
    assert table.lines[-1] == 24_000


@given(
    rows=st.lists(
        st.tuples(st.integers(-999, 999), st.sampled_from(["a", "", 'b,"c"', "two\nlines", "é"])), min_size=1
    ),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    size=st.integers(1, 40),
)
def test_blocks_may_end_anywhere(tmp_path_factory, rows, ending, size):
    path, rows = tmp_path_factory.mktemp("blocks") / "table.csv", [(1, "a")] * 200 + rows
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator=ending, quoting=csv.QUOTE_NONNUMERIC).writerows([("x", "note"), *rows])
    with mock.patch("vidstate.tables.rows.SMALL_BLOCK", size), mock.patch("vidstate.tables.reader.WHOLE_BLOCK", size):
        table = read_table(path)
    assert list(zip(table.integers("x"), table.text("note"), strict=True)) == rows
    assert table.lines[-1] == 1 + len(rows) + sum("\n" in note for _, note in rows)


@pytest.mark.parametrize(("cell", "value"), [("NA", np.nan), ('"1,234.5"', 1234.5), ("true", 1), ("−2", -2)])
def test_another_spelling_long_after_plain_numbers(tmp_path, cell, value):
    table = read_table(save(tmp_path, HEADER + BODY * 40 + f"0,{cell},1\n# the end\n"))
    np.testing.assert_array_equal(table.numbers("left"), [*np.tile(VALUES[:, 0], 40), value])


def test_an_error_shows_a_plain_number_as_it_was_written(tmp_path):
    table = read_table(save(tmp_path, PLAIN + "200.50,1,1e999\n"))
    with pytest.raises(ValueError, match=r"line 202, column 1 .*'200\.50' is not a whole number"):
        table.integers("time")
    with pytest.raises(ValueError, match=r"line 202, column 3 .*'1e999' is an infinite value"):
        table.numbers("right")
