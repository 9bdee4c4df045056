"""Loading a program stage by stage, as an editor does."""

# ruff: noqa: F401
# mypy: implicit-reexport
from kosumi.kernel.logic.check.clause_checks import resolve_names
from kosumi.kernel.logic.check.imports import read_import
from kosumi.kernel.logic.check.loading import Loading
from kosumi.kernel.logic.stages import LOADING, run_stages
