"""What every command does on standard error: errors, progress and the first-run notice."""

import json
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import typer

from kosumi.base import jit
from kosumi.base.codes import Code
from kosumi.base.errors import Diagnostic, KosumiError, Place
from kosumi.base.files import one_run
from kosumi.base.slips import InputWarning


def printable(text: str) -> str:
    """Users' text with no characters that a terminal would obey."""
    return "".join(c if c.isprintable() or c in "\n\u3000" else "\ufffd" for c in text)


def tell(message: object) -> None:
    print(printable(str(message)), file=sys.stderr, flush=True)


def warn(code: Code, file: object, cause: str) -> None:
    tell(Diagnostic(code, Place(str(file)), cause, severity="warning"))


def print_json(value: object) -> None:
    print(json.dumps(value, allow_nan=False), flush=True)


class Batch:
    """A command's work. It reports bad input without a traceback, and then exits with 1."""

    def __init__(self) -> None:
        self._failed = False

    @contextmanager
    def item(self) -> Iterator[None]:
        """Bad input ends this block, and the work after it goes on."""
        try:
            yield
        except (KosumiError, MemoryError) as problem:
            self._failed = True
            tell("kosumi: error: out of memory" if isinstance(problem, MemoryError) else problem)

    def finish(self) -> None:
        if self._failed:
            raise typer.Exit(1)


@contextmanager
def command(compiles: bool = True) -> Iterator[Batch]:
    """One run: it cannot overwrite what it reads, and its errors and warnings are printed."""
    if compiles:
        _announce_compiling()
    batch, show_other = Batch(), warnings.showwarning

    def show(warning: Warning | str, *place: Any) -> None:
        if isinstance(warning, InputWarning):
            tell(warning)
        else:
            show_other(warning, *place)

    with one_run(), warnings.catch_warnings(), batch.item():
        warnings.showwarning = show  # type: ignore[assignment]
        yield batch
    batch.finish()


@cache
def _announce_compiling() -> None:
    notice = "Compiling for this machine. This happens once, and takes under a minute."
    jit.listeners.append(cache(lambda: tell(notice)))


@contextmanager
def progress(label: str, total: int | None, done: int = 0) -> Iterator[Callable[[], object]]:
    """Gives a function that advances the bar by one. Off a terminal, only the last state prints."""
    from rich.console import Console
    from rich.progress import (
        BarColumn,
        MofNCompleteColumn,
        Progress,
        TextColumn,
        TimeRemainingColumn,
    )

    console = Console(stderr=True)
    name = TextColumn("{task.description}", markup=False)
    columns = (name, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    with Progress(
        *columns,
        console=console,
        transient=console.is_terminal,
        redirect_stdout=False,
        refresh_per_second=4,
    ) as bar:
        task = bar.add_task(printable(label), total=total, completed=done)
        yield lambda: bar.advance(task)
