"""The rules of `rulesets/owl/`, with one ontology's schema filled in.

`type(x, d) :- type(x, c), step(c, d)` becomes a rule for each step, such as `Animal(x) :- Dog(x)`.
A relation is then a *key*: the general relation's name, and the values of its schema columns.
An individual is a term, and a literal a `Value`.
"""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from kosumi.base.containers import by_first, reachable
from kosumi.base.errors import Place
from kosumi.base.limits import Limits
from kosumi.ontology.owl import terms
from kosumi.ontology.owl.axioms import Writer
from kosumi.ontology.owl.entities import Entities
from kosumi.ontology.owl.rules.horn import Computed, Goal, Horn, Row, is_variable, upstream
from kosumi.ontology.owl.rules.ruleset import range_facts, ruleset
from kosumi.ontology.owl.rules.solver import HornSolver
from kosumi.ontology.owl.rules.swrl import swrl_rules
from kosumi.ontology.owl.terms import NOTHING, THING, Triple, is_blank, is_literal
from kosumi.ontology.owl.values import Value

Key = tuple[str, ...]
Steps = Mapping[tuple[str, str], list[Triple]]
SAME: Key = ("same",)
EQUATED: Key = ("equated",)
CONTRADICTION: Key = ("type", NOTHING)
# Other relations are unfolded where they are used.
_KEPT = ("type", "triple", "same", "equated", "apart", "among")
_BY_EQUALITY = "What holds of an individual holds of any that is the same."
_STANDARD = (THING, NOTHING, "owl:differentFrom")
# Each instance of a general rule behind a rule or a fact: its schema goals and their values.
Origin = tuple[tuple[Sequence[Goal], dict[str, object]], ...]


def key_term(key: Key) -> str:
    """The class or property that a key stands for."""
    return terms.SAME_AS if key in (SAME, EQUATED) else key[1]


