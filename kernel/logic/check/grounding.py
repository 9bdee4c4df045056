"""Grounding: which variables of a body get a value, and from which condition."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import replace

from kosumi.base.codes import Code
from kosumi.base.errors import Diagnostic, KosumiError, error
from kosumi.base.limits import check_time
from kosumi.kernel.logic.check import rules
from kosumi.kernel.logic.check.functors import INTEGERS, TEMPORAL
from kosumi.kernel.logic.check.rules import Aggregate, Atom, Condition, Range, Rule, Test
from kosumi.kernel.logic.syntax.tree import (
    FLOAT,
    Call,
    Term,
    Variable,
    is_wildcard,
    names,
    variables,
)

_WHOLE = (*INTEGERS, *TEMPORAL)


def assignment(test: Test, known: Set[str]) -> tuple[Variable, Term] | None:
    """The variable that the test binds and its value, if it binds one."""
    if test.operator in ("=", rules.SAME):
        for target, source in ((test.left, test.right), (test.right, test.left)):
            if isinstance(target, Variable) and target.name not in known and names(source) <= known:
                return None if _has_wildcards(source) else (target, source)
    return None


def solution(test: Test, known: Set[str]) -> tuple[Variable, Term] | None:
    """As `assignment`, for a variable inside a sum of integers or times, which is exact.

    It grounds nothing, as in Soufflé, but lets a plan look up `t` where it knows `t + 1`.
    """
    if test.operator not in ("=", rules.SAME):
        return None
    side, value = (test.right, test.left) if names(test.left) <= known else (test.left, test.right)
    if not isinstance(side, Call) or names(value) - known:
        return None
    while isinstance(side, Call) and side.name in ("+", "-") and side.type in _WHOLE:
        given = [term for term in side.arguments if names(term) <= known]
        if len(given) != len(side.arguments) - 1:
            return None
        if side.name == "-" and given[0] is side.arguments[0]:
            value = replace(side, arguments=(*given, value))
        else:
            value = replace(side, name="+" if side.name == "-" else "-", arguments=(value, *given))
        side = next(term for term in side.arguments if names(term) - known)
    return (side, value) if isinstance(side, Variable) else None


def unpacking(test: Test, known: Set[str]) -> bool:
    """Whether the test takes apart a value that is known, by the constructor on its right."""
    is_pattern = rules.is_constructor(test.right) and Call not in map(type, test.right.arguments)
    return is_pattern and test.operator in ("=", rules.SAME) and names(test.left) <= known


def _has_wildcards(term: Term) -> bool:
    return rules.is_constructor(term) and any(map(is_wildcard, term.arguments))


def definitions(
    body: Sequence[Condition], fixed: Iterable[str] = ()
) -> dict[Test, tuple[str, Term]]:
    """The equalities that give variables their values, each after those that it needs."""
    positive = (c for c in body if isinstance(c, Atom) and not c.negated)
    known = rules.results(body).union(*(names(*a.arguments[a.relation.inputs :]) for a in positive))
    known.update(fixed)
    found: dict[Test, tuple[str, Term]] = {}
    pending = [c for c in body if isinstance(c, Test) and not rules.mentioned(c) <= known]
    while pending:
        check_time(pending[0].place)
        before = len(known)
        for test in pending:
            if binding := assignment(test, known):
                found[test] = binding[0].name, binding[1]
                known.add(binding[0].name)
            elif unpacking(test, known):
                known |= names(test.right)
        pending = [test for test in pending if test not in found] * (len(known) > before)
    return found


def with_checks_marked(
    body: Sequence[Condition], fixed: Iterable[str], types: Mapping[str, str]
) -> tuple[Condition, ...]:
    """An equality of floats `only_checks`, unless it defines a variable or joins two."""
    defining = definitions(body, fixed)

    def marked(c: Condition) -> Condition:
        if isinstance(c, Aggregate):
            return replace(c, body=with_checks_marked(c.body, c.inputs, types))
        if not isinstance(c, Test) or c.operator != "=" or rules.is_constructor(c.right):
            return c
        binds = c in defining or (rules.is_alias(c) and len(rules.mentioned(c)) == 2)
        return c if binds or rules.type_of(c.left, types) != FLOAT else replace(c, only_checks=True)

    return tuple(map(marked, body))


def grounded(body: Sequence[Condition], fixed: Iterable[str] = ()) -> set[str]:
    """The variables that get a value."""
    return _ground(body, fixed)[0]


def _ground(body: Sequence[Condition], fixed: Iterable[str]) -> tuple[set[str], list[Condition]]:
    """The variables that get a value, and the conditions that wait for others."""
    known, pending = set(fixed), list(body)
    while pending:
        check_time(pending[0].place)
        waiting = []
        for condition in pending:
            if is_ready(condition, known):
                known |= rules.mentioned(condition)
            else:
                waiting.append(condition)
        if len(waiting) == len(pending):
            break
        pending = waiting
    return known, pending


def check_grounded(rule: Rule, fixed: Iterable[str] = ()) -> None:
    """Raise unless every variable gets a value."""
    _check_scope(rule.body, frozenset(fixed), rule.head)


def _check_scope(body: Sequence[Condition], fixed: frozenset[str], results: Sequence[Term]) -> None:
    known, waiting = _ground(body, fixed)
    needed: list[Term] = []
    for c in waiting:
        if isinstance(c, Aggregate):
            needed += [Variable(name, c.place) for name in sorted(c.inputs)]
        elif isinstance(c, Test):
            needed += [c.right, c.left]
        elif isinstance(c, Atom) and c.relation.compute:
            needed += c.arguments[: c.relation.inputs]
            if blank := next(filter(is_wildcard, c.arguments[: c.relation.inputs]), None):
                cause = f"an input of '{c.relation.name}' needs a value, not '_'"
                raise error(Code.UNBOUND_VARIABLE, blank.place, cause)
            needed += c.arguments if c.negated else ()
        else:
            needed += c.arguments
    unbound = [variable for variable in variables(*needed, *results) if variable.name not in known]
    if unbound:
        written = [variable for variable in unbound if not variable.name.startswith("$")]
        if not written:
            cause = "a record or a branch with a '_' can only take apart a value that is known"
            raise error(Code.UNBOUND_VARIABLE, unbound[0].place, cause)
        places = {rules.written_name(v.name): v.place for v in reversed(written)}
        hint = "use it in a positive atom, or set it with '='; a symbol needs double quotes"
        if "missing" in places:
            hint = "test for a missing value with missing(x), and write one in a column with a '?'"
        causes = {f"the variable '{name}' never gets a value": at for name, at in places.items()}
        code = Code.UNBOUND_VARIABLE
        raise KosumiError(*(Diagnostic(code, at, cause, hint) for cause, at in causes.items()))
    for c in body:
        if isinstance(c, Aggregate):
            _check_scope(c.body, c.inputs, [c.target] if c.target else [])


def is_ready(condition: Condition, known: set[str]) -> bool:
    match condition:
        case Atom():
            if not (condition.negated or condition.relation.inputs):
                return True
            inputs = condition.arguments[: condition.relation.inputs]
            needed = names(*(condition.arguments if condition.negated else inputs))
            return needed <= known and not any(map(is_wildcard, inputs))
        case Test():
            if rules.mentioned(condition) <= known:
                return True
            return unpacking(condition, known) or assignment(condition, known) is not None
        case Aggregate():
            return condition.inputs <= known
        case Range():
            return names(*condition.arguments) <= known
