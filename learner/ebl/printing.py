"""A learned rule as text that loads as the same rule, with names and a sentence for its reader."""

import copy
import re
from dataclasses import replace

import numpy as np

from kosumi.base.wording import counted, listed
from kosumi.kernel.inspect import rules as kernel
from kosumi.kernel.inspect.rules import Aggregate, Atom, Condition, Range, Rule, Test
from kosumi.kernel.inspect.text import Call, Constant, Term, Variable, lexer, tree
from kosumi.learner.drafting.naming import Namer, story_of, told_in
from kosumi.learner.drafting.terms import (
    PLACEHOLDER,
    all_terms,
    constant,
    unchecked,
    uses,
    variable,
)

_CONDITIONS_TOLD = 5
_OF_SEVERAL_TYPES = {name for name, (_, types) in kernel.UNIFORM.items() if len(types) > 1}


class Printer:
    def __init__(self, rule: Rule) -> None:
        self._rule = rule
        self._namer = Namer()
        self.names = self._namer.names_for(rule)
        self._fixed = _fixed_results(rule)

    def sentence(self) -> str:
        """The sentences of the rules that it came from, or else one made of its conditions."""

        def renamed(found: re.Match[str]) -> str:
            name = self.names.get(found[1])
            return f"{{{name}{found[2] or ''}}}" if name else "some value"

        return PLACEHOLDER.sub(renamed, story_of(self._rule)) or self._plain_sentence()

    def text(self) -> str:
        rule = self._rule
        head = ", ".join(map(self._head_term, rule.head, rule.relation.declared_types))
        body = ", ".join(map(self.condition, self._conditions())) or "true"
        return f"{rule.relation.name}({head}) :- {body}."

    def _conditions(self) -> list[Condition]:
        tests = [test for test, _ in self._fixed.values()]
        return [c for c in self._rule.body if c not in tests]

    def condition(self, c: Condition) -> str:
        match c:
            case Atom():
                arguments = ", ".join(map(self._term, c.arguments))
                return "!" * c.negated + f"{c.relation.name}({arguments})"
            case Test() if c.operator == kernel.HOLDS:
                assert isinstance(c.right, Constant)
                return "!" * (not c.right.value) + self._term(c.left)
            case Test():
                return self._comparison(c)
            case Range():
                first = self._term if tree.variables(*c.arguments) else self._pinned
                bounds = [first(c.arguments[0]), *map(self._term, c.arguments[1:])]
                return f"{self._term(c.result)} = range({', '.join(bounds)})"
            case Aggregate() if c.result.name in self._fixed:
                return f"{self._term(self._fixed[c.result.name][1])} = {self._aggregate(c)}"
            case Aggregate():
                return f"{self._term(c.result)} = {self._aggregate(c)}"

    def _comparison(self, test: Test) -> str:
        sides = (test.left, test.right)
        if test.operator not in ("=", kernel.SAME):
            is_plain = any(map(self._is_float, sides))
            return f" {test.operator} ".join(self._term(side, is_plain) for side in sides)
        # An equality may bind, and then only its other side shows a variable's type.
        typed = {*self._rule.head, *(t for a in kernel.atoms(self._rule.body) for t in a.arguments)}
        is_open = any(isinstance(side, Variable) and side not in typed for side in sides)
        return " = ".join(
            self._pinned(side) if is_open and isinstance(side, Call) else self._term(side)
            for side in sides
        )

    def _aggregate(self, aggregate: Aggregate) -> str:
        body = self._counting_the_same(aggregate)
        conditions, target = [*map(self.condition, body)], ""
        if aggregate.target:
            target = self._pinned(aggregate.target)
            shadows = tree.names(aggregate.target) & aggregate.inputs & tree.names(*all_terms(body))
            if shadows or not (lexer.is_name(target) or target.isdigit()):
                value = self._term(self._namer.fresh("value"))
                conditions, target = [*conditions, f"{value} = {target}"], value
        return f"{aggregate.name} {target} : {{ {', '.join(conditions)} }}".replace("  :", " :", 1)

    def _counting_the_same(self, aggregate: Aggregate) -> list[Condition]:
        """Its body, padded so that its text counts rows, or assignments, as the aggregate does.
        Unifying its inputs may have changed which of them the plain text would count."""
        body, fresh = list(aggregate.body), self._namer.fresh
        rows = [c for c in body if isinstance(c, Atom) and not c.negated]
        rows = [atom for atom in rows if any(map(tree.is_wildcard, atom.arguments))]
        has_names = bool(tree.names(*all_terms(body)))
        as_printed = kernel.counts_assignments(aggregate.name, body, has_names)
        if not rows or aggregate.by_assignment == as_printed:
            return body
        if aggregate.by_assignment:
            named = Test("=", fresh("_any"), constant(0, tree.NUMBER), aggregate.place)
            return [*body, rows[0], *[named] * (not has_names)]
        for atom in rows:
            arguments = tuple(fresh("_any") if tree.is_wildcard(t) else t for t in atom.arguments)
            body[body.index(atom)] = replace(atom, arguments=arguments)
        return body

    def _head_term(self, term: Term, declared: str) -> str:
        term = unchecked(term)
        text = self._term(term, True)
        if not isinstance(term, Variable) or declared in (*kernel.ANY, tree.DEGREE):
            return text
        for atom in kernel.joined(self._rule.body):
            if (term, declared) in zip(atom.arguments, atom.relation.declared_types, strict=True):
                return text
        return f"as({text}, {declared})"

    def _term(self, term: Term, among_floats: bool = False) -> str:
        return kernel.show(self._spelt(term, among_floats))

    def _spelt(self, term: Term, among_floats: bool) -> Term:
        """With its names and literals as text. `among_floats`, a promotion goes without saying."""
        if isinstance(term, Variable):
            return variable(self.names.get(term.name, term.name))
        if isinstance(term, Constant):
            return term if isinstance(term.value, str) else variable(_numeral(term))
        assert isinstance(term, Call)
        if term.name == kernel.PROMOTE and not (among_floats and tree.variables(term)):
            term = replace(term, name="to_float")
        is_plain = self._is_float(term) and term.name in kernel.UNIFORM and term.name != "neg"
        return replace(term, arguments=tuple(self._spelt(a, is_plain) for a in term.arguments))

    def _is_float(self, term: Term) -> bool:
        """Whether its text is a float's even with promotions left unwritten."""
        if isinstance(term, Variable):
            return self._rule.types[term.name] == tree.FLOAT
        assert isinstance(term, Constant | Call)
        if isinstance(term, Call) and term.name in _OF_SEVERAL_TYPES:
            return any(map(self._is_float, tree.parts(term)))
        return term.type == tree.FLOAT and not _is_promotion(term)

    def _pinned(self, term: Term) -> str:
        """The term, in `to_number` if it is plain integers that a float nearby would promote."""
        is_open = not tree.variables(term) and kernel.type_of(term, {}) == tree.NUMBER
        has_floats = tree.FLOAT in (*self._rule.types.values(), *self._rule.relation.types)
        has_floats |= any(map(_has_promotion, all_terms(self._rule.body)))
        return f"to_number({self._term(term)})" if is_open and has_floats else self._term(term)

    def _plain_sentence(self) -> str:
        filling = copy.copy(self)
        filling.names = {name: f"{{{chosen}}}" for name, chosen in self.names.items()}
        told = [c for c in self._conditions() if isinstance(c, Atom | Test)]
        reasons = [re.sub("^!", "no ", filling.condition(c)) for c in told[:_CONDITIONS_TOLD]]
        if rest := len(self._conditions()) - len(reasons):
            reasons.append(counted(rest, "more condition" if reasons else "condition"))
        return f"This follows from {listed(reasons) or 'the theory alone'}."


def _fixed_results(rule: Rule) -> dict[str, tuple[Test, Constant]]:
    """The aggregates' results that are only equated with a constant, as in `0 = count : …`."""
    counts, found = uses(rule), {}
    results = {c.result.name for c in rule.body if isinstance(c, Aggregate)} - told_in(rule).keys()
    for test in (c for c in rule.body if isinstance(c, Test) and c.operator in ("=", kernel.SAME)):
        for one, other in ((test.left, test.right), (test.right, test.left)):
            is_result = isinstance(one, Variable) and one.name in results and counts[one.name] == 2
            if is_result and isinstance(other, Constant):
                found[tree.names(one).pop()] = test, other
    return found


def _is_promotion(term: Term) -> bool:
    return isinstance(term, Call) and term.name == kernel.PROMOTE


def _has_promotion(term: Term) -> bool:
    return _is_promotion(term) or any(map(_has_promotion, tree.parts(term)))


def _numeral(term: Constant) -> str:
    if isinstance(term.value, float):  # The language has no exponents.
        return np.format_float_positional(term.value, trim="0")
    return str(term.value) + "u" * (term.type == tree.UNSIGNED)
