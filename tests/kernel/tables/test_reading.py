import csv
import gzip
import io
import random

import pytest

from kosumi.kernel import KosumiError
from kosumi.kernel.tables.reading import read_numbers


def read(tmp_path, content):
    (tmp_path / "in.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return [
        row
        for block in read_numbers(tmp_path / "in.csv", ["a", "b"])
        for row in block.numbers.tolist()
    ]


@pytest.mark.parametrize(
    "content",
    [
        "a,b\n0.5,1200\n2,-3",
        "\ufeffa,b\r\n0.5,1200\r\n2,-3\r\n",
        "a,b\r0.5,1200\r2,-3\r",
        "a;b\n0,5;1.200\n2;-3\n",
        "sep=;\na;b\n0,5;1 200\n2;−3\n",
        "a\tb\n0.5\t1200\n2\t-3\n".encode("utf-16"),
        "Données, 2026\n\nnote, B ,A\ncafé,1200,0.5\n,,\n\nx,-3,2\n".encode("cp1252"),
        '"a","b"\n"50%","1,200.0"\n"2","-3"\n',
        'a,b\n"0,5",1200\n2,-3\n',
    ],
)
def test_however_it_was_saved(tmp_path, content):
    assert read(tmp_path, content) == [[0.5, 1200], [2, -3]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "in.csv: error: the file is empty"),
        ("a,c\n1,2", "in.csv:1:1: error: no column is named 'b'"),
        ("a,b,b\n1,2,3", "two columns are named 'b'"),
        ("a,b\n1,2\n3,", "in.csv:3:3: error: b is empty"),
        ("a,b\n1,nan", "in.csv:2:3: error: 'b' needs a number, not 'nan'"),
        ("a,b\n0,5,2", "this row has 3 cells"),
        ('a,b\n1,"1,200"', "may mark decimals or thousands"),
        ("a\tb\n1\t15.000\n2\t950", "in.csv:2:3.*may mark decimals or thousands"),
        ('a,b\n1,"2', "not valid CSV"),
    ],
)
def test_a_wrong_cell_is_named_and_never_read_as_zero(tmp_path, content, message):
    with pytest.raises(KosumiError, match=message):
        read(tmp_path, content)


FAMILY = ".decl t(parent: symbol, child: symbol)"
AMOUNTS = ".decl t(name: symbol, v: {})"


@pytest.fixture
def rows(program, tmp_path):
    """A file's rows, which must be the same from Python and from `.input`."""

    def both_ways(declaration, text, options="headers=true"):
        (tmp_path / "t.facts").write_bytes(text if isinstance(text, bytes) else text.encode())
        loaded = program(f"{declaration}\n.input t({options})")
        found = loaded.run(facts_dir=tmp_path)["t"]
        if options == "headers=true":
            assert loaded.run({"t": tmp_path / "t.facts"})["t"] == found
        return found

    return both_ways


@pytest.mark.parametrize(
    "text",
    [
        "child,parent\nson,dad\n",
        "Child\tParent\nson\tdad\n",
        "Our people;\n\nPARENT;age;child\n dad ;40;son\xa0\n;;\n",
        '"parent" , "a\nnote","child"\r\n"dad", "x,""y""" ,son',
        gzip.compress(b"parent|child\ndad|son\n"),
    ],
    ids=range(5),
)
def test_columns_go_by_name(rows, text):
    assert rows(FAMILY, text) == [("dad", "son")]


def test_columns_go_by_position_only_where_no_name_says_otherwise(rows):
    assert rows(FAMILY, "a,b\ndad,son\n", "headers=True") == [("dad", "son")]
    for text in ("a,b,c\n1,2,3", "child,b\n1,2", "Child's name,b\n1,2", "a,b\nx,y\nchild,parent"):
        with pytest.raises(KosumiError, match="missing-column"):
            rows(FAMILY, text, "headers=yes")
    with pytest.raises(KosumiError, match="'headers' is true or false, not 'maybe'"):
        rows(FAMILY, "", "headers=maybe")


def test_a_repeated_header_is_not_taken_for_a_row_of_text(rows):
    with pytest.raises(KosumiError, match="3:1: error: this row repeats the header"):
        rows(FAMILY, "parent,child\nmum,son\nparent,child\ndad,son\n")
    assert rows(FAMILY, 'parent,child\n"parent",child\n') == [("parent", "child")]


def test_a_file_without_a_header_does_not_lose_its_first_row(program, tmp_path):
    (tmp_path / "t.csv").write_text("dad,son\nmum,son\n")
    with pytest.raises(KosumiError, match="no column is named 'parent'"):
        program(FAMILY).run({"t": tmp_path / "t.csv"})


