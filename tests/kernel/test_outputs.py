import math
import random
import sqlite3
from contextlib import closing

import pytest

from kosumi.kernel import KosumiError
from kosumi.kernel.outputs import write_outputs

pytestmark = pytest.mark.filterwarnings("ignore:.*will not join")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def execute(script, query="SELECT 1"):
    with closing(sqlite3.connect("d.db")) as database:
        database.executescript(script)
        return database.execute(query).fetchall()


@pytest.mark.parametrize(
    "options",
    [
        "IO=file",
        "headers=true",
        "rfc4180=true",
        "rfc4180=true, headers=true",
        'headers=true, delimiter=";"',
        'delimiter="||"',
        'rfc4180=true, headers=true, delimiter="\\t"',
    ],
)
@pytest.mark.parametrize("types", [["symbol"], ["symbol", "symbol"], ["symbol", "float"]])
def test_a_row_that_is_written_reads_back(program, folder, options, types):
    chance, written = random.Random(0), 0
    columns = ", ".join(f"c{i}: {type_}" for i, type_ in enumerate(types))
    directive = f'r(filename="r.txt", {options})'
    loaded = program(f".decl r({columns}) .input {directive} .output {directive}")
    pieces = [*'aaaaaa ,;"\t\r\n|é\ufeff', "Total", "c0"]
    make = {
        "symbol": lambda: "".join(chance.choices(pieces, k=chance.randint(0, 2))),
        "float": lambda: chance.choice([1.055, -12.125, 1e300, math.inf, 0.0, 2.0]),
    }
    for _ in range(30):
        rows = [tuple(make[type_]() for type_ in types) for _ in range(chance.randint(0, 3))]
        result = loaded.run({"r": rows})
        try:
            write_outputs(result, folder)
        except KosumiError as refusal:
            assert "would not read back" in refusal.first.cause  # noqa: PT017
            continue
        written += 1
        assert loaded.run(facts_dir=folder)["r"] == result["r"]
    assert written > 10


@pytest.mark.parametrize(
    ("directives", "message"),
    [
        ('.input a(filename="in.txt") .output b(filename="./in.txt")', "one of the inputs"),
        ('.output a(filename="rules.dl")', "one of the inputs"),
        ('.output a(filename="o") .output b(filename="o")', "two outputs"),
        ('.output a(filename="o") .output b(IO=sqlite, dbname="o")', "two outputs"),
        ('.output a(filename="d.db")', "is a database"),
        ('.input a(IO=sqlite, dbname="d.db") .output b(IO=sqlite, dbname="d.db")', "the inputs"),
        ('.output b .output a(IO=sqlite, dbname="d.db")', "is a view"),
    ],
)
def test_nothing_is_lost_to_an_output(kosumi, folder, directives, message):
    execute("CREATE TABLE b (x, y); INSERT INTO b VALUES (1, 2); CREATE VIEW a AS SELECT x FROM b")
    (folder / "in.txt").write_text("1\n")
    (folder / "rules.dl").write_text(f".decl a, b(x: number) b(x) :- a(x).\n{directives}")
    before = {file: file.read_bytes() for file in folder.iterdir()}
    assert message in kosumi("run", "rules.dl", status=1).stderr
    assert {file: file.read_bytes() for file in folder.iterdir()} == before


def test_a_store_keeps_its_tables_and_takes_others(program):
    execute("PRAGMA application_id = 7; CREATE TABLE games (x)")
    result = program(".decl games, mine(x: float) mine(0.5).").run()
    for _ in range(2):
        result.to_sqlite("mine", "d.db")
    with pytest.raises(KosumiError, match="part of this store"):
        result.to_sqlite("games", "d.db")


def test_a_view_that_souffle_wrote_is_replaced(program):
    execute("CREATE TABLE _o (a); CREATE VIEW o AS SELECT a FROM _o")
    program(".decl o(a: number) o(4).").run().to_sqlite("o", "d.db")
    assert execute("", "SELECT * FROM o") == [(4,)]


def test_sqlites_cells_take_their_columns_type_and_nan_reads_back(program):
    execute("CREATE TABLE r (n TEXT, s INTEGER, f); INSERT INTO r VALUES ('12', 34, '0.5')")
    loaded = program(".decl r(s: symbol, n: number, f: float)")
    assert loaded.run({"r": "d.db"})["r"] == [("34", 12, 0.5)]
    loaded.run({"r": [("a", 1, math.nan)]}).to_sqlite("r", "d.db")
    assert math.isnan(loaded.run({"r": "d.db"})["r"][0][2])


def test_python_cannot_save_over_what_the_run_read(program, folder):
    (folder / "r.csv").write_text("x,phone\n1,2\n")
    result = program(".decl r(x: number)").run({"r": "r.csv"})
    for name in ("r.csv", "rules.dl"):
        with pytest.raises(KosumiError, match="one of the inputs"):
            result.to_csv("r", name)
