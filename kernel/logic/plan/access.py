"""How to read an atom of a large relation. One that is complete can have sorted indexes."""

from collections.abc import Callable, Container, Iterator, Mapping, Sequence, Set
from typing import NamedTuple

from kosumi.kernel.logic.check import rules
from kosumi.kernel.logic.check.functors import NUMERIC, TEMPORAL
from kosumi.kernel.logic.check.grounding import assignment
from kosumi.kernel.logic.check.rules import Atom, Condition, Relation, Test
from kosumi.kernel.logic.plan.risks import is_partial, is_partial_if_compared
from kosumi.kernel.logic.plan.statistics import Fanout
from kosumi.kernel.logic.syntax.tree import (
    FLOAT,
    SYMBOL,
    UNSIGNED,
    Call,
    Term,
    Variable,
    is_known,
    is_wildcard,
    names,
)

LEAST_ROWS = 2048  # A power of two, since a plan serves for all sizes between two such.
MOST_ADDENDS = 7
_WORTH_GROUPING, _WORTH_ORDERING = 3, 12  # Rows for each key.
ORDERED = (*NUMERIC, *TEMPORAL)
_ONE_WORD_EACH = {*ORDERED, SYMBOL} - {FLOAT}  # A NaN differs even from itself.
_FLIPPED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_Addends = list[tuple[int, Term]]  # Terms with their signs.


class Bound(NamedTuple):
    """A variable must compare so with the sum."""

    operator: str
    addends: _Addends


class Access(NamedTuple):
    """Each key's rows are in the order of the variable `by`, so that they can be cut to `bounds`,
    and intersected with the `partners`: atoms that would only be tested for it.

    With `distinct`, one row stands for all that agree on those columns. Rows are passed over in
    blocks where the variable of the `sieve` is outside its bound, as an interval's other end.
    A bound that may be an error is `late`: it cuts the rest only once a row has come to its test.
    An equality that gives all rows one value is listed there too, with no bound.
    """

    by: str | None = None
    bounds: Sequence[Bound] = ()
    partners: Sequence[Atom] = ()
    distinct: tuple[int, ...] = ()
    sieve: tuple[str, Bound] | None = None
    late: Mapping[Condition, Bound | None] = {}

    @property
    def sides(self) -> int:
        return len({bound.operator[0] for bound in (*self.bounds, *self.late.values()) if bound})


class Gathering(NamedTuple):
    """What an aggregate takes of each match: the `target` if any, by "+", "min" or "max"."""

    function: str
    target: Term | None


