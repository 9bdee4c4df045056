"""`run`, `why` and `infer`, as a user runs them."""

import shlex
import signal
import subprocess
from itertools import islice
from pathlib import Path

import pytest
from support import KOSUMI, TIP, json_lines

RULES = """.decl road(from: symbol, km: float)
.input road
.decl long(from: symbol, km: float)
.output long
long(a, km * 2) :- road(a, km), km > 1.
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rules.dl").write_text(RULES)
    (tmp_path / "road.facts").write_text("Ely\t1.5\n")
    (tmp_path / "tip.fml").write_text(TIP)
    return tmp_path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_run_reads_facts_however_they_were_saved(kosumi, folder, encoding):
    (folder / "road.facts").write_bytes('Bäth "x"\t1.05\textra\r\n\r\nEly\t15e-1'.encode(encoding))
    kosumi("run", "rules.dl", "-F", ".", "-D", "out")
    assert (folder / "out" / "long.csv").read_text("utf-8") == 'Bäth "x"\t2.1\nEly\t3\n'


def test_run_takes_souffles_options(kosumi, folder):
    (folder / "r.csv").write_text('km,town\n2,"Ely, Cambs"\n')
    rules = RULES.replace(
        ".input road", '.input road(filename="r.csv", rfc4180=true, headers=true, columns="1:0")'
    )
    (folder / "rules.dl").write_text(rules + ".decl done() done(). .output done .printsize long")
    assert kosumi("run", "rules.dl").stdout == "long\t1\n"
    assert (folder / "long.csv").read_text() == "Ely, Cambs\t4\n"
    assert (folder / "done.csv").read_text() == "()\n"


@pytest.mark.parametrize(
    ("facts", "message"),
    [
        ("Ely\t2\nBath\tfar\n", "road.facts:2:6: error: 'km' needs a float, not 'far'"),
        ("Ely,2\n", "road.facts:1:7: error: this row ends before the column km"),
    ],
)
def test_a_wrong_fact_is_named_and_the_old_output_is_kept(kosumi, folder, facts, message):
    (folder / "long.csv").write_text("old")
    (folder / "road.facts").write_text(facts)
    assert message in kosumi("run", "rules.dl", status=1).stderr
    assert (folder / "long.csv").read_text() == "old"


def test_no_output_is_written_unless_all_can_be(kosumi, folder):
    (folder / "rules.dl").write_text(RULES + '.output road(filename="tip.fml/road.csv")')
    assert "cannot write" in kosumi("run", "rules.dl", status=1).stderr
    assert sorted(file.name for file in folder.iterdir()) == ["road.facts", "rules.dl", "tip.fml"]


def test_missing_facts_and_wrong_usage(kosumi):
    assert (
        "rules.dl:2:8: error: cannot read"
        in kosumi("run", "rules.dl", "-F", "none", status=1).stderr
    )
    assert "--max-tuples" in kosumi("run", "rules.dl", "--max-tuples", 0, status=1).stderr
    kosumi("run", status=2)


def test_why_and_why_not(kosumi):
    [yes] = json_lines(kosumi("why", "rules.dl", 'long("Ely", _)', "--json"), "why")
    assert [step["fact"] for step in yes["proof"]["children"]] == ['road("Ely", 1.5)', "1.5 > 1"]
    [no] = json_lines(kosumi("why", "rules.dl", 'long("York", _)', "--json"), "why")
    assert no["failures"][0]["condition"] == 'road("York", km)'
    assert "├─ road(" in kosumi("why", "rules.dl", "long(_, 3)").stdout


def test_infer_prints_inputs_then_outputs_and_counts_what_it_clamped(kosumi, folder):
    (folder / "in.csv").write_text("guest;Food\nAnn;5,0\nBo;12\n")
    result = kosumi("infer", "tip.fml", "in.csv")
    header, *rows = (line.split(",") for line in result.stdout.splitlines())
    assert header == ["food", "tip"]
    assert [float(cell) for row in rows for cell in row] == pytest.approx([5, 5, 12, 8])
    assert "in 1 row, food is outside its domain" in result.stderr


def test_infer_prints_nothing_if_a_row_is_wrong(kosumi, folder):
    (folder / "in.csv").write_text("food\n5\ntasty\n")
    result = kosumi("infer", "tip.fml", "in.csv", status=1)
    assert (result.stdout, "in.csv:3:1: error: 'food' needs a number" in result.stderr) == (
        "",
        True,
    )


def test_run_reads_and_writes_sqlite_and_prints_a_profile(kosumi, folder):
    (folder / "rules.dl").write_text(RULES + '.output road(IO=sqlite, dbname="roads.db")')
    _, cost = kosumi("run", "rules.dl", "--profile").stdout.splitlines()
    assert cost.split()[1:] == ["1", "1", "rules.dl:5", "long"]
    (folder / "road.facts").unlink()
    reading = RULES.replace(".input road", '.input road(IO=sqlite, dbname="roads.db")')
    (folder / "rules.dl").write_text(reading)
    assert "Ely\t3\n" in kosumi("run", "rules.dl", "-D", "-").stdout


def test_why_draws_a_picture(kosumi, folder):
    kosumi("why", "rules.dl", "long(_, _)", "--picture", "proof.svg")
    assert "1.5 &gt; 1" in (folder / "proof.svg").read_text("utf-8")
    kosumi("why", "rules.dl", "long(_, _)", "--picture", "proof.gif", status=2)


def test_ctrl_c_stops_a_run_and_leaves_no_output(folder):
    endless = ".decl n(x: number) .output n\nn(1) :- x = range(0, 9000000000000), x < 0."
    (folder / "rules.dl").write_text(endless)
    # A run looks at its limits between spells of compiled code, so then it is surely under way.
    announce = (
        "import sys; from kosumi.kernel.logic.vm.database import Database as D\n"
        "D.exceeded_limit = lambda _: print('running', file=sys.stderr, flush=True)\n"
    )
    command = [*KOSUMI[:-1], announce + KOSUMI[-1], "run", "rules.dl"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
        assert list(islice((line for line in run.stderr if line == "running\n"), 2))
        run.send_signal(signal.SIGINT)
        assert "Traceback" not in run.communicate()[1]
    assert run.returncode == 130
    assert not list(folder.glob("*n.csv*"))


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no full device")
@pytest.mark.parametrize("redirection", [">/dev/full", ">&-"])
def test_a_full_or_closed_output_is_one_line(redirection):
    command = f"{shlex.join(KOSUMI)} --version {redirection}"
    done = subprocess.run(["sh", "-c", command], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "cannot write the output" in done.stderr
