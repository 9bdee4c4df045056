"""A loaded program's rules, files and facts."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from kosumi.base.errors import Place
from kosumi.base.limits import Limits
from kosumi.kernel.logic.check.imports import UNNAMED
from kosumi.kernel.logic.check.loading import Checked
from kosumi.kernel.logic.check.rules import Relation, Row
from kosumi.kernel.logic.syntax.parser import parse_atom
from kosumi.kernel.program import Program
from kosumi.kernel.result import Result
from kosumi.kernel.tables.inputs import Facts, path_of

if TYPE_CHECKING:
    from kosumi.kernel.fuzzy.system import FuzzySystem


def checked_of(loaded: Program | Result) -> Checked:
    return loaded._checked


def limits_of(program: Program) -> Limits:
    return program._limits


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


def is_named(relation: Relation) -> bool:
    """False for one that an importer made for its own use."""
    return UNNAMED not in relation.qualifiers


def fuzzy_systems(program: Program) -> dict[Relation, "FuzzySystem"]:
    from kosumi.kernel.fuzzy.system import FuzzySystem  # It is slow to import.

    relations = program._checked.relations.values()
    return {r: r.source for r in relations if isinstance(r.source, FuzzySystem)}


def given_rows(program: Program, facts: Facts, folder: Path | None) -> dict[Relation, list[Row]]:
    """What a run would start from: the facts written in the rules, those given, and `.input`s."""
    values, given = program._inputs.initial(facts, folder)
    return {relation: values.decode(relation.types, words) for relation, words in given.items()}


def run_with(program: Program, folder: Path, more: Facts, profile: bool = False) -> Result:
    """Run on the folder's `.input` files, with `more` facts beside theirs."""
    return program._run(*program._inputs.initial({}, folder, more), profile)


def on_demand(program: Program) -> set[Relation]:
    """The relations that a run derives only as far as they are asked for."""
    return set(program._plans.demands.lazy)


def allow_asking(program: Program, fact: str) -> None:
    """A question about an import's constraint reads it, so from here on its rows stop no run."""
    for imported in program._checked.imports:
        if imported.constraint and imported.constraint.name == parse_atom(fact, "<fact>").name:
            imported.constraint = None
