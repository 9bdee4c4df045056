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
        ('a,b\n1,"2', "not valid CSV"),
    ],
)
def test_a_wrong_cell_is_named_and_never_read_as_zero(tmp_path, content, message):
    with pytest.raises(KosumiError, match=message):
        read(tmp_path, content)