class AccessPlanner(NamedTuple):
    """For a place in a rule where the variables `known` have values."""

    known: Set[str]
    types: Mapping[str, str]
    fanout: Fanout
    may_sort: Callable[[Relation], bool]
    has_index: Callable[[Relation, tuple[int, ...]], bool] | None = None

    def choose(
        self, atom: Atom, later: Sequence[Condition], used: Set[str] | None
    ) -> Access | None:
        """None for a hash index or a scan. Only the variables `used` matter, or else every row."""
        relation, key = atom.relation, self.key(atom)
        if not self.may_sort(relation) or atom.round or {*key} >= {*range(relation.key_width)}:
            return None
        rows, distinct = self.fanout(relation, key), tuple[int, ...]()
        new = [names(term) - self.known for term in atom.arguments]
        if used is not None and any(map(used.__and__, new)):
            named = [name for some in new for name in some]  # One that is repeated is a test.
            kept = {name for name in named if name in used or named.count(name) > 1}
            columns = tuple(c for c, some in enumerate(new) if c in key or some & kept)
            if (alike := self.fanout(relation, columns)) >= _WORTH_GROUPING:
                rows, distinct = rows / alike, columns
                new = [some & kept for some in new]
        best = Access(distinct=distinct)
        if rows >= _WORTH_ORDERING and self.known and not atom.negated:
            filters, defined = self._filters(atom, later)
            others = [c for c in later if c not in filters]
            choices = [
                Access(
                    name,
                    self._all_bounds(name, filters, defined),
                    [c for c in filters if isinstance(c, Atom) and self._meets(name, c)],
                    distinct,
                    late=self._late_bounds(name, others),
                )
                for name in sorted(set[str]().union(*new))
            ]
            best = _best([best, *choices])
        # Grouping on several columns costs about as much as a hash index, which may be there.
        is_hashed = self.has_index and self.has_index(relation, key)
        least = _WORTH_ORDERING if is_hashed else _WORTH_GROUPING
        is_grouped = bool(key) and (len(key) == 1 or rows >= least)
        return best if best.by or distinct or is_grouped else None

    def between(self, atom: Atom, later: Sequence[Condition]) -> Access | None:
        """The best bounds on one column, for a relation that it may not sort."""
        tests = [c for c in later if isinstance(c, Test)]
        if not (self.known and tests) or {*self.key(atom)} >= {*range(atom.relation.key_width)}:
            return None
        filters, defined = self._filters(atom, tests)
        choices = [
            Access(name, bounds)
            for name in sorted(names(*atom.arguments) - self.known)
            if (bounds := self._all_bounds(name, filters, defined))
        ]
        return _best(choices) if choices else None

    def stretch(
        self, atom: Atom, later: Sequence[Condition], gathering: Gathering
    ) -> Access | None:
        """For an aggregate's last atom: any bounds on one column, if nothing else follows it.
        The last may be a `!=`.

        None too for an extreme that the first row shows.
        """
        new = [name for term in atom.arguments for name in names(term) - self.known]
        compared = set[str]().union(*map(rules.mentioned, later))
        if len(new) > len({*new}):
            return None
        by, bounds, but_one = None, [], None
        if later:
            if len(compared - self.known) != 1 or not compared & self.known:
                return None
            [by] = compared - self.known
            type_ = self.types[by]
            bounds = [bound for c in later if type_ in ORDERED and (bound := plain_bound(by, c))]
            if type_ in _ONE_WORD_EACH and (but_one := plain_bound(by, later[-1], ("!=",))):
                bounds.append(but_one)
            if by not in new or len(bounds) < len(later):
                return None
        if target := gathering.target:
            is_column = isinstance(target, Variable) and target.name in new
            is_first = gathering.function != "+" and names(target) == {by} and not but_one
            if not is_column or is_first:
                return None
        return Access(by, bounds)

    def is_costly(self, atom: Atom) -> bool:
        """Whether its key leaves so many rows that another way to read them may pay."""
        return (
            self._is_sortable(atom)
            and self.fanout(atom.relation, self.key(atom)) >= _WORTH_ORDERING
        )

    def has_groups(self, atom: Atom) -> bool:
        """Whether it can be sorted by its key, which is only a part of a row."""
        is_part = set() < {*self.key(atom)} < {*range(atom.relation.key_width)}
        return is_part and self._is_sortable(atom)

    def _is_sortable(self, atom: Atom) -> bool:
        return not (atom.negated or atom.round) and self.may_sort(atom.relation)

    def key(self, atom: Atom) -> tuple[int, ...]:
        return tuple(c for c, term in enumerate(atom.arguments) if is_known(term, self.known))

    def _filters(
        self, atom: Atom, later: Sequence[Condition]
    ) -> tuple[list[Condition], dict[str, Term]]:
        """The later conditions that only test the atom's rows, and what they define."""
        known, filters, defined = self.known | rules.mentioned(atom), list[Condition](), {}
        for c in later:
            is_safe = isinstance(c, Test) and not is_partial_if_compared(c)
            if isinstance(c, Test) and is_safe and (binding := assignment(c, known)):
                defined[binding[0].name] = binding[1]
                known |= {binding[0].name}
            elif (is_safe or isinstance(c, Atom)) and rules.mentioned(c) <= known:
                filters.append(c)
        return filters, defined

    def _late_bounds(self, name: str, others: Sequence[Condition]) -> dict[Condition, Bound | None]:
        steady, found = set(self.known), dict[Condition, Bound | None]()
        for c in others if self.types[name] in ORDERED else ():
            if isinstance(c, Test) and (binding := assignment(c, steady)):
                steady.add(binding[0].name)
                found[c] = None
            elif (bound := plain_bound(name, c)) and rules.mentioned(c) - {name} <= steady:
                found[c] = bound
        return found

    def _meets(self, name: str, atom: Atom) -> bool:
        key = self.key(atom)
        rest = [term for column, term in enumerate(atom.arguments) if column not in key]
        has_only_it = len(rest) == 1 and not is_wildcard(rest[0]) and names(*rest) == {name}
        return self._is_sortable(atom) and has_only_it and bool(rules.mentioned(atom) & self.known)

    def _all_bounds(
        self, name: str, filters: Sequence[Condition], defined: Mapping[str, Term]
    ) -> list[Bound]:
        tests = (c for c in filters if isinstance(c, Test))
        return [bound for test in tests for bound in self._bounds(name, test, defined)]

    def _bounds(self, name: str, test: Test, defined: Mapping[str, Term]) -> Iterator[Bound]:
        """The comparison solved for the variable, where it is a sum with that in it once."""
        type_ = self.types[name]
        if type_ not in ORDERED:
            return
        for operator in ("<=", ">=") if test.operator == "=" else {test.operator} & _FLIPPED.keys():
            less, more = (test.left, test.right)[:: 1 if "<" in operator else -1]
            while isinstance(less, Variable) and less.name in defined:
                less = defined[less.name]
            is_size = isinstance(less, Call) and less.name == "abs" and type_ != UNSIGNED
            for sign in (1, -1) if is_size else (1,):
                inner = less.arguments[0] if isinstance(less, Call) and is_size else less
                # Their sum is below zero.
                terms = self._addends(inner, sign, defined) + self._addends(more, -1, defined)
                own = [s for s, term in terms if isinstance(term, Variable) and term.name == name]
                others = [(s, term) for s, term in terms if self._can_go_first(term)]
                is_exact = len(others) == 1 and own == [-others[0][0]]
                is_solved = len(own) == 1 and 0 < len(others) == len(terms) - 1 <= MOST_ADDENDS
                if is_solved and (is_exact or type_ != UNSIGNED):
                    below = "<" + operator[1:]
                    addends = [(-s * own[0], term) for s, term in others]
                    yield Bound(below if own[0] > 0 else _FLIPPED[below], addends)

    def _addends(self, term: Term, sign: int, defined: Mapping[str, Term]) -> _Addends:
        if isinstance(term, Variable) and term.name in defined:
            return self._addends(defined[term.name], sign, {})
        if not isinstance(term, Call) or term.name not in ("+", "-") or self._can_go_first(term):
            return [(sign, term)]
        signs = [sign, *[-sign if term.name == "-" else sign] * (len(term.arguments) - 1)]
        parts = zip(term.arguments, signs, strict=True)
        return [addend for part, own in parts for addend in self._addends(part, own, defined)]

    def _can_go_first(self, term: Term) -> bool:
        """Whether the term has a value before the atom is read, at no risk of an error."""
        return names(term) <= self.known and not is_partial(term)


def plain_bound(name: str, c: Condition, operators: Container[str] = _FLIPPED) -> Bound | None:
    """If the condition compares the variable, as it stands, with a term that lacks it."""
    if not isinstance(c, Test) or c.operator not in operators:
        return None
    own, given, operator = c.left, c.right, c.operator
    if name in names(given):
        own, given, operator = given, own, _FLIPPED.get(operator, operator)
    is_plain = isinstance(own, Variable) and own.name == name and name not in names(given)
    return Bound(operator, [(1, given)]) if is_plain else None


def _best(choices: Sequence[Access]) -> Access:
    """If its column is bounded on one side only, another's plain bound is its sieve."""
    best = max(choices, key=_promise)
    if best.sides != 1 or best.partners:
        return best
    others = ((one.by, b) for one in choices if one.by and one is not best for b in one.bounds)
    sieves = (one for one in others if [sign for sign, _ in one[1].addends] == [1])
    return best._replace(sieve=next(sieves, None))


def _promise(access: Access) -> tuple[bool, int, bool]:
    return access.sides == 2, len(access.partners), bool(access.sides)
