"""Putting values back into a derivation: the explanation of one fact, with only constants."""

from kosumi.kernel.inspect.rules import Rule, results
from kosumi.kernel.inspect.runs import Queries, Solution, head_variable
from kosumi.learner.ebl.derivation import Derivation
from kosumi.learner.ebl.generalising import generalise
from kosumi.learner.ebl.introspection import ROUNDING
from kosumi.learner.ebl.terms import constant, substituted, value_of
from kosumi.learner.ebl.theory import Deduction, Fact


def solution_for(rule: Rule, fact: Fact, queries: Queries) -> tuple[Rule, Solution] | None:
    """A way in which the rule gives the fact, and the rule as it was asked."""
    tied = queries.with_head(rule, tuple(range(len(fact.key))))
    given = {head_variable(column): value for column, value in enumerate(fact.key)}
    for solution in queries.solve(tied, tied.body, given):
        degree = (
            value_of(rule.head[-1], solution.values, rule.types) if fact.relation.graded else None
        )
        if degree is None or abs(float(degree) - fact.degree) <= ROUNDING:
            return tied, solution
    return None


def instance(derivation: Derivation, deduction: Deduction, fact: Fact) -> Rule:
    """The rule before it is generalised."""
    rule = generalise(derivation)
    found = solution_for(rule, fact, deduction.queries)
    computed = results(rule.body)
    values = {
        name: constant(value, rule.types[name])
        for name, value in (found[1].values.items() if found else ())
        if name in rule.types and name not in computed and value == value
    }
    return substituted(rule, values)
