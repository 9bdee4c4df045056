"""What a program is loaded with, besides its files: `-I`, `-M` and `--functors`."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kosumi.base.codes import Code
from kosumi.base.errors import Place, error
from kosumi.base.files import read_bytes


@dataclass(frozen=True)
class LoadOptions:
    """`macros` are each `NAME` or `NAME=value`. Of the `functions`, those are bound that the
    program declares or calls."""

    include_dirs: Sequence[Path] = ()
    macros: Sequence[str] = ()
    functions: Mapping[str, Callable[..., Any]] = field(default_factory=dict)


NO_OPTIONS = LoadOptions()
_GIVEN = ContextVar("load options", default=NO_OPTIONS)


def given_options() -> LoadOptions:
    return _GIVEN.get()


def functions_in(path: Path) -> dict[str, Callable[..., Any]]:
    """Runs a Python file, and gives what can be called in it, by name."""
    import runpy
    import traceback

    read_bytes(path)  # It words the error, and notes the file as an input.
    sys.path.append(str(path.absolute().parent))  # So that it can import the files beside it.
    try:
        names = runpy.run_path(str(path), run_name=path.stem + "_functors")
    except (Exception, SystemExit) as problem:
        lines = [
            f.lineno for f in traceback.extract_tb(problem.__traceback__) if f.filename == str(path)
        ]
        line = lines[-1] if lines else getattr(problem, "lineno", 0)
        cause = f"running this raised {type(problem).__name__}: {getattr(problem, 'msg', problem)}"
        raise error(Code.IMPORT_FAILED, Place(str(path), line or 0), cause) from None
    return {name: value for name, value in names.items() if callable(value)}


@contextmanager
def loading_with(options: LoadOptions) -> Iterator[None]:
    """Within the block, and in this thread only, the user's programs are loaded with these."""
    token = _GIVEN.set(options)
    try:
        yield
    finally:
        _GIVEN.reset(token)
