"""The rows that do and do not hold: reading and checking them, and scoring against them."""

import itertools
import math
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from kosumi.base.codes import Code
from kosumi.base.errors import KosumiError, Place, did_you_mean, error
from kosumi.base.files import read_text, real_path
from kosumi.base.jit import Array
from kosumi.base.wording import counted, listed
from kosumi.kernel import Result
from kosumi.kernel.inspect.rules import Relation, Row, show_fact, show_value, write_value
from kosumi.kernel.tables.inputs import path_of
from kosumi.learner.induction.background import Extension
from kosumi.learner.induction.theory import OWN, GoalTheory
from kosumi.learner.splits import Split

_TRUE, _FALSE = f"{OWN}true", f"{OWN}false"
_MOST_UNLISTED = 50_000


class Confusion(NamedTuple):
    """True rows that a program gives and misses, and false rows that it gives and leaves out."""

    true_positives: int
    false_negatives: int
    false_positives: int
    true_negatives: int

    @property
    def rows(self) -> int:
        return sum(self)

    @property
    def errors(self) -> int:
        return self.false_negatives + self.false_positives

    @property
    def accuracy(self) -> float:
        return 1 - self.errors / max(self.rows, 1)

    @property
    def recall(self) -> float | None:
        """The share of the true rows that are given."""
        true = self.true_positives + self.false_negatives
        return self.true_positives / true if true else None

    @property
    def precision(self) -> float | None:
        """The share of the given rows that are true."""
        given = self.true_positives + self.false_positives
        return self.true_positives / given if given else None


class Labels:
    """`holds`, `training` and `held_out` have an item for each of `rows`.

    If no false rows are given, the world `is_closed`: every other row is false. If they are given
    and there are none, other rows are only unlabelled, and `has_false` is false.
    """

    def __init__(self, true: Sequence[Row], false: Sequence[Row] | None, split: Split) -> None:
        self.is_closed, self.has_false = false is None, false is None or len(false) > 0
        self.rows, self._split = [*true, *(false or ())], split
        self.holds = np.arange(len(self.rows)) < len(true)
        self.training, self.held_out = split.sides(self.holds)
        self._numbers = dict(zip(self.rows, itertools.count()))

    def seen(self, holds: bool) -> list[Row]:
        return self.chosen(self.training & (self.holds == holds))

    def chosen(self, mask: Array) -> list[Row]:
        return [self.rows[i] for i in np.flatnonzero(mask).tolist()]

    def add_unlisted(self, domains: Sequence[Sequence[Any]]) -> None:
        """The other rows that these values make, or a sample of them."""
        rows: Iterable[Row] = itertools.product(*domains)
        if math.prod(map(len, domains)) > _MOST_UNLISTED:
            random = np.random.default_rng(self._split.seed)
            drawn = [random.integers(len(values), size=_MOST_UNLISTED) for values in domains]
            columns = (map(d.__getitem__, c.tolist()) for d, c in zip(domains, drawn, strict=True))
            rows = zip(*columns, strict=True)
        self.add_false(rows)

    def add_false(self, rows: Iterable[Row]) -> None:
        """Those that have no label yet."""
        new = [row for row in dict.fromkeys(rows) if row not in self._numbers]
        self._numbers |= zip(new, itertools.count(len(self.rows)))
        self.rows += new
        holds = np.zeros(len(new), bool)
        training, held_out = self._split.sides(holds)
        self.holds = np.append(self.holds, holds)
        self.training = np.append(self.training, training)
        self.held_out = np.append(self.held_out, held_out)

    def numbers(self, rows: Iterable[Row]) -> list[int]:
        """Of those that have a label."""
        return [number for number in map(self._numbers.get, rows) if number is not None]

    def mask(self, numbers: Sequence[int]) -> Array:
        given = np.zeros(len(self.rows), bool)
        given[numbers] = True
        return given

    def confusion(self, given: Array, among: Array) -> Confusion:
        true, false = among & self.holds, among & ~self.holds & self.has_false
        return Confusion(
            *(int(m.sum()) for m in (true & given, true & ~given, false & given, false & ~given))
        )


