"""Facts from and to Python's other homes for tables, and Python functions as functors."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas
import pytest

from kosumi.kernel import KosumiError

ROADS = """.decl road, copy(town: symbol, km: number, toll: float)
copy(a, b, c) :- road(a, b, c)."""
ROWS = [(' "x", y\n', 2**62 + 1, 0.25), ("007", -3, 1e-7), ("Åre'); DROP TABLE road;--", 5, 2.0)]


def test_a_relation_survives_each_way_out_and_in(program, tmp_path):
    loaded = program(ROADS)
    result = loaded.run({"road": ROWS})
    result.to_csv("road", tmp_path / "road.csv")
    result.to_sqlite(["road", "copy"], tmp_path / "a ?#.db")
    frame = result.to_pandas("road")
    assert (frame["km"].dtype, list(frame.columns)) == (np.int64, ["town", "km", "toll"])
    with closing(sqlite3.connect(tmp_path / "a ?#.db")) as database:
        database.row_factory = sqlite3.Row
        for source in (
            result.to_numpy("road"),
            frame,
            frame[["toll", "town", "km"]].assign(extra=1).rename(columns=str.upper),
            frame.set_axis(["a", "b", "c"], axis=1).convert_dtypes(),
            tmp_path / "road.csv",
            str(tmp_path / "a ?#.db"),
            database.execute("SELECT km, toll, town FROM copy"),
            database.execute("SELECT * FROM copy").fetchall(),
        ):
            assert loaded.run({"road": source})["copy"] == ROWS


def test_csv_as_a_spreadsheet_saves_it(program, tmp_path):
    text = "Roads 2026\r\n\r\nToll;Note;TOWN;km\r\n1,5;a;Åre;1.200\r\n;;;\r\n2;b;town;7\r\n"
    (tmp_path / "road.csv").write_bytes(text.encode("utf-16"))
    result = program(ROADS).run({"road": tmp_path / "road.csv"})
    assert result["copy"] == [("town", 7, 2), ("Åre", 1200, 1.5)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("town,km,toll\na,1,2\nb,,2\n", "road.csv:3:3: error: km is empty"),
        ("town,km,toll\na,1.5,2\n", "road.csv:2:3: error: 'km' needs a number, not '1.5'"),
        ("town,km,toll\na,1\n", "road.csv:2:5: error: this row ends before the column toll"),
        ("town,km\na,1\n", "no column is named 'toll'"),
    ],
)
def test_a_wrong_cell_is_named(program, tmp_path, text, message):
    (tmp_path / "road.csv").write_text(text)
    with pytest.raises(KosumiError, match=message):
        program(ROADS).run({"road": tmp_path / "road.csv"})


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (
            {"town": ["a", "b"], "km": [1, None], "toll": [1, 2]},
            r"row 2: km is empty(?s:.*)km: number\?",
        ),
        ({"town": ["a", None], "km": [1, 2], "toll": [1, 2]}, "row 2: town is empty"),
        ({"km": [1], "place": ["a"], "toll": [1]}, "name them town, km, toll"),
    ],
)
def test_a_wrong_frame_is_refused(program, columns, message):
    with pytest.raises(KosumiError, match=message):
        program(ROADS).run({"road": pandas.DataFrame(columns)})


def test_a_failed_write_leaves_the_database_as_it_was(program, tmp_path):
    loaded, path = program(ROADS + ".decl big(x: unsigned) big(0 - 1)."), tmp_path / "a.db"
    loaded.run({"road": ROWS}).to_sqlite("road", path)
    with pytest.raises(KosumiError, match="cannot write the tables"):
        loaded.run().to_sqlite(["road", "big"], path)
    assert loaded.run({"road": path})["road"] == ROWS
    with pytest.raises(KosumiError, match="no such table: copy"):
        loaded.run({"copy": path})


def test_functors_are_typed_by_annotation_or_declaration_and_may_have_no_value(program):
    def half(n: int) -> int | None:
        return None if n % 2 else n // 2

    rules = """.functor shout(word: symbol): symbol
        .decl n(x: number) n(12). n(@half(x)) :- n(x).
        .decl loud(s: symbol) loud(@shout(cat("n", to_string(x)))) :- n(x), x < 7."""
    result = program(rules, {"half": half, "shout": str.upper}).run()
    assert result["loud"] == [("N3",), ("N6",)]
    assert result.why("n(3)").proof.bindings == {"x": 6}


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda n: 1 // n, r"rules.dl:2:\d+: error: @f\(0\) raised ZeroDivisionError"),
        (lambda n: "one", r"@f\(0\) returned 'one', which is not a number"),
    ],
)
def test_a_functor_that_goes_wrong_is_named_with_its_values(program, function, message):
    rules = ".functor f(n: number): number\n.decl n(x: number) n(@f(0))."
    with pytest.raises(KosumiError, match=message):
        program(rules, {"f": function}).run()
