"""Deriving just the rows that are asked for, a set at a time, from the store.

A *domain* is the set of things that a variable may still be. The cheapest atom is read first, and
narrows the domains with which the others are read. A recursion is repeated until nothing is new.
This is Python and SQL, and not the kernel, whose import alone takes most of a second.
"""

from collections.abc import Callable, Mapping, Sequence, Set
from functools import cache, cached_property
from typing import Any

from kosumi.ontology.games.naming import GAME, MOVE, RESULT, SIDES
from kosumi.ontology.games.narrowing import Narrowed, Node
from kosumi.ontology.games.sources import Archive, Source
from kosumi.ontology.owl.rules.horn import Atom, Bindings, Horn, Row, index_of, is_variable, picker

Domains = dict[str, Set[Any]]
Sieves = Mapping[str, Callable[[Set[Any]], Set[Any]]]
_SAMPLE, _MOVES_IN_A_GAME = 200, 200
_DEEPEST = 50  # A question below this many others is put off, to spare Python's stack.
_SCAN = 0.04  # What SQLite takes to pass over a game, against a row that it gives.
_ONE_FOR_EACH_GAME = {GAME.name, RESULT.name, MOVE.name, *SIDES}


class Relations:
    """What conjunctions are answered from."""

    def ask(self, relation: Any, column: int, among: Set[Any] | None) -> list[Row]:
        """The rows that have one of these things in the column, or all."""
        raise NotImplementedError

    def estimate(self, relation: Any, column: int, among: Set[Any] | None) -> float:
        raise NotImplementedError

    def reduce(self, atoms: Sequence[Atom], domains: Domains, sieves: Sieves) -> list[list[Row]]:
        """For each atom, rows among which are all that take part in a solution.

        `domains` is narrowed. A variable's sieve gives those of some things that it may be.
        """
        found: dict[Atom, list[Row]] = {}
        pending, unsifted = [*dict.fromkeys(atoms)], dict(sieves)
        while pending:
            ways = [(atom, *way) for atom in pending for way in _ways_in(atom, domains)]
            if len(ways) > 1:
                ways.sort(key=lambda way: self.estimate(way[0].relation, *way[1:]))
            atom, column, among = ways[0]
            pending.remove(atom)
            found[atom] = _narrow(atom, self.ask(atom.relation, column, among), domains, column)
            if not found[atom]:
                return [[] for _ in atoms]
            for name in unsifted.keys() & atom.variables:
                domains[name] = unsifted.pop(name)(domains[name])
                found[atom] = _narrow(atom, found[atom], domains)
        for atom in [*reversed(found)][1:]:
            found[atom] = _narrow(atom, found[atom], domains)
        return [found[atom] for atom in atoms]


def _ways_in(atom: Atom, domains: Domains) -> list[tuple[int, Set[Any] | None]]:
    known = ((i, domains.get(a) if is_variable(a) else {a}) for i, a in enumerate(atom.arguments))
    return [(i, among) for i, among in known if among is not None] or [(0, None)]


def _narrow(atom: Atom, rows: list[Row], domains: Domains, checked: int = -1) -> list[Row]:
    for i, among in _ways_in(atom, domains):
        if among is not None and i != checked:
            rows = [row for row in rows if row[i] in among]
    for i, name in enumerate(atom.arguments):
        if is_variable(name):
            domains[name] = {row[i] for row in rows}
    return rows


