"""The stage that lets rules name an ontology's individuals by their labels and prefixed names."""

from dataclasses import replace
from typing import Any

from kosumi.kernel.logic.check.imports import individual_columns
from kosumi.kernel.logic.check.loading import Loading
from kosumi.kernel.logic.check.rules import Aggregate, Atom, Condition, Relation, Rule
from kosumi.kernel.logic.syntax.tree import Constant


def resolve_spellings(loading: Loading) -> None:
    """Only a constant that stands in an imported relation's column of individuals is looked up."""
    program = loading.program
    spellings = {
        r: one.spellings for one in program.imports if one.spellings for r in one.relations
    }
    if not spellings:
        return

    def resolved(relation: Relation, row: tuple[Any, ...]) -> tuple[Any, ...]:
        """`row` has terms, or a fact's values."""
        known, cells = spellings.get(relation, {}), list(row)
        for column in individual_columns(relation) if known else ():
            if isinstance(cell := cells[column], Constant) and cell.value in known:
                cells[column] = replace(cell, value=known[cell.value])
            elif isinstance(cell, str):
                cells[column] = known.get(cell, cell)
        return tuple(cells)

    def in_condition(c: Condition) -> Condition:
        if isinstance(c, Aggregate) and (body := (*map(in_condition, c.body),)) != c.body:
            return replace(c, body=body)
        if isinstance(c, Atom) and (terms := resolved(c.relation, c.arguments)) != c.arguments:
            return replace(c, arguments=terms)
        return c

    def in_rule(rule: Rule) -> Rule:
        head, body = resolved(rule.relation, rule.head), (*map(in_condition, rule.body),)
        return (
            rule if (head, body) == (rule.head, rule.body) else replace(rule, head=head, body=body)
        )

    axioms = program.axiom_files
    program.rules = [rule if rule.place.file in axioms else in_rule(rule) for rule in program.rules]
    for relation in spellings.keys() & program.facts.keys():
        facts = program.facts[relation].items()
        program.facts[relation] = {resolved(relation, row): clause for row, clause in facts}
