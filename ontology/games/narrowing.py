"""An ontology's rules, split by the kinds of individual that they can meet in a store.

With domains and ranges, nearly every class depends on every property, and so on every move. But
the store lists all its games, so `Game(x) :- hasMove(x, _)` adds no stored game, and matters only
for those that the ontology itself names. A *node* is a relation for one kind in each column.
"""

import itertools
from collections.abc import Callable, Iterable
from functools import cache

from kosumi.base.containers import by_first, reachable
from kosumi.ontology.games.naming import OWN, VALUE
from kosumi.ontology.games.sources import SOURCES, StoredRelation
from kosumi.ontology.owl.rules.graded import is_graded
from kosumi.ontology.owl.rules.horn import Goal, Horn, is_variable
from kosumi.ontology.owl.rules.solver import HornSolver
from kosumi.ontology.owl.rules.specialise import CONTRADICTION, Key, Specialised
from kosumi.ontology.owl.values import Value

Kinds = tuple[str, ...]
Node = tuple[Key, Kinds]
_ALL_KINDS = {kind.name for source in SOURCES for kind in source.kinds}


class Narrowed:
    """The `sources`, `facts` and `rules` of each node.

    `open_keys` are relations that get rows from elsewhere too, of any kinds.
    """

    def __init__(
        self, specialised: Specialised, kind_of: Callable[[str], str], open_keys: Iterable[Key] = ()
    ) -> None:
        self.named_kinds: set[str] = set()  # Of the individuals that the ontology names.

        @cache
        def noted_kind(thing: str | Value) -> str:
            self.named_kinds.add(kind := VALUE if isinstance(thing, Value) else kind_of(thing))
            return kind

        self._kind_of = noted_kind
        self.sources: dict[Node, list[StoredRelation]] = by_first(
            ((source.key, tuple(kind.name for kind in source.kinds)), source)
            for source in SOURCES
            if source.key in specialised.named
        )
        stated = ((key, row) for key, rows in specialised.facts.items() for row in rows)
        self.facts = by_first(((key, tuple(map(self._kind_of, row))), row) for key, row in stated)
        self.rules: dict[Node, list[Horn]] = {}
        for key in open_keys:
            for kinds in itertools.product(_ALL_KINDS, repeat=1 + (key[0] != "type")):
                self.facts.setdefault((key, kinds + (VALUE,) * is_graded(key)), [])
        # Run on kinds in place of individuals, the rules derive the nodes.
        on_kinds = {rule: self._on_kinds(rule) for rule in specialised.rules}
        given = by_first([*self.sources, *self.facts])
        self._kinds = HornSolver(on_kinds.values(), given, specialised.limits, "kosumi")
        for rule, abstract in on_kinds.items():
            self._split(rule, abstract)
        self._cut_full_classes()
        self._drop_circular_rules()
        for checks in (self.rules.get(one, []) for one in self.nodes(CONTRADICTION)):
            checks[:] = [rule for rule in checks if not self._always_passes(rule)]

    def nodes(self, key: Key) -> list[Node]:
        return [(key, kinds) for kinds in self._kinds.ask(key)]

    def sources_behind(self, keys: Iterable[Key]) -> list[StoredRelation]:
        found = self.sources_under([node for key in keys for node in self.nodes(key)])
        return [source for source in SOURCES if source in found]

    def sources_under(self, nodes: Iterable[Node]) -> set[StoredRelation]:
        found = reachable(nodes, self._read_by)
        return {source for node in found for source in self.sources.get(node, ())}

    def _read_by(self, node: Node) -> list[Node]:
        return [goal.relation for rule in self.rules.get(node, ()) for goal in rule.stored]

    def _on_kinds(self, rule: Horn) -> Horn:
        """With each constant's kind in its place. What a built-in gives is a value."""
        matched = [term for goal in rule.stored for term in goal.arguments]
        kinds = {v: VALUE for v in rule.head.variables if v not in matched}
        for constant in itertools.filterfalse(is_variable, (*rule.head.arguments, *matched)):
            kinds[constant] = self._kind_of(constant)
        return Horn(rule.head.put(kinds), tuple(goal.put(kinds) for goal in rule.stored), kinds)

    def _split(self, rule: Horn, on_kinds: Horn) -> None:
        """Adds a rule between nodes for each choice of kinds with which this one can fire."""
        found = self._kinds.solve(on_kinds.body)
        for row in found.rows:
            kinds = dict(zip(found.terms, row, strict=True)) | on_kinds.origin
            head, *body = (
                a if a.is_computed else Goal((a.relation, a.put(kinds).arguments), a.arguments)
                for a in (rule.head, *rule.body)
            )
            self.rules.setdefault(head.relation, []).append(Horn(head, tuple(body)))

    def _cut_full_classes(self) -> None:
        """A class that has all of a stored kind is read from the store, and needs no rules."""
        wider = by_first(
            (rule.body[0].relation, rule.head.relation)
            for rule in itertools.chain(*self.rules.values())
            if rule.head.is_plain and [a.arguments for a in rule.body] == [rule.head.arguments]
        )
        full = [node for node in self.sources if node[0][0] == "type" and node[1] != (OWN,)]
        for node in full:
            self.rules.pop(node, None)
            for other in (other for other in wider.get(node, ()) if other not in self.sources):
                self.sources[other] = self.sources[node]
                full.append(other)

    def _drop_circular_rules(self) -> None:
        """A definition works both ways, but what only its parts derive adds nothing to them."""
        has_dropped = True
        while has_dropped:
            has_dropped = False
            for rules in self.rules.values():
                for rule in [rule for rule in rules if len(rule.body) == 1]:
                    if self._is_circular(rule.head, rule.body[0]):
                        rules.remove(rule)
                        has_dropped = True

    def _always_passes(self, check: Horn) -> bool:
        """Whether it only checks that stored columns have the datatype that they always have."""
        nodes, test = [check.body[0].relation], check.body[-1].relation
        rules = self.rules.get(nodes[0], ())
        nodes += [rule.body[0].relation for rule in rules]  # Its subproperties.
        is_derived = any(len(r.body) > 1 or self.rules.get(r.body[0].relation) for r in rules)
        if len(check.body) != 2 or is_derived or not self.facts.keys().isdisjoint(nodes):
            return False
        outside = {f"outside {source.kinds[-1].datatype}" for source in self.sources_under(nodes)}
        return outside == {getattr(test, "name", "")}

    def _is_circular(self, head: Goal, premise: Goal) -> bool:
        node, arguments = premise.relation, premise.arguments
        if node in self.sources or node in self.facts or not premise.is_plain:
            return False
        return all(
            head.put(dict(zip(arguments, rule.head.arguments, strict=True))) in rule.body
            for rule in self.rules.get(node, ())
        )
