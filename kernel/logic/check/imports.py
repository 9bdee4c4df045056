"""`.import`: a fuzzy system, or whatever an installed importer reads.

An importer is an entry point in the group `kosumi.importers`, named by a file suffix. It is
called as `read_import` is.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from kosumi.base.errors import Diagnostic
from kosumi.base.limits import Limits
from kosumi.kernel.logic.check.rules import Relation, Row, Rule
from kosumi.kernel.logic.syntax.tree import Clause, Import

# The qualifier of a relation that an importer needs for its rules, and that no rule file can name.
UNNAMED = "unnamed"


@dataclass(eq=False)
class Imported:
    """Rules come typed and in normal form. Those that stand in one of `files` are axioms.

    A row in `constraint` stops a run, unless the program reads that relation.

    `aliases` are other names of the relations; one that has several is a clash. Of individuals,
    `labels` has each symbol's label, and `spellings` the symbol that a label or a prefixed name
    stands for. `wording` gives a row as a sentence.
    """

    relations: list[Relation] = field(default_factory=list)
    rules: list[Rule] = field(default_factory=list)
    facts: dict[Relation, dict[Row, Clause]] = field(default_factory=dict)
    warnings: list[Diagnostic] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    constraint: Relation | None = None
    source: Any = None
    aliases: dict[str, list[Relation]] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    spellings: dict[str, str] = field(default_factory=dict)
    wording: Callable[[Relation, Row], str] | None = None


Importer = Callable[[Path, Import, Limits], Imported]


def individual_columns(relation: Relation) -> list[int]:
    """Of a relation that an ontology brings."""
    return [c for c, name in enumerate(relation.columns) if name in ("member", "subject", "object")]


def read_import(path: Path, statement: Import, limits: Limits) -> Imported:
    if importer := importer_for(path):
        return importer(path, statement, limits)
    from kosumi.kernel.logic.check import fuzzy_imports  # lxml is slow to import.

    return Imported(fuzzy_imports.imported_relations(path, statement, limits))


def importer_for(path: Path) -> Importer | None:
    suffix = path.suffix.lower()
    return None if suffix in (".dl", ".fml") else _installed(suffix)


@cache
def _installed(suffix: str) -> Importer | None:
    from importlib.metadata import entry_points

    points = entry_points(group="kosumi.importers", name=suffix)
    return next((point.load() for point in points), None)