class Specialised:
    """`named` are the keys that have a name of their own, and the rest are expressions. `fuzzy` has
    the datatype behind each test for a fuzzy one.

    `inferred` are subsumptions that classification found, each with the triples behind it. Axioms
    that hold only to a degree are left out, unless it is `weighted`.
    """

    def __init__(
        self,
        entities: Entities,
        limits: Limits,
        inferred: Steps | None = None,
        weighted: bool = False,
    ) -> None:
        graph = self._graph = entities.graph
        self.entities, self.axioms, self.limits = entities, entities.axioms, limits
        self._inferred = inferred or {}
        self._whole = self  # The one whose schema has every origin.
        self.fuzzy: dict[Computed, str] = {}
        swrl, self.warnings = swrl_rules(graph, self.axioms)
        rules, self._things = ruleset()
        of_schema = [rule for rule in rules if not self._things[rule.head.relation]]
        notes = {node for node, _ in graph.pairs("owl:annotatedSource")}  # Of axioms, not things.
        weights = {} if weighted else entities.degrees.weights
        stated = [t for t in graph.by_value if t[0] not in notes and t not in weights]
        facts: Any = range_facts(entities) | {"stated": stated, "step": [*self._inferred]}
        self.schema = HornSolver(of_schema, facts, limits, graph.files[0])
        self.named: dict[Key, None] = dict.fromkeys(
            [("type", c) for c in (*entities.classes, THING, NOTHING)]
            + [("triple", p) for p in entities.properties]
        )
        self.facts: dict[Key, dict[Row, Origin]] = {}
        self._merge_expressions()
        self._rules: dict[Key, list[Horn]] = {}
        open_rules = []
        for rule in (*rules, *swrl):
            if self._is_open(rule):
                open_rules.append(rule)
            elif rule not in of_schema:
                self._add_instances(rule)
        self.rules = self._tidied()
        if EQUATED in self.facts or any(rule.head.relation == EQUATED for rule in self.rules):
            self.named[SAME] = None
            for rule in open_rules:
                self._add_for_every_key(rule)
            self.rules = self._tidied()

    def with_weighted_axioms(self) -> "Specialised":
        self._whole = Specialised(self.entities, self.limits, self._inferred, weighted=True)
        return self._whole

    def source(self, rule: Horn) -> tuple[Place, str]:
        """Where a proof shows the rule to stand, and its sentence: the axioms behind it.

        A rule that only says what an expression means stands at the first axiom that has that.
        """
        triples = self.triples_behind(rule.origin)
        used = dict.fromkeys(term for _, values in rule.origin for term in values.values())
        merged = [self._definitions[term] for term in used if term in self._definitions]
        axioms = self.axioms.behind(triples + merged)
        if not axioms and not triples:
            is_by_equality = any(goal.relation == EQUATED for goal in rule.body)
            return Place(self._graph.files[0]), _BY_EQUALITY if is_by_equality else ""
        first = axioms[0] if axioms else self.axioms.of(triples[0])
        return replace(first.place, line_text=first.text), "; ".join(a.text for a in axioms)

    def place(self, origin: Origin) -> Place:
        """Of a fact. Quicker than `source`, for the many that are simply stated."""
        [(goals, values)] = origin
        is_stated = goals[0].relation == "stated"
        triple: Any = (
            goals[0].put(values).arguments if is_stated else self.triples_behind(origin)[0]
        )
        return self._graph.place(self._graph.by_value[triple])

    def triples_behind(self, origin: Origin) -> list[Triple]:
        """A list's cell rests on the triple that has the whole list, which is found at once."""
        self.schema.spend(0)
        found: list[Triple] = []
        for goals, values in origin:
            for name, row in self._whole.schema.support(goals, values, "cell"):
                if name == "cell":
                    found.append((row[0], row[1], self._lists[row[2]]))
                found += (
                    [row]
                    if name == "stated"
                    else self._inferred.get(row, ())
                    if name == "step"
                    else ()
                )
        return found

    @cached_property
    def _lists(self) -> dict[str, str]:
        """The first cell of the list that each cell is in."""
        graph = self._graph
        starts = {s for s, _ in graph.pairs("rdf:first")} & {
            o for _, p, o in graph.triples if p != "rdf:rest"
        }
        return {
            c: s
            for s in sorted(starts)
            for c in reachable([s], lambda c: graph.objects(c, "rdf:rest"))
        }

    def is_inferred(self, rule: Horn) -> bool:
        """Whether it is a step that classification found."""
        steps = (
            g.put(values) for goals, values in rule.origin for g in goals if g.relation == "step"
        )
        return any(step.arguments in self._inferred for step in steps)

    def is_data(self, key: Key) -> bool:
        return key[0] == "triple" and bool(self.entities.datatype(key[1]))

    def _merge_expressions(self) -> None:
        """Expressions written alike are one, and one that defines a class is that class."""
        graph, exact = self._graph, Writer(self._graph, str)
        makers = ("onProperty", "inverseOf", "intersectionOf", "unionOf", "oneOf", "complementOf")
        nodes = [s for how in makers for s, _ in graph.pairs(f"owl:{how}") if is_blank(s)]
        firsts = {exact.text(node): node for node in reversed(nodes)}
        defined: dict[str, tuple[str, Triple]] = {}
        for s, o in graph.pairs("owl:equivalentClass"):
            for name, node in ((s, o), (o, s)):
                if name in self.entities.classes and is_blank(node):
                    defined.setdefault(exact.text(node), (name, (s, "owl:equivalentClass", o)))
        self._merged: dict[str, str] = {}
        self._definitions: dict[object, Triple] = {}
        for node in nodes:
            self._merged[node] = firsts[text := exact.text(node)]
            if text in defined:
                self._merged[node], self._definitions[node] = defined[text]

    def _is_about_things(self, goal: Goal) -> bool:
        return not goal.is_computed and bool(self._things[goal.relation])

    def _is_open(self, rule: Horn) -> bool:
        """Whether it is about every class or property, as the rules that replace equals are."""
        return EQUATED[0] in (goal.relation for goal in rule.body) and bool(
            self._open_variables(rule)
        )

    def _open_variables(self, rule: Horn) -> list[str]:
        fixed = {v for a in rule.body if not self._is_about_things(a) for v in a.variables}
        arguments = enumerate(rule.head.arguments)
        schema = [a for i, a in arguments if i not in self._things[rule.head.relation]]
        return [a for a in schema if is_variable(a) and a not in fixed]

    def _add_for_every_key(self, rule: Horn) -> None:
        [variable] = self._open_variables(rule)
        for key in {**self.named, **self.facts}:
            if key[0] == rule.head.relation:
                self._add_instance(rule, (), rule.body, {variable: key[1]})

    def _add_instances(self, rule: Horn) -> None:
        fixed = [a for a in rule.stored if not self._things[a.relation]]
        known = {v for goal in fixed for v in goal.variables}
        fixed += [a for a in rule.body if a.is_computed and a.variables and known >= {*a.variables}]
        rest = [goal for goal in rule.body if goal not in fixed]
        found = self.schema.solve(fixed)
        for goal in rest:  # A group is in no schema goal, but has facts or rules of its own.
            if goal.relation in ("apart", "among") and goal.arguments[1] not in found.terms:
                groups = [key[1:] for key in (*self.facts, *self._rules) if key[0] == goal.relation]
                found.add(Goal(None, goal.arguments[1:2]), groups)
        for row in found.rows:
            self._add_instance(rule, fixed, rest, dict(zip(found.terms, row, strict=True)))

    def _add_instance(
        self, rule: Horn, fixed: Sequence[Goal], rest: Sequence[Goal], values: dict[str, object]
    ) -> None:
        if not (head := self._keyed(rule.head.put(values))):
            return
        body = [self._keyed(goal.put(values)) for goal in rest]
        origin = ((fixed, values),)
        if not body:
            self.facts.setdefault(head.relation, {}).setdefault(head.arguments, origin)
        elif head not in body and all(body):
            goals = tuple(filter(None, body))
            self._rules.setdefault(head.relation, []).append(Horn(head, goals, origin))

    def _keyed(self, goal: Goal) -> Goal | None:
        """None if it is about the vocabulary itself, or takes a data range for a class."""
        if goal.is_computed:
            return goal._replace(arguments=(*map(self._thing, goal.arguments),))
        name, things = goal.relation, self._things[goal.relation]
        schema = (a for i, a in enumerate(goal.arguments) if i not in things)
        key = (name, *(self._merged.get(term, term) for term in schema))
        if name in ("type", "triple") and key not in self.named:
            is_vocabulary = terms.is_standard(key[1]) and key[1] not in _STANDARD
            if is_vocabulary or is_literal(key[1]) or key[1] in self.entities.ranges.all:
                return None
        arguments = tuple([self._thing(goal.arguments[i]) for i in things])
        if name == "fits":
            text = self.axioms.writer.text(key[1])
            holds = partial(self._fits, key[1], goal.negated)
            test = Computed(f"{'outside' if goal.negated else 'in'} {text}", holds)
            if key[1] in self.entities.degrees.sets and not goal.negated:
                self.fuzzy[test] = key[1]
            return Goal(test, arguments)
        return Goal(CONTRADICTION if name == "contradiction" else key, arguments, goal.negated)

    def _fits(self, data_range: str, negated: bool, value: object) -> bool:
        return isinstance(value, Value) and self.entities.ranges.holds(data_range, value) != negated

    def _thing(self, term: str) -> str | Value:
        return self._graph.values[term] if is_literal(term) else term

    def _tidied(self) -> list[Horn]:
        """Unfolded, each once, and only those that can fire and that bear on a named relation."""
        distinct: dict[object, Horn] = {}
        for rule in itertools.chain(*(r for key, r in self._rules.items() if key[0] in _KEPT)):
            for flat in filter(None, map(self._sorted_out, self._unfolded(rule))):
                if flat.head not in flat.body:
                    distinct.setdefault((flat.head, frozenset(flat.body)), flat)
        lacking = {rule: {goal.relation for goal in rule.stored} for rule in distinct.values()}
        readers = by_first((key, rule) for rule, keys in lacking.items() for key in keys)
        rules = [rule for rule, keys in lacking.items() if not keys]
        filled = [*self.named, *self.facts, *(rule.head.relation for rule in rules)]
        for key in filled:
            for rule in readers.pop(key, ()):
                lacking[rule].remove(key)
                if not lacking[rule]:
                    rules.append(rule)
                    filled.append(rule.head.relation)
        useful = upstream(rules, [*self.named, SAME])
        return [rule for rule in rules if rule.head.relation in useful]

    def _unfolded(self, start: Horn) -> Iterator[Horn]:
        """With each goal of a helper relation replaced by the body of each of its rules."""
        pending: list[tuple[Horn, tuple[Key, ...]]] = [(start, ())]
        while pending:
            rule, path = pending.pop()
            self.schema.spend(1)
            goal = next((a for a in rule.stored if a.relation[0] not in (*_KEPT, "literal")), None)
            if goal is None:
                yield rule
            elif goal.relation not in path:
                for inner in reversed(self._rules.get(goal.relation, [])):
                    flatter = _substituted(rule, goal, inner, str(len(path) + 2))
                    pending.append((flatter, (*path, goal.relation)))

    def _sorted_out(self, rule: Horn) -> Horn | None:
        """With `literal` decided by the properties. None if it takes a value for an individual."""
        values = {a.arguments[1] for a in rule.stored if self.is_data(a.relation)}
        values |= {a.arguments[-1] for a in rule.body if a.is_computed and a.relation.gives}
        for goal in (rule.head, *rule.body):
            are_values = [a in values or isinstance(a, Value) for a in goal.arguments]
            if goal.is_computed:
                is_sound = all(are_values) or goal.relation.name == "!="
            elif goal.relation == ("literal",):
                is_sound = are_values[0] != goal.negated
            else:
                is_sound = not any(are_values[: -1 if self.is_data(goal.relation) else None])
            if not is_sound:
                return None
        return replace(rule, body=tuple(a for a in rule.body if a.relation != ("literal",)))


def _substituted(rule: Horn, goal: Goal, inner: Horn, suffix: str) -> Horn:
    """`rule` with the body of `inner` in place of `goal`. Its own variables get the suffix."""
    names = {v: v + suffix for part in inner.body for v in part.variables}
    names |= dict(zip(inner.head.arguments, goal.arguments, strict=True))
    at = rule.body.index(goal)
    body = (*rule.body[:at], *(part.put(names) for part in inner.body), *rule.body[at + 1 :])
    return Horn(rule.head, body, rule.origin + inner.origin)
