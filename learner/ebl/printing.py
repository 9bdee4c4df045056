"""A learned rule as text that loads as the same rule, with names and a sentence for its reader."""

import copy
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kosumi.kernel.inspect.rules import (
    ANY,
    AS_DEGREE,
    HOLDS,
    PROMOTE,
    SAME,
    UNIFORM,
    Aggregate,
    Atom,
    Condition,
    Range,
    Rule,
    Test,
    atoms,
    counts_assignments,
    joined,
    show_value,
)
from kosumi.kernel.inspect.text import (
    DEGREE,
    FLOAT,
    NUMBER,
    UNSIGNED,
    Call,
    Constant,
    Term,
    Variable,
    is_wildcard,
    lexer,
    names,
    tree,
    variables,
)
from kosumi.learner.ebl.naming import Namer, story_of, told_in
from kosumi.learner.ebl.terms import PLACEHOLDER, all_terms, constant, uses

_LEVELS = {name: level for level, some in enumerate(tree.OPERATORS) for name in some.split()}
_PREFIX, _TIGHTEST = len(tree.OPERATORS), len(tree.OPERATORS) + 1
_CONDITIONS_TOLD = 5


class Printer:
    def __init__(self, rule: Rule) -> None:
        self._rule = rule
        self._namer = Namer(_LEVELS)
        self.names = self._namer.names_for(rule)
        self._fixed = _fixed_results(rule)

    def sentence(self) -> str:
        """The sentences of the rules that it came from, or else one made of its conditions."""
        text = story_of(self._rule) or self._plain_sentence()
        return PLACEHOLDER.sub(
            lambda found: (
                f"{{{self.names[found[1]]}{found[2] or ''}}}"
                if found[1] in self.names
                else "some value"
            ),
            text,
        )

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
                return "!" * c.negated + f"{c.relation.name}({self._listed(c.arguments)})"
            case Test() if c.operator == HOLDS:
                assert isinstance(c.right, Constant)
                return "!" * (c.right.value == 0) + self._term(c.left)
            case Test():
                return self._comparison(c)
            case Range():
                first = self._term if variables(*c.arguments) else self._pinned
                bounds = [first(c.arguments[0]), *map(self._term, c.arguments[1:])]
                return f"{self._term(c.result)} = range({', '.join(bounds)})"
            case Aggregate() if c.result.name in self._fixed:
                return f"{self._term(self._fixed[c.result.name][1])} = {self._aggregate(c)}"
            case Aggregate():
                return f"{self._term(c.result)} = {self._aggregate(c)}"

    def _comparison(self, test: Test) -> str:
        sides = (test.left, test.right)
        if test.operator not in ("=", SAME):
            is_plain = any(map(self._is_float, sides))
            return f" {test.operator} ".join(self._term(side, 0, is_plain) for side in sides)
        # An equality may bind, and then only its other side shows a variable's type.
        typed = {*self._rule.head, *(t for a in atoms(self._rule.body) for t in a.arguments)}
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
            shadows = names(aggregate.target) & aggregate.inputs & names(*all_terms(body))
            if shadows or not (lexer.is_name(target) or target.isdigit()):
                value = self._term(self._namer.fresh("value"))
                conditions, target = [*conditions, f"{value} = {target}"], value
        return f"{aggregate.name} {target} : {{ {', '.join(conditions)} }}".replace("  :", " :", 1)

    def _counting_the_same(self, aggregate: Aggregate) -> list[Condition]:
        """Its body. Unifying its inputs can change whether its text would count rows."""
        body, fresh = list(aggregate.body), self._namer.fresh
        rows = [c for c in body if isinstance(c, Atom) and not c.negated]
        rows = [atom for atom in rows if any(map(is_wildcard, atom.arguments))]
        has_names = bool(names(*all_terms(body)))
        if not rows or aggregate.by_assignment == counts_assignments(
            aggregate.name, body, has_names
        ):
            return body
        if aggregate.by_assignment:
            named = Test("=", fresh("_any"), constant(0, NUMBER), aggregate.place)
            return [*body, rows[0], *[named] * (not has_names)]
        for atom in rows:
            arguments = tuple(fresh("_any") if is_wildcard(t) else t for t in atom.arguments)
            body[body.index(atom)] = replace(atom, arguments=arguments)
        return body

    def _head_term(self, term: Term, declared: str) -> str:
        if isinstance(term, Call) and term.name == AS_DEGREE:
            term = term.arguments[0]
        text = self._term(term, 0, True)
        if not isinstance(term, Variable) or declared in (*ANY, DEGREE):
            return text
        for atom in joined(self._rule.body):
            if (term, declared) in zip(atom.arguments, atom.relation.declared_types, strict=True):
                return text
        return f"as({text}, {declared})"

    def _term(self, term: Term, around: int = 0, among_floats: bool = False) -> str:
        """`among_floats`: an integer here would be promoted without being told."""
        if isinstance(term, Variable):
            return self.names.get(term.name, term.name)
        if isinstance(term, Constant):
            text = _literal(term)
            return f"({text})" if text[0] == "-" and around > _PREFIX else text
        assert isinstance(term, Call)
        if term.name == PROMOTE and among_floats and variables(term):
            return self._term(term.arguments[0], around)
        if term.name == PROMOTE:
            return f"to_float({self._term(term.arguments[0])})"
        name, is_plain = term.name, self._is_float(term) and term.name in UNIFORM
        if name in ("neg", "bnot", "lnot"):
            sign = "-" if name == "neg" else f"{name} "
            text, level = sign + self._term(term.arguments[0], _TIGHTEST), _PREFIX
        elif name in _LEVELS or name == "^":
            level = _LEVELS.get(name, _PREFIX)
            left = self._term(term.arguments[0], level + (name == "^"), is_plain)
            text = f"{left} {name} {self._term(term.arguments[1], level + 1, is_plain)}"
        else:
            return f"{name}({self._listed(term.arguments, is_plain)})"
        return f"({text})" if level < around else text

    def _is_float(self, term: Term) -> bool:
        """Whether its text is a float's even with promotions left unwritten."""
        if isinstance(term, Variable):
            return self._rule.types[term.name] == FLOAT
        if isinstance(term, Call) and term.name in UNIFORM and len(UNIFORM[term.name][1]) > 1:
            return any(map(self._is_float, term.arguments))
        return isinstance(term, Constant | Call) and term.type == FLOAT and not _is_promotion(term)

    def _pinned(self, term: Term) -> str:
        """Plain integers take the type of their context, which may now be a float's."""
        is_open = isinstance(term, Constant | Call) and term.type == NUMBER and not variables(term)
        has_floats = FLOAT in (*self._rule.types.values(), *self._rule.relation.types)
        has_floats |= any(map(_has_promotion, all_terms(self._rule.body)))
        return f"to_number({self._term(term)})" if is_open and has_floats else self._term(term)

    def _listed(self, terms: Sequence[Term], among_floats: bool = False) -> str:
        return ", ".join(self._term(term, 0, among_floats) for term in terms)

    def _plain_sentence(self) -> str:
        filling = copy.copy(self)
        filling.names = {name: f"{{{name}}}" for name in self.names}
        told = [c for c in self._conditions() if isinstance(c, Atom | Test)]
        reasons = [re.sub("^!", "no ", filling.condition(c)) for c in told[:_CONDITIONS_TOLD]]
        if rest := len(self._conditions()) - len(reasons):
            reasons.append(f"{rest} {'more ' * bool(reasons)}condition{'s' * (rest > 1)}")
        because = " and ".join(filter(None, [", ".join(reasons[:-1]), *reasons[-1:]]))
        return f"This follows from {because or 'the theory alone'}."


def _fixed_results(rule: Rule) -> dict[str, tuple[Test, Constant]]:
    """The aggregates' results that are only equated with a constant, as in `0 = count : …`."""
    counts, found = uses(rule), {}
    results = {c.result.name for c in rule.body if isinstance(c, Aggregate)} - told_in(rule).keys()
    for test in (c for c in rule.body if isinstance(c, Test) and c.operator in ("=", SAME)):
        for one, other in ((test.left, test.right), (test.right, test.left)):
            is_result = isinstance(one, Variable) and one.name in results and counts[one.name] == 2
            if is_result and isinstance(other, Constant):
                found[names(one).pop()] = test, other
    return found


def _is_promotion(term: Term) -> bool:
    return isinstance(term, Call) and term.name == PROMOTE


def _has_promotion(term: Term) -> bool:
    return isinstance(term, Call) and (
        _is_promotion(term) or any(map(_has_promotion, term.arguments))
    )


def _literal(term: Constant) -> str:
    if isinstance(term.value, float):  # The language has no exponents.
        return np.format_float_positional(term.value, trim="0")
    return show_value(term.value) + "u" * (term.type == UNSIGNED)
