"""What tests and diffs need of the kernel beyond its public interface, in one place."""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from kosumi.base.errors import Place
from kosumi.kernel import FuzzySystem, Program, Result
from kosumi.kernel.explain.queries import Manner, Queries, Solution, head_variable
from kosumi.kernel.logic.check.imports import UNNAMED
from kosumi.kernel.logic.check.rules import Aggregate, Relation, Row, Rule, atoms, nested
from kosumi.kernel.logic.check.strata import Stratum
from kosumi.kernel.tables.facts_files import path_of


def narrowed(program: Program, keep: Callable[[Rule], bool]) -> Program:
    """The program with only some of its rules."""
    checked = program._checked
    strata = [_narrowed(stratum, keep) for stratum in checked.strata]
    rules = [*filter(keep, checked.rules)]
    smaller = replace(checked, rules=rules, strata=[s for s in strata if s.rules])
    return Program(file_of(program), smaller, program._limits)


def _narrowed(stratum: Stratum, keep: Callable[[Rule], bool]) -> Stratum:
    rules = tuple(filter(keep, stratum.rules))
    read = {atom.relation for rule in rules for atom in atoms(rule.body)}
    return replace(stratum, rules=rules, reads=tuple(r for r in stratum.reads if r in read))


def file_of(program: Program) -> str:
    return program._inputs._file


def places(program: Program) -> list[Place]:
    """Some place in each file that the program was read from, but for fuzzy systems."""
    checked = program._checked
    written = [c.heads[0].place for rows in checked.facts.values() for c in rows.values()]
    written += [Place(file) for imported in checked.imports for file in imported.files]
    every = [*(r.place for r in checked.relations.values()), *(r.place for r in checked.rules)]
    return list({place.file: place for place in (*every, *written)}.values())


def facts_folder(program: Program, rules: Path) -> Path | None:
    """Where none is named: the working folder if it has an input's file, or else the rules' own."""
    inputs = [d for d in program._checked.directives if d.kind == "input"]
    for folder in (Path(), rules.parent):
        if any(map(os.path.lexists, filter(None, (path_of(d, folder) for d in inputs)))):
            return folder
    return None


def queries_of(result: Result) -> Queries:
    return result._explainer()._queries


def heads(queries: Queries, rule: Rule) -> Iterator[Row]:
    """The rows that the rule would give from a finished run, be it the run's own rule or not."""
    columns = tuple(range(len(rule.head)))
    tied = queries.with_head(rule, columns)
    for solution in queries.solve(tied, tied.body, {}):
        yield tuple(solution.values[head_variable(column)] for column in columns)


def is_named(relation: Relation) -> bool:
    """False for one that an importer made for its own use."""
    return UNNAMED not in relation.qualifiers


def fuzzy_systems(program: Program) -> dict[Relation, FuzzySystem]:
    relations = program._checked.relations.values()
    return {r: r.source for r in relations if isinstance(r.source, FuzzySystem)}


def inputs_asked(result: Result, relation: Relation) -> list[Row]:
    """The inputs for which the run has called an imported fuzzy system."""
    words = result._evaluation().database.table(relation).rows[:, : relation.inputs]
    return [*map(tuple, np.ascontiguousarray(words).view(np.float64).tolist())]


def derivation(queries: Queries, relation: Relation, row: Row) -> tuple[Rule, Solution] | None:
    """A rule that gives the row from rows of earlier rounds. None if the row was given."""
    number = queries.find(relation, row)
    if number is None or not (round_ := queries.stamp(relation, number)[0]):
        return None
    members = queries.strata[relation].relations
    given = {head_variable(column): value for column, value in enumerate(row)}
    with queries.before_round(members, round_):
        for beaten_too in ((), tuple(r for r in members if r.graded)):
            manner = Manner(beaten_too, derived_only=True)
            for rule in queries.rules(relation):
                tied = queries.with_head(rule, tuple(range(len(row))))
                for solution in queries.solve(tied, tied.body, given, manner):
                    return rule, solution
    return None


def aggregates(rule: Rule) -> Iterator[Aggregate]:
    return (condition for condition in nested(rule.body) if isinstance(condition, Aggregate))
