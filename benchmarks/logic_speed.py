"""The logic kernel beside its peers. Name the workloads or parts to run, or none for the default:

    python benchmarks/logic_speed.py [--souffle PATH] [--program RULES.dl FACTS] [NAME…]

Workloads are whole processes, beside Soufflé (compiled and interpreted) and DuckDB. Their facts and
Soufflé's compiled programs are kept in `--cache`; the part `prepare` only makes those. `larger`,
`shapes`, `pydatalog` and `degrees` (which needs `swipl`) run only when named.
"""

import argparse
import filecmp
import hashlib
import inspect
import os
import random
import re
import shutil
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import logic_workloads
from common import KOSUMI, median_run, run

from kosumi.base.threads import cores
from kosumi.kernel import load

WORK = tempfile.TemporaryDirectory()
FOLDER = Path(WORK.name)
WORKLOADS = {make.__name__: make for make in logic_workloads.WORKLOADS}
PATIENCE = 8  # The seconds after which a peer that sets no target is stopped.
# The scales at which one thread takes several seconds, so that start-up counts for little.
LARGER = {
    **{"closure": 4, "closure_written": 3, "same_generation": 4, "alias": 2, "grouping": 4},
    **{"triangles": 6, "band": 4, "shortest_paths": 5, "borrow_check": 4},
    **{"merged_intervals": 3, "shares_of_groups": 8, "pareto_routes": 2, "classes": 5},
    **{"spanning_tree": 5, "new_symbols": 4, "new_records": 4},
}
TURNS = 11
DUCKDB = """import duckdb, pathlib, sys
for file in pathlib.Path(sys.argv[1]).glob("*.facts"):
    names = list("abcd")[: len(file.open().readline().split("\\t"))]
    duckdb.read_csv(str(file), sep="\\t", header=False, names=names).distinct().create(file.stem)
print(duckdb.sql(sys.argv[2]).fetchall()[0][0])"""
HEADINGS = (
    *("workload", "seconds", "first run", "1 thread", "Soufflé compiled", "on 1 thread"),
    *("interpreted", "DuckDB", "times Soufflé", "times 1 thread", "10x the work", "MB / Soufflé's"),
)


def digest(text):
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def prepared(make, scale, cache):
    """The folder with a workload's rules, facts and SQL."""
    folder = cache / f"{make.__name__}-{scale}-{digest(inspect.getsource(make))}"
    if not (folder / "rules.dl").exists():
        rules, facts, sql = make(scale)
        folder.mkdir(parents=True, exist_ok=True)
        for name, columns in facts.items():
            rows = zip(*(map(str, column.tolist()) for column in columns), strict=True)
            (folder / f"{name}.facts").write_text("".join("\t".join(row) + "\n" for row in rows))
        (folder / "query.sql").write_text(sql)
        (folder / "rules.dl").write_text(rules + "\n")
    return folder


def compiled(rules, options):
    program = options.cache / f"souffle-{digest(rules.read_text())}"
    if not program.exists():
        run(options.souffle, "-w", "-j", 2, "-o", program, rules)
    return program


def beside_peers(name, rules, facts, tenth, options):
    """Prints a row, and returns how many times faster we are than compiled Soufflé: on all
    cores, and at its best, since some programs lose by its threads."""
    mine, others = (Path(tempfile.mkdtemp(dir=FOLDER)) for _ in range(2))
    command = (KOSUMI, "run", rules, "-D", mine, "-F")
    first = run(*command, facts)
    ours, alone = median_run(*command, facts), median_run(*command, facts, "-j", 1)
    files, program = ("-F", facts, "-D", others, "-j"), compiled(rules, options)
    theirs = run(program, *files, cores())
    for file in others.iterdir():
        if not filecmp.cmp(file, mine / file.name, shallow=False):
            assert sorted(file.open()) == sorted((mine / file.name).open()), file.name
    theirs_alone = theirs.seconds < 3 and run(program, *files, 1)
    interpreted = run(options.souffle, "-w", rules, *files, cores(), patience=PATIENCE)
    small = tenth and median_run(*command, tenth)
    sql = tenth and (facts / "query.sql").read_text()
    duckdb = bool(sql) and run(sys.executable, "-c", DUCKDB, facts, sql, patience=PATIENCE)
    for other in filter(None, (first, alone, theirs, interpreted)):
        assert sorted(other.output.splitlines()) == sorted(ours.output.splitlines()), name
    assert not duckdb or duckdb.output.split()[-1] == ours.output.split()[-1], name
    ratios = [one.seconds / ours.seconds for one in (theirs, min(theirs, theirs_alone or theirs))]
    timed = (ours, first, alone, theirs, theirs_alone, interpreted, duckdb)
    print_row(
        name,
        *(f"{one.seconds:.2f}" if one else f">{PATIENCE}" * (one is None) for one in timed),
        f"{ratios[0]:.1f}",
        f"{alone.seconds / ours.seconds:.2f}",
        f"{ours.seconds / small.seconds:.1f}" if small else "",
        f"{ours.megabytes:.0f} / {theirs.megabytes:.0f}",
    )
    for folder in (mine, others):
        shutil.rmtree(folder)
    return ratios


