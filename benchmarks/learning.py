"""The figures of docs/learning.md. Name the parts to run: go, life, domains, reorder."""

import functools
import random
import statistics
import sys
import tarfile
import tempfile
import time
from itertools import islice
from pathlib import Path

import numpy as np
from common import DATA, ROOT

from kosumi.app.experiments.trial import compare, measure
from kosumi.engine import board
from kosumi.engine.points import PASS
from kosumi.kernel import load
from kosumi.learner.domains import DOMAINS, cubes, firm, go
from kosumi.learner.domains.domain import Draw
from kosumi.learner.domains.forecast import forecast
from kosumi.learner.domains.go_facts import forecast_facts, size_of
from kosumi.learner.ebl import Example, Learner, Settings, Theory, reorder

SCRATCH = tempfile.TemporaryDirectory()
FOLDER = Path(SCRATCH.name)


@functools.cache
def games():
    with tarfile.open(DATA / "go" / "problems" / "gogameguru.tar.xz") as problems:
        problems.extractall(FOLDER, filter="data")
    return [FOLDER / "gogameguru" / "easy", DATA / "go" / "9x9.tar.xz"]


def learn(name, count, seed, drop_costly=False):
    domain = DOMAINS[name]
    examples = domain.examples(count, seed, games=games() if name == "go" else ())
    theory = Theory(domain.theory, domain.goals)
    learner = Learner(theory, Settings(alone=True, drop_costly=drop_costly))
    for example in examples:
        learner.learn(example)
    learner.finish(examples)
    learner.save(FOLDER / "learned.dl")
    return theory, load(FOLDER / "learned.dl"), len(learner.ordered())


def held_out_positions(seed, count):
    return [position for _, position in islice(go.positions(Draw(seed, True, games())), count)]


def after(position, point):
    size, played = size_of(position), position.copy()
    color = int(position[board.TO_PLAY])
    board.play(played, board.neighbour_table(size), color, point, board.new_work(size))
    return played


def milliseconds(work, count, times=2):
    """The least CPU time of a few, for one of `count` positions."""
    least = float("inf")
    for _ in range(times):
        start = time.process_time()
        work()
        least = min(least, time.process_time() - start)
    return 1000 * least / count


def report(figures):
    for name in figures[0]:
        values = [one[name] for one in figures]
        spread = f"{statistics.fmean(values):.2f} ± {statistics.stdev(values):.2f}"
        print(f"{name:<58}{spread:>18}   {min(values):.2f} to {max(values):.2f}")


def go_seed(seed):
    """The moves played are those that the rules look at. All times include making the facts."""
    theory, rules, count = learn("go", 100, seed)
    static = load(DOMAINS["go"].theory.with_name("position.dl"))
    positions = held_out_positions(seed, 100)
    examples = [Example("", forecast_facts(position[None])) for position in positions]
    exact, found = (measure(p, theory.goals, examples).degrees for p in (theory.program, rules))
    coverage, exceeded = compare(found, exact)
    moves = [example.facts["move"]["f1"].tolist() for example in examples]
    timed = list(zip(positions, moves, strict=True))[:40]
    sizes = [[pair for pair in timed if size_of(pair[0]) == size] for size in (9, 19)]

    def forecast_by(program, groups):
        for group in groups:
            result = program.run(forecast_facts(np.stack([position for position, _ in group])))
            _ = result["strengthens"], result["weakens"]

    def deduce(stacks):
        for stack in stacks:
            _ = static.run(forecast_facts(np.stack(stack), with_moves=False))["life"]

    def played(group):
        return [one for p, some in group for one in (p, *(after(p, move) for move in some))]

    each = [[pair] for pair in timed]
    times = {
        "learned rules, a run for each position": lambda: forecast_by(rules, each),
        "the theory, a run for each position": lambda: forecast_by(theory.program, each),
        "playing each move, a run for each move": lambda: deduce([p] for p in played(timed)),
        "playing each move, a run for each position": lambda: deduce(map(played, each)),
        "learned rules, 20 positions in a run": lambda: forecast_by(rules, sizes),
        "playing each move, 20 positions in a run": lambda: deduce(map(played, sizes)),
    }
    ms = [
        milliseconds(work, len(timed), 1 if "each move, a run for each move" in name else 3)
        for name, work in times.items()
    ]
    return {
        "rules": count,
        "gains anticipated, %": 100 * coverage,
        "gains that exceed the theory": exceeded,
        "moves in a position": statistics.fmean(len(some) for _, some in timed),
        **{f"ms: {name}": one for name, one in zip(times, ms, strict=True)},
        "times faster than a run for each move": ms[2] / ms[0],
        "times faster than a run for each position": ms[3] / ms[0],
        "times faster with 20 positions in a run": ms[5] / ms[4],
    }


def go_figures():
    report([go_seed(seed) for seed in range(5)])


