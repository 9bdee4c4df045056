"""The compiled reader, writer and sort, beside Python's own."""

import math
import random

import numpy as np
import pytest

from kosumi.base.errors import Place
from kosumi.base.slips import InputWarning
from kosumi.kernel import KosumiError, Limits, Table
from kosumi.kernel.logic.check.column_types import nullable
from kosumi.kernel.logic.check.io_options import Dialect
from kosumi.kernel.logic.check.rules import Relation
from kosumi.kernel.logic.check.spelling import show_float
from kosumi.kernel.logic.vm.values import Values
from kosumi.kernel.outputs import write_outputs
from kosumi.kernel.tables.blocks import Column
from kosumi.kernel.tables.delimited import DelimitedText
from kosumi.kernel.tables.formatting import Cells, lines
from kosumi.kernel.tables.inputs import encoded
from kosumi.kernel.tables.reading import read_table
from kosumi.kernel.tables.scanning import Scanner

pytestmark = pytest.mark.filterwarnings("ignore::kosumi.base.slips.InputWarning")


def written(numbers):
    return str(lines([Cells(numbers)], ["", "\n"]), "ascii").split()


def test_numbers_are_written_as_python_writes_them():
    chance = np.random.default_rng(0)
    bits = chance.integers(-(2**63), 2**63, 30_000) >> chance.choice([0, 0, 13, 40, 62], 30_000)
    edges = [sign * base**n for sign in (1, -1) for base in (2.0, 10.0) for n in range(-308, 308)]
    edges += [0.0, -0.0, math.inf, -math.inf, 5e-324, 1.7976931348623157e308, 2.0**-1022]
    for floats in (bits.view(float), np.array(edges), chance.integers(0, 10**7, 9000) / 1000):
        assert written(floats) == [*map(show_float, floats.tolist())]
    whole = np.array([*bits, -(2**63), *(10**n - k for n in range(19) for k in (0, 1))])
    for numbers in (whole, whole.view(np.uint64), np.array([10**19 - 1, 10**19], np.uint64)):
        assert written(numbers) == [*map(str, numbers.tolist())]


def test_floats_are_read_as_python_reads_them():
    chance = random.Random(0)
    texts = [
        f"{chance.randrange(10 ** chance.randint(1, 19))}e{chance.randint(-270, 270)}"
        for _ in range(9000)
    ]
    texts += [repr(chance.uniform(-9, 9)) for _ in range(9000)]
    texts += ["0.50000000000000000", "-0", ".5", "5.", "1E+2", "9007199254740993", "1e999"]
    compiled = 0
    for at in range(0, len(texts), 30):
        some = texts[at : at + 30]
        scanner = Scanner([Column("x")], [0], 1, "\t", False)
        [cells] = scanner.cells(scanner.scan("\n".join(some), {}, False))
        compiled += isinstance(cells, np.ndarray)
        assert [*map(float, cells)] == [*map(float, some)]
    assert compiled > 500


@pytest.mark.parametrize(("delimiter", "has_header"), [("\t", False), ("\t", True), (";", True)])
def test_the_scanner_gives_what_splitting_by_row_does(monkeypatch, delimiter, has_header):
    types = ["symbol", nullable("number"), "float", nullable("symbol"), nullable("time")]
    columns, chance = [*map(Column, "abcde", types)], random.Random(0)
    dialect, mark = Dialect(delimiter, has_header, False), "," if delimiter == ";" else "."

    def read(text, fewest):
        monkeypatch.setattr("kosumi.kernel.tables.delimited._FEWEST_SCANNED", fewest)
        values = Values()
        try:
            blocks = read_table(text.encode(), "r", columns, Limits(), dialect)
            relation = Relation("r", tuple("abcde"), tuple(types), Place(""))
            return values.decode(types, encoded(blocks, relation, values))
        except KosumiError as refusal:
            return str(refusal)

    usual = [
        ["x", "long symbol é", "yy"],
        ["1", "-20"],
        [f"0{mark}5", "3"],
        ["", "x"],
        ["2026-01-02"],
    ]
    odd = [
        "",
        " ",
        " x ",
        '"x"',
        '"x""y"',
        '"',
        "1.234",
        "1,5",
        "-",
        "1e3",
        "\xa0x",
        "'=1",
        "\r",
        "\n",
    ]
    odd += [
        "9" * 19,
        "+1",
        "NA",
        delimiter,
        "a",
        "1e",
        ".",
        f'"1{delimiter}2"',
        "\x1fx",
        '""',
        '"""a""b"',
    ]
    monkeypatch.setattr("kosumi.kernel.tables.delimited._CHARACTERS_IN_A_BLOCK", 60)
    for _ in range(150):
        rows = [[chance.choice(cells) for cells in usual] for _ in range(8)]
        chance.choice(rows)[chance.randrange(5)] = chance.choice(odd)
        rows = ["abcde"] * has_header + rows
        text = chance.choice(["\n", "\r\n"]).join(map(delimiter.join, rows))
        assert read(text, 0) == read(text, math.inf), text


def test_a_quoted_cell_may_span_blocks_but_a_stray_quote_is_refused_early(monkeypatch):
    monkeypatch.setattr("kosumi.kernel.tables.delimited._CHARACTERS_IN_A_BLOCK", 50)

    def read(pieces):
        table = DelimitedText(pieces, "r.csv", [Column("a", "symbol")], Dialect(",", True, True))
        return [cell for block in table.blocks() for cell in block.cells[0]]

    line = "x" * 59 + "\n"
    assert read(['a\n"', *[line] * 100, '"\nlast\n']) == [line * 100, "last"]
    pieces = iter(['a\nfirst\n"', *[line] * 10_000])
    with pytest.raises(KosumiError, match=r"r\.csv:3.*starts with a quote"):
        read(pieces)
    assert len([*pieces]) > 9000


