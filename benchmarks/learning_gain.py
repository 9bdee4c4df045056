"""What `learn` writes by default, beside its theory, on held-out examples ten times as large.

    python benchmarks/learning_gain.py [cubes] [firm] [go] [a name in theories/]…

Times are by the clock, for `Program.run` on rows in memory and on all cores.
"""

import random
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

import numpy as np
from learning import games
from theory_examples import GOALS

from kosumi.kernel import load
from kosumi.learner.domains import DOMAINS, cube_facts, random_firm
from kosumi.learner.ebl import Example, Learner, Theory
from kosumi.learner.ebl.theory import compare
from kosumi.learner.experiments.domain import Draw
from kosumi.learner.experiments.trial import measure
from kosumi.learner.go import examples as go
from kosumi.learner.go.forecast_facts import forecast_facts, size_of

SEED, EXAMPLES, HELD_OUT, TURNS = 700, 40, 5, 9


def cubes(choose, scale):
    loose = [f"{choose.choice(['red', 'red', 'blue'])}{n}" for n in range(20 * scale)]
    tower, piles = [f"red0{n}" for n in range(choose.randrange(9))], []
    while loose:
        piles.append([loose.pop() for _ in range(min(choose.randint(1, 3), len(loose)))])
    return cube_facts(tower, piles)


def firm(choose, scale):
    quantities = [(n,) for n in np.linspace(20, 180, round(5 * scale**0.5), dtype=int).tolist()]
    return random_firm(choose) | {"order": quantities, "shift": quantities}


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


def milliseconds(program, examples):
    start = time.perf_counter()
    for example in examples:
        program.run(example.facts)
    return 1000 * (time.perf_counter() - start) / len(examples)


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
        exact, ours = (measure(program, theory.goals, some) for program in programs)
        assert compare(ours.degrees, exact.degrees) == (1, 0)
        slow, fast = np.min([[milliseconds(p, some) for p in programs] for _ in range(TURNS)], 0)
        print(
            f"  {label}: {fast:.2f} ms against {slow:.2f}, {slow / fast:.1f} times as fast; "
            f"{exact.steps - ours.steps:,.0f} steps saved of {exact.steps:,.0f}"
        )
    if gain:
        saved, utility = gain.theory_steps - gain.learned_steps, learner.ordered()
        print(f"  reported: {gain.theory_ms / gain.learned_ms:.1f} times as fast; ", end="")
        print(f"{saved:,.0f} steps saved, ", end="")
        print(f"{sum(rule.utility for rule in utility):,.0f} of them by learned rules")


if __name__ == "__main__":
    SCRATCH = tempfile.TemporaryDirectory()
    theories = {name: (domain.theory, domain.goals) for name, domain in DOMAINS.items()}
    folder = Path(__file__).with_name("theories")
    theories |= {m.__name__: (folder / f"{m.__name__}.dl", goal) for m, goal in GOALS.items()}
    makers = {make.__name__: drawn(make) for make in (cubes, firm, *GOALS)}
    for name in sys.argv[1:] or theories:
        report(name, *theories[name], makers.get(name, positions))
