"""A second opinion on a program's rows, from the grounder of clingo.

clingo does the joins, negation and recursion. Its integers have 32 bits and it has no floats, so it
sees each value as a number in a list, and calls back for functors and comparisons. No text of the
user's reaches it.
"""

import operator
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from kosumi.app.tools.authoring.changes import typed_rows
from kosumi.base.codes import Code
from kosumi.base.errors import Diagnostic, KosumiError, Place, error
from kosumi.base.limits import Limits, check_time, time_limit
from kosumi.kernel import load
from kosumi.kernel.inspect import rules as kernel
from kosumi.kernel.inspect.programs import checked_of, given_rows, on_demand
from kosumi.kernel.inspect.rules import Atom, Relation, Row, Rule, Test
from kosumi.kernel.inspect.text import (
    NUMBER,
    SYMBOL,
    UNSIGNED,
    Call,
    Constant,
    Term,
    Variable,
    is_wildcard,
    tree,
)

RECORD, is_constructor = tree.RECORD, kernel.rules.is_constructor


def _quotient(a: Any, b: Any) -> Any:
    return a / b if isinstance(a, float) else abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


_ON_NUMBERS: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _quotient,
    "%": lambda a, b: a - b * _quotient(a, b),
    "neg": operator.neg,
    "abs": abs,
    "min": min,
    "max": max,
    kernel.PROMOTE: float,
}
_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def second_opinion(file: Path, fact_dir: Path, limits: Limits) -> tuple[list[Diagnostic], int]:
    """Where the two engines differ, and how many rows Kosumi derived.

    Raises KosumiError, naming the feature, for a program that cannot be judged.
    """
    if not find_spec("clingo"):
        hint = "install Kosumi's oracle extra: pip install '.[oracle]' in a checkout"
        raise error(Code.NOT_INSTALLED, file, "--oracle needs clingo", hint)
    program = load(file, limits=limits)
    checked, translation = checked_of(program), _Translation()
    for rule in checked.rules:
        if rule.relation not in checked.inline:
            translation.add_rule(rule)
    for relation in checked.relations.values():
        translation.add_declaration(relation)
    for relation, rows in given_rows(program, {}, fact_dir).items():
        translation.add_rows(relation, typed_rows(relation, rows))
    result, lazy = program.run(facts_dir=fact_dir), on_demand(program)
    # A relation that is derived only as far as it is asked for may be too large to list.
    relations = [r for r in map(checked.relations.__getitem__, result) if r not in lazy]
    ours = {relation: set(typed_rows(relation, result[relation.name])) for relation in relations}
    with time_limit(limits.max_seconds):
        theirs = translation.solve(relations)
    found = [d for r in relations for d in _differences(r, ours[r], theirs[r])]
    return found, sum(map(len, ours.values()))


def _differences(relation: Relation, ours: set[Row], theirs: set[Row]) -> Iterator[Diagnostic]:
    texts = [{kernel.show_fact(relation.name, row) for row in rows} for rows in (ours, theirs)]
    for only, who in ((texts[0] - texts[1], "Kosumi"), (texts[1] - texts[0], "clingo")):
        if only:
            cause = f"only {who} derives {len(only)} of the rows of '{relation.name}': {min(only)}"
            hint = "`kosumi why` shows Kosumi's reasons"
            yield Diagnostic(Code.ORACLE_DISAGREES, relation.place, cause, hint)


