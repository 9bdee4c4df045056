"""What `learn` writes by default, beside its theory, on held-out examples ten times as large.

    python benchmarks/learning_gain.py [cubes] [firm] [go] [recall] [ownership]

Times are of CPU, for `Program.run` on rows in memory.
"""

import random
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

import numpy as np
from learning import games

from kosumi.kernel import load
from kosumi.learner.domains import DOMAINS, cube_facts, random_firm
from kosumi.learner.ebl import Example, Learner, Theory
from kosumi.learner.experiments.domain import Draw
from kosumi.learner.experiments.trial import compare, measure
from kosumi.learner.go import examples as go
from kosumi.learner.go.forecast_facts import forecast_facts, size_of

SEED, EXAMPLES, HELD_OUT = 700, 40, 5
RECALL = """
.decl part_of(part: number, whole: number)
.decl shipped(product: number, customer: number)
.decl faulty(part: number)
.input part_of, shipped, faulty
.decl inside(part: number, whole: number)
inside(p, w) :- part_of(p, w).
inside(p, w) :- inside(p, q), part_of(q, w).
.decl holds(customer: number, part: number)
holds(c, p) :- shipped(w, c), inside(p, w).
.decl notify(customer: number, part: number)
.output notify
notify(c, p) :- faulty(p), holds(c, p).
"""
OWNERSHIP = """
.decl owns(owner: number, firm: number, share: degree)
.decl listed(owner: number)
.decl applies(firm: number)
.decl cleared(firm: number)
.input owns, listed, applies, cleared
.decl controls(owner: number, firm: number, share: degree)
controls(o, f, s) :- owns(o, f, s).
controls(o, f, min(s, t)) :- controls(o, g, s), owns(g, f, t).
.decl exposed(firm: number, share: degree)
exposed(f, s) :- listed(o), controls(o, f, s).
.decl refer(firm: number, share: degree)
.output refer
refer(f, s) :- applies(f), exposed(f, s), s >= 0.25, !cleared(f).
"""


def cubes(choose, scale):
    loose = [f"{choose.choice(['red', 'red', 'blue'])}{n}" for n in range(20 * scale)]
    tower, piles = [f"red0{n}" for n in range(choose.randrange(9))], []
    while loose:
        piles.append([loose.pop() for _ in range(min(choose.randint(1, 3), len(loose)))])
    return cube_facts(tower, piles)


def firm(choose, scale):
    quantities = [(n,) for n in np.linspace(20, 180, round(5 * scale**0.5), dtype=int).tolist()]
    return random_firm(choose) | {"order": quantities, "shift": quantities}


def recall(choose, scale):
    n = 100 * scale  # Parts on each of five levels. Those of the last are products.
    levels = [range(n * level, n * (level + 1)) for level in range(5)]
    return {
        "part_of": [(p, choose.choice(levels[p // n + 1])) for p in range(4 * n) for _ in "ab"],
        "shipped": [(w, choose.randrange(n)) for w in levels[-1] for _ in "abc"],
        "faulty": [(choose.randrange(4 * n),) for _ in range(2 * scale)],
    }


def ownership(choose, scale):
    n = 200 * scale
    stakes = ((choose.randrange(f), f) for f in range(1, n) for _ in "ab")
    return {
        "owns": [(*pair, choose.randint(1, 20) / 20) for pair in stakes],
        "listed": [(choose.randrange(n),) for _ in range(4 * scale)],
        "applies": [(choose.randrange(n),) for _ in range(20 * scale)],
        "cleared": [(choose.randrange(n),) for _ in range(10 * scale)],
    }


def drawn(make):
    def examples(count, scale):
        choose = random.Random(SEED + scale)
        return [Example(str(n), make(choose, scale)) for n in range(count)]

    return examples


def positions(count, scale):
    found = (position for _, position in go.positions(Draw(SEED, scale > 1, games())))
    nines = (position for position in found if size_of(position) == 9)
    boards = (np.array([*islice(nines, scale)]) for _ in range(count))
    return [Example(str(n), forecast_facts(some)) for n, some in enumerate(boards)]


def report(name, path, goals, examples):
    theory, start = Theory(path, goals), time.process_time()
    learner, taught = Learner(theory), examples(EXAMPLES, 1)
    for example in taught:
        learner.learn(example)
    gain = learner.finish(taught).gain
    learner.save(out := Path(SCRATCH.name, "learned.dl"))
    print(f"{name}: {len(learner.ordered())} of {len(learner.rules)} rules kept, ", end="")
    print(f"learned in {time.process_time() - start:.0f} s")
    programs = theory.program, load(out)
    same_size = examples(2 * EXAMPLES, 1)[EXAMPLES:]
    for label, some in (("same size", same_size), ("ten times", examples(HELD_OUT, 10))):
        turns = [[measure(p, theory.goals, some) for p in programs] for _ in range(3)]
        exact, ours = (min(one, key=lambda m: m.milliseconds) for one in zip(*turns, strict=True))
        assert compare(ours.degrees, exact.degrees) == (1, 0)
        print(
            f"  {label}: {ours.milliseconds:.2f} ms against {exact.milliseconds:.2f}, "
            f"{exact.milliseconds / ours.milliseconds:.1f} times as fast; "
            f"{exact.steps - ours.steps:,.0f} steps saved"
        )
    if gain:
        saved, utility = gain.theory_steps - gain.learned_steps, learner.ordered()
        print(f"  reported: {saved:,.0f} steps saved, ", end="")
        print(f"{sum(rule.utility for rule in utility):,.0f} of them by learned rules")


if __name__ == "__main__":
    SCRATCH = tempfile.TemporaryDirectory()
    theories = {name: (domain.theory, domain.goals) for name, domain in DOMAINS.items()}
    for name, text, goal in (("recall", RECALL, "notify"), ("ownership", OWNERSHIP, "refer")):
        theories[name] = Path(SCRATCH.name, f"{name}.dl"), goal
        theories[name][0].write_text(text)
    makers = {make.__name__: drawn(make) for make in (cubes, firm, recall, ownership)}
    for name in sys.argv[1:] or theories:
        report(name, *theories[name], makers.get(name, positions))
