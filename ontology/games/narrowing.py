"""An ontology's rules, split by the kinds of individual that they can meet in a store.

With domains and ranges, nearly every class depends on every property, and so on every move. But
the store lists all its games, so `Game(x) :- hasMove(x, _)` adds no stored game, and matters only
for those that the ontology itself names. A *node* is a relation for one kind in each column.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache

from kosumi.ontology.games.naming import OWN, VALUE
from kosumi.ontology.games.sources import SOURCES, StoredRelation
from kosumi.ontology.owl.rules.horn import Goal, Horn, Row, is_variable
from kosumi.ontology.owl.rules.specialise import CONTRADICTION, Key, Specialised
from kosumi.ontology.owl.values import Value

Kinds = tuple[str, ...]
Node = tuple[Key, Kinds]
_ALL_KINDS = {kind.name for source in SOURCES for kind in source.kinds}


class Narrowed:
    """`open_keys` are relations that get rows from elsewhere too, of any kinds."""

    def __init__(
        self, specialised: Specialised, kind_of: Callable[[str], str], open_keys: Iterable[Key] = ()
    ) -> None:
        self._kind_of = cache(lambda thing: VALUE if isinstance(thing, Value) else kind_of(thing))
        self.sources: dict[Node, list[StoredRelation]] = {}
        self.facts: dict[Node, list[Row]] = {}
        self.rules: dict[Node, list[Horn]] = {}
        for source in (source for source in SOURCES if source.key in specialised.named):
            node = source.key, tuple(kind.name for kind in source.kinds)
            self.sources.setdefault(node, []).append(source)
        for key, rows in specialised.facts.items():
            for row in rows:
                self.facts.setdefault((key, (*map(self._kind_of, row),)), []).append(row)
        for key in open_keys:
            for kinds in itertools.product(_ALL_KINDS, repeat=1 + (key[0] != "type")):
                self.facts.setdefault((key, kinds), [])
        self._kinds: dict[Key, list[Kinds]] = {}
        self._split(specialised.rules)
        self._cut_full_classes()
        self._drop_circular_rules()
        for checks in (self.rules.get(one, []) for one in self.nodes(CONTRADICTION)):
            checks[:] = [rule for rule in checks if not self._always_passes(rule)]

    def nodes(self, key: Key) -> list[Node]:
        return [(key, kinds) for kinds in self._kinds.get(key, ())]

    def sources_behind(self, keys: Iterable[Key]) -> list[StoredRelation]:
        found = self.sources_under([node for key in keys for node in self.nodes(key)])
        return [source for source in SOURCES if source in found]

    def sources_under(self, nodes: Iterable[Node]) -> set[StoredRelation]:
        pending = list(nodes)
        seen = set(pending)
        for node in pending:
            read = {goal.relation for rule in self.rules.get(node, ()) for goal in rule.body}
            pending += read - seen
            seen |= read
        return {source for node in seen for source in self.sources.get(node, ())}

    def _split(self, rules: Sequence[Horn]) -> None:
        readers: dict[Key, list[tuple[Horn, Goal]]] = {}
        for rule in rules:
            for goal in (goal for goal in rule.body if not goal.is_computed):
                readers.setdefault(goal.relation, []).append((rule, goal))
        pending, made = [*{**self.sources, **self.facts}], set()
        seen = set(pending)
        for key, kinds in pending:
            self._kinds.setdefault(key, []).append(kinds)
            for rule, goal in readers.get(key, ()):
                others = [a for a in rule.body if a is not goal and not a.is_computed]
                for found in self._ways(others, self._matched(goal, kinds, {})):
                    head, *body = (self._at(a, found) for a in (rule.head, *rule.body))
                    if (head, *body) not in made:
                        made.add((head, *body))
                        self.rules.setdefault(node := head.relation, []).append(
                            Horn(head, (*body,))
                        )
                        pending += {node} - seen
                        seen.add(node)

    def _ways(self, goals: list[Goal], known: dict[str, str] | None) -> Iterator[dict[str, str]]:
        ways = [] if known is None else [known]
        for goal in goals:
            tries = (
                self._matched(goal, k, way)
                for way in ways
                for k in self._kinds.get(goal.relation, ())
            )
            ways = [way for way in tries if way is not None]
        return iter(ways)

    def _matched(self, goal: Goal, kinds: Kinds, known: dict[str, str]) -> dict[str, str] | None:
        known = dict(known)
        for argument, kind in zip(goal.arguments, kinds, strict=True):
            if kind != (
                known.setdefault(argument, kind)
                if is_variable(argument)
                else self._kind_of(argument)
            ):
                return None
        return known

    def _at(self, goal: Goal, known: dict[str, str]) -> Goal:
        if goal.is_computed:
            return goal
        kinds = [
            known.get(a, VALUE) if is_variable(a) else self._kind_of(a) for a in goal.arguments
        ]
        return Goal((goal.relation, tuple(kinds)), goal.arguments)

    def _cut_full_classes(self) -> None:
        """A class that has all of a stored kind is read from the store, and needs no rules."""
        wider: dict[Node, list[Node]] = {}
        for node, rules in self.rules.items():
            for rule in rules:
                if len(rule.body) == 1 and rule.body[0].arguments == rule.head.arguments == (
                    *rule.head.variables[:1],
                ):
                    wider.setdefault(rule.body[0].relation, []).append(node)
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
