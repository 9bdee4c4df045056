"""The pizza ontology beside owlrl, and queries on a store of all the professional games.

python benchmarks/ontology_speed.py [games.db]
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from common import DATA, KOSUMI, median_run, run

PIZZA = DATA / "owl" / "pizza.owl"
# Each reads the file, closes it and writes N-Triples, once, in a fresh process.
OURS = """
import sys, time
from pathlib import Path
from kosumi.ontology.owl.checks import check
start = time.perf_counter()
lines = check([Path(sys.argv[1])], probes=False).closure.lines()
Path(sys.argv[2]).write_text("".join(lines), "utf-8")
print(time.perf_counter() - start)
"""
OWLRL = """
import sys, time, owlrl, rdflib
start = time.perf_counter()
graph = rdflib.Graph().parse(sys.argv[1], format="xml")
owlrl.DeductiveClosure(owlrl.OWLRL_Semantics).expand(graph)
graph.serialize(sys.argv[2], "nt", encoding="utf-8")
print(time.perf_counter() - start)
"""
UPSET = """
:Upset owl:equivalentClass [ owl:intersectionOf ( :Game
    [ owl:onProperty :winner ; owl:someValuesFrom :Amateur ]
    [ owl:onProperty :loser ; owl:someValuesFrom :Professional ] ) ] .
"""
QUERIES = {
    "a player's upsets": '?g a go:Upset ; go:playedBy/go:name "Cho Chikun"',
    "his games as a professional": '?g go:playedBy [ a go:Professional ; go:name "Cho Chikun" ]',
    "every upset": "?g a go:Upset",
}


def pizza(folder):
    ours, theirs = (
        median_run(sys.executable, "-c", code, PIZZA, folder / "out.nt") for code in (OURS, OWLRL)
    )
    command = median_run(KOSUMI, "ontology", "infer", PIZZA, "-o", folder / "out.nt")
    for what, a, b in (
        ("after imports", float(ours.output), float(theirs.output)),
        ("whole process", command.seconds, theirs.seconds),
    ):
        print(f"pizza, {what}: {a:.2f} s, owlrl {b:.2f} s, {b / a:.1f} times")


def queries(folder, db):
    run(KOSUMI, "ontology", "copy", folder)
    ontology, rules = folder / "game-record.ttl", folder / "upsets.dl"
    ontology.write_text(ontology.read_text("utf-8") + UPSET, "utf-8")
    rules.write_text('.import "game-record.ttl" as go\n.printsize go.Upset')
    for name, pattern in QUERIES.items():
        text = f"SELECT ?g {{ {pattern} }}"
        done = median_run(
            KOSUMI, "games", "query", text, "--db", db, "--ontology", ontology, "--json"
        )
        print(f"{name}: {len(done.objects())} games, {done.seconds:.2f} s, {done.megabytes:.0f} MB")
    done = median_run(KOSUMI, "run", rules, "--db", db)
    print(
        f"by rule: {done.output.split()[-1]} games, {done.seconds:.2f} s, {done.megabytes:.0f} MB"
    )


with tempfile.TemporaryDirectory() as scratch:
    pizza(Path(scratch))
    store = sys.argv[1] if sys.argv[1:] else Path(scratch, "games.db")
    if not sys.argv[1:]:
        # A few of the records are broken, so this exits with 1.
        games = DATA / "go" / "pro-games.tar.xz"
        subprocess.run([KOSUMI, "games", "import", games, "--db", store], capture_output=True)
    queries(Path(scratch), store)
