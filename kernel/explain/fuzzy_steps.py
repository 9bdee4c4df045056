"""The steps of a proof that an imported fuzzy system contributes."""

from kosumi.kernel.explain.proof import Proof
from kosumi.kernel.fuzzy.model import FuzzyRule, Variable
from kosumi.kernel.fuzzy.names import T_NORMS
from kosumi.kernel.logic.rules import Relation, Row
from kosumi.kernel.logic.text import show_fact


def fuzzy_step(relation: Relation, row: Row) -> Proof:
    fact = show_fact(relation.name, row)
    if isinstance(variable := relation.source, Variable):
        place = next(term.place for term in variable.terms if term.name == row[1])
        sentence = f"{variable.name} = {float(row[0]):.5g} is {row[1]}."
        return Proof("membership", fact, sentence, place.file, place.line, degree=float(row[2]))

    def rules_that_fired() -> list[Proof]:
        fired = relation.source._fired(row[: relation.inputs])
        return [_rule_step(*firing) for firing in sorted(fired, key=lambda firing: -firing[1])]

    values = [f"{name} = {float(v):.5g}" for name, v in zip(relation.columns, row, strict=True)]
    inputs, outputs = ", ".join(values[: relation.inputs]), ", ".join(values[relation.inputs :])
    sentence = f"From {inputs}, the fuzzy rules give {outputs}."
    place = relation.source._model.place
    bindings = dict(zip(relation.columns, row, strict=True))
    return Proof("fuzzy", fact, sentence, place.file, place.line, bindings, None, rules_that_fired)


def _rule_step(rule: FuzzyRule, strength: float, conditions: list[tuple[float, float]]) -> Proof:
    def memberships() -> list[Proof]:
        return [
            Proof(
                "membership",
                str(c),
                "",
                c.term.place.file,
                c.term.place.line,
                {c.variable.name: value},
                degree,
            )
            for c, (value, degree) in zip(rule.conditions, conditions, strict=True)
        ]

    joiner = " and " if rule.connective in T_NORMS else " or "
    text = f"{rule.name}: if {joiner.join(map(str, rule.conditions))}"
    text += f" then {' and '.join(map(str, rule.then))}"
    if rule.otherwise:
        text += f", else {' and '.join(map(str, rule.otherwise))}"
    return Proof(
        "fuzzy_rule", text, "", rule.place.file, rule.place.line, {}, strength, memberships
    )
