"""`autoinc()` as a function of the match: each new match of a rule gets the next number.

So running a rule again, for a proof or after a change, gives the numbers that it gave before.
"""

import itertools
from dataclasses import replace

from kosumi.base.codes import Code
from kosumi.base.errors import Diagnostic, error
from kosumi.kernel.logic.check import rules
from kosumi.kernel.logic.check.functors import AUTOINC
from kosumi.kernel.logic.check.loading import Loading
from kosumi.kernel.logic.check.rules import Aggregate, Atom, Condition, Range, Rule
from kosumi.kernel.logic.check.strata import functors_of
from kosumi.kernel.logic.syntax import tree
from kosumi.kernel.logic.syntax.tree import Call, Constant, Term, Variable


def with_counters(rule: Rule, number: int) -> Rule:
    """Each counter's arguments become its own name, and the variables that tell matches apart.

    As in Soufflé, those are of the atoms that have to do with the head. `number` is the rule's
    among those of its clause.
    """
    wildcards, counters = itertools.count(), itertools.count()
    linked = tree.names(*rule.head)
    while more := [m for m in map(rules.mentioned, rule.body) if m & linked and m - linked]:
        linked = linked.union(*more)

    def named(term: Term) -> Term:
        return Variable(f"$any{next(wildcards)}", term.place) if tree.is_wildcard(term) else term

    body: list[Condition] = []
    match: set[str] = set()
    for c in rule.body:
        binds = isinstance(c, Range) or (isinstance(c, Atom) and not c.negated)
        if binds and rules.mentioned(c) & linked:
            c = rules.with_terms(c, named)
            match |= rules.mentioned(c)
        body.append(c)

    def counted(term: Term) -> Term:
        if not isinstance(term, Call):
            return term
        if term.name != AUTOINC:
            return replace(term, arguments=tuple(map(counted, term.arguments)))
        if term.arguments:
            raise error(Code.WRONG_ARITY, term.place, "'autoinc' takes no arguments")
        name = f"{rule.relation.name} {term.place} {number} {next(counters)}"
        variables = (Variable(name, term.place) for name in sorted(match))
        return replace(term, arguments=(Constant(name, tree.SYMBOL, term.place), *variables))

    body = [c if isinstance(c, Aggregate) else rules.with_terms(c, counted) for c in body]
    return replace(rule, head=tuple(map(counted, rule.head)), body=tuple(body))


def refuse_in_recursions(loading: Loading) -> None:
    """A recursion that numbers its rows would find each new number to be a new row."""
    for stratum in loading.program.strata:
        for rule in stratum.rules:
            if stratum.recursive_atoms(rule) and AUTOINC in functors_of(rule):
                cause, hint = "a recursive rule cannot use autoinc()", "number the rows afterwards"
                loading.problems.append(Diagnostic(Code.BAD_CYCLE, rule.place, cause, hint))
