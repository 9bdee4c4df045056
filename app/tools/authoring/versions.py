"""`diff` on files of any kind: what they are, and which data goes with them."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from kosumi.app.tools.authoring.changes import Change, Edit
from kosumi.app.tools.authoring.diff import Comparison
from kosumi.app.tools.authoring.fuzzy_diff import FuzzyComparison
from kosumi.app.tools.authoring.projects import main_file
from kosumi.app.tools.authoring.revisions import checked_out, is_revision
from kosumi.app.tools.editing.kinds import ONTOLOGY, is_fuzzy, read_as
from kosumi.base.codes import Code
from kosumi.base.errors import did_you_mean, error
from kosumi.kernel import Limits, Program, load, load_fml
from kosumi.kernel.inspect import programs
from kosumi.kernel.inspect.programs import allow_asking, checked_of

_FUZZY, _ONTOLOGY, _RULES = "a fuzzy system", "an ontology", "a rule file"
Found = tuple[list[Edit], list[Change]]


@dataclass(frozen=True)
class DiffRequest:
    """`data` are facts folders, each a run of its own, and CSV files. `on_stored_runs` compares
    two programs on facts that its caller keeps, in place of any `data`."""

    old: Path
    new: Path
    data: Sequence[Path]
    relations: Sequence[str]
    tolerance: float
    places: int
    limits: Limits
    on_stored_runs: Callable[[Program, Program], Found] | None = None


def compare(request: DiffRequest) -> Found:
    old, new = main_file(request.old), main_file(request.new)
    if os.path.lexists(old) or not is_revision(old.as_posix(), new):
        return _of_files(old, new, request)
    with checked_out(old.as_posix(), new) as copy:
        edits, changes = _of_files(copy.main, new, request)
    named = {edit: replace(edit, place=copy.named(edit.place)) for edit in edits}
    changes = [replace(c, causes=frozenset(named[e] for e in c.causes)) for c in changes]
    return list(named.values()), changes


def _of_files(old: Path, new: Path, request: DiffRequest) -> Found:
    if (kind := _kind(old)) != _kind(new):
        raise error(Code.BAD_OPTION, new, f"this is {_kind(new)}, and {old} is {kind}")
    if request.on_stored_runs and (kind != _RULES or request.data):
        hint = "name two versions of the rules, and no other data"
        raise error(Code.BAD_OPTION, new, "a store goes with rule files alone", hint)
    if kind == _FUZZY:
        return _of_fuzzy_systems(old, new, request)
    before, after = (load(path, limits=request.limits) for path in (old, new))
    if request.on_stored_runs:
        return request.on_stored_runs(before, after)
    if kind == _ONTOLOGY and not request.data:
        return _of_ontologies(before, after, request)
    return _of_programs(before, after, request)


def _of_ontologies(old: Program, new: Program, request: DiffRequest) -> Found:
    """Each class gets a member, so that a change in the hierarchy shows with no individuals."""
    before, after = (
        {n: r for n, r in checked_of(p).relations.items() if programs.is_named(r) and n != "Thing"}
        for p in (old, new)
    )
    classes = [n for n in after if n in before and len(after[n].types) == 1 and n != "Nothing"]
    for program in (old, new):  # A class that can have no member is a change to report.
        allow_asking(program, "Nothing(_)")
    comparison = Comparison(old, new, request.relations or [*(after | before)], request.tolerance)
    return comparison.edits, comparison.of_facts({name: [f"any {name}"] for name in classes})


def _kind(path: Path) -> str:
    return _FUZZY if is_fuzzy(path) else _ONTOLOGY if read_as(path) == ONTOLOGY else _RULES


def _of_fuzzy_systems(old: Path, new: Path, request: DiffRequest) -> Found:
    before, after = (load_fml(path, limits=request.limits) for path in (old, new))
    comparison = FuzzyComparison(before, after, request.tolerance, request.relations)
    if not request.data:
        return comparison.edits, comparison.search(request.places)
    return comparison.edits, [c for path in request.data for c in comparison.of_table(path)]


def _of_programs(old: Program, new: Program, request: DiffRequest) -> Found:
    folders = [path for path in request.data if os.path.isdir(path)]  # noqa: PTH112
    tables: dict[str, Path] = {}
    for path in (path for path in request.data if path not in folders):
        if (first := tables.setdefault(_relation_for(path, old, new), path)) is not path:
            raise error(Code.BAD_OPTION, path, f"{first} already gives the facts of this relation")
    comparison = Comparison(old, new, request.relations, request.tolerance)
    changes = []
    for folder in folders or [programs.facts_folder(new, Path(programs.file_of(new))) or Path()]:
        changes += comparison.of_facts(tables, str(folder) if len(folders) > 1 else "", folder)
    return comparison.edits, changes


def _relation_for(table: Path, old: Program, new: Program) -> str:
    """The relation that has the file's name, or else the only `.input`."""
    if not os.path.lexists(table):
        raise error(Code.CANNOT_READ, table, "there is no such file or folder")
    names = {*checked_of(old).relations, *checked_of(new).relations}
    inputs = {d.relation for p in (old, new) for d in checked_of(p).directives if d.kind == "input"}
    if table.stem not in names and len(inputs) != 1:
        hint = did_you_mean(table.stem, names) or "a CSV file has the name of its relation"
        raise error(Code.MISSING_COLUMN, table, f"no relation is named '{table.stem}'", hint)
    return table.stem if table.stem in names else min(inputs)