class _Translation:
    """A program in clingo's language, which numbers the relations, values and functions."""

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._names: dict[Relation | str, int] = {}
        self._numbers: dict[str, int] = {}
        self._values: list[Any] = []
        self._functions: list[tuple[Callable[..., Any], Place]] = []

    def add_rows(self, relation: Relation, rows: Sequence[Row]) -> None:
        self._lines += [f"{self._atom(relation, [*map(self._number, row)])}." for row in rows]

    def add_declaration(self, relation: Relation) -> None:
        for is_there, feature in (
            (relation.choice_domains, "a choice domain, which has several right results"),
            (relation.lattice_columns, "a lattice"),
            (relation.size_limit, "a size limit"),
        ):
            if is_there:
                raise _beyond(relation.place, feature)
        if "eqrel" in relation.qualifiers:
            rules = ("r(X,X) :- r(X,_).", "r(Y,X) :- r(X,Y).", "r(X,Z) :- r(X,Y), r(Y,Z).")
            self._lines += [rule.replace("r", self._name(relation)) for rule in rules]

    def add_rule(self, rule: Rule) -> None:
        if rule.subsumes:
            raise _beyond(rule.place, "a subsumption")
        if rule.relation.graded:
            raise _beyond(rule.place, "a degree")
        body = [self._condition(c, rule) for c in rule.body]
        # Only in a call can the clock be watched, so each atom's variables go through one.
        for atom in kernel.joined(rule.body):
            named = [term for term in atom.arguments if getattr(term, "name", "_") != "_"]
            body.append(self._holds(lambda *_: True, named, rule))
        head = self._atom(rule.relation, [self._term(term, rule) for term in rule.head])
        self._lines.append(f"{head} :- {', '.join(body) or '#true'}.")

    def solve(self, relations: Sequence[Relation]) -> dict[Relation, set[Row]]:
        """Grounding alone solves a stratified program."""
        import clingo

        class Callbacks:
            @staticmethod
            def call(number: Any, *arguments: Any) -> list[Any]:
                function, place = self._functions[number.number]
                check_time(place)
                try:
                    value = function(*(self._values[a.number] for a in arguments))
                except (
                    ArithmeticError,
                    ValueError,
                    kernel.FunctorError,
                ):  # clingo came before its guard.
                    return []
                return [] if value is None else [clingo.Number(self._number(value))]

        control = clingo.Control(["--warn=none"])
        control.add("\n".join(self._lines))
        try:
            control.ground(context=Callbacks)
        except KosumiError as wrapper:  # clingo raises a new one, with ours as its argument.
            raise wrapper.args[0] from None
        return {
            r: {
                tuple(self._values[argument.number] for argument in atom.symbol.arguments)
                for atom in control.symbolic_atoms.by_signature(self._name(r), len(r.types))
            }
            for r in relations
        }

    def _number(self, value: Any) -> int:
        value = value + 0.0 if isinstance(value, float) else value
        number = self._numbers.setdefault(
            kernel.show_value(value) if isinstance(value, tuple) else repr(value), len(self._values)
        )
        if number == len(self._values):
            self._values.append(value)
        return number

    def _name(self, named: Relation | str) -> str:
        """A relation's, or with a capital a variable's."""
        return f"{'rV'[isinstance(named, str)]}{self._names.setdefault(named, len(self._names))}"

    def _atom(self, relation: Relation, terms: Sequence[object]) -> str:
        return f"{self._name(relation)}({', '.join(map(str, terms))})"

    def _condition(self, c: kernel.Condition, rule: Rule) -> str:
        if isinstance(c, Test) and c.operator == kernel.SAME and is_constructor(c.right):
            return self._taken_apart(c.left, c.right, rule)
        if isinstance(c, Test) and c.operator not in _COMPARISONS:
            return f"{self._term(c.left, rule)} = {self._term(c.right, rule)}"
        if isinstance(c, Test):
            return self._holds(_comparison(_COMPARISONS[c.operator]), (c.left, c.right), rule)
        if not isinstance(c, Atom):
            raise _beyond(c.place, "an aggregate" if isinstance(c, kernel.Aggregate) else "a range")
        if c.relation.compute or c.relation.graded:
            raise _beyond(c.place, "a degree or a fuzzy system")
        if c.negated and kernel.INLINE in c.relation.qualifiers:
            raise _beyond(c.place, "the negation of an inline relation")
        terms = [self._term(term, rule) for term in c.arguments]
        return "not " * c.negated + self._atom(c.relation, terms)

    def _taken_apart(self, whole: Term, pattern: Call, rule: Rule) -> str:
        """The parts from the whole and the whole from the parts, for clingo to take either."""
        found = [self._holds(partial(_has_form, pattern), [whole], rule)]
        named = [(i, part) for i, part in enumerate(pattern.arguments) if not is_wildcard(part)]
        for i, part in named:
            field = self._call(partial(_field, pattern, i), [whole], rule)
            found.append(f"{self._term(part, rule)} = {field}")
        if len(named) == len(pattern.arguments):
            found.append(f"{self._term(whole, rule)} = {self._term(pattern, rule)}")
        return ", ".join(found)

    def _term(self, term: Term, rule: Rule) -> str:
        if isinstance(term, Variable):
            return "_" if term.name == "_" else self._name(term.name)
        if isinstance(term, Constant):
            return str(self._number(term.value))
        assert isinstance(term, Call)
        types = (*(kernel.type_of(argument, rule.types) for argument in term.arguments), term.type)
        if is_constructor(term) and term.name != kernel.rules.CAST:
            return self._call(partial(_made, term), term.arguments, rule)
        if term.name == "missing":
            return self._call(lambda x: int(x is kernel.MISSING), term.arguments, rule)
        is_timed = not {kernel.TIME, kernel.DURATION}.isdisjoint(types)
        is_in_python = SYMBOL in types or (is_timed and term.name not in _ON_NUMBERS)
        if is_in_python and term.name in kernel.ON_SYMBOLS and not term.functor:
            return self._call(kernel.ON_SYMBOLS[term.name], term.arguments, rule)
        if term.name not in _ON_NUMBERS or (is_timed and term.name in ("*", "/")):
            raise _beyond(term.place, f"the functor '{term.name}'")
        return self._call(_wrapped(_ON_NUMBERS[term.name], term.type), term.arguments, rule)

    def _holds(self, test: Callable[..., bool], arguments: Sequence[Term], rule: Rule) -> str:
        return f"{self._call(test, arguments, rule)} = {self._number(True)}"

    def _call(self, function: Callable[..., Any], arguments: Sequence[Term], rule: Rule) -> str:
        terms = [self._term(argument, rule) for argument in arguments]
        self._functions.append((function, rule.place))
        return f"@call({', '.join([str(len(self._functions) - 1), *terms])})"


