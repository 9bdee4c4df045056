"""Giving each variable, constant and functor of a rule its type.

A plain integer has no type of its own and takes its context's. An integer is promoted where a
float is needed; no other types mix.
"""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace

from kosumi.base.codes import Code
from kosumi.base.errors import Diagnostic, did_you_mean, error
from kosumi.base.limits import check_time
from kosumi.kernel.logic.check import functors, lint, rules
from kosumi.kernel.logic.check.functors import FIXED, INTEGER_RANGES, INTEGERS, NUMERIC, UNIFORM
from kosumi.kernel.logic.check.printing import show
from kosumi.kernel.logic.check.rules import Aggregate, Atom, Condition, Range, Relation, Rule, Test
from kosumi.kernel.logic.syntax import tree
from kosumi.kernel.logic.syntax.tree import Call, Constant, Term, Variable, is_wildcard, names

_OPEN = ""


def with_types(rule: Rule, declared: Mapping[str, Relation], warnings: list[Diagnostic]) -> Rule:
    """The rule with types filled in and promotions written out.

    Each variable must be grounded, or have its type in `rule.types` already. `declared`
    are the user's functors.
    """
    typer = _Typer(rule.types, declared, warnings)
    typer.infer(rule)
    head = [*map(typer.typed, rule.head, rule.relation.types)]
    body = typer.conditions(rule.body)
    if rule.relation.graded:
        warnings += lint.integer_divisions(head[-1], body)
        head[-1] = Call(functors.AS_DEGREE, (head[-1],), head[-1].place, tree.FLOAT)
    warnings += lint.counts_with_wildcards(body)
    return replace(rule, head=tuple(head), body=body, types=typer.types)


def typed_constant(constant: Constant, wanted: str) -> Constant:
    type_ = constant.type or (wanted if wanted in NUMERIC else tree.NUMBER)
    if type_ != wanted and not (wanted == tree.FLOAT and type_ in INTEGERS):
        cause = f"{show(constant)} is a {type_}, where a {wanted} is needed"
        raise error(Code.WRONG_TYPE, constant.place, cause)
    if wanted in INTEGERS and constant.value not in INTEGER_RANGES[wanted]:
        cause = f"{constant.value} does not fit the type {wanted}"
        raise error(Code.WRONG_TYPE, constant.place, cause)
    value = float(constant.value) if wanted == tree.FLOAT else constant.value
    return Constant(value, wanted, constant.place)


