"""Degrees in an ontology's rules. A class or property that a degree can reach has a *graded* twin,
with one more column, and each rule that reads one has a twin that combines its premises' degrees.

What holds outright holds to the degree 1. Only that can be equal to another, or contradictory.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator
from functools import partial, reduce

from kosumi.base.containers import by_first, reachable
from kosumi.ontology.owl.degrees import Degrees
from kosumi.ontology.owl.rules.horn import Computed, Goal, Horn
from kosumi.ontology.owl.rules.specialise import CONTRADICTION, Key, Origin, Specialised
from kosumi.ontology.owl.terms import THING
from kosumi.ontology.owl.values import DEGREE, Value

GRADED = "graded"
T_NORMS: dict[str, Callable[[float, float], float]] = {
    "min": min,
    "prod": lambda a, b: a * b,
    "bdif": lambda a, b: max(a + b - 1, 0.0),
}
FULLY = Computed(">=", lambda degree: degree.value >= 1)


def graded(key: Key) -> Key:
    return (*key, GRADED)


def is_graded(key: Key) -> bool:
    return key[-1] == GRADED


def add_degrees(crisp: Specialised, also: Iterable[Key] = ()) -> None:
    """Adds the graded twins, with their rules and facts. The keys `also` need one anyway."""
    degrees, also = crisp.entities.degrees, [*also]
    if not degrees and not also:
        return
    whole = crisp.with_weighted_axioms() if degrees.weights else crisp
    outright = {(rule.head, frozenset(rule.body)) for rule in crisp.rules}
    weights = {
        rule: 1.0 if (rule.head, frozenset(rule.body)) in outright else _weight(whole, rule.origin)
        for rule in whole.rules
        if _can_be_graded(rule.head.relation)
        # Classification takes "a and a" for a, as of the t-norms only `min` does.
        if degrees.t_norm == "min" or not whole.is_inferred(rule)
    }
    for key, rows in [*whole.facts.items()]:
        for row, origin in rows.items() if _can_be_graded(key) else ():
            if row not in crisp.facts.get(key, ()) and (weight := _weight(whole, origin)):
                crisp.facts.setdefault(graded(key), {})[*row, Value(DEGREE, weight)] = origin
                also.append(key)
    for rule, weight in weights.items():
        if weight < 1 or any(goal.relation in whole.fuzzy for goal in rule.body):
            also.append(rule.head.relation)
    feeds = by_first(
        (goal.relation, rule.head.relation) for rule in weights for goal in rule.stored
    )
    reached = dict.fromkeys(sorted(reachable(also, lambda key: feeds.get(key, ()))))
    crisp.rules += map(_bridge, reached)
    for rule, weight in weights.items():
        if rule.head.relation in reached and weight:
            crisp.rules += _twins(rule, weight, reached, whole)
    crisp.named |= {graded(key): None for key in reached if key in crisp.named}


def _can_be_graded(key: Key) -> bool:
    return key[0] in ("type", "triple") and key not in (CONTRADICTION, ("type", THING))


def _weight(whole: Specialised, origin: Origin) -> float:
    degrees = whole.entities.degrees
    weights = (degrees.weights.get(triple, 1.0) for triple in {*whole.triples_behind(origin)})
    return float(reduce(T_NORMS[degrees.t_norm], weights, 1.0))


def _bridge(key: Key) -> Horn:
    things = ("?x",) if key[0] == "type" else ("?x", "?y")
    return Horn(Goal(graded(key), (*things, Value(DEGREE, 1.0))), (Goal(key, things),), ())


def _twins(rule: Horn, weight: float, reached: Iterable[Key], whole: Specialised) -> Iterator[Horn]:
    """One, or none if the rule has no degree in it."""
    degrees, fresh = whole.entities.degrees, map("?degree{}".format, itertools.count())
    body: list[Goal] = []
    parts: list[object] = [Value(DEGREE, weight)] if weight < 1 else []
    for goal in rule.body:
        if goal.relation in whole.fuzzy:
            holds = partial(_membership, degrees, whole, whole.fuzzy[goal.relation])
            twin: Computed | Key = Computed(f"degree {goal.relation.name}", holds, DEGREE)
        elif goal.relation in reached:
            twin = graded(goal.relation)
        else:
            body.append(goal)
            continue
        parts.append(next(fresh))
        body.append(Goal(twin, (*goal.arguments, parts[-1])))
    both = Computed(degrees.t_norm, partial(_both, degrees.t_norm), DEGREE)
    while len(parts) > 1:
        body.append(Goal(both, (*parts[:2], result := next(fresh))))
        parts[:2] = [result]
    for degree in parts:
        head = Goal(graded(rule.head.relation), (*rule.head.arguments, degree))
        yield Horn(head, tuple(body), rule.origin)


def _membership(degrees: Degrees, whole: Specialised, datatype: str, value: Value) -> Value | None:
    is_inside = whole.entities.ranges.is_in_bounds(datatype, value)
    degree = degrees.membership(datatype, value) if is_inside else 0
    return Value(DEGREE, degree) if degree else None


def _both(t_norm: str, a: Value, b: Value) -> Value | None:
    degree = T_NORMS[t_norm](a.value, b.value)
    return Value(DEGREE, degree) if degree else None
