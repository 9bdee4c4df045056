"""Carrying out a program's `.output` and `.printsize` directives."""

import os
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from kosumi.base.containers import by_first, reachable
from kosumi.base.files import one_run
from kosumi.base.slips import warn
from kosumi.kernel.logic.check.io_options import name_of
from kosumi.kernel.logic.check.rules import atoms
from kosumi.kernel.logic.syntax.tree import Directive
from kosumi.kernel.program import Program
from kosumi.kernel.result import Result
from kosumi.kernel.tables.inputs import path_of
from kosumi.kernel.tables.saving import save, shown
from kosumi.kernel.tables.text_outputs import Stored


def folder_for(program: Program, pragma: str, named: Path) -> Path:
    """Where no other folder than the working one is `named`, the program may name one."""
    return Path(program._checked.pragmas.get(pragma, named)) if named == Path() else named


def for_outputs(program: Program) -> Program:
    """As in Soufflé, rules that no output rests on are not run, if the program has any output."""
    checked, needed = program._checked, _needed(program)
    strata = [s for s in checked.strata if s.lazy or any(r.name in needed for r in s.relations)]
    if len(strata) == len(checked.strata):
        return program
    smaller = Program(program._inputs._file, replace(checked, strata=strata), program._limits)
    smaller._files_read = program._files_read
    return smaller


def skip_absent_inputs(program: Program, folder: Path) -> None:
    """Soufflé opens no file that the outputs do not need, so such a file may be absent."""
    directives = program._inputs.directives
    paths = [(one, path_of(one, folder)) for one in directives]
    absent = [(one, path) for one, path in paths if path and not os.path.lexists(path)]
    needed = _needed(program) if absent else set()
    for directive, path in absent:
        if program._checked.relations[directive.relation].name not in needed:
            warn(directive.place, f"'{path}' is absent, but no output needs it")
            directives.remove(directive)


def _needed(program: Program) -> set[str]:
    """The relations that outputs and constraints rest on. With no output, all of them."""
    checked = program._checked
    rules = by_first((rule.relation.name, rule) for rule in checked.rules)
    constraints = (one.constraint.name for one in checked.imports if one.constraint)
    wanted = [*(checked.shown or (*checked.relations, *rules)), *constraints]

    def read_by(name: str) -> list[str]:
        return [atom.relation.name for rule in rules.get(name, ()) for atom in atoms(rule.body)]

    return set(reachable(wanted, read_by))


def write_outputs(result: Result, folder: Path | None) -> None:
    """With no folder, print them. No file or table is replaced until all have been written."""

    def to_files() -> Iterator[tuple[Stored, Directive, Path]]:
        for directive in result._checked.directives:
            name, kind = directive.relation, directive.options.get("IO")
            if directive.kind == "printsize" or kind == "stdoutprintsize":
                print(f"{name_of(directive)}\t{result._size(name)}")
            elif directive.kind == "output" and (path := folder and path_of(directive, folder)):
                yield result._words(name), directive, path
            elif directive.kind == "output":
                sys.stdout.writelines(shown(result._words(name), directive))

    with one_run(result.files_read):
        save(to_files())
