"""Reading what a run derived."""

import csv
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from kosumi.base.errors import Diagnostic, did_you_mean
from kosumi.base.files import one_run
from kosumi.base.jit import Array
from kosumi.base.writing import writing
from kosumi.kernel.explain.proof import Explanation
from kosumi.kernel.explain.why import Explainer
from kosumi.kernel.logic.check.imports import UNNAMED
from kosumi.kernel.logic.check.loading import Checked
from kosumi.kernel.logic.check.rules import Relation, Row
from kosumi.kernel.logic.syntax.tree import SYMBOL
from kosumi.kernel.logic.vm.evaluation import Evaluation
from kosumi.kernel.logic.vm.profile import RuleCost
from kosumi.kernel.logic.vm.values import DTYPES, Values
from kosumi.kernel.tables.sqlite_tables import replacing_tables

_ROWS_IN_A_BLOCK = 2**16


class Result(Mapping[str, list[Row]]):
    """What a run derived: for each stored relation, its rows as sorted tuples."""

    def __init__(self, checked: Checked, evaluation: Callable[[], Evaluation]) -> None:
        self._checked, self._evaluation = checked, evaluation
        self.files_read: set[tuple[Path, str]] = set()  # What `to_csv` and `to_sqlite` spare.
        self._lock = threading.RLock()
        self._current_explainer: Explainer | None = None

    def __getitem__(self, name: str) -> list[Row]:
        return list(self._rows(name))

    def __iter__(self) -> Iterator[str]:
        relations = self._checked.relations.items()
        return (name for name, r in relations if name in self and UNNAMED not in r.qualifiers)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __contains__(self, name: object) -> bool:
        relation = self._checked.relations.get(name) if isinstance(name, str) else None
        return not (relation is None or relation.compute or relation in self._checked.inline)

    def why(self, fact: str) -> Explanation:
        """A proof of the fact, or what it lacks. It is written as in a rule, with `_` for any."""
        with self._lock:
            return self._explainer().why(fact)

    @property
    def profile(self) -> list[RuleCost]:
        """What each rule cost, the slowest first, if the run was asked for a profile."""
        profile = self._evaluation().profile
        return profile.costs() if profile else []

    @property
    def warnings(self) -> list[Diagnostic]:
        """Invalid patterns, and fuzzy systems that were outside their domain or fired no rule."""
        with self._lock:
            found = self._evaluation().invalid_patterns()
        for relation in self._checked.relations.values():
            if relation.compute and relation.source and UNNAMED not in relation.qualifiers:
                from kosumi.kernel.logic.check.fuzzy_imports import remarks

                with self._lock:
                    words = self._evaluation().database.asked(relation).rows
                found += remarks(relation, np.ascontiguousarray(words).view(np.float64))
        return found

    def to_numpy(self, name: str) -> Array:
        """A structured array with a field for each column."""
        relation, values, words = self._words(name)
        types = [object if type_ == SYMBOL else DTYPES[type_] for type_ in relation.types]
        array = np.empty(len(words), list(zip(_distinct(relation.columns), types, strict=True)))
        for field, column in zip(
            array.dtype.names or (), values.columns(relation.types, words), strict=True
        ):
            array[field] = column
        return array

    def to_pandas(self, name: str) -> Any:
        """A data frame. Needs pandas."""
        import pandas

        return pandas.DataFrame(self.to_numpy(name))

    def to_csv(self, name: str, path: str | os.PathLike[str]) -> None:
        """Write the relation as UTF-8 CSV with a header."""
        columns, rows = self._relation(name).columns, self._rows(name)
        with one_run(self.files_read), writing(Path(path)) as file:
            csv.writer(file, lineterminator="\n").writerow(columns)
            csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC).writerows(rows)

    def to_sqlite(self, names: str | Iterable[str], path: str | os.PathLike[str]) -> None:
        """Write each relation as a table of its name, in place of one that is there."""
        wanted = [names] if isinstance(names, str) else names
        tables = {self._relation(name): self._rows(name) for name in wanted}
        with self._lock, one_run(self.files_read), replacing_tables(Path(path), tables):
            pass

    def _explainer(self) -> Explainer:
        if self._current_explainer is None:
            self._current_explainer = Explainer(self._evaluation(), self._lock)
        return self._current_explainer

    def _relation(self, name: str) -> Relation:
        if name not in self:
            raise KeyError(f"no stored relation '{name}'. {did_you_mean(str(name), self)}".strip())
        return self._checked.relations[name]

    def _words(self, name: str, sort_up_to: float = np.inf) -> tuple[Relation, Values, Array]:
        relation = self._relation(name)
        with self._lock:
            evaluation = self._evaluation()
            values, words = evaluation.database.values, evaluation.complete_rows(relation)
            if len(words) <= sort_up_to:
                words = values.in_order(relation.types, words)
        return relation, values, words

    def _rows(self, name: str) -> Iterator[Row]:
        """The rows a block at a time, so that writing a large relation takes little memory."""
        relation, values, words = self._words(name)
        for start in range(0, len(words), _ROWS_IN_A_BLOCK):
            yield from values.decode(relation.types, words[start : start + _ROWS_IN_A_BLOCK])


def _distinct(names: tuple[str, ...]) -> list[str]:
    return [f"{name}_{i + 1}" if name in names[:i] else name for i, name in enumerate(names)]
