"""Loading a program stage by stage, as an editor does."""

# ruff: noqa: F401
# mypy: implicit-reexport
from pathlib import Path

from kosumi.base.limits import Limits
from kosumi.kernel.logic.check.clause_checks import resolve_names
from kosumi.kernel.logic.check.components import instantiate_components
from kosumi.kernel.logic.check.imports import read_import
from kosumi.kernel.logic.check.load_options import given_options
from kosumi.kernel.logic.check.loading import Loading
from kosumi.kernel.logic.check.reading import parse_files
from kosumi.kernel.logic.stages import LOADING, run_stages
from kosumi.kernel.logic.syntax.parser import Passage
from kosumi.kernel.logic.syntax.tree import Statement


def read_program(path: Path, limits: Limits) -> tuple[list[Statement], list[tuple[Path, Passage]]]:
    """The statements that a program has once its macros, includes and components are put in, and
    the passages that they came from. What cannot be read is left out, and nothing is checked."""
    passages: list[tuple[Path, Passage]] = []
    loading = Loading(path, limits, options=given_options(), recovers=True, passages=passages)
    run_stages(loading, (parse_files, instantiate_components))
    return loading.statements, passages
