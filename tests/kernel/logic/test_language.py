"""What `cases/` cannot hold: facts from Python, large runs and threads."""

import threading

import numpy as np
import pytest
from support import TIP


def test_a_fuzzy_system_is_a_relation_and_so_is_each_variable(program, tmp_path):
    (tmp_path / "tip.fml").write_text(TIP)
    result = program("""
        .import "tip.fml" as tip
        .decl meal(food: number)
        .decl paid(food: number, x: float, term: symbol, d: degree)
        paid(f, x, term, d) :- meal(f), tip(f, x), tip.tip(x, term, d).
        .decl not_bad(food: number)
        not_bad(f) :- meal(f), !tip.food(f, "bad", _).
    """).run({"meal": [(0,), (10,)]})
    approximately = [
        (0, pytest.approx(2), "small", pytest.approx(1)),
        (10, pytest.approx(8), "large", pytest.approx(1)),
    ]
    assert result["paid"] == approximately
    assert result["not_bad"] == [(10,)]


CLOSURE = """
    .decl edge(a: number, b: number)
    .decl path(a: number, b: number)
    path(a, b) :- edge(a, b).
    path(a, c) :- path(a, b), path(b, c).
"""


def test_tables_and_indexes_grow_in_the_middle_of_a_rule(program):
    chain = np.column_stack([np.arange(300), np.arange(1, 301)])
    paths = program(CLOSURE).run({"edge": chain})["path"]
    assert paths == [(a, b) for a in range(301) for b in range(a + 1, 301)]


def test_more_requests_than_the_buffer_holds_are_all_answered(program):
    result = program("""
        .decl digits(n: number)
        digits(sum strlen(to_string(x)) : { x = range(0, 50000) }).
    """).run()
    assert result["digits"] == [(sum(len(str(x)) for x in range(50000)),)]


def test_one_program_runs_from_several_threads(program):
    closure, counts = program(CLOSURE), {}

    def count_paths(n):
        counts[n] = len(closure.run({"edge": [(i, i + 1) for i in range(n)]})["path"])

    threads = [threading.Thread(target=count_paths, args=(n,)) for n in range(100, 108)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert counts == {n: n * (n + 1) // 2 for n in range(100, 108)}