def life_figures():
    """Whether the degree of a forecast group moves the forecast way, once the move is played."""
    from kosumi.app.life.judge import judge, shipped
    from kosumi.app.life.opinions import opinion_facts
    from kosumi.engine.network.runtime import Network

    static = load(DOMAINS["go"].theory.with_name("position.dl"))

    def by_geometry(position, stone):
        size = size_of(position)
        string, liberties = np.empty((2, size * size), np.int16)
        board.label_strings(
            position, board.neighbour_table(size), string, liberties, board.new_work(size)
        )
        result = static.run(forecast_facts(position[None], with_moves=False))
        groups = [group for _, s, group in result["member"] if s == string[stone]]
        return next((d for _, group, d in result["life"] if [group] == groups), 0)

    network, judged = Network(), {}

    def by_life(position, stone):
        if (key := position.tobytes()) not in judged:
            opinions = opinion_facts(network, position, size := size_of(position), 6.5)
            judged[key] = judge(shipped(), position, size, opinions).groups
        groups = judged[key]
        return next((group.degree for group in groups if stone in group.stones), 0)

    choose, trials = random.Random(0), {"any forecast": [], "the best move's": []}
    for position in held_out_positions(0, 100):
        if found := forecast(position, int(position[board.TO_PLAY])):
            point, best = choose.choice(list(found)), next(iter(found))
            trials["any forecast"].append((position, point, choose.choice(found.changes[point])))
            greatest = max(found.changes[best], key=lambda change: change.gain)
            trials["the best move's"].append((position, best, greatest))
    start = time.process_time()
    # The network's ownership counts on the mover's playing well, so a pass is a baseline too.
    for name, degree, baseline in (
        ("position.dl", by_geometry, np.copy),
        ("life", by_life, np.copy),
        ("life, against a pass", by_life, lambda position: after(position, PASS)),
    ):
        for kind, some in trials.items():
            ways, reached = [], []
            for position, point, change in some:
                old, new = (
                    degree(p, change.group) for p in (baseline(position), after(position, point))
                )
                sign = np.sign(change.after - change.before)
                ways.append(np.sign(round(new - old, 6)) * sign)
                reached.append(sign * (new - change.after) >= -0.005)
            shares = ", ".join(
                f"{word} {ways.count(way) / len(ways):.0%}"
                for word, way in (("that way", 1), ("unchanged", 0), ("the other way", -1))
            )
            print(
                f"{name}, {kind} ({len(some)}): {shares}; "
                f"reaches the forecast degree {np.mean(reached):.0%}"
            )
    print(f"life: {1000 * (time.process_time() - start) / len(judged):.0f} ms a position")


def domain_figures():
    for name, count in (("cubes", 100), ("firm", 100), ("go", 100)):
        theory, rules, kept = learn(name, count, 0)
        held_out = DOMAINS[name].examples(
            1000, 0, held_out=True, games=games() if name == "go" else ()
        )
        exact, found = (measure(p, theory.goals, held_out) for p in (theory.program, rules))
        coverage, exceeded = compare(found.degrees, exact.degrees)
        print(
            f"{name}: {kept} rules give {coverage:.2%} of {len(exact.degrees):,} facts, "
            f"and exceed {exceeded}"
        )
        print(
            f"  {found.milliseconds:.2f} ms and {found.steps:,.0f} steps, "
            f"against the theory's {exact.milliseconds:.2f} and {exact.steps:,.0f}"
        )
        draws = [f"planner {n}" for n in range(200)]
        if name == "cubes":
            worlds = [cubes.World.random(random.Random(seed)) for seed in draws]
            moves = statistics.fmean(cubes.build(world, rules) for world in worlds)
            built = sum(world.height == cubes.FULL_HEIGHT for world in worlds)
            print(f"  towers built: {built} of {len(worlds)}, in {moves:.1f} moves")
        if name == "firm":
            returns = {
                who: [
                    firm.manage(firm.Firm.random(random.Random(seed)), program, 4) for seed in draws
                ]
                for who, program in (("habit", None), ("rules", rules), ("theory", theory.program))
            }
            raised = sum(map(float.__gt__, returns["rules"], returns["habit"]))
            means = ", ".join(
                f"{who} {statistics.fmean(some):.1%}" for who, some in returns.items()
            )
            print(f"  return over 4 periods: {means}; raised in {raised} of {len(draws)}")


def reorder_figures():
    [paper] = reorder(ROOT / "samples" / "badly-ordered.dl", Example(""), FOLDER / "out.dl").rules
    counts = [order.instantiations for order in (paper.before, paper.after, paper.planned)]
    print("the paper's rule: {:,} before, {:,} after, {:,} by the kernel's plan".format(*counts))
    choose, links = random.Random(0), range(150)
    conditions = [f"r{n}(x{n}, x{n + 1})" for n in links] + [f"x{n} >= 0" for n in links[::3]]
    choose.shuffle(conditions)
    declarations = "".join(f".decl r{n}(a: number, b: number)\n" for n in links)
    rule = f".decl end(a: number, b: number)\nend(x0, x150) :- {', '.join(conditions)}.\n"
    (FOLDER / "long.dl").write_text(declarations + rule)
    facts = {f"r{n}": [(a, (7 * a + n) % 20) for a in range(20 + n)] for n in links}
    example = Example("", facts)
    learner = Learner(theory := Theory(FOLDER / "long.dl", "end"))
    learner.deduce(example)
    ms = milliseconds(lambda: learner.reorder(theory.checked.rules[0]), 1, times=1)
    print(f"{len(conditions)} conditions over 150 relations: ordered in {ms:.0f} ms")
    ms = milliseconds(lambda: reorder(FOLDER / "long.dl", example, FOLDER / "out.dl"), 1, times=1)
    print(f"  with loading, running, counting three orders and writing: {ms:.0f} ms")


if __name__ == "__main__":
    parts = {
        "go": go_figures,
        "life": life_figures,
        "domains": domain_figures,
        "reorder": reorder_figures,
    }
    for part in sys.argv[1:] or parts:
        parts[part]()