def print_row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def workloads(names, options):
    """A first run has the kernel compiled but none of its rules, as after editing them."""
    cases = [(Path(rules).name, Path(rules), Path(facts), None) for rules, facts in options.program]
    for name in names:
        whole, tenth = (prepared(WORKLOADS[name], scale, options.cache) for scale in (1, 0.1))
        cases.append((name, whole / "rules.dl", whole, tenth))
    os.environ["XDG_CACHE_HOME"] = str(FOLDER / "machine code")
    for name in ("grouping", "band", "closure_written"):
        folder = prepared(WORKLOADS[name], 0.03, options.cache)
        run(KOSUMI, "run", folder / "rules.dl", "-F", folder, "-D", FOLDER)
    print_row(*HEADINGS)
    print_row(*["---"] * len(HEADINGS))
    ratios = [beside_peers(*case, options) for case in cases]
    for label, each in zip(
        (f"on {cores()} threads", "at its best"), zip(*ratios, strict=True), strict=True
    ):
        print(
            f"times faster than compiled Soufflé {label}: {statistics.geometric_mean(each):.1f} in "
            f"the geometric mean, median {statistics.median(each):.1f}, least {min(each):.1f}"
        )


def larger(cache):
    """The same workloads with more facts, on one thread and on two, in turns.

    Two separate runs at once share no work and no data, and so show what the second core is worth.
    A turn has every workload, since a shared host may be slow for a minute at a time.
    """
    folders = {name: prepared(WORKLOADS[name], scale, cache) for name, scale in LARGER.items()}

    def on(name, threads, out="first"):
        files = (folders[name] / "rules.dl", "-F", folders[name], "-D", FOLDER / out)
        return run(KOSUMI, "run", *files, "-j", threads)

    def apart(name):
        with ThreadPoolExecutor(2) as pool:
            return max(pool.map(on, (name, name), (1, 1), ("first", "second")))

    first = {name: on(name, 2) for name in LARGER}  # These compile the hot rules.
    turns = [
        {name: (on(name, 1), on(name, 2), apart(name)) for name in LARGER} for _ in range(TURNS)
    ]
    print_row("workload", "scale", "1 thread", "2 threads", "times 1 thread", "two runs", "MB")
    print_row(*["---"] * 7)
    for name, scale in LARGER.items():
        kinds = zip(*(turn[name] for turn in turns), strict=True)
        alone, shared, both = (sorted(runs)[TURNS // 2] for runs in kinds)
        assert first[name].output == alone.output == shared.output, name
        gains = (alone.seconds / shared.seconds, 2 * alone.seconds / both.seconds)
        figures = (alone.seconds, shared.seconds, *gains)
        print_row(name, str(scale), *(f"{one:.2f}" for one in figures), f"{shared.megabytes:.0f}")


def shapes(cache):
    print_row("workload", "seconds", "DuckDB", "10x the work")
    print_row(*["---"] * 4)
    for make in logic_workloads.SHAPES:
        whole, tenth = (prepared(make, scale, cache) for scale in (1, 0.1))
        ours, small = (median_run(KOSUMI, "run", f / "rules.dl", "-F", f) for f in (whole, tenth))
        theirs = median_run(sys.executable, "-c", DUCKDB, whole, (whole / "query.sql").read_text())
        assert theirs.output.split()[-1] == ours.output.split()[-1], make.__name__
        figures = (ours.seconds, theirs.seconds, ours.seconds / small.seconds)
        print_row(make.__name__, *(f"{one:.2f}" for one in figures))


def start():
    (FOLDER / "tiny.dl").write_text(".decl n(x: number) .output n n(1). n(x + 1) :- n(x), x < 9.")
    command = (KOSUMI, "run", FOLDER / "tiny.dl", "-D", FOLDER)
    first = run(*command, XDG_CACHE_HOME=str(FOLDER / "empty"))
    run(*command)
    tiny = median_run(*command, times=7)
    numpy = median_run(sys.executable, "-c", "import numpy", times=7)
    print(
        f"a tiny run: {tiny.seconds:.2f} s and {tiny.megabytes:.0f} MB, "
        f"{tiny.seconds / numpy.seconds:.1f} times importing numpy; "
        f"the first ever {first.seconds:.1f} s"
    )


def pairs(choose, count, left, right):
    return sorted({(choose.choice(left), choose.choice(right)) for _ in range(count)})


def binary(name, scale):
    """A workload of binary relations: its rules alone, its facts as pairs, and what it derives."""
    rules, facts, _ = WORKLOADS[name](scale)
    declarations, _, rest = rules.partition("\n")
    rows = {n: [*zip(*(c.tolist() for c in columns), strict=True)] for n, columns in facts.items()}
    return inspect.cleandoc(rest) + "\n", rows, declarations.split()[-1:]


def write_program(rules, facts, derived):
    names = ", ".join([*facts, *derived])
    header = f".decl {names}(a: number, b: number)\n.input {', '.join(facts)}\n"
    (FOLDER / "rules.dl").write_text(f"{header}.printsize {', '.join(derived)}\n{rules}")
    for name, rows in facts.items():
        (FOLDER / f"{name}.facts").write_text("".join(f"{a}\t{b}\n" for a, b in rows))
    return FOLDER / "rules.dl"


def seconds_of(work, times=1):
    spent = []
    for _ in range(times):
        start = time.perf_counter()
        work()
        spent.append(time.perf_counter() - start)
    return statistics.median(spent)


def pydatalog():
    for name, scale in (("closure", 0.002), ("same_generation", 0.001)):
        _beside_pydatalog(name, *binary(name, scale))


def _beside_pydatalog(label, rules, facts, derived):
    from pyDatalog import pyDatalog

    program = load(write_program(rules, facts, derived))
    ours, theirs = set(program.run(facts)[derived[0]]), set()
    seconds = seconds_of(lambda: program.run(facts), 9)
    pyDatalog.clear()
    for line in rules.splitlines():
        head, body = re.sub(r"\b\w\b", lambda m: m[0].upper(), line.strip(" .")).split(" :- ")
        body = body.replace("X != Y", "(X != Y)")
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
    rules, facts, derived = binary("closure", 0.098)
    program = load(write_program(rules, facts, derived))
    fresh = seconds_of(lambda: program.run(facts), 5)
    live, changed = program.session(facts), []
    print(f"a fresh run of {len(live['path']):,} tuples: {fresh * 1000:.0f} ms")
    new = [(2000 + n, n) if n % 2 else (n, 2000 + n) for n in range(40)]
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


def main():
    parts = {part.__name__: part for part in (start, small, session, pydatalog, degrees)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names", nargs="*", help=", ".join([*WORKLOADS, *parts, "larger", "shapes", "prepare"])
    )
    parser.add_argument("--souffle", default="souffle")
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache" / "kosumi-benchmarks")
    parser.add_argument("--program", nargs=2, action="append", default=[], help="one more to run")
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    names = options.names or ["start", *WORKLOADS, "small", "session"]
    if "prepare" in names:
        for make in WORKLOADS.values():
            prepared(make, 0.1, options.cache)
            compiled(prepared(make, 1, options.cache) / "rules.dl", options)
    for name in filter(parts.__contains__, names):
        parts[name]()
    if (chosen := [name for name in names if name in WORKLOADS]) or options.program:
        workloads(chosen, options)
    for part in (larger, shapes):
        if part.__name__ in names:
            part(options.cache)


if __name__ == "__main__":
    main()
