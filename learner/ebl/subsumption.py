"""Whether one rule concludes all that another does: θ-subsumption, with degrees and implied tests.

A condition is matched as a *frame*, which is all of it but its variables and constants, and a row
of those *leaves*. A search that runs out of patience answers no, which only leaves a rule or a
condition in place.
"""

from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from kosumi.kernel.inspect import rules as kernel
from kosumi.kernel.inspect.rules import Aggregate, Atom, Condition, Intervals, Range, Rule, Test
from kosumi.kernel.inspect.text import WILDCARD, Call, Constant, Term, Value, Variable, names
from kosumi.learner.drafting.terms import NOWHERE, constant, rewritten, variable

# A variable's name, or a constant's value and type.
_Leaf = str | tuple[Value, str]
_Substitution = dict[str, _Leaf]
_Offer = tuple[Condition, tuple[_Leaf, ...]]
_PATIENCE = 5000
_OWN = "own"  # The type of a leaf that no variable may stand for.
_IMPLIES = {"<": ("<=", "!="), ">": (">=", "!="), "=": ("<=", ">=", kernel.SAME)}


class Form(NamedTuple):
    frame: Hashable
    leaves: tuple[_Leaf, ...]


class RuleShape:
    """A rule prepared for matching."""

    def __init__(self, rule: Rule) -> None:
        self.rule = rule
        self.forms = {c: _form(c, rule) for c in rule.body}
        self.variables = {c: kernel.mentioned(c) for c in rule.body}
        self.needs = {self.forms[c].frame for c in rule.body if not isinstance(c, Test)}

    @cached_property
    def offers(self) -> dict[Hashable, list[_Offer]]:
        """By frame, each condition and each test that it implies."""
        offers: dict[Hashable, list[_Offer]] = {}
        for c, form in self.forms.items():
            is_comparison = isinstance(c, Test) and c.operator in kernel.MIRRORED
            for one in (_form(t, self.rule) for t in _implied(c)) if is_comparison else [form]:
                offers.setdefault(one.frame, []).append((c, one.leaves))
        return offers

    def candidates(self, form: Form, known: _Substitution) -> Sequence[_Offer]:
        """The offers that agree with the form on its first variable that is known."""
        for place, leaf in enumerate(form.leaves):
            if isinstance(leaf, str) and leaf in known:
                return self._by_leaf.get((form.frame, place, known[leaf]), ())
        return self.offers.get(form.frame, ())

    @cached_property
    def _by_leaf(self) -> dict[Hashable, list[_Offer]]:
        index: dict[Hashable, list[_Offer]] = {}
        for frame, offers in self.offers.items():
            for offer in offers:
                for place, leaf in enumerate(offer[1]):
                    index.setdefault((frame, place, leaf), []).append(offer)
        return index

    @cached_property
    def rigid(self) -> _Substitution:
        """The variables that no renaming of the rule into itself can move, each as itself."""
        fixed: _Substitution = {name: name for name in names(*self.rule.head)}
        for c in self.connected:
            form = self.forms[c]
            offers = self.candidates(form, fixed)
            if sum(_matched(form.leaves, leaves, fixed) is not None for _, leaves in offers) == 1:
                fixed |= {name: name for name in self.variables[c]}
        return fixed

    @cached_property
    def intervals(self) -> Intervals:
        return Intervals(self.rule.body, self.rule.types, self.rule.body)

    @cached_property
    def connected(self) -> list[Condition]:
        """The conditions in an order in which a wrong choice soon shows."""
        known, pending = names(*self.rule.head), dict(self.variables)

        def lateness(c: Condition) -> tuple[bool, bool, bool]:
            return not pending[c] <= known, isinstance(c, Test), pending[c].isdisjoint(known)

        ordered = []
        while pending:
            ordered.append(best := min(pending, key=lateness))
            known |= pending.pop(best)
        return ordered


def subsumes(general: RuleShape, special: RuleShape) -> bool:
    relation = general.rule.relation
    if relation is not special.rule.relation or not general.needs <= special.needs:
        return False
    one, other = (_flat(shape.rule.head[: relation.key_width]) for shape in (general, special))
    start = _matched(one.leaves, other.leaves, {}) if one.frame == other.frame else None
    return start is not None and any(
        not relation.graded or _is_no_less(general, special, found)
        for found in _Search(general, special).solutions(general.connected, start)
    )


def redundancy(
    shape: RuleShape, condition: Condition
) -> tuple[dict[str, Term], set[Condition]] | None:
    """A renaming under which the rest of the rule implies this condition, and all the conditions
    that it makes redundant. None if there is no such renaming."""
    fixed, tied = shape.rigid, [condition]
    if all(c is condition for c, _ in shape.candidates(shape.forms[condition], fixed)):
        return None
    reached, others = set(fixed), [c for c in shape.forms if c is not condition]
    for c in tied:
        if new := shape.variables[c] - reached:
            reached |= new
            tied += [other for other in others if shape.variables[other] & new]
            others = [other for other in others if not shape.variables[other] & new]
    search = _Search(shape, shape, condition)
    for found in search.solutions(tied, fixed):
        return {n: _term(leaf) for n, leaf in found.items()}, set(tied) - {*search.images.values()}
    return None


