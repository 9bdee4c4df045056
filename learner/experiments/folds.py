"""Cross-validation of `induce`: one fold and one share of the rows at a time, on any machine."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from kosumi.base.limits import DEFAULT_LIMITS
from kosumi.kernel.inspect.programs import given_rows
from kosumi.learner.experiments.plan import InductionPlan
from kosumi.learner.experiments.portable import packed, unpacked
from kosumi.learner.induction import Split, induce
from kosumi.learner.induction.labels import read_labels
from kosumi.learner.induction.theory import GoalTheory

HELD_OUT, TRAINING = "held out", "training"


class FoldScore(NamedTuple):
    """On the `rows` of one side of a fold, after learning from `percent` of the other rows.

    A number has an `error`, and anything else an `accuracy`. Only logic rules have a `recall` and a
    `precision`.
    """

    variant: str
    seed: int
    fold: int
    percent: int
    rows: int
    rules: int
    accuracy: float | None
    recall: float | None
    precision: float | None
    error: float | None
    learning_seconds: float
    stopped: bool


@dataclass(frozen=True)
class Fold:
    """`options` are the learner's, with its data. A rule file is the first of `files`."""

    variant: str
    seed: int
    split: Split
    files: Mapping[str, bytes]
    options: Mapping[str, Any]


def folds_of(plan: InductionPlan) -> tuple[list[Fold], Sequence[object]]:
    """And the warnings about the data, which is read here once."""
    path, files = plan.file.parent / plan.induce, {}
    options: dict[str, Any] = {"goal": plan.goal, "max_seconds": plan.max_seconds}
    if plan.is_logic:
        theory = GoalTheory(
            path, plan.goal, {}, plan.file.parent / plan.facts, None, DEFAULT_LIMITS
        )
        true, false, background = read_labels(theory, None, None, plan.ignore)
        unused = theory.checked.relations.keys() - {one.relation.name for one in background}
        read = {d.relation for d in theory.checked.directives if d.kind == "input"} - {plan.goal}
        given = given_rows(theory.program, {plan.goal: []}, theory.folder)
        facts = {relation.name: rows for relation, rows in given.items() if relation.name in read}
        options |= {"facts": facts, "true": true, "false": false, "ignore": sorted(unused)}
        files, warnings = packed(path, theory.pieces, theory.text(path, {})), theory.warnings
    else:
        from kosumi.learner.fuzzy.tables import read_labelled

        table = read_labelled(path, plan.goal, plan.ignore, plan.kind or None)
        options |= {"table": table, "max_rules": plan.max_rules}
        warnings = table.warnings
    return [Fold("fold", split.seed, split, files, options) for split in _splits(plan)], warnings


def _splits(plan: InductionPlan) -> Iterator[Split]:
    for seed in plan.seeds:
        for fold in range(plan.folds):
            yield from (Split(1 / plan.folds, seed, fold, one / 100) for one in plan.percents)


def run_fold(fold: Fold) -> list[FoldScore]:
    start, split = time.thread_time(), fold.split
    found: Any
    if fold.files:
        with unpacked(fold.files) as folder:
            rules = Path(folder, next(iter(fold.files)))
            found = induce(rules, held_out=split, seed=fold.seed, **fold.options)
    else:
        from kosumi.learner.fuzzy import induce_fuzzy

        found = induce_fuzzy(held_out=split, seed=fold.seed, **fold.options)
    place, seconds = (
        (fold.seed, split.fold, round(100 * split.fraction)),
        time.thread_time() - start,
    )
    return [
        FoldScore._make(
            [
                *(side, *place, score.rows, len(found.rules)),
                *(
                    getattr(score, name, None)
                    for name in ("accuracy", "recall", "precision", "error")
                ),
                *(seconds, bool(found.stopped)),
            ]
        )
        for side, score in ((HELD_OUT, found.held_out), (TRAINING, found.training))
        if score
    ]
