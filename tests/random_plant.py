"""Rules and facts about machines that have nothing to do with one another."""

import random

DECLARATIONS = """.decl reading(machine: symbol, t: number, x: float) .input reading
.decl site(place: symbol, machine: symbol) .input site
.decl limit(place: symbol, most: float) .input limit
.decl waived(machine: symbol) waived("m3").
"""
RULES = """.include "parts/declarations.dl"
.decl hot(t: number, m: symbol) .output hot
hot(t, m) :- reading(m, t, x), site(p, k), k = m, limit(p, most), x > @twice(most), !waived(m).
.decl run(m: symbol, first: number, last: number) .output run(headers=true) .printsize hot
run(m, t, t) :- hot(t, m).
run(m, a, b + 1) :- run(m, a, b), hot(b + 1, m).
.decl summary(m: symbol, n: number, top: float) .output summary(filename="summary.json")
summary(m, n, top) :- site(_, m), n = count : run(m, _, _), top = max x : reading(m, _, x).
.decl strict(place: symbol) .output strict .printsize reading
strict(p) :- limit(p, most), most < 0.3.
"""


def write_plant(folder):
    chance = random.Random(0)
    (folder / "parts").mkdir()
    files = {
        "parts/declarations.dl": DECLARATIONS,
        "rules.dl": RULES,
        "more.py": "def twice(x: float) -> float: return 2 * x",
        "site.facts": "".join(f"p{m % 3}\tm{m}\n" for m in range(60)),
        "limit.facts": "p0\t0.1\np1\t0.25\np2\t0.4\n",
        "reading.facts": "".join(
            f"m{m}\t{t}\t{chance.random()}\n" for t in range(20) for m in range(55)
        ),
    }
    for name, text in files.items():
        (folder / name).write_text(text)
    return lambda out: ["run", "rules.dl", "--functors", "more.py", "-D", out]


def outputs(folder):
    return {file.name: file.read_text() for file in folder.iterdir()}
