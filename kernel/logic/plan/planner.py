"""Choosing the order of a rule's conditions, greedily by how many rows each is expected to give."""

from collections.abc import Iterable, Sequence, Set
from itertools import permutations

from kosumi.base.limits import check_time
from kosumi.kernel.logic.check import rules
from kosumi.kernel.logic.check.grounding import definitions, grounded, is_ready, solution
from kosumi.kernel.logic.check.rules import Aggregate, Atom, Condition, Range, Test
from kosumi.kernel.logic.plan.risks import is_partial_if_compared, is_pure, may_stop_the_run
from kosumi.kernel.logic.plan.statistics import Fanout
from kosumi.kernel.logic.syntax.tree import Constant, Variable, is_wildcard, names

_FILTER, _BINDING, _LOOKUP, _AGGREGATE, _LOOP, _MAY_STOP_THE_RUN, _WAITING_LOOP = range(7)
_ROWS_IN_A_RANGE = 30
_MOST_STARTS = _NEARLY_WHOLE = 8
_MANY_ROWS = 1e6
_Solutions = dict[str, list[Test]]  # For a variable, the equalities that give it its value.


def plan(
    body: Sequence[Condition],
    bound: Iterable[str],
    fanout: Fanout | None,
    first: Atom | None = None,
    wanted: Set[str] | None = None,
) -> list[Condition]:
    """The conditions in the order to run them. Any that cannot get its inputs is left out.

    With no `fanout`, the order is the written one, but for conditions that wait for a value.
    If only some variables are `wanted`, a search for the others may stop at its first match.
    """
    bound = set(bound)
    ordered = _greedy(body, bound, fanout, first)
    if first or not fanout:
        return ordered
    total, has_product = _estimate(ordered, bound, fanout)
    if not has_product and total < _MANY_ROWS:
        return ordered
    # Much work, or a product of unrelated atoms, often comes of a bad start, so others are tried.
    starts = sorted(rules.joined(body), key=lambda atom: _rows(atom, bound, fanout))[:_MOST_STARTS]
    plans = [ordered, *(_greedy(body, bound, fanout, start) for start in starts)]
    return min(plans, key=lambda one: _estimate(one, bound, fanout, wanted)[0])


def better_start(body: Sequence[Condition], new: Atom, fanout: Fanout) -> Atom | None:
    """An atom that leads to the `new` rows, and is better read once than sought from each of them.

    It has their values inside a record, say, or they are computed from its own.
    """
    joined, own = rules.joined(body), rules.mentioned(new)
    tests = [c for c in body if isinstance(c, Test) and not may_stop_the_run(c)]
    for atom in (atom for atom in joined if atom is not new and tests):
        whole = _rows(atom, set(), fanout)
        if whole > _NEARLY_WHOLE**2 and own & grounded([atom, *tests]) - rules.mentioned(atom):
            ordered = _greedy(body, set(), fanout, new)
            search, _ = _estimate(ordered[1 : ordered.index(atom) + 1], own, fanout)
            # How many rows a round will have is not known, but the author may have had an idea.
            if search > (whole**0.25 if atom is joined[0] else whole / _NEARLY_WHOLE) + len(body):
                return atom
    return None


def enough_matches(count: Aggregate, body: Sequence[Condition], wanted: Set[str]) -> int | None:
    """For a count that is only compared with numbers: the one past which it changes nothing."""
    own = rules.with_aliases([count.result.name], body)
    if count.name != "count" or own & wanted or not all(map(is_pure, count.body)):
        return None
    limits = [0]
    for c in body:
        if c is not count and own & rules.mentioned(c) and not rules.is_alias(c):
            sides = {type(side): side for side in rules.terms_of(c)}
            limit = sides.get(Constant)
            if not (isinstance(c, Test) and Variable in sides and isinstance(limit, Constant)):
                return None
            limits.append(limit.value)
    return min(max(limits) + 1, 2**63 - 1)


def work_of(ordered: Sequence[Condition], bound: Iterable[str], fanout: Fanout) -> float:
    """About how many rows these conditions visit."""
    return _estimate(ordered, set(bound), fanout)[0]


def _estimate(
    ordered: Sequence[Condition], bound: set[str], fanout: Fanout, wanted: Set[str] | None = None
) -> tuple[float, bool]:
    """The rows that a plan visits, and whether it loops over an atom unrelated to those before."""
    known, rows, total, has_product = set(bound), 1.0, 0.0, False
    joined = set(rules.joined(ordered))
    compared = [
        rules.mentioned(c) for c in ordered if isinstance(c, Test) and c.operator[0] in "<>"
    ]
    if len(compared) > 1:  # A bound may have a name, which gets its value only later.
        for name, term in reversed(definitions(ordered, bound).values()):
            compared = [some - {name} | names(term) if name in some else some for some in compared]
    for condition in ordered:
        if condition in joined and (new := rules.mentioned(condition) - known):
            each = _rows(condition, known, fanout)
            if any(sum(some - known == {name} for some in compared) > 1 for name in new):
                each **= 0.25  # It is likely to be between two bounds, which an index can find.
            if wanted is not None and wanted <= known and each > 2:
                each /= 2  # No more is counted on, since there may be no match.
            has_product |= rows > 1 and each > 1 and not rules.mentioned(condition) & known
            rows *= each
        elif isinstance(condition, Range) and condition.result.name not in known:
            rows *= _values_in(condition)
        total += rows
        known |= rules.mentioned(condition)
    return total, has_product


