"""A comparison that failed, as a sentence: The value of heat is 72, and must be above 80."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from kosumi.base.errors import KosumiError
from kosumi.kernel.explain.queries import Queries
from kosumi.kernel.explain.sentences import in_words
from kosumi.kernel.logic.check import printing, rules
from kosumi.kernel.logic.check.column_types import TIME
from kosumi.kernel.logic.check.functors import PROMOTE
from kosumi.kernel.logic.check.rules import SAME, Aggregate, Rule, Test
from kosumi.kernel.logic.syntax.tree import Call, Term, Value, Variable, names

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_MUST = {"=": "be", "!=": "be other than", "<": "be below", ">": "be above"}
_MUST |= {"<=": "be at most", ">=": "be at least"}
_MUST_IN_TIME = _MUST | {"<": "be before", ">": "be after"}
_MUST_IN_TIME |= {"<=": "be no later than", ">=": "be no earlier than"}


def shortfall(
    queries: Queries, rule: Rule, test: Test, values: Mapping[str, Value], subject: str = ""
) -> str:
    """It speaks of the variable `subject`, or else of the first side that has a variable."""
    known = {**printing.spelled_out(rule.body), **values}
    own = rules.mentioned(test)
    if test.operator not in _MUST or not own or own - values.keys():
        return f"{printing.show_condition(test, known)} is false."
    sides, operator = [test.left, test.right], test.operator
    if not names(test.left) or (subject and subject not in names(test.left)):
        sides, operator = sides[::-1], _MIRRORED.get(operator, operator)
    type_, results = rules.type_of(sides[0], rule.types), ("$has", "$needs")
    ties = [
        Test(SAME, Variable(name, test.place), side, test.place)
        for name, side in zip(results, sides, strict=True)
    ]
    worked_out = replace(rule, body=tuple(ties), types=rule.types | dict.fromkeys(results, type_))
    given = {name: values[name] for name in own}
    with suppress(KosumiError):  # A side may lie past the year 9999.
        for found in queries.solve(worked_out, worked_out.body, given):
            has, needs = (in_words(found.values[name]) for name in results)
            must = (_MUST_IN_TIME if type_ == TIME else _MUST)[operator]
            return f"The {named(sides[0], rule)} is {has}, and must {must} {needs}."
    return f"{printing.show_condition(test, known)} is false."


def named(term: Term, rule: Rule) -> str:
    """A variable goes by the aggregate or the column that gave it its value."""
    if isinstance(term, Call) and term.name == PROMOTE:
        term = term.arguments[0]
    if isinstance(term, Variable):
        own = rules.with_aliases([term.name], rule.body)
        for c in rule.body:  # That of a `T?` column is taken out of another variable.
            if (
                isinstance(c, Test)
                and getattr(c.right, "name", "") == rules.SOME
                and names(c.right) & own
            ):
                own |= names(c.left)
        for c in rule.body:
            if isinstance(c, Aggregate) and c.result.name in own:
                return c.name
        for atom in (a for a in rules.atoms(rule.body) if not a.negated):
            for column, argument in zip(atom.relation.columns, atom.arguments, strict=True):
                if names(argument) & own and len(column) > 1:
                    return f"value of {column.replace('_', ' ')}"
    return f"value of {printing.show(term, printing.spelled_out(rule.body))}"