def _made(constructor: Call, *fields: Any) -> Any:
    if constructor.name == kernel.rules.SOME:
        return fields[0]
    fields = tuple(None if field in (kernel.NIL, kernel.MISSING) else field for field in fields)
    name = [] if constructor.name == RECORD else [constructor.name[1:]]
    return kernel.from_python([*name, *fields], constructor.type)


def _has_form(pattern: Call, value: Any) -> bool:
    if pattern.name == kernel.rules.SOME:
        return value is not kernel.MISSING
    return isinstance(value, tuple) and (pattern.name == RECORD or pattern.name == f"${value[0]}")


def _field(pattern: Call, index: int, value: Any) -> Any:
    """None if the value has another form."""
    if not _has_form(pattern, value) or not isinstance(pattern.type, kernel.Compound):
        return value if _has_form(pattern, value) else None
    constructor, fields = pattern.type.take_apart(value)
    absent = kernel.MISSING if isinstance(constructor.types[index], kernel.Nullable) else kernel.NIL
    return absent if fields[index] is None else fields[index]


def _wrapped(function: Callable[..., Any], type_: str) -> Callable[..., Any]:
    least = {NUMBER: -(2**63), UNSIGNED: 0}.get(type_)
    return lambda *xs: function(*xs) if least is None else (function(*xs) - least) % 2**64 + least


def _comparison(compare: Callable[[Any, Any], bool]) -> Callable[..., bool]:
    return lambda *sides: compare(*(kernel.utf8(s) if isinstance(s, str) else s for s in sides))


def _beyond(place: Place, feature: str) -> KosumiError:
    return error(Code.UNSUPPORTED, place, f"--oracle cannot judge {feature}")
