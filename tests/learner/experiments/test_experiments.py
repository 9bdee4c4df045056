import csv

import pytest
from support import ROOT, need_module

PLAN = """domain = "cubes"
seeds = 2
sizes = [1, 4]
held_out = 6
ablations = ["generalise"]
max_rules = 20
"""
_TIMES = ("learned_ms", "theory_ms", "learning_seconds")


def results(folder):
    with (folder / "results.csv").open() as file:
        return list(csv.DictReader(file))


def untimed(rows):
    return [{name: cell for name, cell in row.items() if name not in _TIMES} for row in rows]


def test_an_experiment_gives_curves_and_resumes_where_it_stopped(kosumi, tmp_path):
    (tmp_path / "plan.toml").write_text(PLAN)
    command = ("experiment", tmp_path / "plan.toml", "-o", tmp_path / "out", "--jobs", 1)
    assert "exceed the theory: 0" in kosumi(*command).stdout
    first = results(tmp_path / "out")
    last = {r["variant"]: float(r["coverage"]) for r in first if r["examples"] == "4"}
    assert len(first) == 8
    assert last["all steps"] > 0.5 > last["without generalise"]
    page = (tmp_path / "out" / "index.html").read_text()
    assert page.count("<svg") == 4
    assert "learned from the theory of cubes" in page

    [lost] = (tmp_path / "out" / "trials").glob("all-steps-1-*")
    lost.write_text("{")
    kosumi(*command)
    second = results(tmp_path / "out")
    assert untimed(second) == untimed(first)
    assert [a == b for a, b in zip(first, second, strict=True)] == [True] * 4 + [False] * 2 + [
        True
    ] * 2


def test_a_users_theory_and_examples_give_the_same_on_a_cluster(kosumi, tmp_path):
    need_module("distributed")
    from distributed import LocalCluster

    kosumi("examples", "cubes", "-o", tmp_path / "worlds", "--count", 8)
    (tmp_path / "mine.dl").write_text((ROOT / "rulesets" / "cubes" / "main.dl").read_text())
    plan = tmp_path / "plan.toml"
    plan.write_text(
        'theory = "mine.dl"\ngoals = "high_tower"\nexamples = "worlds"\n'
        "seeds = [7]\nsizes = 3\nheld_out = 5"
    )
    kosumi("experiment", plan, "-o", tmp_path / "here")
    options = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=1, processes=False, **options) as cluster:
        kosumi(
            "experiment", plan, "-o", tmp_path / "there", "--scheduler", cluster.scheduler_address
        )
    assert untimed(results(tmp_path / "here")) == untimed(results(tmp_path / "there"))
    assert float(results(tmp_path / "here")[0]["coverage"]) > 0


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("size = [1]", "plan.toml:2:1: error: unknown key 'size'"),
        ("sizes = [0]", "'sizes' must be at least 1"),
        ('held_out = "many"', "'held_out' takes a whole number"),
        ('ablations = ["generalize"]', "did you mean 'generalise'?"),
        ('goals = ["tower"]', "unknown goal 'tower'"),
        ('examples = "C:\\worlds"', "write a path with /"),
        ("seeds = ", "plan.toml:2:9: error: this is not TOML"),
    ],
)
def test_a_mistake_in_the_plan_is_named(kosumi, tmp_path, line, message):
    (tmp_path / "plan.toml").write_text(f'domain = "cubes"\n{line}\n')
    assert message in kosumi("experiment", tmp_path / "plan.toml", "-o", tmp_path, status=1).stderr


def test_a_plan_with_no_domain_is_told_what_it_lacks(kosumi, tmp_path):
    (tmp_path / "plan.toml").write_text('theory = "mine.dl"\nexamples = "worlds"\n')
    assert "has no 'goals'" in kosumi("experiment", tmp_path / "plan.toml", status=1).stderr