def test_a_quoted_empty_symbol_beside_a_cell_of_two_lines_is_no_slip(program, recwarn):
    loaded = program(".decl r(a: symbol, b: symbol)")
    assert loaded.run({"r": Table(b'a,b\n"","x\ny"\n')})["r"] == [("", "x\ny")]
    assert not recwarn
    with pytest.warns(InputWarning, match=":4:1: .*a is empty"):
        loaded.run({"r": Table(b'a,b\n"","x\ny"\n,z\n')})


@pytest.mark.parametrize("threads", [1, 3])
def test_files_share_their_symbols_however_these_are_spelt(program, tmp_path, monkeypatch, threads):
    monkeypatch.setattr("kosumi.kernel.tables.delimited._CHARACTERS_IN_A_BLOCK", 5000)
    chance = random.Random(0)
    names = [f"name {chance.randrange(9000)}" for _ in range(6000)]
    rows = {"a": [(x, chance.choice(["", x])) for x in names[:4000]]}
    rows["b"] = [(x, "") for x in names[3000:]]
    rows["a"][1500], rows["b"][2000] = ("caf\xe9", ""), ("cafe\u0301", "")
    rows["b"][900] = ("name 1 ", "")
    for name, some in rows.items():
        (tmp_path / f"{name}.facts").write_text("".join(f"{x}\t{y}\n" for x, y in some), "utf-8")
    loaded = program("""
        .decl a, b(x: symbol, y: symbol?) .input a, b
        .decl both(x: symbol) both(x) :- a(x, _), b(x, _). both("name 1").""")
    with pytest.warns(InputWarning, match="b.facts:901.*only by spaces"):
        result = loaded.run(facts_dir=tmp_path, threads=threads)
    assert set(result["a"]) == {(x, y or None) for x, y in rows["a"]}
    shared = {x for x, _ in rows["a"]} & {x for x, _ in rows["b"]}
    assert result["both"] == [(x,) for x in sorted({*shared, "caf\xe9", "name 1"})]


@pytest.mark.parametrize("seed", range(4))
def test_many_symbols_are_in_the_order_of_their_bytes(seed):
    chance = random.Random(seed)
    starts = ["", "a", "http://example.org/", "http://example.org/people/", "x" * 300][seed:]
    texts = {
        chance.choice(starts) + "".join(chance.choices("\0\0a\n古", k=chance.randrange(12)))
        for _ in range(9000)
    }
    values = Values()
    words = values.intern(chance.sample(sorted(texts), len(texts)))
    found = values.decode(["symbol"], words[values.order(["symbol"], words[:, None]), None])
    assert found == [(text,) for text in sorted(texts, key=str.encode)]


@pytest.mark.parametrize(
    "types",
    ["symbol number", "number float", "unsigned symbol number", "float symbol", "number number"],
)
def test_many_rows_are_sorted_and_read_back(program, tmp_path, types, monkeypatch):
    monkeypatch.setattr("kosumi.kernel.logic.vm.sorted_rows._ROWS_IN_A_BLOCK", 200)
    monkeypatch.setattr("kosumi.kernel.tables.delimited._CHARACTERS_IN_A_BLOCK", 5000)
    chance, types = random.Random(types), types.split()
    make = {
        "symbol": lambda: chance.choice("aé古Z") + str(chance.randrange(3000)),
        "number": lambda: chance.randrange(-(10**12), 10**12),
        "unsigned": lambda: chance.randrange(5),
        "float": lambda: chance.uniform(-1, 1),
    }
    rows = {tuple(make[type_]() for type_ in types) for _ in range(5000)}
    columns = ", ".join(f"c{i}: {type_}" for i, type_ in enumerate(types))
    loaded = program(f".decl r({columns}) .output r(headers=true)")
    result = loaded.run({"r": rows})
    assert result["r"] == sorted(rows)
    write_outputs(result, tmp_path)
    data = (tmp_path / "r.csv").read_bytes()
    assert data.decode().splitlines()[1:] == ["\t".join(map(str, row)) for row in sorted(rows)]
    assert loaded.run({"r": Table(data)})["r"] == sorted(rows)


@pytest.mark.parametrize("delimiter", ["\t", "::", "§"])
@pytest.mark.parametrize("odd", ["plain", "a\nb", "a\r", "DELIMITER", "\ufeffa"])
def test_a_symbol_that_would_not_read_back_stops_only_its_own_output(
    program, tmp_path, delimiter, odd
):
    odd, texts = odd.replace("DELIMITER", delimiter), ["", *("x" * n for n in range(1, 20))]
    rows = [(text, other) for text in texts for other in texts[::3]]
    loaded = program(f'.decl r, unused(a: symbol, b: symbol) .output r(delimiter="{delimiter}")')
    write_outputs(loaded.run({"r": rows, "unused": [(odd, odd)]}), tmp_path)
    expected = "".join(f"{a}{delimiter}{b}\n" for a, b in rows).encode()
    assert (tmp_path / "r.csv").read_bytes() == expected
    if odd != "plain":
        with pytest.raises(KosumiError, match="would not read back"):
            write_outputs(loaded.run({"r": [*rows, (odd, "x")]}), tmp_path)