def read_labels(
    theory: GoalTheory, true: Any, false: Any, ignore: Collection[str]
) -> tuple[list[Row], list[Row] | None, list[Extension]]:
    """The true rows, the false ones if any are given, and the background.

    Rows that are not given are read from the facts folder.
    """
    goal = theory.goal
    text = theory.declaration(_TRUE) + theory.declaration(_FALSE)
    facts = {name: rows for name, rows in ((_TRUE, true), (_FALSE, false)) if rows is not None}
    files = {name: Path(rows) for name, rows in facts.items() if isinstance(rows, str | Path)}
    if true is None:
        directive = next(filter(theory.reads_labels, theory.checked.directives), None)
        options = {"filename": f"{goal.name}.facts"} | (directive.options if directive else {})
        files[_TRUE] = (theory.folder or Path()) / options.get("dbname", options["filename"])
        if not (theory.folder and files[_TRUE].exists()):
            cause = f"there is no file of the rows for which '{goal.name}' holds"
            raise error(Code.CANNOT_READ, files[_TRUE], cause, "put it in the facts folder, -F")
        if "dbname" in options:  # A database's table goes by its relation's name.
            facts[_TRUE] = theory.run("", {goal.name: files[_TRUE]})[goal.name]
        else:
            written = ", ".join(f"{key}={show_value(value)}" for key, value in options.items())
            text += f".input {_TRUE}({written})\n"
        if false is None and (path := theory.folder / f"{goal.name}.not.facts").exists():
            files[_FALSE] = path
            text += f".input {_FALSE}(filename={show_value(path.name)})\n"
    result = theory.run(text, facts)
    holding = result[_TRUE]
    failing = result[_FALSE] if _FALSE in files or false is not None else None
    stated = set(theory.checked.facts.get(goal, ()))
    if both := sorted({*holding, *stated}.intersection(failing or ()), key=repr):
        raise _labelled_both_ways(goal, both, files)
    if leaked := stated.intersection(holding):
        cause = f"the rule file states {counted(len(leaked), 'labelled row')} of '{goal.name}'"
        theory.warn(goal.place, f"{cause}, which neither the search nor the scores use")
        holding = [row for row in holding if row not in leaked]
    if not holding:
        cause = f"no row of '{goal.name}' is labelled true, so there is nothing to learn from"
        raise error(Code.TOO_LITTLE_DATA, files.get(_TRUE, theory.path), cause)
    if failing == []:
        cause = "no row is labelled false, so rules are preferred for allowing few unlabelled rows"
        hint = "list some; or with no such file, every other row counts as false"
        theory.warn(Place(str(files.get(_FALSE, theory.path))), cause, hint)
    background = _background(theory, result, ignore, files.values())
    for extension in background:
        for rows, kind in ((holding, "true"), (failing, "false")):
            if extension.rows == rows:
                name = extension.relation.name
                cause = (
                    f"'{name}' has exactly the rows labelled {kind}: the goal may leak through it"
                )
                theory.warn(extension.relation.place, cause, f"if so, add --ignore {name}")
    return holding, failing, background


def _background(
    theory: GoalTheory, result: Result, ignore: Collection[str], label_files: Iterable[Path]
) -> list[Extension]:
    checked, goal = theory.checked, theory.goal
    for name in sorted(set(ignore) - checked.relations.keys()):
        hint = did_you_mean(name, checked.relations)
        raise error(Code.UNKNOWN_NAME, theory.path, f"cannot ignore the unknown '{name}'", hint)
    labelled = set(map(real_path, label_files))
    copies = [
        checked.relations[d.relation]
        for d in checked.directives
        if d.kind == "input" and "dbname" not in d.options and d.relation not in theory.facts
        if (path := path_of(d, theory.folder or Path())) and real_path(path) in labelled
    ]
    leaks = theory.resting_on([goal, *copies])
    usable = set(result).difference(ignore, [goal.name])
    relations = [relation for name, relation in checked.relations.items() if name in usable]
    if leaking := [r for r in relations if r in leaks]:
        names = listed([f"'{relation.name}'" for relation in leaking])
        cause = f"the goal '{goal.name}' leaks into {names}, which new conditions therefore avoid"
        theory.warn(leaking[0].place, cause)
    extensions = [Extension(r, result[r.name]) for r in relations if r.types and r not in leaks]
    return [extension for extension in extensions if extension.rows]


def _labelled_both_ways(goal: Relation, rows: Sequence[Row], files: dict[str, Path]) -> KosumiError:
    cells = "\t".join(map(write_value, rows[0], goal.types))

    def place_in(name: str) -> Place:
        with suppress(KeyError, ValueError):
            lines = read_text(files[name]).splitlines()
            return Place(str(files[name]), lines.index(cells) + 1, 0, cells)
        return Place(str(files.get(name, goal.place.file)))

    cause = f"{show_fact(goal.name, rows[0])} is labelled both false, here, and true, "
    cause += f"at {place_in(_TRUE)}"
    cause += f"; so {'is' if len(rows) == 2 else 'are'} {counted(len(rows) - 1, 'other row')}" * (
        len(rows) > 1
    )
    return error(Code.CANNOT_LEARN, place_in(_FALSE), cause, "keep the right label, or neither")
