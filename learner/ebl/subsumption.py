"""Whether one rule concludes all that another does: θ-subsumption, with degrees and implied tests.

A search that runs out of patience answers no, which only leaves a rule or a condition in place.
"""

import itertools
from collections.abc import Iterator, Sequence
from functools import cached_property

from kosumi.kernel.logic.rules import SAME, Condition, Fold, Match, Range, Rule, Test, mentioned
from kosumi.kernel.logic.syntax import Call, Constant, Term, Variable, is_wildcard, names, variables
from kosumi.learner.ebl.spans import MIRRORED, Spans
from kosumi.learner.ebl.terms import (
    NOWHERE,
    all_terms,
    constant,
    rewritten,
    terms_of,
    variable,
)

Substitution = dict[str, Term]
_PATIENCE = 3000
_IMPLIED_BY = {"<=": ("<", "="), ">=": (">", "="), "!=": ("<", ">"), SAME: ("=",)}


class Shape:
    """A rule prepared for matching: each condition as one term, filed under its name."""

    def __init__(self, rule: Rule) -> None:
        self.rule = rule
        self.terms = {c: _as_term(c) for c in rule.body}
        self.variables = {c: mentioned(c) for c in rule.body}
        self.needs = {self.terms[c].name for c in rule.body if not isinstance(c, Test)}

    @cached_property
    def offers(self) -> dict[str, list[tuple[Condition, Call]]]:
        offers: dict[str, list[tuple[Condition, Call]]] = {}
        for c, term in self.terms.items():
            forms = [term]
            if isinstance(c, Test) and c.operator in MIRRORED:
                forms.append(Call(MIRRORED[c.operator], term.arguments[::-1], NOWHERE))
            for form in forms:
                weaker = [name for name, some in _IMPLIED_BY.items() if form.name in some]
                for name in (form.name, *weaker):
                    offers.setdefault(name, []).append((c, Call(name, form.arguments, NOWHERE)))
        return offers

    @cached_property
    def spans(self) -> Spans:
        body = self.rule.body
        return Spans(body, self.rule.types, [c for c in body if isinstance(c, Test)])

    @cached_property
    def connected(self) -> list[Condition]:
        """The conditions in an order in which a wrong choice soon shows."""
        known, pending = names(*self.rule.head), dict(self.variables)

        def lateness(c: Condition) -> tuple[bool, bool, bool]:
            new = pending[c] - known
            return bool(new), not pending[c] & known, isinstance(c, Test)

        ordered = []
        while pending:
            ordered.append(best := min(pending, key=lateness))
            known |= pending.pop(best)
        return ordered


def subsumes(general: Shape, special: Shape) -> bool:
    one, other = general.rule, special.rule
    if one.relation is not other.relation or not general.needs <= special.needs:
        return False
    width, search = one.relation.key_width, _Search(general, special)
    start: Substitution = {}
    if not all(
        search.match(*pair, start) for pair in zip(one.head[:width], other.head, strict=False)
    ):
        return False
    return any(
        not one.relation.graded or _is_no_less(general, special, found)
        for found in search.solutions(general.connected, start)
    )


def redundancy(shape: Shape, condition: Condition) -> tuple[Substitution, set[Condition]] | None:
    """Conditions that can go, this one among them, and the renaming by which the rest imply them."""
    if all(c is condition for c, _ in shape.offers[shape.terms[condition].name]):
        return None
    fixed, tied = names(*shape.rule.head), [condition]
    reached = set(fixed)
    for c in tied:
        if new := shape.variables[c] - reached:
            reached |= new
            tied += [o for o, own in shape.variables.items() if own & new and o not in tied]
    search = _Search(shape, shape, condition)
    renaming = next(search.solutions(tied, {name: variable(name) for name in fixed}), None)
    return None if renaming is None else (renaming, set(tied) - set(search.images.values()))


