"""`run` beside clingo, as whole processes, on a transitive closure of about a million tuples."""

import random
import sys
import tempfile
from pathlib import Path

from common import KOSUMI, median_run

RULES = "path(X, Y) :- edge(X, Y).\npath(X, Z) :- path(X, Y), edge(Y, Z).\n"
DECLARATIONS = ".decl edge, path(a: number, b: number)\n.input edge\n.printsize path\n"
CLINGO = """import clingo, sys
control = clingo.Control(); control.load(sys.argv[1]); control.ground()
print(control.symbolic_atoms.by_signature("size", 1).__next__().symbol.arguments[0])"""

with tempfile.TemporaryDirectory() as name:
    folder, choose = Path(name), random.Random(0)
    edges = {(choose.randrange(1000), choose.randrange(1000)) for _ in range(5000)}
    (folder / "edge.facts").write_text("".join(f"{a}\t{b}\n" for a, b in edges))
    (folder / "path.dl").write_text(DECLARATIONS + RULES)
    facts = "".join(f"edge({a},{b}).\n" for a, b in edges)
    (folder / "path.lp").write_text(facts + RULES + "size(N) :- N = #count { X, Y : path(X, Y) }.")
    ours = median_run(KOSUMI, "run", folder / "path.dl", "-F", folder)
    theirs = median_run(sys.executable, "-c", CLINGO, folder / "path.lp")

assert ours.output.split()[-1] == theirs.output.strip()
print(f"{int(theirs.output):,} tuples; medians of three whole processes")
for label, one in (("Kosumi", ours), ("clingo", theirs)):
    print(f"{label}: {one.seconds:.2f} s, {one.megabytes:.0f} MB")
