"""Stored games as facts for a rule file that imports the game-record ontology.

Only the columns that its rules can come to read are loaded, and those that hold a contradiction.
Moves are many, so of those only the ones that fit the rules' constants are, where that can be told.
"""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from typing import Any

from kosumi.base.errors import Place
from kosumi.kernel.inspect.programs import checked_of, file_of, limits_of
from kosumi.kernel.inspect.rules import relation_of, typed_constant
from kosumi.kernel.inspect.rules import rules as logic
from kosumi.kernel.inspect.text import WILDCARD, Call, Constant, Term, Variable, is_wildcard
from kosumi.kernel.program import Program
from kosumi.ontology.games.limits import MAX_STORED
from kosumi.ontology.games.naming import MOVE, term
from kosumi.ontology.games.narrowing import Narrowed
from kosumi.ontology.games.semijoins import Domains, reduce
from kosumi.ontology.games.sources import Archive, StoredRelation, lacks_games
from kosumi.ontology.games.store.filters import Condition
from kosumi.ontology.games.view import StoreView
from kosumi.ontology.owl.importer import OntologyImport
from kosumi.ontology.owl.rules.horn import Goal, Row
from kosumi.ontology.owl.rules.solver import Among
from kosumi.ontology.owl.rules.specialise import CONTRADICTION, Key
from kosumi.ontology.owl.terms import named
from kosumi.ontology.owl.values import SIGNS

_NUMBER = ("triple", term("number"))


def stored_facts(
    program: Program,
    connection: sqlite3.Connection,
    also: Iterable[str | Call] = (),
    *,
    games: Condition | None = None,
    max_stored: int = MAX_STORED,
) -> dict[str, list[Row]]:
    """For `program.run`. Imported relations are complete where rules or outputs read them, and
    for the names and the atoms in `also`."""
    checked, archive = checked_of(program), Archive(connection, games, max_stored)
    imports = [one.source for one in checked.imports if isinstance(one.source, OntologyImport)]
    imports = [one for one in imports if ("type", term("Game")) in one.relations]
    if not imports:
        raise lacks_games(Place(file_of(program)))
    facts: dict[str, list[Row]] = {}
    for imported in imports:
        for source, rows in _Loading(program, imported, archive).rows([*also]):
            relation, datatypes = imported.relations[source.key]
            columns = map(partial(_cells, imported), zip(*rows, strict=True), datatypes)
            found = zip(*columns, strict=True)
            facts.setdefault(relation.name, []).extend(row for row in found if row[-1] is not None)
    return facts


def _cells(imported: OntologyImport, things: Sequence[Any], datatype: str) -> Iterable[Any]:
    """One column, as the kernel holds it."""
    if isinstance(things[0], str):  # Individuals: all have one namespace, so all are cut alike.
        start = len(things[0]) - 1 - len(imported.specialised.entities.symbol(things[0]))
        return [thing[start:-1] for thing in things]
    return map(cache(partial(imported.columns.cell, datatype=datatype)), things)