class _Search:
    def __init__(self, general: Shape, special: Shape, without: Condition | None = None) -> None:
        self._general, self._special, self._without = general, special, without
        self._patience = _PATIENCE
        self.images: dict[Condition, Condition] = {}

    def solutions(self, order: Sequence[Condition], start: Substitution) -> Iterator[Substitution]:
        choices = [iter([start])]
        while choices and self._patience > 0:
            found = next(choices[-1], None)
            if found is None:
                choices.pop()
            elif len(choices) > len(order):
                yield found
            else:
                choices.append(self._extended(order[len(choices) - 1], found))

    def _extended(self, c: Condition, known: Substitution) -> Iterator[Substitution]:
        term = self._general.terms[c]
        is_settled = self._general.variables[c] <= known.keys()
        for source, target in self._special.offers.get(term.name, ()):
            self._patience -= 1
            if source is not self._without and self.match(term, target, more := dict(known)):
                self.images[c] = source
                yield more
                if is_settled:
                    return
        if isinstance(c, Test) and is_settled and self._without is None:
            sides = (rewritten(side, known.__getitem__) for side in (c.left, c.right))
            if self._special.spans.shows(Test(c.operator, next(sides), next(sides), NOWHERE)):
                yield known

    def match(self, pattern: Term, target: Term, known: Substitution) -> bool:
        if isinstance(pattern, Variable):
            if is_wildcard(pattern) or is_wildcard(target):
                return is_wildcard(pattern)
            kind = self._special.rule.types[target.name] if isinstance(target, Variable) else None
            if (kind or getattr(target, "type", "")) != self._general.rule.types[pattern.name]:
                return False
            return known.setdefault(pattern.name, target) == target
        if isinstance(pattern, Constant) or not isinstance(target, Call):
            return pattern == target
        assert isinstance(pattern, Call)
        alike = (pattern.name, pattern.type) == (target.name, target.type)
        if not alike or len(pattern.arguments) != len(target.arguments):
            return False
        pairs = zip(pattern.arguments, target.arguments, strict=True)
        return all(self.match(one, other, known) for one, other in pairs)


def _is_no_less(general: Shape, special: Shape, found: Substitution) -> bool:
    degree = rewritten(general.rule.head[-1], found.__getitem__)
    other = special.rule.head[-1]
    if degree == other or special.spans.shows(Test(">=", degree, other, NOWHERE)):
        return True
    return _least_of(degree) <= _least_of(other)


def _least_of(degree: Term) -> set[Term]:
    assert isinstance(degree, Call)
    term = degree.arguments[0]
    return set(term.arguments) if isinstance(term, Call) and term.name == "min" else {term}


def _as_term(c: Condition, exactly: bool = False) -> Call:
    """A wildcard stays one only in a positive atom: elsewhere it must meet another."""
    if isinstance(c, Fold):
        return _fold_as_term(c)
    if isinstance(c, Match):
        exactly, name = exactly or c.negated, "!" * c.negated + c.relation.name
    else:
        name = "$range" if isinstance(c, Range) else c.operator
    terms = [constant("", "any") if exactly and is_wildcard(t) else t for t in terms_of(c)]
    return Call(name, tuple(terms), NOWHERE)


def _fold_as_term(fold: Fold) -> Call:
    """Its own variables become constants, numbered as they come."""
    found = variables(*all_terms([fold]))
    own = dict.fromkeys(v.name for v in found if v.name not in mentioned(fold))
    numbered = dict(zip(own, (f"${n}" for n in itertools.count()), strict=False))

    def flat(c: Condition) -> Term:
        if not isinstance(c, Fold):
            return _as_term(c, exactly=True)
        parts = (*terms_of(c), *map(flat, c.body))
        return Call(f"${c.name} {c.by_assignment}", parts, NOWHERE)

    term = rewritten(
        flat(fold),
        lambda name: constant(numbered[name], "own") if name in numbered else variable(name),
    )
    assert isinstance(term, Call)
    return term
