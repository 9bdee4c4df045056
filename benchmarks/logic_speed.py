"""The logic kernel beside its peers. Name the parts to run, or none for all:

    python benchmarks/logic_speed.py [million] [ten_million] [pydatalog] [degrees] [small] [session]

`degrees` needs `swipl` on the PATH.
"""

import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

from common import KOSUMI, median_run, run

from kosumi.kernel import load

WORK = tempfile.TemporaryDirectory()
FOLDER = Path(WORK.name)
# Grounding alone solves a positive program, and the count is read without making a symbol each.
CLINGO = """import clingo, sys
control = clingo.Control(); control.load(sys.argv[1]); control.ground()
print(len(control.symbolic_atoms) - int(sys.argv[2]))"""


def pairs(choose, count, left, right):
    return sorted({(choose.choice(left), choose.choice(right)) for _ in range(count)})


def closure(scale):
    nodes = range(round(1000 * scale**0.5))
    rules = "path(X, Y) :- edge(X, Y).\npath(X, Z) :- path(X, Y), edge(Y, Z).\n"
    return rules, {"edge": pairs(random.Random(0), 5 * len(nodes), nodes, nodes)}, ["path"]


def same_generation(scale):
    """Ten generations. Each person has two parents in the one before."""
    choose, width = random.Random(0), round(430 * scale**0.52)
    parents = {
        (generation * width + i, (generation - 1) * width + choose.randrange(width))
        for generation in range(1, 10)
        for i in [*range(width)] * 2
    }
    rules = (
        "same(X, Y) :- parent(X, P), parent(Y, P), X != Y.\n"
        "same(X, Y) :- parent(X, A), same(A, B), parent(Y, B).\n"
    )
    return rules, {"parent": sorted(parents)}, ["same"]


def points_to(scale):
    """Andersen's analysis of many functions, each with 120 variables and 30 objects."""
    choose = random.Random(0)
    facts = {"alloc": [], "assign": [], "load": [], "store": []}
    for start in range(0, 150 * max(round(1500 * scale), 1), 150):
        variables, objects = range(start, start + 120), range(start + 120, start + 150)
        facts["alloc"] += pairs(choose, 40, variables, objects)
        for name, count in (("assign", 130), ("load", 12), ("store", 12)):
            facts[name] += pairs(choose, count, variables, variables)
    rules = (
        "points(V, O) :- alloc(V, O).\n"
        "points(V, O) :- assign(V, W), points(W, O).\n"
        "points(V, O) :- load(V, P), points(P, Q), points(Q, O).\n"
        "points(Q, O) :- store(P, W), points(P, Q), points(W, O).\n"
    )
    return rules, facts, ["points"]


PROGRAMS = (closure, same_generation, points_to)


def write_program(rules, facts, derived, directive=".printsize"):
    names = ", ".join([*facts, *derived])
    header = f".decl {names}(a: number, b: number)\n.input {', '.join(facts)}\n"
    (FOLDER / "rules.dl").write_text(f"{header}{directive} {', '.join(derived)}\n{rules}")
    for name, rows in facts.items():
        (FOLDER / f"{name}.facts").write_text("".join(f"{a}\t{b}\n" for a, b in rows))
    return FOLDER / "rules.dl"


def beside_clingo(scale, times):
    command = [KOSUMI, "run", write_program(*closure(1e-5)), "-F", FOLDER, "-D", FOLDER]
    run(*command)
    idle = median_run(*command)
    print(f"a tiny run: {idle.seconds:.2f} s, {idle.megabytes:.0f} MB")
    for make in PROGRAMS:
        rules, facts, derived = make(scale)
        write_program(rules, facts, derived, ".output")
        writing = median_run(*command, times=times)
        write_program(rules, facts, derived)
        ours = median_run(*command, times=times)
        written = [f"{name}({a},{b}).\n" for name, rows in facts.items() for a, b in rows]
        (FOLDER / "rules.lp").write_text("".join(written) + rules)
        clingo = [sys.executable, "-c", CLINGO, FOLDER / "rules.lp", len(written)]
        theirs = median_run(*clingo, times=times)
        tuples = int(ours.output.split()[-1])
        assert tuples == int(theirs.output)
        each = (ours.megabytes - idle.megabytes) * 2**20 / (tuples + len(written))
        print(
            f"{make.__name__}, {tuples:,} tuples: {ours.seconds:.2f} s "
            f"({writing.seconds:.2f} s writing them), {ours.megabytes:.0f} MB, {each:.0f} B a "
            f"tuple; clingo {theirs.seconds:.2f} s, {theirs.megabytes:.0f} MB; "
            f"{theirs.seconds / ours.seconds:.1f} times faster"
        )


def million():
    beside_clingo(1, times=3)


def ten_million():
    beside_clingo(10, times=1)


def seconds_of(work, times=1):
    spent = []
    for _ in range(times):
        start = time.perf_counter()
        work()
        spent.append(time.perf_counter() - start)
    return statistics.median(spent)


def pydatalog():
    """Without points-to, on which pyDatalog 0.22 does not end."""
    for make, scale in ((closure, 0.02), (same_generation, 0.01)):
        _beside_pydatalog(make.__name__, *make(scale))


