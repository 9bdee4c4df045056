"""A run in used tables against a fresh one, which is the oracle."""

import random

import numpy as np
import pytest
from random_theories import random_example, random_theory

from kosumi.kernel import KosumiError, Limits, load
from kosumi.kernel.inspect.rerunning import Rerunner


def rerun(runner, program, facts):
    runner.run(
        {r.name: w for r, w in program._inputs.encode(facts, runner._database.values).items()}
    )


@pytest.mark.parametrize("seed", range(8))
def test_each_run_equals_a_fresh_one(tmp_path, seed):
    choose = random.Random(seed)
    (tmp_path / "rules.dl").write_text(random_theory(choose))
    program = load(tmp_path / "rules.dl")
    runner, lazy = Rerunner(program), {r.name for r in program._plans.demands.lazy}
    for _ in range(10):
        facts = {
            name: rows[: choose.randint(0, 20)] for name, rows in random_example(choose).items()
        }
        rerun(runner, program, facts)
        fresh = program.run(facts)
        for name in fresh.keys() - lazy:
            assert sorted(runner[name]) == fresh[name]


def test_tables_grow_and_a_run_past_a_limit_spoils_no_other(tmp_path):
    (tmp_path / "rules.dl").write_text(
        ".decl edge, path(a: number, b: number)\n.decl named(a: symbol)\n"
        "path(a, b) :- edge(a, b).\npath(a, c) :- path(a, b), edge(b, c).\n"
        "named(to_string(a)) :- path(0, a)."
    )
    runner = Rerunner(load(tmp_path / "rules.dl", limits=Limits(max_tuples=20_000)))
    for length in (2, 2, 3, 150, 0, 400, 150, 5):
        edges = {"edge": np.column_stack([np.arange(length), np.arange(length) + 1])}
        if length == 400:
            with pytest.raises(KosumiError, match="more than 20,000 tuples"):
                runner.run(edges)
            continue
        runner.run(edges)
        assert len(runner["path"]) == length * (length + 1) // 2
        assert set(runner["named"]) == {(str(n + 1),) for n in range(length)}
