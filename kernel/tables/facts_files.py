"""Moved to `directives`."""

from pathlib import Path

from kosumi.kernel.logic.check.io_options import check_options
from kosumi.kernel.logic.syntax.tree import Directive

__all__ = ["check_options", "path_of"]


def path_of(directive: Directive, folder: Path) -> Path | None:
    from kosumi.kernel.tables import inputs

    return inputs.path_of(directive, folder)