class _Typer:
    def __init__(
        self, types: Mapping[str, str], declared: Mapping[str, Relation], warnings: list[Diagnostic]
    ) -> None:
        self.types = dict(types)
        self._functors, self._warnings = declared, warnings
        self._numbers = itertools.count()
        self._definitions: list[tuple[Variable, Sequence[Term]]] = []  # A variable, and its terms.

    def infer(self, rule: Rule) -> None:
        conditions = list(rules.nested(rule.body))
        columns = list(zip(rule.head, rule.relation.types, strict=True))
        for atom in (c for c in conditions if isinstance(c, Atom)):
            for i, term in enumerate(atom.arguments):
                if atom.negated or i < atom.relation.inputs:
                    columns.append((term, atom.relation.types[i]))
                elif isinstance(term, Variable) and self.types.get(term.name) in (None, tree.FLOAT):
                    self.types[term.name] = atom.relation.types[i]
        for c in conditions:
            if isinstance(c, Test) and c.operator in ("=", rules.SAME):
                sides = itertools.permutations((c.left, c.right))
                self._definitions += [(a, [b]) for a, b in sides if isinstance(a, Variable)]
            elif isinstance(c, Range):
                self._definitions.append((c.result, c.arguments))
            elif isinstance(c, Aggregate) and c.target and c.name != "mean":
                self._definitions.append((c.result, [c.target]))
            elif isinstance(c, Aggregate):
                self.types[c.result.name] = tree.FLOAT if c.target else tree.NUMBER
        self._spread()
        # What is left is made of plain integers, and takes the type of where it is used.
        for term, type_ in columns:
            self._suggest(term, type_)
        for test in (c for c in conditions if isinstance(c, Test)):
            for side in (test.left, test.right):
                self._suggest(side, self._common(test.left, test.right))
        for variable, _ in self._definitions:
            self._suggest(variable, tree.NUMBER)

    def _spread(self) -> None:
        """Type each variable from its definition, taking complete definitions first."""
        while True:
            found = [
                (not names(*terms) <= self.types.keys(), variable.name, type_)
                for variable, terms in self._definitions
                if variable.name not in self.types and (type_ := self._common(*terms))
            ]
            if not found:
                return
            check_time(self._definitions[0][0].place)
            _, name, self.types[name] = min(found)

    def _suggest(self, term: Term, type_: str) -> None:
        if isinstance(term, Variable) and term.name not in self.types and type_:
            self.types[term.name] = type_
            for variable, terms in self._definitions:
                for source in terms if variable.name == term.name else ():
                    self._suggest(source, type_)
            self._spread()
        elif isinstance(term, Call) and term.name in UNIFORM:
            shared = self._natural(term) or (type_ if type_ in UNIFORM[term.name][1] else _OPEN)
            for argument in term.arguments:
                self._suggest(argument, shared)

    def _natural(self, term: Term) -> str:
        """The term's type whatever its context, or _OPEN."""
        if isinstance(term, Variable):
            return self.types.get(term.name, _OPEN)
        if isinstance(term, Constant):
            return term.type
        assert isinstance(term, Call)
        if term.name in self._functors:
            return self._functors[term.name].types[-1]
        if term.name not in UNIFORM:
            return FIXED[term.name][1] if term.name in FIXED else tree.NUMBER
        allowed = UNIFORM[term.name][1]
        return allowed[0] if len(allowed) == 1 else self._common(*term.arguments)

    def _common(self, *terms: Term) -> str:
        types = [*map(self._natural, terms)]
        if tree.FLOAT in types and tree.SYMBOL not in types:
            return tree.FLOAT
        return next(filter(None, types), _OPEN)

    def typed(self, term: Term, wanted: str) -> Term:
        if isinstance(term, Constant):
            return typed_constant(term, wanted)
        if isinstance(term, Call):
            term = self._call(term, wanted)
        found = term.type if isinstance(term, Call) else self._natural(term)
        if found == wanted:
            return term
        if wanted == tree.FLOAT and found in INTEGERS:
            return Call(functors.PROMOTE, (term,), term.place, tree.FLOAT)
        name = "this value" if show(term).startswith("$") else f"'{show(term)}'"
        cause = f"{name} is a {found}, where a {wanted} is needed"
        hint = f"convert it with to_{wanted.replace(tree.SYMBOL, 'string')}(…)"
        raise error(Code.WRONG_TYPE, term.place, cause, hint)

    def _call(self, call: Call, wanted: str) -> Call:
        if functor := self._functors.get(call.name):
            typed = self._applied(call, functor.types[:-1], functor.types[-1])
            return replace(typed, functor=functor)
        if call.name in FIXED:
            types, result = FIXED[call.name]
        elif call.name in UNIFORM:
            arity, allowed = UNIFORM[call.name]
            result = self._natural(call) or (wanted if wanted in allowed else allowed[0])
            if result not in allowed:
                cause = f"'{call.name}' does not work on a {result}"
                raise error(Code.WRONG_TYPE, call.place, cause)
            least = 1 if call.name == "cat" else 2
            count = max(len(call.arguments), least) if arity == functors.MANY else arity
            types = (result,) * count
        elif call.name in ("ord", "autoinc"):
            cause = f"the functor '{call.name}' is not part of the rule language"
            raise error(Code.UNSUPPORTED, call.place, cause)
        elif call.name[0].isalpha() or call.name[0] in "@_?":
            hint = did_you_mean(call.name, [*FIXED, *UNIFORM, *self._functors, "range"])
            hint = hint or functors.REGISTERING * (call.name[0] == "@")
            raise error(Code.UNKNOWN_NAME, call.place, f"unknown functor '{call.name}'", hint)
        else:
            raise error(Code.SYNTAX_ERROR, call.place, "expected a value, found a condition")
        return self._applied(call, types, result)

    def _applied(self, call: Call, types: Sequence[str], result: str) -> Call:
        if len(call.arguments) != len(types):
            cause = f"'{call.name}' takes {len(types)} arguments, not {len(call.arguments)}"
            raise error(Code.WRONG_ARITY, call.place, cause)
        arguments = tuple(
            self.typed(argument, type_ or self._natural(argument) or tree.NUMBER)
            for argument, type_ in zip(call.arguments, types, strict=True)
        )
        return Call(call.name, arguments, call.place, result)

    def conditions(self, body: Sequence[Condition]) -> tuple[Condition, ...]:
        typed: list[Condition] = []
        for c in body:
            match c:
                case Atom():
                    typed += self._atom(c)
                case Test():
                    typed.append(self._test(c))
                case Aggregate():
                    target = c.target and self.typed(c.target, self._numeric(c))
                    typed.append(replace(c, target=target, body=self.conditions(c.body)))
                case Range():
                    bounds = tuple(self.typed(term, self._numeric(c)) for term in c.arguments)
                    typed.append(replace(c, arguments=bounds))
        return tuple(typed)

    def _numeric(self, condition: Aggregate | Range) -> str:
        if self.types[condition.result.name] == tree.SYMBOL:
            cause = "aggregates and ranges work on numbers, not symbols"
            raise error(Code.WRONG_TYPE, condition.place, cause)
        return self.types[condition.result.name]

    def _atom(self, atom: Atom) -> list[Condition]:
        arguments, promotions = [], []
        for term, type_ in zip(atom.arguments, atom.relation.types, strict=True):
            value = term if is_wildcard(term) else self.typed(term, type_)
            if isinstance(value, Call):
                promoted = Variable(f"$promoted{next(self._numbers)}", term.place)
                self.types[promoted.name] = tree.FLOAT
                promotions.append(Test(rules.SAME, promoted, value, term.place))
                value = promoted
            arguments.append(value)
        return [*promotions, replace(atom, arguments=tuple(arguments))]

    def _test(self, test: Test) -> Test:
        if test.operator == rules.HOLDS:
            assert isinstance(test.left, Call)
            assert test.left.name in functors.SYMBOL_TESTS
            call = self._applied(test.left, (tree.SYMBOL, tree.SYMBOL), tree.NUMBER)
            if call.name == "match" and isinstance(call.arguments[0], Constant):
                self._warnings += lint.pattern_problems(call.arguments[0])
            return replace(test, left=call)
        type_ = self._common(test.left, test.right) or tree.NUMBER
        return replace(test, left=self.typed(test.left, type_), right=self.typed(test.right, type_))
