"""Stored games as facts for a rule file that imports the game-record ontology.

Only the rows that its rules can come to read are loaded, and those that hold a contradiction. For a
question about a fact, whole columns are, so that it can be told what is missing; but not of moves.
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
from kosumi.ontology.games.naming import MOVE, OWN, term
from kosumi.ontology.games.narrowing import Narrowed
from kosumi.ontology.games.semijoins import Domains, reduce, ways_in
from kosumi.ontology.games.sources import Archive, StoredRelation, lacks_games
from kosumi.ontology.games.store.filters import Condition
from kosumi.ontology.games.view import StoreView, contradicts
from kosumi.ontology.owl.importer import OntologyImport
from kosumi.ontology.owl.rules.graded import is_graded
from kosumi.ontology.owl.rules.horn import Goal, Row
from kosumi.ontology.owl.rules.solver import Among
from kosumi.ontology.owl.rules.specialise import CONTRADICTION, EQUATED, SAME, Key
from kosumi.ontology.owl.terms import THING, named
from kosumi.ontology.owl.values import DATE_TIME, DEGREE, SIGNS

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
    return facts_of(program, Archive(connection, games, max_stored), also)


def facts_of(
    program: Program, archive: Archive, also: Iterable[str | Call] = ()
) -> dict[str, list[Row]]:
    checked, also = checked_of(program), [*also]
    imports = [one.source for one in checked.imports if isinstance(one.source, OntologyImport)]
    imports = [one for one in imports if ("type", term("Game")) in one.relations]
    if not imports:
        raise lacks_games(Place(file_of(program)))
    facts: dict[str, list[Row]] = {}
    for imported in imports:
        for source, rows in _Loading(program, imported, archive).rows(also):
            relation, datatypes = imported.relations[source.key]
            columns = map(partial(_cells, imported), zip(*rows, strict=True), datatypes)
            found = zip(*columns, strict=True)
            facts.setdefault(relation.name, []).extend(row for row in found if row[-1] is not None)
        if asked := [*_stored_among(also, imported, archive)]:
            facts[imported.relations["type", THING][0].name] = asked
    return facts


def _stored_among(
    also: list[str | Call], imported: OntologyImport, archive: Archive
) -> Iterator[Row]:
    """The individuals that a question names. The run must know them, even with no other fact."""
    for argument in (a for atom in also if isinstance(atom, Call) for a in atom.arguments):
        if isinstance(argument, Constant) and isinstance(name := argument.value, str):
            yield from [(name,)] * (archive.kind_of(_term(name, imported)) != OWN)


def _term(symbol: str, imported: OntologyImport) -> str:
    return named(
        symbol
        if ":" in symbol
        else imported.specialised.entities.namespace + symbol.replace(" ", "%20")
    )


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
        self._open |= {key[:-1] for key in self._open if is_graded(key)}
        self._open |= {EQUATED} if SAME in self._open else set()
        self._program = Narrowed(imported.specialised, archive.kind_of, self._open)
        self._limits = limits_of(program)
        self._view = StoreView(self._program, archive, self._limits)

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
        shown_relations = {
            self._checked.relations.get(name) for name in shown if isinstance(name, str)
        }
        whole = [key for relation, key in self._keys.items() if relation in shown_relations]
        broken = [CONTRADICTION] * self._may_have_a_contradiction()
        sources = self._program.sources_behind([*whole, *broken, *self._read_by(bodies)])
        in_part = (
            set() if self._open else {*sources}.difference(self._program.sources_behind(broken))
        )
        # What most games have is derived sooner by the kernel, from whole columns.
        narrow = [key for key in whole if not also and self._is_narrow([Goal(key, ("?",))])]
        in_part -= {*self._program.sources_behind({*whole}.difference(narrow))}
        broad = [body for body in bodies if also or not self._is_narrow(self._matches(body))]
        in_part -= {
            s for s in self._program.sources_behind(self._read_by(broad)) if MOVE not in s.kinds
        }
        for key in narrow if in_part else ():
            self.ask(key, 0, None)
        for body in bodies:
            if in_part.intersection(self._program.sources_behind(self._read_by([body]))):
                self._explore(body, {})
        for source in sources:
            explored = self._view.read.get(source, ())
            yield source, explored if source in in_part else self._archive.rows(source)

    def _may_have_a_contradiction(self) -> bool:
        """One stops the run, so it must be found even where the rules need none of its facts."""
        return bool(self._open) or contradicts(self._program, self._archive, self._limits)

    def _read_by(self, bodies: Iterable[Sequence[logic.Condition]]) -> set[Key]:
        read = (atom.relation for body in bodies for atom in logic.atoms(body))
        return {self._keys[relation] for relation in read if relation in self._keys}

    def _matches(self, body: Sequence[logic.Condition], negated: bool = False) -> list[Goal]:
        atoms = (c for c in body if isinstance(c, logic.Atom) and c.negated == negated)
        return [self._atom(atom) for atom in atoms if atom.relation in self._keys]

    def _is_narrow(self, goals: list[Goal]) -> bool:
        """Whether one of them is found by reading fewer rows than there are games."""
        ways = ((goal.relation, *way) for goal in goals for way in ways_in(goal, {}))
        return any(self.estimate(*way) < self._archive.greatest_id for way in ways)

    def ask(self, relation: Key, column: int, among: Among) -> list[Row]:
        nodes = self._program.nodes(relation)
        return [row for node in nodes for row in self._view.ask(node, column, among)]

    def estimate(self, relation: Key, column: int, among: Among) -> float:
        return sum(self._view.estimate(n, column, among) for n in self._program.nodes(relation))

    def _explore(self, body: Sequence[logic.Condition], outer: Domains) -> None:
        """Derives what these conditions can match, so that the moves behind that are read."""
        atoms, domains = self._matches(body), dict(outer)
        for test in (c for c in body if isinstance(c, logic.Test) and c.operator in SIGNS):
            if isinstance(test.left, Variable) and isinstance(test.right, Constant):
                name = f"?{test.left.name} xsd:integer"
                holds, limit = SIGNS[test.operator], test.right.value
                if any((a.relation, a.arguments[-1]) == (_NUMBER, name) for a in atoms):
                    numbers = domains.get(name, self._view.values(self._program.nodes(_NUMBER)))
                    if numbers is not None:
                        domains[name] = {n for n in numbers if holds(n.value, limit)}
        if all(reduce(self, atoms, domains, {})):
            for goal in self._matches(body, negated=True):
                reduce(self, [goal], dict(domains), {})
            for aggregate in (c for c in body if isinstance(c, logic.Aggregate)):
                self._explore(aggregate.body, domains)

    def _atom(self, match: logic.Atom) -> Goal:
        key = self._keys[match.relation]
        datatypes = self._imported.relations[key][1]
        return Goal(key, (*map(self._argument, match.arguments, datatypes),))

    def _argument(self, written: Term, datatype: str) -> Any:
        """A variable is one only among columns of one datatype, since the kernel compares texts."""
        if datatype in (DEGREE, DATE_TIME) or is_wildcard(written):
            return f"? {id(written)}"
        if not isinstance(written, Constant):
            assert isinstance(written, Variable)
            return f"?{written.name} {datatype}"
        if datatype:
            return self._imported.columns.thing(written.value, datatype)
        return _term(str(written.value), self._imported)
