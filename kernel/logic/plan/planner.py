"""Choosing the order of a rule's conditions, greedily by how many rows each is expected to give."""

from collections.abc import Iterable, Sequence, Set

from kosumi.base.codes import Code
from kosumi.base.errors import Diagnostic, KosumiError, error
from kosumi.kernel.logic.check.rules import (
    SAME,
    Aggregate,
    Atom,
    Condition,
    Range,
    Rule,
    Test,
    joined,
    mentioned,
    written_name,
)
from kosumi.kernel.logic.plan.statistics import Fanout
from kosumi.kernel.logic.syntax.tree import (
    FLOAT,
    Call,
    Constant,
    Term,
    Variable,
    is_wildcard,
    names,
    variables,
)

_FILTER, _BINDING, _LOOKUP, _AGGREGATE, _LOOP, _MAY_STOP_THE_RUN, _WAITING_LOOP = range(7)
_ROWS_IN_A_RANGE = 30
_MOST_STARTS = 8


def plan(
    body: Sequence[Condition],
    bound: Iterable[str],
    fanout: Fanout | None,
    first: Atom | None = None,
) -> list[Condition]:
    """The conditions in the order to run them. Any that cannot get its inputs is left out.

    With no `fanout`, the order is the written one, but for conditions that wait for a value.
    """
    bound = set(bound)
    ordered = _greedy(body, bound, fanout, first)
    if first or not fanout or not _estimate(ordered, bound, fanout)[1]:
        return ordered
    # A product of unrelated atoms often comes of a bad start, so the others are tried.
    starts = sorted(joined(body), key=lambda atom: _rows(atom, bound, fanout))[:_MOST_STARTS]
    plans = [ordered, *(_greedy(body, bound, fanout, start) for start in starts)]
    return min(plans, key=lambda one: _estimate(one, bound, fanout)[0])


def _estimate(ordered: Sequence[Condition], bound: set[str], fanout: Fanout) -> tuple[float, bool]:
    """The rows that a plan visits, and whether it loops over an atom unrelated to those before."""
    known, rows, total, has_product = set(bound), 1.0, 0.0, False
    for condition in ordered:
        if joined([condition]) and isinstance(condition, Atom) and mentioned(condition) - known:
            each = _rows(condition, known, fanout)
            has_product |= rows > 1 and each > 1 and not mentioned(condition) & known
            rows *= each
        total += rows
        known |= mentioned(condition)
    return total, has_product


def _rows(atom: Atom, known: set[str], fanout: Fanout) -> float:
    arguments = enumerate(atom.arguments)
    columns = (i for i, term in arguments if not is_wildcard(term) and names(term) <= known)
    return fanout(atom.relation, tuple(columns))


def _greedy(
    body: Sequence[Condition], bound: set[str], fanout: Fanout | None, first: Atom | None
) -> list[Condition]:
    known = bound | (mentioned(first) if first else set())
    ordered: list[Condition] = [first] if first else []
    pending = {condition: mentioned(condition) for condition in body if condition is not first}
    partial = [condition for condition in pending if _may_stop_the_run(condition)]
    ready = {condition for condition in pending if is_ready(condition, known)}
    costs: dict[Condition, tuple[int, float]] = {}
    awaited: set[str] = set()
    while choices := [condition for condition in pending if condition in ready]:
        best = choices[0]
        if fanout:
            # A division waits for the atoms that may be guarding it, but not for one that it feeds.
            now = {name for c in partial if c in ready for name in pending[c] - known}
            costs, awaited = costs if now == awaited else {}, now
            costs |= {c: _cost(c, known, awaited, fanout) for c in choices if c not in costs}
            best = min(choices, key=costs.__getitem__)
        ordered.append(best)
        ready.remove(best)
        new = pending.pop(best) - known
        known |= new
        for condition in (c for c, own in pending.items() if not own.isdisjoint(new)):
            costs.pop(condition, None)
            if is_ready(condition, known):
                ready.add(condition)
    return ordered


def assignment(test: Test, known: Set[str]) -> tuple[Variable, Term] | None:
    """The variable that the test binds and its value, if it binds one."""
    if test.operator in ("=", SAME):
        for target, source in ((test.left, test.right), (test.right, test.left)):
            if isinstance(target, Variable) and target.name not in known and names(source) <= known:
                return target, source
    return None