class _Loading:
    """Works out which stored rows a program needs. It asks for relations by the import's keys."""

    def __init__(self, program: Program, imported: OntologyImport, archive: Archive) -> None:
        checked = checked_of(program)
        self._imported, self._checked, self._archive = imported, checked, archive
        self._keys = {relation: key for key, (relation, _) in imported.relations.items()}
        axioms = checked.axiom_files
        self._rules = [rule for rule in checked.rules if rule.place.file not in axioms]
        written = [rule.relation for rule in self._rules]
        stated = imported.imported.facts
        written += [r for r, rows in checked.facts.items() if rows.keys() - stated.get(r, {})]
        written += [checked.relations[d.relation] for d in checked.directives if d.kind == "input"]
        self._open = {self._keys[relation] for relation in written if relation in self._keys}
        self._program = Narrowed(imported.specialised, archive.kind_of, self._open)
        self._view = StoreView(self._program, archive, limits_of(program))

    def rows(self, also: list[str | Call]) -> Iterator[tuple[StoredRelation, Iterable[Row]]]:
        shown = {*also, *(d.relation for d in self._checked.directives if d.kind != "input")}
        bodies = [rule.body for rule in self._rules]
        for atom in (atom for atom in also if isinstance(atom, Call)):
            relation = relation_of(atom, self._checked.relations)
            typed = zip(atom.arguments, relation.types, strict=True)
            terms = [
                typed_constant(t, k) if isinstance(t, Constant) else Variable(WILDCARD, t.place)
                for t, k in typed
            ]
            bodies.append((logic.Atom(relation, tuple(terms), atom.place),))
        whole = [key for relation, key in self._keys.items() if relation.name in shown]
        read = {self._keys.get(a.relation) for body in bodies for a in logic.atoms(body)}
        needed = [*whole, *filter(None, read)]
        if self._may_hide_a_contradiction(self._program.sources_behind(needed)):
            whole.append(CONTRADICTION)
        sources = self._program.sources_behind([*whole, *needed])
        in_part = {source for source in sources if MOVE in source.kinds and not self._open}
        in_part -= set(self._program.sources_behind(whole))
        for body in bodies if in_part else ():
            self._explore(body, {})
        for source in sources:
            explored = self._view.read.get(source, ())
            yield source, explored if source in in_part else self._archive.rows(source)

    def _may_hide_a_contradiction(self, loaded: list[StoredRelation]) -> bool:
        """One stops the run, so it must be found even where the rules need none of its facts."""
        sources = self._program.sources_behind([CONTRADICTION])
        if all(source in loaded and MOVE not in source.kinds for source in sources):
            return False
        return bool(self._open or self.ask(CONTRADICTION, 0, None))

    def ask(self, relation: Key, column: int, among: Among) -> list[Row]:
        nodes = self._program.nodes(relation)
        return [row for node in nodes for row in self._view.ask(node, column, among)]

    def estimate(self, relation: Key, column: int, among: Among) -> float:
        return sum(self._view.estimate(n, column, among) for n in self._program.nodes(relation))

    def _explore(self, body: Sequence[logic.Condition], outer: Domains) -> None:
        """Derives what these conditions can match, so that the moves behind that are read."""
        matches = [c for c in body if isinstance(c, logic.Atom) and c.relation in self._keys]
        atoms, domains = [self._atom(c) for c in matches if not c.negated], dict(outer)
        for test in (c for c in body if isinstance(c, logic.Test) and c.operator in SIGNS):
            if isinstance(test.left, Variable) and isinstance(test.right, Constant):
                name, holds, limit = f"?{test.left.name}", SIGNS[test.operator], test.right.value
                if any((a.relation, a.arguments[-1]) == (_NUMBER, name) for a in atoms):
                    numbers = domains.get(name, self._view.values(self._program.nodes(_NUMBER)))
                    if numbers is not None:
                        domains[name] = {n for n in numbers if holds(n.value, limit)}
        if all(reduce(self, atoms, domains, {})):
            for match in (c for c in matches if c.negated):
                reduce(self, [self._atom(match)], dict(domains), {})
            for aggregate in (c for c in body if isinstance(c, logic.Aggregate)):
                self._explore(aggregate.body, domains)

    def _atom(self, match: logic.Atom) -> Goal:
        key = self._keys[match.relation]
        datatypes = self._imported.relations[key][1]
        return Goal(key, (*map(self._argument, match.arguments, datatypes),))

    def _argument(self, written: Term, datatype: str) -> Any:
        if not isinstance(written, Constant):
            assert isinstance(written, Variable)
            return f"? {id(written)}" if is_wildcard(written) else f"?{written.name}"
        if datatype:
            return self._imported.columns.thing(written.value, datatype)
        name, namespace = str(written.value), self._imported.specialised.entities.namespace
        return named(name if ":" in name else namespace + name)
