import random

import pytest

from kosumi.base.limits import DEFAULT_LIMITS
from kosumi.ontology.owl.rules.horn import Goal, Horn, is_variable
from kosumi.ontology.owl.rules.solver import HornSolver


class OnDemand(HornSolver):
    def way_in(self, goals, found, rule):
        goal = goals[0]
        for column in found.known(goal):
            return goal, column, {x for (x,) in found.project([goal.arguments[column]])}
        return goal, 0, None


def written(goal):
    terms = (term[1:] if is_variable(term) else str(term) for term in goal.arguments)
    return f"{goal.relation}({', '.join(terms)})"


@pytest.mark.parametrize("seed", range(30))
def test_random_recursive_rules_give_what_the_kernel_does(program, seed):
    chance, rules = random.Random(seed), []
    for _ in range(7):
        terms = ["?x", "?y", "?z"] * 3 + [1]
        body = [Goal(chance.choice("pqrs"), (*chance.choices(terms, k=2),)) for _ in "ab"]
        head = chance.choices([term for goal in body for term in goal.arguments], k=2)
        rules.append(Horn(Goal(chance.choice("pqr"), (*head,)), (*body,)))
    facts = {name: {(*chance.choices(range(9), k=2),) for _ in range(4)} for name in "pqrs"}
    text = "".join(f"{written(r.head)} :- {', '.join(map(written, r.body))}.\n" for r in rules)
    expected = program(f".decl p, q, r, s(a: number, b: number)\n{text}").run(
        {name: [*rows] for name, rows in facts.items()}
    )
    for kind in (HornSolver, OnDemand):
        solver = kind(rules, facts, DEFAULT_LIMITS, "rules")
        for name in "pqrpqr":
            column, among = chance.randrange(2), set(chance.choices(range(9), k=2))
            wanted = [row for row in expected[name] if row[column] in among]
            assert sorted(solver.ask(name, column, among)) == wanted
        assert [sorted(solver.ask(name)) for name in "pqr"] == [expected[name] for name in "pqr"]
