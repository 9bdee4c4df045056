"""Carrying out a program's `.output` and `.printsize` directives."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from kosumi.base.containers import by_first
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


def skip_absent_inputs(program: Program, folder: Path) -> None:
    """For a run whose outputs are all that counts: Soufflé opens no file that they do not need."""
    checked, directives = program._checked, program._inputs.directives
    paths = [(one, path_of(one, folder)) for one in directives]
    absent = [(one, path) for one, path in paths if path and not os.path.lexists(path)]
    if not (absent and checked.shown):
        return
    rules = by_first((rule.relation.name, rule) for rule in checked.rules)
    pending = [*checked.shown, *(one.constraint.name for one in checked.imports if one.constraint)]
    needed = set(pending)
    for name in pending:
        read = {atom.relation.name for rule in rules.get(name, ()) for atom in atoms(rule.body)}
        pending += read - needed
        needed |= read
    for directive, path in absent:
        if checked.relations[directive.relation].name not in needed:
            warn(directive.place, f"'{path}' is absent, but no output needs it")
            directives.remove(directive)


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