def _rows(atom: Atom, known: set[str], fanout: Fanout) -> float:
    arguments = enumerate(atom.arguments)
    columns = (i for i, term in arguments if not is_wildcard(term) and names(term) <= known)
    return fanout(atom.relation, tuple(columns))


def _values_in(range_: Range) -> float:
    given = [term.value for term in range_.arguments if isinstance(term, Constant)]
    if len(given) < len(range_.arguments) or not all(isinstance(one, int) for one in given):
        return _ROWS_IN_A_RANGE
    start, end, step, *_ = (*given, 1)
    return float(max(abs((end - start) / step), 1)) if step else 1


def _greedy(
    body: Sequence[Condition], bound: set[str], fanout: Fanout | None, first: Atom | None
) -> list[Condition]:
    known = bound | (rules.mentioned(first) if first else set())
    ordered: list[Condition] = [first] if first else []
    pending = {c: rules.mentioned(c) for c in body if c is not first}
    partial = [condition for condition in pending if may_stop_the_run(condition)]
    ready = {condition for condition in pending if is_ready(condition, known)}
    costs: dict[Condition, tuple[int, float]] = {}
    awaited: set[str] = set()
    solvable = _solvable(pending, pending, known) if fanout else {}
    while choices := [condition for condition in pending if condition in ready]:
        check_time((best := choices[0]).place)
        if fanout:
            # A division waits for the atoms that may be guarding it, but not for one that it feeds.
            now = {name for c in partial if c in ready for name in pending[c] - known}
            costs, awaited = costs if now == awaited else {}, now
            for c in (c for c in choices if c not in costs):
                solved = _solved_for(c, solvable)
                costs[c] = _cost(c, known.union(solved) if solved else known, awaited, fanout)
            best = min(choices, key=costs.__getitem__)
        # A variable is solved for only just before its atom or range, so nothing else sees a value
        # that this lacks.
        solving = (test for name in _solved_for(best, solvable) for test in solvable[name])
        taken = [*dict.fromkeys(solving), best]
        ordered += taken
        ready.remove(best)
        new = set[str]().union(*map(pending.pop, taken)) - known
        known |= new
        if fanout:
            found = _solvable((c for c in pending if pending[c] & new), pending, known)
            solvable = {n: tests for n, tests in (found | solvable).items() if n not in known}
            new |= found.keys()
        for condition in (c for c, own in pending.items() if not own.isdisjoint(new)):
            costs.pop(condition, None)
            if is_ready(condition, known):
                ready.add(condition)
    return ordered


def _solvable(some: Iterable[Condition], body: Iterable[Condition], known: set[str]) -> _Solutions:
    """The variables that `some` conditions can be solved for safely, and their other names."""
    solved = ((c, solution(c, known)) for c in some if isinstance(c, Test))
    found = {
        one[0].name: [test] for test, one in solved if one and not is_partial_if_compared(test)
    }
    for alias in (c for c in body if rules.is_alias(c)) if found else ():
        for one, other in permutations(sorted(rules.mentioned(alias) - known), 2):
            if one in found:
                found.setdefault(other, [*found[one], alias])
    return found


def _solved_for(condition: Condition, solvable: _Solutions) -> list[str]:
    """Those that make a key for the condition."""
    is_keyed = solvable and (isinstance(condition, Range) or rules.joined([condition]))
    return sorted(rules.mentioned(condition) & solvable.keys()) if is_keyed else []


def _cost(
    condition: Condition, known: set[str], awaited: set[str], fanout: Fanout
) -> tuple[int, float]:
    new = rules.mentioned(condition) - known
    if isinstance(condition, Atom):
        new &= names(*condition.arguments)
    if may_stop_the_run(condition):
        return _MAY_STOP_THE_RUN, len(new)
    if isinstance(condition, Test):
        return (_BINDING if new else _FILTER), 0
    if isinstance(condition, Aggregate):
        return _AGGREGATE, 0
    if isinstance(condition, Range):
        return _LOOP, _values_in(condition) if new else 1
    if condition.relation.compute:
        is_test = condition.relation.inputs == len(condition.arguments)
        return (_FILTER, 1) if is_test else (_LOOP, 2)
    if not new:
        return _LOOKUP, 0
    rows = _rows(condition, known, fanout)
    if rows <= 1:
        return _LOOKUP, rows
    return (_WAITING_LOOP if new & awaited else _LOOP), rows
