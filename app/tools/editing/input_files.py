"""What `check` can tell of the files that a program's `.input`s name, without running it."""

import os
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from kosumi.base.codes import Code
from kosumi.base.errors import Diagnostic, KosumiError, did_you_mean
from kosumi.base.limits import Limits
from kosumi.kernel import Program
from kosumi.kernel.inspect.programs import facts_folder
from kosumi.kernel.inspect.rules import Checked
from kosumi.kernel.inspect.text import tree
from kosumi.kernel.tables.inputs import Inputs, path_of

_MOST_MB_UNASKED = 16


def input_problems(
    rules: Path, checked: Checked, folder: Path | None, limits: Limits
) -> Iterator[Diagnostic]:
    """In a `folder` that is named, whatever would stop a run is an error. With none, the files here
    or beside the rules may not be the ones meant, so what is wrong with those is a warning."""
    inputs, is_named = Inputs(str(rules), checked, limits), folder is not None
    folder = folder or facts_folder(Program(str(rules), checked, limits), rules) or rules.parent
    paths = [path_of(directive, folder) for directive in inputs.directives]
    for directive, path in zip(inputs.directives, paths, strict=True):
        if path and not os.path.lexists(path):
            hint = _near_name(path, paths)
            if hint or is_named:
                cause = f"there is no file '{path}'"
                one = Diagnostic(Code.CANNOT_READ, directive.place, cause, hint)
                yield one if is_named else replace(one, severity="warning")
        elif path and os.path.isfile(path):  # noqa: PTH113 - A pipe can be read only once.
            is_read = is_named or path.stat().st_size <= _MOST_MB_UNASKED << 20
            for one in _read(inputs, directive, folder) if is_read else ():
                yield one if is_named else replace(one, severity="warning")


def _read(inputs: Inputs, directive: tree.Directive, folder: Path) -> list[Diagnostic]:
    try:
        with warnings.catch_warnings(action="ignore"):  # A run gives those.
            for _ in inputs.read(directive, folder):
                pass
    except KosumiError as problem:
        return problem.diagnostics
    return []


def _near_name(path: Path, taken: list[Path | None]) -> str:
    """Of the files that no other input reads."""
    with suppress(OSError, ValueError):
        spare = [one for one in sorted(path.parent.iterdir()) if one not in taken]
        for one in spare:
            if one.suffix.lower() == path.suffix.lower() and did_you_mean(path.stem, [one.stem]):
                return f"did you mean '{one.name}'?"
        for one in (one for one in spare if one.name.startswith(f"{path.name}.")):
            return f"did you mean '{one.name}'?"
    return ""