def _beside_pydatalog(label, rules, facts, derived):
    from pyDatalog import pyDatalog

    program = load(write_program(rules, facts, derived))
    ours, theirs = set(program.run(facts)[derived[0]]), set()
    seconds = seconds_of(lambda: program.run(facts), 9)
    pyDatalog.clear()
    for line in rules.splitlines():
        head, body = line.removesuffix(".").replace("X != Y", "(X != Y)").split(" :- ")
        pyDatalog.load(f"{head} <= {body.replace('), ', ') & ')}")
    for name, rows in facts.items():
        for row in rows:
            pyDatalog.assert_fact(name, *row)
    slower = seconds_of(lambda: theirs.update(pyDatalog.ask(f"{derived[0]}(X, Y)").answers))
    assert ours == theirs
    print(
        f"{label}, {len(ours):,} tuples, evaluation alone: {seconds * 1000:.1f} ms; "
        f"pyDatalog {slower:.1f} s; {slower / seconds:.0f} times faster"
    )


def degrees():
    choose, nodes = random.Random(0), range(500)
    edges = [(a, b, choose.randint(1, 100) / 100) for a, b in pairs(choose, 2500, nodes, nodes)]
    (FOLDER / "edge.facts").write_text("".join(f"{a}\t{b}\t{d}\n" for a, b, d in edges))
    (FOLDER / "widest.dl").write_text("""
        .decl edge, widest(a: number, b: number, d: degree) .input edge
        widest(a, b, d) :- edge(a, b, d).
        widest(a, c, min(d, e)) :- widest(a, b, d), edge(b, c, e).
        .decl total(n: number, d: float) .output total
        total(count : widest(_, _, _), sum d : widest(_, _, d)).""")
    (FOLDER / "widest.pl").write_text(
        "".join(f"edge({a},{b},{d}).\n" for a, b, d in edges)
        + """:- table widest(_, _, max).
        widest(A, B, D) :- edge(A, B, D).
        widest(A, C, F) :- widest(A, B, D), edge(B, C, E), F is min(D, E).
        main :- aggregate_all(r(count, sum(D)), widest(_, _, D), r(N, S)), format("~w ~w", [N, S]).
        """
    )
    ours = median_run(KOSUMI, "run", FOLDER / "widest.dl", "-F", FOLDER, "-D", FOLDER)
    theirs = run("swipl", "-O", "-g", "main", "-t", "halt", FOLDER / "widest.pl")
    answers = [text.split() for text in ((FOLDER / "total.csv").read_text(), theirs.output)]
    assert len({(count, round(float(total), 2)) for count, total in answers}) == 1
    print(
        f"widest path, {int(answers[0][0]):,} pairs: {ours.seconds:.2f} s; SWI-Prolog "
        f"{theirs.seconds:.2f} s; {theirs.seconds / ours.seconds:.1f} times faster"
    )


def small():
    """Thirty rules for twenty relations: joins, negations, aggregates and recursions."""
    choose, text, last = random.Random(0), ".decl e, f(a: number, b: number)\n", "f"
    for n in range(5):
        text += f""".decl j{n}, p{n}, n{n}, c{n}(a: number, b: number)
            j{n}(x, z) :- {last}(x, y), e(y, z).
            p{n}(x, y) :- j{n}(x, y), x < y.
            p{n}(x, z) :- p{n}(x, y), f(y, z), y < z.
            n{n}(x, y) :- f(x, y), !p{n}(x, _).
            c{n}(x, k) :- n{n}(x, _), k = count : e(x, _).
            c{n}(y, x) :- p{n}(x, y).
        """
        last = f"c{n}"
    (FOLDER / "small.dl").write_text(text)
    program = load(FOLDER / "small.dl")
    facts = {name: pairs(choose, 500, range(700), range(700)) for name in "ef"}
    rows = sum(map(len, program.run(facts).values()))
    seconds = seconds_of(lambda: program.run(facts), 500)
    given = sum(map(len, facts.values()))
    print(f"30 rules, {given} facts, {rows - given} derived: {seconds * 1000:.2f} ms")


def session():
    """A thousand nodes reach one another, and then new nodes are tied to them, an edge each."""
    rules, facts, derived = closure(1)
    program = load(write_program(rules, facts, derived))
    fresh = seconds_of(lambda: program.run(facts), 5)
    live, changed = program.session(facts), []
    print(f"a fresh run of {len(live['path']):,} tuples: {fresh * 1000:.0f} ms")
    new = [(1000 + n, n) if n % 2 else (n, 1000 + n) for n in range(40)]
    for label, change, edges in (
        ("adding a new edge", live.add, new),
        ("retracting it", live.retract, new),
        ("retracting an old edge", live.retract, facts["edge"][::125]),
    ):
        spent = []
        for edge in edges:
            start = time.perf_counter()
            changes = change({"edge": [edge]})
            spent.append(time.perf_counter() - start)
            changed.append(len((changes.added or changes.removed).get("path", ())))
        mean = statistics.fmean(spent)
        print(
            f"{label}: mean {mean * 1000:.2f} ms, {mean / fresh:.1%} of a fresh run, slowest "
            f"{max(spent) / fresh:.1%}; at most {max(changed[-len(edges) :])} tuples change"
        )


if __name__ == "__main__":
    parts = {p.__name__: p for p in (million, ten_million, pydatalog, degrees, small, session)}
    for name in sys.argv[1:] or parts:
        parts[name]()
