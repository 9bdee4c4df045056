"""A test file's tests as ordinary rules, so that whatever checks rules checks tests too.

    test("name") :- given(a(1), b(2)), c(about(0.5, 0.01)), !d(_).

Each given fact becomes a rule with no conditions, and each expectation a rule for `MET`. Whoever
runs a test picks out its rules by their places.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeGuard

from kosumi.base.codes import Code
from kosumi.base.errors import Place, error
from kosumi.kernel.logic.syntax import tree
from kosumi.kernel.logic.syntax.tree import Call, Clause, Constant, Statement, Term, Variable

SUFFIX = ".test.dl"
MET = "test.met"
_WITHOUT_ABOUT = {tree.NOT, *tree.COMPARISONS} - {"="}
_FORM = 'write test("its name") :- given(fact, …), expected, !unexpected.'


@dataclass(frozen=True)
class Case:
    """An expectation is the conditions that share variables, and so must hold together."""

    name: str
    place: Place
    given: tuple[Call, ...]
    expectations: tuple[tuple[Term, ...], ...]


def is_test_file(file: object) -> bool:
    return str(file).lower().endswith(SUFFIX)


def cases(statements: Sequence[Statement]) -> list[Case]:
    found: dict[str, Case] = {}
    for case in map(_case, filter(is_test, statements)):
        if (first := found.setdefault(case.name, case)) is not case:
            cause = f"a test of this name is already at line {first.place.line}"
            raise error(Code.BAD_TEST, case.place, cause)
    return list(found.values())


def as_rules(tests: Sequence[Case]) -> list[Statement]:
    kept: list[Statement] = []
    if tests:
        place = tests[0].place
        columns = (("test", Variable(tree.SYMBOL, place)), ("part", Variable(tree.NUMBER, place)))
        kept.append(tree.Declaration((Variable(MET, place),), columns, ()))
    for case in tests:
        kept += [Clause((fact,), Variable("true", fact.place), "") for fact in case.given]
        for number, conditions in enumerate(case.expectations):
            place = conditions[0].place
            key = (Constant(case.name, tree.SYMBOL, place), Constant(number, "", place))
            body = Call(tree.AND, tuple(without_about(conditions)), place)
            kept.append(Clause((Call(MET, key, place),), body, ""))
    return kept


def without_about(conditions: Sequence[Term]) -> list[Term]:
    """`r(about(x, e))` becomes `r(found), abs(found - x) <= e`."""
    taken = tree.names(*conditions)
    numbered = (f"found{n if n > 1 else ''}" for n in itertools.count(1))
    fresh = (name for name in numbered if name not in taken)
    return [part for condition in conditions for part in _spelled_out(condition, fresh)]


def _spelled_out(term: Term, fresh: Iterator[str]) -> list[Term]:
    if isinstance(term, Call) and term.name in (tree.AND, tree.OR):
        parts = (Call(tree.AND, (*_spelled_out(p, fresh),), p.place) for p in term.arguments)
        return [replace(term, arguments=tuple(parts))]
    arguments, tests = list(tree.parts(term)), []
    if isinstance(term, Call) and term.name not in _WITHOUT_ABOUT:
        for i, about in enumerate(arguments):
            if isinstance(about, Call) and about.name == "about":
                if len(about.arguments) != 2:
                    hint = "write about(0.75, 0.01)"
                    cause = "about takes a value and a tolerance"
                    raise error(Code.BAD_TEST, about.place, cause, hint)
                other = arguments[1 - i] if term.name == "=" else Variable(next(fresh), about.place)
                gap = Call("-", (other, about.arguments[0]), about.place)
                size = Call("abs", (gap,), about.place)
                tests.append(Call("<=", (size, about.arguments[1]), about.place))
                arguments[i] = other
        term = replace(term, arguments=tuple(arguments))
        if term.name == "=" and tests:
            return [tests[0]]
    for stray in _calls(term, "about"):
        hint = "it stands as an argument of an expected fact, or after '='"
        raise error(Code.BAD_TEST, stray.place, "about(…) cannot be used here", hint)
    return [term, *tests]


def _calls(term: Term, name: str) -> Iterator[Call]:
    """Those inside the term. An aggregate may range over a relation that has the name."""
    for part in () if isinstance(term, tree.AggregateTerm) else tree.parts(term):
        if isinstance(part, Call) and part.name == name:
            yield part
        yield from _calls(part, name)


def is_test(statement: Statement) -> TypeGuard[Clause]:
    heads = statement.heads if isinstance(statement, Clause) else ()
    return any(head.name == "test" and is_test_file(head.place.file) for head in heads)


def _case(clause: Clause) -> Case:
    head, body = clause.heads[0], clause.body
    name = head.arguments[0] if len(clause.heads) == len(head.arguments) == 1 else None
    if not (isinstance(name, Constant) and isinstance(name.value, str)):
        cause = "a test needs a quoted name, and no other head"
        raise error(Code.BAD_TEST, head.place, cause, _FORM)
    is_several = isinstance(body, Call) and body.name == tree.AND
    given: list[Call] = []
    expected: list[Term] = []
    for condition in () if body is None else tree.parts(body) if is_several else (body,):
        if not (isinstance(condition, Call) and condition.name == "given"):
            expected.append(condition)
            continue
        for fact in condition.arguments:
            if not (isinstance(fact, Call) and (fact.name[0].isalpha() or fact.name[0] in "_?")):
                raise error(Code.BAD_TEST, fact.place, "given(…) takes facts", _FORM)
            given.append(fact)
    if not expected:
        raise error(Code.BAD_TEST, head.place, "this test expects nothing", _FORM)
    return Case(name.value, head.place, tuple(given), _sharing_variables(expected))


def _sharing_variables(conditions: Sequence[Term]) -> tuple[tuple[Term, ...], ...]:
    groups: list[tuple[set[str], list[int]]] = []
    for number, condition in enumerate(conditions):
        own = tree.names(condition, in_aggregates=False)
        inner = tree.names(condition) & tree.names(*conditions, in_aggregates=False)
        variables, members = own | inner, [number]
        for group in [group for group in groups if group[0] & variables]:
            groups.remove(group)
            variables, members = variables | group[0], members + group[1]
        groups.append((variables, members))
    in_order = sorted(sorted(members) for _, members in groups)
    return tuple(tuple(conditions[i] for i in members) for members in in_order)