class Demand(Relations):
    """Its relations are nodes. `read` has the rows that each source has given so far."""

    def __init__(self, program: Narrowed, archive: Archive, is_sample: bool = False) -> None:
        self.program, self.archive, self._is_sample = program, archive, is_sample
        self.read: dict[Source, set[Row]] = {}
        self._rows: dict[Any, set[Row]] = {}
        self._asked: dict[tuple[Any, int], set[Any] | None] = {}
        self._sources = cache(lambda node: program.sources_under([node]))
        self._open: set[Node] = set()
        self._put_off: list[tuple[Node, int, Set[Any] | None]] = []

    def ask(self, relation: Node, column: int, among: Set[Any] | None) -> list[Row]:
        if relation not in self._rows:
            self._rows[relation] = set(self.program.facts.get(relation, ()))
        if relation in self._open or len(self._open) > _DEEPEST:
            self._put_off.append((relation, column, among))
        elif self._open:
            self._derive(relation, column, among)
        else:
            self._derive_fully(relation, column, among)
        rows = self._rows[relation]
        return [*rows] if among is None else [row for row in rows if row[column] in among]

    def estimate(self, relation: Node, column: int, among: Set[Any] | None) -> float:
        kinds, games = relation[1], self.archive.greatest_id
        moves = _MOVES_IN_A_GAME if MOVE.name in kinds else 1
        if among is not None and (kinds[column] in _ONE_FOR_EACH_GAME or not among):
            return len(among) * (1 if kinds[column] == MOVE.name else moves)
        if moves > 1:
            sources = self.program.sources.get(relation, [])
            is_by_number = among is not None and any(s.name == "number" for s in sources)
            return games * (min(len(among or ()), moves) if is_by_number else moves)
        if self._is_sample or games <= _SAMPLE:
            return games + 2 if among is None else games + 1
        rows = len(self._sample.ask(relation, column, among)) * games / _SAMPLE
        # A class with few members can still take many columns to find.
        return rows + len(self._sources(relation)) * games * _SCAN

    @cached_property
    def _sample(self) -> "Demand":
        games = self.archive.greatest_id
        sample = self.archive.among(1 + i * games // _SAMPLE for i in range(_SAMPLE))
        return Demand(self.program, sample, is_sample=True)

    def _derive_fully(self, node: Node, column: int, among: Set[Any] | None) -> None:
        while True:
            self._put_off, before = [(node, column, among)], self._size()
            for question in self._put_off:
                self._derive(*question)
            if len(self._put_off) == 1 or self._size() == before:
                return
            self._asked = {k: v for k, v in self._asked.items() if isinstance(k[0], Source)}

    def _size(self) -> int:
        return sum(map(len, self._rows.values()))

    def _new(self, owner: Any, column: int, among: Set[Any] | None) -> Set[Any] | None:
        """What of this has not been asked of it before. None stands for everything."""
        if self._asked.get((owner, -1), ()) is None:
            return set()
        if among is None:
            self._asked[owner, -1] = None
            return None
        asked = self._asked.setdefault((owner, column), set())
        assert asked is not None
        new = among - asked
        asked |= new
        return new

    def _derive(self, node: Node, column: int, among: Set[Any] | None) -> None:
        rows, new = self._rows[node], self._new(node, column, among)
        if new is not None and not new:
            return
        for source in self.program.sources.get(node, ()):
            read = self.read.setdefault(source, set())
            read.update(self.archive.rows(source, column, self._new(source, column, new)))
            rows |= read
        self._open.add(node)
        for rule in self.program.rules.get(node, ()):
            rows.update(self._fire(rule, rule.head.arguments[column], new))
        self._open.remove(node)

    def _fire(self, rule: Horn, asked: Any, among: Set[Any] | None) -> list[Row]:
        if among is not None and not is_variable(asked) and asked not in among:
            return []
        first, head = rule.body[0], rule.head.arguments
        names = {*first.variables}
        if len(rule.body) == 1 and len(names) == len(first.arguments) and names >= {*head}:
            rows = self.ask(first.relation, first.arguments.index(asked), among)
            return [*map(picker([*map(first.arguments.index, head)]), rows)]
        domains: Domains = {asked: among} if among is not None and is_variable(asked) else {}
        stored = [atom for atom in rule.body if not atom.is_computed]
        tests = [atom for atom in rule.body if atom.is_computed]
        sieves = {
            atom.arguments[0]: _sieve(atom.relation.function)
            for atom in tests
            if len(atom.arguments) == 1 and not atom.relation.gives
        }
        for atom in (a for a in stored if a.arguments[-1] in sieves) if not domains else ():
            if (values := self.values([atom.relation])) is not None:
                domains[atom.arguments[-1]] = sieves[atom.arguments[-1]](values)
        reduced = dict(zip(stored, self.reduce(stored, domains, sieves), strict=True))
        found = Bindings()
        while found.rows and (reduced or tests):
            if ready := [atom for atom in tests if atom.needs().issubset(found.terms)]:
                tests.remove(ready[0])
                found.compute(ready[0])
            else:
                atom = max(reduced, key=lambda a: len({*a.variables}.intersection(found.terms)))
                found.join(atom, index_of(reduced.pop(atom), found.known(atom)))
        return found.project(rule.head.arguments) if found.rows else []

    def values(self, nodes: Sequence[Node]) -> set[Any] | None:
        """All that the last column holds, if that is known without deriving anything."""
        found: set[Any] = set()
        for node in nodes:
            lists = [*map(self.archive.values, self.program.sources.get(node, ()))]
            if None in lists or self.program.rules.get(node):
                return None
            found.update(*filter(None, lists), (r[-1] for r in self.program.facts.get(node, ())))
        return found


def _sieve(test: Callable[[Any], Any]) -> Callable[[Set[Any]], Set[Any]]:
    return lambda things: set(filter(test, things))
