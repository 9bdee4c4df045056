"""Learned rules beside their theories. Name the parts to run: go, life, domains, reorder."""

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

from kosumi.engine import board
from kosumi.engine.points import BLACK, PASS, WHITE
from kosumi.kernel import load
from kosumi.kernel.inspect.rerunning import Rerunner
from kosumi.learner.domains import DOMAINS
from kosumi.learner.ebl import Example, Learner, Settings, Theory, reorder
from kosumi.learner.experiments.domain import Draw
from kosumi.learner.experiments.trial import compare, measure
from kosumi.learner.go import examples as go
from kosumi.learner.go.forecast import forecast
from kosumi.learner.go.forecast_facts import forecast_facts, forecast_words, size_of

sys.path.insert(0, str(ROOT / "tests"))
from simulations import cubes, firm

SCRATCH = tempfile.TemporaryDirectory()
FOLDER = Path(SCRATCH.name)
POSITION = DOMAINS["go"].theory.with_name("position.dl")
SEED = 700  # The theories were written against the first few seeds.


@functools.cache
def games():
    with tarfile.open(DATA / "go" / "problems" / "gogameguru.tar.xz") as problems:
        problems.extractall(FOLDER, filter="data")
    return [FOLDER / "gogameguru" / "easy", DATA / "go" / "9x9.tar.xz"]


def learn(name, count, seed, drop_costly=False):
    domain = DOMAINS[name]
    examples = domain.examples(count, seed, records=games() if name == "go" else ())
    theory = Theory(domain.theory, domain.goals)
    learner = Learner(theory, Settings(alone=True, drop_costly=drop_costly))
    for example in examples:
        learner.learn(example)
    learner.finish(examples)
    learner.save(FOLDER / "learned.dl")
    return theory, load(FOLDER / "learned.dl"), len(learner.ordered())


def held_out_positions(seed, count):
    return [position for _, position in islice(go.positions(Draw(seed, True, games())), count)]


def played(position, points):
    """The position, and then the one after each move."""
    size, color = size_of(position), int(position[board.TO_PLAY])
    boards = np.tile(position, (len(points) + 1, 1))
    neighbours, work = board.neighbour_table(size), board.new_work(size)
    for after, point in zip(boards[1:], points, strict=True):
        board.play(after, neighbours, color, point, work)
    return boards


def moves_of(position):
    return forecast_words(position[None], BLACK, WHITE)["move"][:, 1].tolist()


def milliseconds(work, count=1):
    """Of CPU time, for one of `count` positions."""
    start = time.process_time()
    work()
    return 1000 * (time.process_time() - start) / count


def report(figures):
    for name in figures[0]:
        values = [one[name] for one in figures]
        spread = f"{statistics.fmean(values):.2f} ± {statistics.stdev(values):.2f}"
        print(f"{name:<58}{spread:>18}   {min(values):.2f} to {max(values):.2f}")


def reader(program, relations, with_moves):
    """A function that makes the facts of some boards, runs the program and reads its answers."""
    runner = Rerunner(program)
    colors = runner.word("B"), runner.word("W")

    def read(boards):
        runner.run(forecast_words(boards, *colors, with_moves))
        return [runner[name] for name in relations]

    return read


def go_seed(seed):
    """Both sides run in the same way, and by turns. The moves played are those that the rules look
    at, and the facts made after them only those that `position.dl` reads."""
    theory, rules, count = learn("go", 100, seed)
    static, goals = load(POSITION), DOMAINS["go"].goals
    positions = held_out_positions(seed, 100)
    examples = [Example("", forecast_facts(position[None])) for position in positions]
    exact, found = (measure(p, theory.goals, examples).degrees for p in (theory.program, rules))
    coverage, exceeded = compare(found, exact)
    timed = [(position, moves_of(position)) for position in positions]
    by_size = [[pair for pair in timed if size_of(pair[0]) == size] for size in (9, 19)]
    batches = [some[i : i + 10] for some in by_size for i in range(0, len(some), 10)]

    def forecasting(program, groups):
        read = reader(program, goals, True)
        return lambda: [read(np.array([position for position, _ in some])) for some in groups]

    def playing(stacks):
        read = reader(static, ["life"], False)
        return lambda: [read(boards) for boards in stacks()]

    each = [[pair] for pair in timed]
    works = {
        "rules, a position a run": forecasting(rules, each),
        "rules, 10 positions a run": forecasting(rules, batches),
        "the theory, a position a run": forecasting(theory.program, each),
        "playing, a board a run": playing(lambda: (b[None] for p in timed for b in played(*p))),
        "playing, a position a run": playing(lambda: (played(*pair) for pair in timed)),
        "playing, 10 positions a run": playing(
            lambda: (np.concatenate([played(*pair) for pair in some]) for some in batches)
        ),
    }
    _, *turns = ([milliseconds(work, len(timed)) for work in works.values()] for _ in range(6))
    ms = dict(zip(works, np.median(turns, axis=0), strict=True))
    return {
        "rules": count,
        "gains anticipated, %": 100 * coverage,
        "gains that exceed the theory": exceeded,
        "moves in a position": statistics.fmean(len(some) for _, some in timed),
        **{f"ms: {name}": one for name, one in ms.items()},
        **{
            f"times faster than {slow}": ms[slow] / ms[f"rules, {fast} a run"]
            for slow, fast in zip(
                list(works)[3:], ("a position", "a position", "10 positions"), strict=True
            )
        },
    }


