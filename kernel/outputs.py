"""Carrying out a program's `.output` and `.printsize` directives."""

import sys
from collections.abc import Iterator
from pathlib import Path

from kosumi.base.files import one_run
from kosumi.kernel.logic.check.io_options import name_of
from kosumi.kernel.logic.syntax.tree import Directive
from kosumi.kernel.result import Result
from kosumi.kernel.tables.inputs import path_of
from kosumi.kernel.tables.saving import save, shown
from kosumi.kernel.tables.text_outputs import Stored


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