def grounded(body: Sequence[Condition], fixed: Iterable[str] = ()) -> set[str]:
    """The variables that get a value."""
    return set(fixed).union(*map(mentioned, plan(body, fixed, None)))


def check_grounded(rule: Rule, fixed: Iterable[str] = ()) -> None:
    """Raise unless every variable gets a value."""
    _check_scope(rule.body, frozenset(fixed), rule.head)


def _check_scope(body: Sequence[Condition], fixed: frozenset[str], results: Sequence[Term]) -> None:
    ordered = plan(body, fixed, None)
    known = fixed.union(*map(mentioned, ordered))
    needed: list[Term] = []
    for c in (condition for condition in body if condition not in ordered):
        if isinstance(c, Aggregate):
            needed += [Variable(name, c.place) for name in sorted(c.inputs)]
        elif isinstance(c, Test):
            needed += [c.right, c.left]
        elif isinstance(c, Atom) and c.relation.compute:
            needed += c.arguments[: c.relation.inputs]
            if blank := next(filter(is_wildcard, c.arguments[: c.relation.inputs]), None):
                raise error(
                    Code.UNBOUND_VARIABLE,
                    blank.place,
                    f"an input of '{c.relation.name}' needs a value, not '_'",
                )
            needed += c.arguments if c.negated else ()
        else:
            needed += c.arguments
    unbound = [variable for variable in variables(*needed, *results) if variable.name not in known]
    if unbound:
        written = [variable for variable in unbound if not variable.name.startswith("$")]
        places = {written_name(v.name): v.place for v in reversed(written or unbound[:1])}
        hint = "use it in a positive atom, or set it with '='; a symbol needs double quotes"
        raise KosumiError(
            *(
                Diagnostic(
                    Code.UNBOUND_VARIABLE, place, f"the variable '{name}' never gets a value", hint
                )
                for name, place in places.items()
            )
        )
    for aggregate in (condition for condition in body if isinstance(condition, Aggregate)):
        _check_scope(
            aggregate.body, aggregate.inputs, [aggregate.target] if aggregate.target else []
        )


def is_ready(condition: Condition, known: set[str]) -> bool:
    match condition:
        case Atom():
            inputs = condition.arguments[: condition.relation.inputs]
            needed = names(*(condition.arguments if condition.negated else inputs))
            return needed <= known and not any(map(is_wildcard, inputs))
        case Test():
            return mentioned(condition) <= known or assignment(condition, known) is not None
        case Aggregate():
            return condition.inputs <= known
        case Range():
            return names(*condition.arguments) <= known


def _cost(
    condition: Condition, known: set[str], awaited: set[str], fanout: Fanout
) -> tuple[int, float]:
    new = mentioned(condition) - known
    if isinstance(condition, Atom):
        new &= names(*condition.arguments)
    if _may_stop_the_run(condition):
        return _MAY_STOP_THE_RUN, len(new)
    if isinstance(condition, Test):
        return (_BINDING if new else _FILTER), 0
    if isinstance(condition, Aggregate):
        return _AGGREGATE, 0
    if isinstance(condition, Range):
        return _LOOP, _ROWS_IN_A_RANGE if new else 1
    if condition.relation.compute:
        return _LOOP, 2
    if not new:
        return _LOOKUP, 0
    rows = _rows(condition, known, fanout)
    if rows <= 1:
        return _LOOKUP, rows
    return (_WAITING_LOOP if new & awaited else _LOOP), rows


def _may_stop_the_run(condition: Condition) -> bool:
    return isinstance(condition, Test) and any(map(is_partial, (condition.left, condition.right)))


def is_partial(term: Term) -> bool:
    """Whether some values of its variables make the term an error."""
    if not isinstance(term, Call):
        return False
    if term.name in ("/", "%") and term.type != FLOAT:
        divisor = term.arguments[1]
        if not isinstance(divisor, Constant) or divisor.value == 0:
            return True
    converts = term.name in ("to_number", "to_unsigned", "to_float")
    return converts or term.functor is not None or any(map(is_partial, term.arguments))
