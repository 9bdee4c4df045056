"""`experiment` on `induce`."""

import csv

import pytest
from support import need_module


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "base.dl").write_text(".decl next(a: symbol, b: symbol) .input next")
    (tmp_path / "r.dl").write_text('.include "base.dl"\n.decl skip(a: symbol, b: symbol)')
    for name, step in (("next", 1), ("skip", 2)):
        lines = (f"n{i}\tn{i + step}\n" for i in range(32 - step))
        (tmp_path / f"{name}.facts").write_text("".join(lines))
    (tmp_path / "logic.toml").write_text(
        'induce = "r.dl"\ngoal = "skip"\nfolds = 2\npercents = 100'
    )
    (tmp_path / "t.csv").write_text(
        "x,y\n" + "".join(f"{i % 31},{i % 31 / 7}\n" for i in range(60))
    )
    (tmp_path / "fuzzy.toml").write_text(
        'induce = "t.csv"\ngoal = "y"\nfolds = 3\npercents = [20, 100]'
    )
    return tmp_path


def held_out(folder):
    rows = csv.DictReader((folder / "out" / "results.csv").read_text().splitlines())
    return [row for row in rows if row["variant"] == "held out"]


def test_logic_rules_are_cross_validated_on_a_cluster(kosumi, folder):
    need_module("distributed")
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    ) as cluster:
        kosumi("experiment", "logic.toml", "-o", "out", "--scheduler", cluster.scheduler_address)
    assert [(row["recall"], row["precision"]) for row in held_out(folder)] == [("1.0", "1.0")] * 2
    assert sum(int(row["rows"]) for row in held_out(folder)) == 32 * 32


def test_a_fuzzy_learning_curve_resumes_until_the_table_changes(kosumi, folder):
    shown = kosumi("experiment", "fuzzy.toml", "-o", "out", "--jobs", "1").stdout
    assert "Root mean squared error" in shown
    first = held_out(folder)
    few, all_ = ([row for row in first if row["percent"] == one] for one in ("20", "100"))
    assert sum(int(row["rows"]) for row in all_) == 60
    assert sum(float(row["error"]) for row in all_) < sum(float(row["error"]) for row in few)
    kosumi("experiment", "fuzzy.toml", "-o", "out", "--jobs", "1")
    assert held_out(folder) == first
    (folder / "t.csv").write_text((folder / "t.csv").read_text().replace("\n15,", "\n16,"))
    kosumi("experiment", "fuzzy.toml", "-o", "out", "--jobs", "1")
    assert len(list((folder / "out" / "trials").iterdir())) == 12


def test_a_bad_key_is_named(kosumi, folder):
    (folder / "bad.toml").write_text('induce = "t.csv"\ngoal = "y"\nfolds = 1')
    assert (
        "bad.toml:3:1: error: 'folds' must be" in kosumi("experiment", "bad.toml", status=1).stderr
    )
