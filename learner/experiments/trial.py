"""One learning curve: one seed, with at most one step left out. It may run on another machine."""

import gc
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from kosumi.kernel import KosumiError, Limits, Program, Result, load
from kosumi.kernel.inspect.rules import Relation
from kosumi.kernel.inspect.runs import steps_taken
from kosumi.learner.ebl import Example, Learner, Settings, Theory
from kosumi.learner.ebl.theory import Degrees, compare, degrees_in
from kosumi.learner.experiments.portable import unpacked

ALL_STEPS = "all steps"
METARULES = "metarules"


@dataclass(frozen=True)
class Trial:
    """`files` has the theory's and the metarules' files, by relative path. Where there are
    games to be `played`, `strength` is the domain's."""

    variant: str
    seed: int
    files: Mapping[str, bytes]
    theory: str
    goals: Sequence[str]
    operational: Sequence[str]
    settings: Settings
    max_seconds: float
    sizes: Sequence[int]
    training: Sequence[Example]
    held_out: Sequence[Example]
    played: int = 0
    strength: Callable[[Path, int, int], float] | None = None


class Point(NamedTuple):
    """Times and steps are for one held-out example. Where the rules ran past the time limit, what
    was to be measured on them is None. `won` is a share of the games played, if any were."""

    variant: str
    seed: int
    examples: int
    rules: int
    coverage: float | None
    exceeded: int | None
    learned_ms: float | None
    theory_ms: float
    learned_steps: float | None
    theory_steps: float
    learning_seconds: float
    won: float | None = None


class Measure(NamedTuple):
    degrees: Degrees
    milliseconds: float
    steps: float


def run_trial(trial: Trial) -> list[Point]:
    with unpacked(trial.files) as folder:
        (folder / METARULES).mkdir(exist_ok=True)
        theory = Theory(folder / trial.theory, trial.goals, operational=trial.operational)
        learner = Learner(theory, replace(trial.settings, metarules=folder / METARULES))
        exact = measure(theory.program, theory.goals, trial.held_out)
        points, seconds = [], 0.0
        for before, size in zip([0, *trial.sizes], trial.sizes, strict=False):
            start = time.thread_time()
            for example in trial.training[before:size]:
                learner.learn(example)
            seconds += (learned := time.thread_time()) - start
            learner.finish(trial.training[:size])
            spent = seconds + time.thread_time() - learned
            learner.save(folder / "learned.dl")
            points.append(_point(trial, size, learner, folder / "learned.dl", exact, spent))
        return points


def _point(
    trial: Trial, size: int, learner: Learner, file: Path, exact: Measure, seconds: float
) -> Point:
    rules = load(file, limits=Limits(max_seconds=trial.max_seconds))
    known = (trial.variant, trial.seed, size, len(learner.ordered()))
    try:
        found = measure(rules, learner.theory.goals, trial.held_out, trial.max_seconds)
    except (KosumiError, TimeoutError):
        return Point(*known, None, None, None, exact.milliseconds, None, exact.steps, seconds)
    coverage, exceeded = compare(found.degrees, exact.degrees)
    times = (found.milliseconds, exact.milliseconds, found.steps, exact.steps)
    won = trial.strength(file, trial.played, trial.seed) if trial.strength else None
    return Point(*known, coverage, exceeded, *times, seconds, won)


def measure(
    program: Program,
    goals: Sequence[Relation],
    examples: Sequence[Example],
    max_seconds: float = float("inf"),
) -> Measure:
    """Each example is run twice and timed the second time, when its plans have been made."""
    seconds, steps = 0.0, 0

    def results() -> Iterator[Result]:
        nonlocal seconds, steps
        for example in examples:
            yield (result := program.run(example.facts))
            steps += steps_taken(result)
            start = time.thread_time()
            program.run(example.facts, threads=1)  # The clock would miss other threads.
            if (seconds := seconds + time.thread_time() - start) > max_seconds:
                raise TimeoutError

    gc.collect()
    degrees = degrees_in(results(), goals)
    return Measure(degrees, 1000 * seconds / len(examples), steps / len(examples))