class _Search:
    """`images` has the condition that each was last matched to."""

    def __init__(
        self, general: RuleShape, special: RuleShape, without: Condition | None = None
    ) -> None:
        self._general, self._special, self._without = general, special, without
        self._patience = _PATIENCE
        self.images: dict[Condition, Condition] = {}

    def solutions(
        self, order: Sequence[Condition], start: _Substitution
    ) -> Iterator[_Substitution]:
        choices = [iter([start])]
        while choices and self._patience > 0:
            found = next(choices[-1], None)
            if found is None:
                choices.pop()
            elif len(choices) > len(order):
                yield found
            else:
                choices.append(self._extended(order[len(choices) - 1], found))

    def _extended(self, c: Condition, known: _Substitution) -> Iterator[_Substitution]:
        form, is_settled = self._general.forms[c], self._general.variables[c] <= known.keys()
        for source, leaves in self._special.candidates(form, known):
            self._patience -= 1
            more = None if source is self._without else _matched(form.leaves, leaves, known)
            if more is not None:
                self.images[c] = source
                yield more
                if is_settled:
                    return
        if isinstance(c, Test) and is_settled and self._without is None:
            test = Test(c.operator, _under(c.left, known), _under(c.right, known), NOWHERE)
            if self._special.intervals.shows(test):
                yield known


def _matched(
    pattern: Sequence[_Leaf], target: Sequence[_Leaf], known: _Substitution
) -> _Substitution | None:
    new: _Substitution = {}
    for one, other in zip(pattern, target, strict=True):
        if one == WILDCARD:
            continue
        if isinstance(one, str) and other != WILDCARD and other[1:] != (_OWN,):
            if (known.get(one) or new.setdefault(one, other)) != other:
                return None
        elif isinstance(one, str) or one != other:
            return None
    return known | new if new else known


def _is_no_less(general: RuleShape, special: RuleShape, found: _Substitution) -> bool:
    degree, other = _under(general.rule.head[-1], found), special.rule.head[-1]
    is_shown = special.intervals.shows(Test(">=", degree, other, NOWHERE))
    return is_shown or _least_of(degree) <= _least_of(other)


def _least_of(degree: Term) -> set[Term]:
    assert isinstance(degree, Call)
    term = degree.arguments[0]
    return set(term.arguments) if isinstance(term, Call) and term.name == "min" else {term}


def _under(term: Term, substitution: _Substitution) -> Term:
    return rewritten(term, lambda name: _term(substitution[name]))


def _term(leaf: _Leaf) -> Term:
    return variable(leaf) if isinstance(leaf, str) else constant(*leaf)


def _implied(test: Condition) -> Iterator[Test]:
    assert isinstance(test, Test)
    for operator in (test.operator, *_IMPLIES.get(test.operator, ())):
        yield Test(operator, test.left, test.right, NOWHERE)
        yield Test(kernel.MIRRORED[operator], test.right, test.left, NOWHERE)


def _form(c: Condition, rule: Rule) -> Form:
    """A wildcard matches anything only in a positive atom, and an aggregate's own variables only
    those of the same place in another."""
    frame, leaves = _plain_form(c, rule)
    if isinstance(c, Aggregate) or (isinstance(c, Atom) and c.negated):
        shared = kernel.mentioned(c)
        own = dict.fromkeys(leaf for leaf in leaves if isinstance(leaf, str) and leaf not in shared)
        stand_ins: dict[_Leaf, _Leaf] = {leaf: (n, _OWN) for n, leaf in enumerate(own)}
        stand_ins[WILDCARD] = (WILDCARD, _OWN)
        leaves = tuple(stand_ins.get(leaf, leaf) for leaf in leaves)
    return Form(frame, leaves)


def _plain_form(c: Condition, rule: Rule) -> Form:
    frame, leaves = _flat(kernel.terms_of(c))
    if isinstance(c, Atom):
        return Form((c.relation, c.negated), leaves)
    if isinstance(c, Test):
        return Form((c.operator, kernel.type_of(c.left, rule.types), frame), leaves)
    if isinstance(c, Range):
        return Form((kernel.type_of(c.result, rule.types), frame), leaves)
    inner = [_plain_form(one, rule) for one in c.body]
    kind = c.name, c.by_assignment, kernel.type_of(c.result, rule.types)
    frames = (*kind, *(one.frame for one in inner))
    return Form((frame, frames), (*leaves, *(leaf for one in inner for leaf in one.leaves)))


def _flat(terms: Sequence[Term]) -> Form:
    leaves: list[_Leaf] = []

    def frame(term: Term) -> Hashable:
        if isinstance(term, Call):
            return term.name, term.type, *map(frame, term.arguments)
        assert isinstance(term, Variable | Constant)
        leaves.append(term.name if isinstance(term, Variable) else (term.value, term.type))
        return None

    return Form(tuple(map(frame, terms)), tuple(leaves))