def go_figures():
    report([go_seed(seed) for seed in range(SEED, SEED + 5)])


def by_geometry(static, position):
    """Each stone's degree of life."""
    size = size_of(position)
    string, liberties = np.empty((2, size * size), np.int16)
    work = board.new_work(size)
    board.label_strings(position, board.neighbour_table(size), string, liberties, work)
    result = static.run(forecast_facts(position[None], with_moves=False))
    group, life = (dict(row[1:] for row in result[name]) for name in ("member", "life"))
    return {stone: life[group[s]] for stone, s in enumerate(string.tolist()) if s in group}


def by_life(network, position):
    from kosumi.app.go.life.judge import judge, shipped
    from kosumi.app.go.life.opinions import opinion_facts

    size = size_of(position)
    groups = judge(
        shipped(), position, size, network and opinion_facts(network, position, size, 6.5)
    )
    return {stone: group.degree for group in groups.groups for stone in group.stones}


def borne_out(name, trials, judged, against_a_pass=False):
    """Whether a forecast group's degree goes the forecast way, once the move is played."""
    outcomes = []
    for position, point, change in trials:
        before, passed, after = played(position, [PASS, point])
        old, new = (
            judged(one.tobytes()).get(change.group, 0)
            for one in (passed if against_a_pass else before, after)
        )
        sign = np.sign(change.after - change.before)
        way, miss = np.sign(round(new - old, 6)) * sign, sign * (change.after - new)
        outcomes.append((way > 0, way == 0, way < 0, miss <= 0.005, abs(miss)))
    shares = "that way {:.0%}, stays {:.0%}, the other way {:.0%}; reached {:.0%}, off by {:.2f}"
    print(f"{name:<42}{shares.format(*np.mean(outcomes, axis=0))}")


def life_figures():
    from kosumi.engine.network.runtime import Network

    choose, trials, static, gains = random.Random(0), [], load(POSITION), []
    for position in held_out_positions(SEED, 100):
        mover, moves = int(position[board.TO_PLAY]), moves_of(position)
        found = forecast(position, mover)
        forecasts = [(position, p, change) for p, some in found.changes.items() for change in some]
        trials += choose.sample(forecasts, min(2, len(forecasts)))
        groups = [row[1] for row in static.run(forecast_facts(position[None], False))["life"]]
        before, *afters = (by_geometry(static, one) for one in played(position, moves))
        gains += [
            any(change.group == g for change in found.changes.get(point, ()))
            for point, after in zip(moves, afters, strict=True)
            for g in groups
            if (after.get(g, 0) - before[g]) * (1 if position[g] == mover else -1) > 0
        ]
    print(f"Of {len(gains):,} gains that playing finds, {np.mean(gains):.0%} are forecast.")
    print(f"Of {len(trials)} forecasts:")
    for name, degrees in (
        ("position.dl", functools.partial(by_geometry, static)),
        ("life --no-network", functools.partial(by_life, None)),
        ("life", functools.partial(by_life, Network())),
    ):
        judged = functools.cache(lambda data, of=degrees: of(np.frombuffer(data, np.int16).copy()))
        borne_out(name, trials, judged)
    # The network's ownership counts on the mover's playing well, so a pass is a baseline too.
    borne_out("life, against a pass", trials, judged, against_a_pass=True)


def domain_figures():
    for name, count in (("cubes", 100), ("firm", 100), ("go", 100)):
        theory, rules, kept = learn(name, count, SEED)
        held_out = DOMAINS[name].examples(
            1000, SEED, held_out=True, records=games() if name == "go" else ()
        )
        turns = [
            [measure(p, theory.goals, held_out) for p in (theory.program, rules)] for _ in range(3)
        ]
        exact, found = (
            min(some, key=lambda one: one.milliseconds) for some in zip(*turns, strict=True)
        )
        coverage, exceeded = compare(found.degrees, exact.degrees)
        print(
            f"{name}: {kept} rules give {coverage:.2%} of {len(exact.degrees):,} facts, "
            f"and exceed {exceeded}"
        )
        print(
            f"  {found.milliseconds:.2f} ms and {found.steps:,.0f} steps, "
            f"against the theory's {exact.milliseconds:.2f} and {exact.steps:,.0f}"
        )
        draws = [f"planner {n}" for n in range(SEED, SEED + 200)]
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
    ms = milliseconds(lambda: learner.reorder(theory.checked.rules[0]))
    print(f"{len(conditions)} conditions over 150 relations: ordered in {ms:.0f} ms")
    ms = milliseconds(lambda: reorder(FOLDER / "long.dl", example, FOLDER / "out.dl"))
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
