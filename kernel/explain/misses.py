"""Finding the condition to blame for a body that does not hold.

The body is read as a person would: from the question outwards, and else as written. A condition
that first gives a variable its values is never blamed for lacking one that came from elsewhere,
so a firm with no fit workshop is not said to lack another firm's.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from kosumi.base.errors import KosumiError
from kosumi.kernel.explain.queries import BodyMatch, Queries
from kosumi.kernel.logic.check.grounding import is_ready
from kosumi.kernel.logic.check.printing import is_plumbing
from kosumi.kernel.logic.check.rules import (
    Atom,
    Condition,
    Range,
    Rule,
    Test,
    atoms,
    column_of,
    joined,
    mentioned,
)
from kosumi.kernel.logic.plan.risks import is_partial
from kosumi.kernel.logic.syntax.tree import Value, names

_PATIENCE = 5  # Without a condition, the rest of a body may be a huge product.
_MOST_SUSPECTS = 6


class Miss(NamedTuple):
    """With `solution` for the conditions `met`, `condition` fails, or raises `problem`.

    There is no condition if all are met.
    """

    condition: Condition | None
    met: tuple[Condition, ...]
    solution: BodyMatch
    problem: str = ""


def nearest_miss(
    queries: Queries, rule: Rule, body: Sequence[Condition], given: Mapping[str, Value]
) -> Miss:
    ordered = _reading_order(queries, body, set(given))
    best = BodyMatch(dict(given), {})
    for i, condition in enumerate(ordered):
        # Going on from the match at hand spares a search, so a long body takes time in step.
        known = {name: best.values[name] for name in mentioned(condition) if name in best.values}
        with suppress(KosumiError):
            if step := next(queries.solve(rule, (condition,), known), None):
                best.values.update(step.values)
                best.rows.update(step.rows)
                continue
        try:
            found = next(queries.solve(rule, ordered[: i + 1], given), None)
        except KosumiError as problem:  # Only the values asked about bring it on.
            return Miss(condition, ordered[:i], best, problem.first.cause)
        if found is None:
            nearer = _lone_miss(queries, rule, ordered, i + 1, given)
            return nearer or Miss(condition, ordered[:i], best)
        best = found
    placed = set(ordered)
    left = next((c for c in body if c not in placed), None)  # It waits for a caller's value.
    return Miss(left, ordered, best, "this needs a value" if left else "")


def _lone_miss(
    queries: Queries,
    rule: Rule,
    ordered: tuple[Condition, ...],
    failed_at: int,
    given: Mapping[str, Value],
) -> Miss | None:
    """A condition, among the first that cannot all hold, without which all the others do."""
    if any(queries.is_lazy(atom.relation) for atom in atoms(ordered)):
        return None
    last_use = {name: i for i, c in enumerate(ordered) for name in mentioned(c)}
    known, suspects = set(given), []
    for i, c in enumerate(ordered[:failed_at]):
        if not is_plumbing(c) and all(last_use[name] == i for name in mentioned(c) - known):
            suspects.append(c)
        known |= mentioned(c)
    for suspect in suspects[: -_MOST_SUSPECTS - 1 : -1]:
        others = tuple(c for c in ordered if c is not suspect)
        with suppress(KosumiError):
            for found in queries.solve(rule, others, given, patience=_PATIENCE):
                return Miss(suspect, others, found)
    return None


def _reading_order(
    queries: Queries, body: Sequence[Condition], known: set[str]
) -> tuple[Condition, ...]:
    """Any condition that cannot get its inputs is left out."""
    variables = {c: mentioned(c) for c in body}
    users: dict[str, list[Atom]] = {}
    for atom in (stored := dict.fromkeys(joined(body))):
        for name in variables[atom]:
            users.setdefault(name, []).append(atom)
    asked = known.union(*(own for c, own in variables.items() if _is_tie(c)))
    ranges = {c.result.name for c in body if isinstance(c, Range)}
    # A value that is known is looked for in a range, and not compared with each of its values.
    early = {
        c
        for c in body
        if _is_tie(c) or (isinstance(c, Test) and c.operator == "=" and variables[c] & ranges)
    }
    pending = dict.fromkeys(sorted(body, key=lambda c: c not in early))

    def is_next(c: Condition) -> bool:
        is_related = c not in stored or not variables[c] or not known.isdisjoint(variables[c])
        return is_related and is_ready(c, known)

    def claim(atom: Atom, name: str) -> tuple[int, bool]:
        """An atom in which a value stands only once says whose that value is."""
        column = column_of(name, atom)
        return queries.rows_if_unique(atom.relation, column), not asked.isdisjoint(variables[atom])

    ordered = []
    while c := next(filter(is_next, pending), None) or next(
        filter(stored.__contains__, pending), None
    ):
        if isinstance(c, Atom) and c in stored:
            for name in sorted(variables[c] - known):
                rivals = [other for other in users[name] if other is not c and is_next(other)]
                if (first := max([c, *rivals], key=lambda atom: claim(atom, name))) is not c:
                    c = first
                    break
        ordered.append(c)
        known |= variables[c]
        del pending[c]
    return tuple(ordered)


def _is_tie(c: Condition) -> bool:
    """Whether it passes a value of the question on, and cannot stop the run."""
    if not (isinstance(c, Test) and is_plumbing(c)) or is_partial(c.right):
        return False
    return any(name[0] == "@" for name in names(c.left))
