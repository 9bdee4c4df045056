"""All the ways in which a goal can be derived, to show what the learned rules leave open.

A *case* is a derivation that may stop at any atom. Replacing one of those atoms by each of its
relation's rules in turn loses no proof, so the cases together give the theory's answer.
"""

from collections.abc import Iterator, Sequence, Set
from dataclasses import replace

from kosumi.kernel.inspect.numbers import compare
from kosumi.kernel.inspect.rules import SAME, Monotonicity, Relation, Rule, Test, joined, type_of
from kosumi.kernel.inspect.text import FLOAT, SYMBOL, Constant, Variable
from kosumi.learner.drafting.terms import may_fail
from kosumi.learner.ebl.derivation import Derivation
from kosumi.learner.ebl.generalising import generalise
from kosumi.learner.ebl.simplifying import simplify
from kosumi.learner.ebl.subsumption import RuleShape, subsumes
from kosumi.learner.ebl.theory import Deduction, Theory

_MOST_TRIED, _MOST_CASES, _MOST_CONDITIONS, _DEEPEST_RECURSION = 1500, 60, 80, 5


def unfoldable(theory: Theory, deductions: Sequence[Deduction]) -> set[Relation]:
    """The relations below the goals whose every row comes by a rule or a fact of the theory's."""
    given = {d.relation for d in theory.checked.directives if d.kind == "input"}
    given |= {name for deduction in deductions for name in deduction.example.facts}
    return {
        relation
        for relation in theory.below(theory.goals) - {*theory.goals}
        if theory.may_unfold(relation) and relation.name not in given and _ways(theory, relation)
    }


def cases_of(theory: Theory, unfolded: Set[Relation]) -> list[Rule] | None:
    """One rule for each case of the goals, or None if there are too many.

    A recursion is unfolded if its rules' own tests show that it ends, and is otherwise left.
    """
    pending = [way for goal in theory.goals for way in _rules(theory, goal)][::-1]
    found: list[RuleShape] = []
    reached = 0
    for _ in range(_MOST_TRIED):
        if not pending:
            return [shape.rule for shape in found]
        case = pending.pop()
        if _is_impossible(rule := generalise(case)):
            continue
        if reached > _MOST_CASES or case.size > _MOST_CONDITIONS:
            break
        if endless := _recurring(case, ()):
            return cases_of(theory, unfolded - {*theory.strata[endless].relations})
        if (parts := _split(theory, case, unfolded)) is not None:
            pending += parts[::-1]
        elif not _is_impossible(rule := simplify(rule)):
            new, reached = RuleShape(rule), reached + 1
            if not any(subsumes(old, new) for old in found):
                found = [*(old for old in found if not subsumes(new, old)), new]
    return None


def _recurring(case: Derivation, above: tuple[Relation, ...]) -> Relation | None:
    """A relation that is unfolded within itself too often."""
    relation = case.rule.relation
    if above.count(relation) >= _DEEPEST_RECURSION:
        return relation
    within = (_recurring(premise, (*above, relation)) for premise in case.premises.values())
    return next(filter(None, within), None)


def _rules(theory: Theory, relation: Relation) -> Iterator[Derivation]:
    return (Derivation(rule, n) for n, rule in enumerate(theory.rules(relation), 1))


def _ways(theory: Theory, relation: Relation) -> list[Derivation]:
    """Its rules and written facts. None at all, if those facts are data."""
    facts = [theory.written_fact(relation, row) for row in theory.checked.facts.get(relation, ())]
    written = enumerate(filter(None, facts), len(theory.rules(relation)) + 1)
    ways = [*_rules(theory, relation), *(Derivation(rule, n) for n, rule in written)]
    return ways if all(facts) else []


def _split(theory: Theory, case: Derivation, unfolded: Set[Relation]) -> list[Derivation] | None:
    """The cases that its first atom to be unfolded falls into. None if there is no such atom."""
    for atom in joined(case.rule.body):
        premises: Sequence[Derivation] | None = None
        if atom in case.premises:
            premises = _split(theory, case.premises[atom], unfolded)
        elif atom.relation in unfolded:
            # The best proof's degree is the row's only where the rule always rises with it.
            rises = Monotonicity(case.rule, [*case.premises, atom])
            premises = None if rises.faults or rises.guards else _ways(theory, atom.relation)
        if premises is not None:
            return [replace(case, premises={**case.premises, atom: one}) for one in premises]
    return None


def _is_impossible(rule: Rule) -> bool:
    tests = (c for c in rule.body if isinstance(c, Test) and not may_fail(c))
    return any(_never_holds(test, type_of(test.left, rule.types)) for test in tests)


def _never_holds(test: Test, type_: str) -> bool:
    left, right, operator = test.left, test.right, "=" if test.operator == SAME else test.operator
    if type_ == FLOAT or operator not in ("=", "!=", "<", "<=", ">", ">="):
        return False
    if not (isinstance(left, Constant) and isinstance(right, Constant)):
        return isinstance(left, Variable) and left == right and operator in ("!=", "<", ">")
    if operator in ("=", "!="):
        return bool(left.value == right.value) != (operator == "=")
    return type_ != SYMBOL and not compare(operator, left.value, right.value)
