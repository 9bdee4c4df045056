"""Making an experiment's trials, and keeping the outcome of each so that a rerun can skip it."""

import hashlib
import json
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from kosumi.base.files import read_bytes
from kosumi.base.workers import Workers
from kosumi.base.writing import write_file
from kosumi.learner.ebl import Learner, Settings
from kosumi.learner.experiments.domain import plain_rows
from kosumi.learner.experiments.folds import Fold, FoldScore, folds_of, run_fold
from kosumi.learner.experiments.plan import InductionPlan, Plan
from kosumi.learner.experiments.portable import packed
from kosumi.learner.experiments.trial import ALL_STEPS, METARULES, Point, Trial, run_trial

_VERSION = 1


class Runner:
    """`warnings` are about the plan's data."""

    def __init__(self, plan: Plan | InductionPlan, out: Path) -> None:
        self.plan, self._folder = plan, out / "trials"
        trials: Sequence[Trial | Fold]
        self._run: Callable[[Any], Sequence[Any]]
        self._point: Callable[..., Any]
        if isinstance(plan, Plan):
            trials, self._run, self._point = list(_trials(plan)), run_trial, Point
            self.warnings: Sequence[object] = ()
        else:
            (trials, self.warnings), self._run, self._point = folds_of(plan), run_fold, FoldScore
        self._files = [self._folder / f"{_fingerprint(trial)}.json" for trial in trials]
        self._pending = [
            (t, f) for t, f in zip(trials, self._files, strict=True) if not self._read(f)
        ]
        self.total, self.finished = len(trials), len(trials) - len(self._pending)

    def run(self, workers: Workers, advance: Callable[[], object]) -> list[Any]:
        outcomes = workers.map(self._run, (trial for trial, _ in self._pending))
        for (_, file), points in zip(self._pending, outcomes, strict=True):
            stored = {"version": _VERSION, "points": [point._asdict() for point in points]}
            write_file(file, json.dumps(stored))
            advance()
        return [point for file in self._files for point in self._read(file)]

    def _read(self, file: Path) -> list[Any]:
        with suppress(OSError, ValueError, KeyError, TypeError):
            stored = json.loads(file.read_text("utf-8"))
            if stored["version"] == _VERSION:
                return [self._point(**point) for point in stored["points"]]
        return []


def _trials(plan: Plan) -> Iterator[Trial]:
    theory = plan.loaded
    main = next(iter(files := packed(theory.path, theory.pieces)))
    if plan.metarules:
        folder = plan.file.parent / plan.metarules
        Learner(theory, Settings(metarules=folder))  # Names a bad file where it really is.
        files |= {f"{METARULES}/{p.name}": read_bytes(p) for p in sorted(folder.glob("*.dl"))}
    goals, operational = [goal.name for goal in theory.goals], list(plan.operational)
    for seed in plan.seeds:
        training, held_out = plan.draw(seed)
        for step in (None, *plan.ablations):
            settings = Settings(
                alone=True,
                drop_costly=plan.drop_costly,
                max_rules=plan.max_rules,
                without=frozenset([step] if step else []),
            )
            variant = f"without {step}" if step else ALL_STEPS
            yield Trial(
                *(variant, seed, files, main, goals, operational, settings),
                *(plan.max_seconds, sorted(plan.sizes), training, held_out),
                *((plan.played, plan.strength) if plan.strength and not step else ()),
            )


def _fingerprint(trial: Trial | Fold) -> str:
    """Of all that the outcome depends on, so that a changed plan never meets an old outcome."""
    digest = hashlib.sha256()
    for name, value in vars(trial).items():
        if name == "strength" or (name == "played" and not value):
            continue
        if name in ("training", "held_out"):
            facts = (pair for example in value for pair in example.facts.items())
            value = [(relation, plain_rows(rows)) for relation, rows in facts]
        with np.printoptions(threshold=sys.maxsize, floatmode="unique"):
            digest.update(ascii(value).encode())
    return f"{trial.variant.replace(' ', '-')}-{trial.seed}-{digest.hexdigest()[:12]}"
