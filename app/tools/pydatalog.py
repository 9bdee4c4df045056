"""A second opinion on a positive program, from pyDatalog, which works top-down.

pyDatalog executes any text that it is given, so it gets objects alone, under names made here.
"""

import operator
from collections.abc import Callable, Iterator, Sequence
from importlib.util import find_spec
from typing import Any

from kosumi.base.codes import Code
from kosumi.base.errors import Diagnostic, Place, error
from kosumi.kernel.inspect.rules import (
    HOLDS,
    PROMOTE,
    SAME,
    Aggregate,
    Atom,
    Checked,
    Relation,
    Row,
    Rule,
    Test,
    assignment,
    mentioned,
    plan,
    show_fact,
    symbol_functor,
    uniform_fanout,
    utf8,
)
from kosumi.kernel.inspect.text import NUMBER, SYMBOL, UNSIGNED, Call, Constant, Term, Variable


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
    PROMOTE: float,
}
_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    **dict.fromkeys(("=", SAME, HOLDS), operator.eq),
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


class SecondOpinion:
    """Raises KosumiError, naming the feature, for a program that pyDatalog cannot judge."""

    def __init__(self, program: Checked, file: str) -> None:
        if not find_spec("pyDatalog"):
            hint = "install Kosumi's oracle extra: pip install '.[oracle]' in a checkout"
            raise error(Code.NOT_INSTALLED, file, "--oracle needs pyDatalog", hint)
        from pyDatalog import Logic, pyEngine

        Logic()
        pyEngine.Float_Precision = None
        # This task finishes one subgoal before another, which only negation needs. Where three
        # subgoals wait for one another, as in a points-to analysis, it would go round for ever.
        pyEngine.SEARCHING = lambda subgoal, _: subgoal.next_step()
        self._engine: Any = pyEngine
        self._add_clause = pyEngine.assert_
        self._names: dict[Relation, str] = {}
        self._blanks = 0
        self._concluded: set[Relation] = set()
        for rule in program.rules:
            if rule.relation not in program.inline:
                self._add_rule(rule)

    def give(self, relation: Relation, rows: Sequence[Row]) -> None:
        self._concluded.update([relation] if rows else [])
        for row in rows:
            head = self._literal(relation, [*map(self._engine.Const, row)])
            self._add_clause(self._engine.Clause(head, []))

    def rows(self, relation: Relation) -> set[Row]:
        # pyDatalog refuses a relation with no clause; one that follows only from itself is empty.
        for empty in {relation, *self._names} - self._concluded:
            atom = self._literal(empty, [self._engine.Const(0)] * len(empty.types))
            self._add_clause(self._engine.Clause(atom, [atom]))
            self._concluded.add(empty)
        blanks = [self._blank() for _ in relation.types]
        question = self._engine.Literal(self._name(relation), [self._blank(), *blanks])
        return {row[1:] for row in question.ask()}

    def _name(self, relation: Relation) -> str:
        return self._names.setdefault(relation, f"r{len(self._names)}")

    def _literal(self, relation: Relation, terms: list[Any]) -> Any:
        """The extra column lets a relation with none of its own be asked like any other."""
        return self._engine.Literal(self._name(relation), [self._engine.Const(0), *terms])

    def _blank(self) -> Any:
        self._blanks += 1
        return self._engine.Var(f"_{self._blanks}")

    def _add_rule(self, rule: Rule) -> None:
        if rule.relation.graded:
            raise _beyond(rule.place, "a degree")
        equal, body = self._equal, []
        known: set[str] = set()
        for c in plan(rule.body, (), uniform_fanout):
            if isinstance(c, Test) and (binding := assignment(c, known)):
                body.append(equal(self._term(binding[0], rule), self._term(binding[1], rule)))
            elif isinstance(c, Test):
                test = _comparison(_COMPARISONS[c.operator])
                body.append(equal(self._engine.Const(1), self._call(test, (c.left, c.right), rule)))
            elif not isinstance(c, Atom):
                raise _beyond(c.place, "an aggregate" if isinstance(c, Aggregate) else "a range")
            elif c.negated or c.relation.compute or c.relation.graded:
                raise _beyond(c.place, "a negation" if c.negated else "a degree or a fuzzy system")
            else:
                body.append(self._literal(c.relation, [self._term(t, rule) for t in c.arguments]))
            known |= mentioned(c)
        head = [self._blank() if isinstance(t, Call) else self._term(t, rule) for t in rule.head]
        pairs = zip(head, rule.head, strict=True)
        body += [equal(name, self._term(t, rule)) for name, t in pairs if isinstance(t, Call)]
        self._add_clause(self._engine.Clause(self._literal(rule.relation, head), body))
        self._concluded.add(rule.relation)

    def _equal(self, left: Any, right: Any) -> Any:
        return self._engine.Literal("==", [left, right])

    def _term(self, term: Term, rule: Rule) -> Any:
        if isinstance(term, Variable):
            return self._blank() if term.name == "_" else self._engine.Var(term.name)
        if isinstance(term, Constant):
            return self._engine.Const(term.value)
        assert isinstance(term, Call)
        types = (*(_type(argument, rule) for argument in term.arguments), term.type)
        if SYMBOL in types and not term.functor:
            compute: Any = symbol_functor(term.name, types).compute
            return self._call(lambda *values: compute([values])[0][0][0], term.arguments, rule)
        if term.name not in _ON_NUMBERS:
            raise _beyond(term.place, f"the functor '{term.name}'")
        return self._call(_wrapped(_ON_NUMBERS[term.name], term.type), term.arguments, rule)

    def _call(self, function: Callable[..., Any], arguments: Sequence[Term], rule: Rule) -> Any:
        terms = self._engine.VarTuple([self._term(argument, rule) for argument in arguments])
        return self._engine.Operation(self._engine.Const(0), function, terms)


def differences(relation: Relation, ours: set[Row], theirs: set[Row]) -> Iterator[Diagnostic]:
    for rows, who in ((ours - theirs, "Kosumi"), (theirs - ours, "pyDatalog")):
        if rows:
            example = show_fact(relation.name, min(rows, key=repr))
            cause = f"only {who} derives {len(rows)} of the rows of '{relation.name}': {example}"
            yield Diagnostic(
                Code.ORACLE_DISAGREES, relation.place, cause, "`kosumi why` shows Kosumi's reasons"
            )


def _type(term: Term, rule: Rule) -> str:
    return rule.types[term.name] if isinstance(term, Variable) else getattr(term, "type", "")


def _wrapped(function: Callable[..., Any], type_: str) -> Callable[..., Any]:
    least = {NUMBER: -(2**63), UNSIGNED: 0}.get(type_)
    return lambda *xs: function(*xs) if least is None else (function(*xs) - least) % 2**64 + least


def _comparison(compare: Callable[[Any, Any], bool]) -> Callable[..., int]:
    return lambda *sides: int(compare(*(utf8(s) if isinstance(s, str) else s for s in sides)))


def _beyond(place: Place, feature: str) -> Exception:
    return error(
        Code.UNSUPPORTED, place, f"--oracle takes positive programs, and cannot judge {feature}"
    )