@pytest.mark.parametrize(
    ("type_", "delimiter", "cells", "wanted"),
    [
        ("number", ";", ["2.000", "41.000", "870"], [2000, 41000, 870]),
        ("number", ",", ['"1,250"', "3"], [1250, 3]),
        ("number", ",", ["3.0", "1e3"], [3, 1000]),
        ("number", ";", ["9.007.199.254.740.993"], [2**53 + 1]),
        ("float", ";", ["1.250", "0,5"], [1250, 0.5]),
        ("float", ";", ["1.250", "0.5"], [1.25, 0.5]),
        ("float", ";", ["1,250"], [1.25]),
        ("float", ",", ["1.250"], [1.25]),
        ("float", ",", ['"12,34,567.5"', "7%", "1'000"], [1234567.5, 0.07, 1000]),
        ("number", ";", ["2.000", "41.000"], "2:3.*decimals or thousands"),
        ("number", ",", ["2.000", "7"], "decimals or thousands"),
        ("number", ",", ["1.23457E+11"], "needs a number"),
        ("float", "\t", ["15.000", "950"], "decimals or thousands"),
        ("float", ",", ["950", "1.250"], "decimals or thousands"),
        ("float", ";", ["1.055", "2"], "decimals or thousands"),
        ("float", ";", ["0,5", "0.250"], "3:3.*needs a float"),
        ("float", ",", ["1_0"], "needs a float"),
    ],
)
def test_a_column_has_one_decimal_mark(rows, type_, delimiter, cells, wanted):
    lines = [f"{i}{delimiter}{cell}" for i, cell in enumerate(cells)]
    text = "\n".join([f"name{delimiter}v", *lines])
    if isinstance(wanted, str):
        with pytest.raises(KosumiError, match=wanted):
            rows(AMOUNTS.format(type_), text)
    else:
        assert [value for _, value in rows(AMOUNTS.format(type_), text)] == wanted


def test_a_late_cell_settles_or_contradicts_the_mark(tmp_path, monkeypatch):
    monkeypatch.setattr("kosumi.kernel.tables.delimited._CHARACTERS_IN_A_BLOCK", 40)
    assert read(tmp_path, "a;b\n" + "1.500;1\n" * 50 + "0,5;1\n")[0] == [1500, 1]
    with pytest.raises(KosumiError, match=r"in.csv:52:1"):
        read(tmp_path, "a,b\n" + "1.500,1\n" * 50 + '"0,5",1\n')


def test_a_row_of_totals_is_refused_and_a_firm_of_that_name_is_not(rows):
    with pytest.raises(KosumiError, match="4:7: error: the last row holds totals"):
        rows(AMOUNTS.format("number"), "name,v\na,1\nb,2\nTotal,3\n")
    assert len(rows(AMOUNTS.format("number"), "name,v\na,1\nb,2\nTotal,9\n")) == 3


def test_the_plain_form_keeps_every_character_and_names_a_cell_that_nearly_joins(rows):
    with pytest.warns(UserWarning, match=r"t.facts:2:1: warning: 'son ' differs from 'son'"):
        assert rows(FAMILY, 'dad\tson\nson \t"x"\n', "IO=file") == [("dad", "son"), ("son ", '"x"')]
    with pytest.warns(UserWarning, match="differs from 'dad'"):
        rows(FAMILY + '.decl u() u() :- t("dad", _).', '"dad"\tson\n', "IO=file")


def test_random_csv_is_read_as_pythons_own_reader_reads_it(rows, monkeypatch):
    monkeypatch.setattr("kosumi.kernel.tables.delimited._CHARACTERS_IN_A_BLOCK", 30)
    chance = random.Random(0)
    for _ in range(60):
        cells = ["x" + "".join(chance.choices('ab,;"\r\n é', k=4)) + "x" for _ in range(24)]
        file = io.StringIO(newline="")
        quoting = chance.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        writer = csv.writer(file, delimiter=chance.choice(",;"), quoting=quoting)
        table = list(zip(cells[::2], cells[1::2], strict=True))
        writer.writerows([("parent", "child"), *table])
        assert rows(FAMILY, file.getvalue()) == sorted(set(table))


def test_a_cell_may_be_long_but_a_file_has_a_limit_once_unpacked(rows, program, tmp_path):
    assert rows(FAMILY, f'a,"{"x" * 600_000}\n"\n', "rfc4180=true") == [("a", "x" * 600_000 + "\n")]
    (tmp_path / "t.facts").write_bytes(gzip.compress(b"a\tb\n" * 2**19))
    with pytest.raises(KosumiError, match="larger than the limit"):
        program(FAMILY + ".input t", max_file_mb=1).run(facts_dir=tmp_path)
    with pytest.raises(KosumiError, match="not valid gzip"):
        rows(FAMILY, gzip.compress(b"a\tb\n" * 99)[:-9], "IO=file")


def test_an_encoding_can_be_named(rows):
    text = "Łukasz\tMałgorzata\n".encode("cp1250")
    assert rows(FAMILY, text, 'encoding="windows-1250"') == [("Łukasz", "Małgorzata")]
