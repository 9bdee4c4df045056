"""The steps of a proof that an imported fuzzy system contributes."""

from collections.abc import Sequence

import numpy as np

from kosumi.kernel.explain.proof import Proof
from kosumi.kernel.fuzzy.model import Variable
from kosumi.kernel.fuzzy.working import Firing, firings
from kosumi.kernel.logic.check.printing import show_fact
from kosumi.kernel.logic.check.rules import Relation, Row
from kosumi.kernel.logic.syntax.tree import Value


def fuzzy_step(relation: Relation, row: Row) -> Proof:
    fact = show_fact(relation.name, row)
    if isinstance(variable := relation.source, Variable):
        place = next(term.place for term in variable.terms if term.name == row[1])
        sentence = f"{variable.name} = {float(row[0]):.5g} is {row[1]}."
        return Proof("membership", fact, sentence, place.file, place.line, degree=float(row[2]))

    def rules_that_fired() -> list[Proof]:
        system = relation.source
        working = system.evaluate(np.array([row[: relation.inputs]]))
        values = dict(zip(relation.columns, working.values.tolist(), strict=True))
        return [
            _rule_step(fired, values) for fired in firings(system.model, system.flattened, working)
        ]

    values = [f"{name} = {float(v):.5g}" for name, v in zip(relation.columns, row, strict=True)]
    inputs, outputs = ", ".join(values[: relation.inputs]), ", ".join(values[relation.inputs :])
    sentence = f"From {inputs}, the fuzzy rules give {outputs}."
    place = relation.source.model.place
    bindings = dict(zip(relation.columns, row, strict=True))
    return Proof("fuzzy", fact, sentence, place.file, place.line, bindings, None, rules_that_fired)


def why_no_row(relation: Relation, pattern: Sequence[Value | None]) -> str:
    """Why a relation of a fuzzy system has no row like this one, in which None is any value."""
    return "the fuzzy system gives other values"


def _rule_step(firing: Firing, values: dict[str, float]) -> Proof:
    rule = firing.rule

    def memberships() -> list[Proof]:
        steps = []
        for clause, degree in zip(rule.conditions, firing.degrees, strict=True):
            place, name = clause.term.place, clause.variable.name
            steps.append(
                Proof("membership", str(clause), "", place.file, place.line, degree=degree)
            )
            steps[-1].bindings = {name: values[name]} if name in values else {}
        return steps

    text, place = f"{rule.name}: {rule}", rule.place
    return Proof("fuzzy_rule", text, "", place.file, place.line, {}, firing.strength, memberships)
