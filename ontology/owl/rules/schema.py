"""Running the rules about the schema alone, and keeping why each row holds.

This is Python and not the kernel, so that a query need not wait for numba to be imported.
"""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from kosumi.base.codes import Code
from kosumi.base.errors import error
from kosumi.base.limits import Limits
from kosumi.ontology.owl.rules.horn import Atom, Bindings, Horn, Index, Row, index_of, picker
from kosumi.ontology.owl.rules.ruleset import COMPARISONS
from kosumi.ontology.owl.terms import Triple

Fact = tuple[str, Row]
_Reason = tuple[Sequence[Atom], Sequence[object], Row]  # A body, its terms, and their values.


class Schema:
    def __init__(
        self, rules: Sequence[Horn], given: Mapping[str, Iterable[Row]], limits: Limits, file: str
    ) -> None:
        self.rows: dict[str, dict[Row, _Reason | None]] = {
            name: dict.fromkeys(rows) for name, rows in given.items()
        }
        self._indexes: dict[str, dict[tuple[int, ...], dict[Row, list[Row]]]] = {}
        deadline = time.monotonic() + limits.max_seconds
        new = self._add((rule, self.solve(rule.body)) for rule in rules)
        while new:
            new = self._add(
                (rule, self.solve(rule.body, atom, new[atom.relation]))
                for rule in rules
                for atom in rule.body
                if atom.relation in new
            )
            is_slow = time.monotonic() > deadline
            if is_slow or sum(map(len, self.rows.values())) > limits.max_tuples:
                hint = f"raise it with --max-{'seconds' if is_slow else 'tuples'}"
                raise error(
                    Code.PAST_LIMIT, file, "working out the class hierarchy passed a limit", hint
                )

    def solve(
        self, body: Sequence[Atom], first: Atom | None = None, rows: Iterable[Row] = ()
    ) -> Bindings:
        """With `first`, that atom has only these rows."""
        found, pending = Bindings(), [atom for atom in body if atom is not first]
        if first:
            found.join(first, index_of(rows, found.known(first)))
        while pending and found.rows:
            atom = min(pending, key=lambda atom: self._cost(atom, found))
            pending.remove(atom)
            if atom.relation is COMPARISONS["="] and atom.arguments[0] not in found.terms:
                found.join(Atom(None, atom.arguments[:1]), {(): [atom.arguments[1:]]})
            elif atom.is_computed:
                found.compute(atom)
            else:
                found.join(atom, self._index(atom.relation, found.known(atom)))
        return found

    def support(self, body: Sequence[Atom], values: Mapping[str, object]) -> list[Triple]:
        """The stated triples on which these atoms rest."""
        facts = dict.fromkeys(_facts(body, values))
        pending = list(facts)
        for name, row in pending:
            if reason := self.rows[name][row]:
                atoms, terms, held = reason
                below = _facts(atoms, dict(zip(terms, held, strict=False)))
                pending += (new := [fact for fact in below if fact not in facts])
                facts.update(dict.fromkeys(new))
        return [row for name, row in facts if name == "stated"]

    def _cost(self, atom: Atom, found: Bindings) -> float:
        if atom.is_computed or atom.negated:
            binds = atom.relation is COMPARISONS["="]
            return 0 if binds or atom.needs().issubset(found.terms) else float("inf")
        known = found.known(atom)
        index = self._index(atom.relation, known)
        if not set(atom.variables).intersection(found.terms):
            return len(index.get(picker(known)(atom.arguments), ()))
        return len(self.rows.get(atom.relation, ())) / max(len(index), 1)

    def _index(self, name: str, columns: tuple[int, ...]) -> Index:
        indexes = self._indexes.setdefault(name, {})
        if columns not in indexes:
            indexes[columns] = index_of(self.rows.get(name, ()), columns)
        return indexes[columns]

    def _add(self, solved: Iterable[tuple[Horn, Bindings]]) -> dict[str, list[Row]]:
        new: dict[str, list[Row]] = {}
        for rule, found in solved:
            name, added = rule.head.relation, []
            rows = self.rows.setdefault(name, {})
            heads = found.project(rule.head.arguments) if found.rows else []
            for head, values in zip(heads, found.rows, strict=True):
                if head not in rows:
                    rows[head] = rule.body, found.terms, values
                    added.append(head)
            for columns, index in self._indexes.get(name, {}).items() if added else ():
                for key, more in index_of(added, columns).items():
                    index.setdefault(key, []).extend(more)
            if added:
                new.setdefault(name, []).extend(added)
        return new


def _facts(body: Sequence[Atom], values: Mapping[Any, object]) -> Iterator[Fact]:
    for atom in body:
        if not atom.is_computed and not atom.negated:
            yield atom.relation, tuple([values.get(a, a) for a in atom.arguments])
