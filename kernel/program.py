"""Loading a rule file, running it, and reading the result."""

import os
import threading
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from kosumi.kernel.errors import Place, did_you_mean, error
from kosumi.kernel.explain.proof import Explanation, Proof
from kosumi.kernel.explain.queries import Pattern
from kosumi.kernel.explain.why import Explainer
from kosumi.kernel.limits import DEFAULT_LIMITS, Limits
from kosumi.kernel.logic.assembler import Unit
from kosumi.kernel.logic.codegen import compile_stratum
from kosumi.kernel.logic.database import Database, Machine
from kosumi.kernel.logic.facts_files import read_facts
from kosumi.kernel.logic.given import encode_given
from kosumi.kernel.logic.loader import Checked, load_checked
from kosumi.kernel.logic.rules import Relation, Row
from kosumi.kernel.logic.statistics import guessed_fanout
from kosumi.kernel.logic.strata import Stratum


def load(path: str | os.PathLike[str], *, limits: Limits = DEFAULT_LIMITS) -> "Program":
    """Read and check a `.dl` file. Raises KosumiError with every problem that it finds."""
    return Program(str(path), load_checked(Path(path), limits), limits)


class Program:
    """Checked rules, made by `load`. One program may be run from several threads at once."""

    def __init__(self, file: str, checked: Checked, limits: Limits) -> None:
        self._file, self._checked, self._limits = file, checked, limits
        self._units: dict[tuple[Stratum, tuple[int, ...]], Unit] = {}

    @property
    def warnings(self) -> list[str]:
        return [str(warning) for warning in self._checked.warnings]

    def run(
        self,
        facts: Mapping[str, Iterable[Any]] | None = None,
        *,
        facts_dir: str | os.PathLike[str] | None = None,
    ) -> "Result":
        """Derive all that follows from the rules and the rows given for each relation.

        With `facts_dir`, each `.input` relation that `facts` leaves out is read from there.
        """
        database, checked, facts = Database(self._limits), self._checked, facts or {}
        values = database.values
        for relation, written in checked.facts.items():
            database.give(relation, values.encode_rows(relation.types, list(written)))
        for name, rows in facts.items():
            if name not in checked.relations or checked.relations[name].compute:
                cause = f"facts were given for '{name}', which is not a declared relation"
                raise error(Place(self._file), cause, did_you_mean(name, checked.relations))
            relation = checked.relations[name]
            database.give(relation, encode_given(relation, rows, values))
        for directive in checked.directives:
            if (
                directive.kind == "input"
                and facts_dir is not None
                and directive.relation not in facts
            ):
                relation = checked.relations[directive.relation]
                read = read_facts(directive, relation, Path(facts_dir), self._limits)
                database.give(relation, values.encode_rows(relation.types, read))
        database.start_clock()
        for stratum in checked.strata:
            machine = Machine(self._unit(stratum, database), database)
            for relation in stratum.relations:
                database.table(relation).rewind()
            for _ in machine.run():
                pass
        return Result(checked, database)

    def _unit(self, stratum: Stratum, database: Database) -> Unit:
        """A plan serves again while the relations that it reads stay about the same size."""
        sizes = [database.size(relation) for relation in stratum.reads]
        key = (stratum, tuple(size.bit_length() for size in sizes))

        def fanout(relation: Relation, columns: tuple[int, ...]) -> float:
            if relation not in stratum.relations:
                return database.fanout(relation, columns)
            # The stratum's own relations are yet to grow, and tend to outgrow those that it reads.
            return guessed_fanout(8 * max([*sizes, database.size(relation), 1]), relation, columns)

        if key not in self._units:
            self._units[key] = compile_stratum(stratum, fanout)
        return self._units[key]


class Result(Mapping[str, list[Row]]):
    """What a run derived: for each declared relation, its rows as sorted tuples."""

    def __init__(self, checked: Checked, database: Database) -> None:
        self._checked, self._database = checked, database
        self._lock = threading.RLock()

    def __getitem__(self, name: str) -> list[Row]:
        return list(self._rows(name))

    def __iter__(self) -> Iterator[str]:
        return (name for name, r in self._checked.relations.items() if not r.compute)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __contains__(self, name: object) -> bool:
        return any(name == known for known in self)

    def why(self, fact: str) -> Explanation:
        """A proof of the fact, or what it lacks. It is written as in a rule, with `_` for any."""
        return self._explainer.why(fact)

    def _prove(self, relation: str, pattern: Pattern) -> Proof | None:
        return self._explainer.proof(self._checked.relations[relation], pattern)

    @cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self._checked, self._database, self._lock)

    def _rows(self, name: str) -> Iterator[Row]:
        """The rows a block at a time, so that writing a large relation takes little memory."""
        if name not in self:
            raise KeyError(f"no relation '{name}'. {did_you_mean(name, self)}".strip())
        relation, values = self._checked.relations[name], self._database.values
        with self._lock:
            words = values.in_order(relation.types, self._database.table(relation).live_rows())
        for start in range(0, len(words), 2**16):
            yield from values.decode(relation.types, words[start : start + 2**16])
